//! One finding, and how much it matters.

use serde::Serialize;

/// The kinds of change, from the most harmless to the worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    #[default]
    Docs,
    Metadata,
    Generated,
    Added,
    Widened,
    Deprecated,
    Behavior,
    Breaking,
}

/// The worst that a release holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Identical,
    Docs,
    Compatible,
    Behavior,
    Breaking,
}

impl Class {
    pub fn verdict(self) -> Verdict {
        match self {
            Self::Docs | Self::Metadata | Self::Generated => Verdict::Docs,
            Self::Added | Self::Widened | Self::Deprecated => Verdict::Compatible,
            Self::Behavior => Verdict::Behavior,
            Self::Breaking => Verdict::Breaking,
        }
    }

    pub(crate) fn is_noise(self) -> bool {
        self.verdict() == Verdict::Docs
    }
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Change {
    pub class: Class,
    /// Such as `ec2.InstanceArgs.ami`.
    pub symbol: Option<String>,
    pub file: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// What happened, with the start of the changed text.
    pub summary: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub edits: Vec<Edit>,
    /// The file could not be understood, so anything may have changed in it.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unexamined: bool,
    /// It comes with another change, as the argument types of a new resource do.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub follows: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub touches: Vec<Touch>,
    #[serde(skip)]
    pub(crate) subject: Option<Subject>,
}

/// Lines that were replaced by others.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Edit {
    pub before: Vec<String>,
    pub after: Vec<String>,
}

/// The declaration that a change is about, as the old release has it.
#[derive(Clone, Debug)]
pub(crate) struct Subject {
    pub place: crate::api::Place,
    pub member: Option<String>,
    /// It matters to resources that leave the member out, as a new default does.
    pub concerns_unset: bool,
    /// It matters to resources that give the member.
    pub concerns_set: bool,
    /// It leaves the output of the same name as it was.
    pub is_input: bool,
}

/// A resource whose type a change is about.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Touch {
    /// Its Terraform address, or else its URN.
    pub resource: String,
    #[serde(skip)]
    pub(crate) label: String,
    pub usage: Usage,
    /// The changed property, from the top of the resource.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub path: String,
    /// False if the resource makes no use of what changed.
    pub affected: bool,
}

/// What a resource has to do with a changed property.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Usage {
    /// The program gave it.
    Sets,
    /// The state has a value for it.
    Holds,
    Unset,
    /// The change is to the resource's type as a whole.
    Whole,
}

impl Change {
    pub(crate) fn new(class: Class, file: &str, summary: impl Into<String>) -> Self {
        Self { class, file: file.to_owned(), summary: summary.into(), ..Self::default() }
    }

    pub(crate) fn unexamined(file: &str, cause: impl std::fmt::Display) -> Self {
        Self { unexamined: true, ..Self::new(Class::Behavior, file, format!("unexamined: {cause}")) }
    }

    pub(crate) fn named(self, symbol: impl Into<String>) -> Self {
        Self { symbol: Some(symbol.into()), ..self }
    }

    /// A change in behaviour that is known only by its text.
    pub(crate) fn of_edits(file: &str, what: &str, edits: Vec<Edit>) -> Self {
        let quoted = edits.iter().take(QUOTED_EDITS).map(Edit::quoted).collect::<Vec<_>>().join("; ");
        Self { edits, ..Self::new(Class::Behavior, file, format!("{what}: {quoted}")) }
    }
}

const QUOTED_EDITS: usize = 3;

impl Edit {
    fn quoted(&self) -> String {
        let (before, after) = crate::lines::contrast(&self.before.join(" "), &self.after.join(" "));
        match (self.before.is_empty(), self.after.is_empty()) {
            (true, _) => format!("adds `{}`", after.concat()),
            (_, true) => format!("drops `{}`", before.concat()),
            _ => format!("`{}` → `{}`", before.concat(), after.concat()),
        }
    }
}

impl Subject {
    pub fn new(place: crate::api::Place, member: Option<&str>) -> Self {
        Self {
            place,
            member: member.map(str::to_owned),
            concerns_unset: false,
            concerns_set: true,
            is_input: false,
        }
    }
}

/// A name as every language would agree on it: `startupTaints` and `startup_taints` are one.
pub(crate) fn loose(name: &str) -> String {
    name.chars().filter(|c| *c != '_').flat_map(char::to_lowercase).collect()
}

/// The resource or function that a generated type belongs to: `Bucket` for `BucketArgs`.
pub(crate) fn owner_of(type_name: &str) -> &str {
    let stem = |suffix| type_name.strip_suffix(suffix).filter(|stem: &&str| !stem.is_empty());
    ["OutputArgs", "Args", "State", "Result"].into_iter().find_map(stem).unwrap_or(type_name)
}
