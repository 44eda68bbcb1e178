//! The names and types that a program may use, whichever language or schema they were read from.

mod exports;
mod flows;
mod library;
mod members;
mod rules;
mod ty;

use std::collections::BTreeMap;

pub(crate) use self::{
    library::{Library, Source},
    rules::{Findings, compare},
    ty::{Parameter, Passing, Signature, Ty},
};

/// What one file declares and passes on.
#[derive(Debug, Default)]
pub(crate) struct Module {
    /// By name. One inside a namespace or another declaration has a dotted name.
    pub declarations: BTreeMap<String, Declaration>,
    /// Names that stand for something elsewhere.
    pub imports: BTreeMap<String, Link>,
    pub exports: BTreeMap<String, Link>,
    /// Modules whose every name is taken in, and passed on unless `keeps_stars` is set.
    pub stars: Vec<String>,
    pub keeps_stars: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Link {
    Local(String),
    /// A module's path from the package's root, or another package's name.
    Module(String),
    /// A module, and a name in it.
    Member(String, String),
}

/// Where a declaration is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Place {
    pub module: String,
    pub name: String,
}

impl Place {
    pub fn new(module: &str, name: &str) -> Self {
        Self { module: module.to_owned(), name: name.to_owned() }
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Declaration {
    pub kind: Kind,
    /// What an alias stands for, or the type of a function or a constant.
    pub ty: Option<Ty>,
    pub members: Vec<Member>,
    pub bases: Vec<String>,
    /// Set where the source says which way its values go. Otherwise its uses say.
    pub flow: Option<Flow>,
    /// The message, which may be empty.
    pub deprecation: Option<String>,
    /// A digest of its descriptions, where those are not comments.
    pub docs: u64,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Kind {
    Resource,
    DataSource,
    Class,
    Function,
    Constant,
    Enum,
    #[default]
    Object,
    Alias,
    /// Part of a Terraform resource, with no name that a configuration could use.
    Block,
}

impl Kind {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Resource => "resource",
            Self::DataSource => "data source",
            Self::Class => "class",
            Self::Function => "function",
            Self::Constant => "constant",
            Self::Enum => "enum",
            Self::Object | Self::Alias => "type",
            Self::Block => "block",
        }
    }

    /// Whether it only describes values.
    pub fn is_type(self) -> bool {
        matches!(self, Self::Object | Self::Alias | Self::Block)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Member {
    pub name: String,
    /// Without the possibility of having no value.
    pub ty: Ty,
    /// `None` goes the way of its declaration.
    pub flow: Option<Flow>,
    /// As an input, it must be given.
    pub required: bool,
    /// It always has a value.
    pub definite: bool,
    /// The most items that it may have.
    pub limit: Option<usize>,
    pub deprecation: Option<String>,
}

impl Member {
    pub fn new(name: impl Into<String>, ty: Ty, may_be_left_out: bool) -> Self {
        let (ty, may_be_nothing) = ty.without_nothing();
        let definite = !may_be_left_out && !may_be_nothing;
        Self { name: name.into(), ty, required: !may_be_left_out, definite, ..Self::default() }
    }

    pub fn flowing(self, flow: Flow) -> Self {
        Self { flow: Some(flow), ..self }
    }
}

/// Users write inputs and read outputs, so the safe ways to change them are opposite.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Flow {
    Input,
    Output,
    Both,
}

impl Flow {
    pub fn includes(self, other: Self) -> bool {
        self == other || self == Self::Both
    }

    pub fn joined(self, other: Self) -> Self {
        if self == other { self } else { Self::Both }
    }

    pub fn reversed(self) -> Self {
        match self {
            Self::Input => Self::Output,
            Self::Output => Self::Input,
            Self::Both => Self::Both,
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::Input => "input",
            Self::Output => "output",
            Self::Both => "property",
        }
    }
}

/// `prefix.name`, or whichever is not empty.
pub(crate) fn dotted(prefix: &str, name: &str) -> String {
    if prefix.is_empty() || name.is_empty() { [prefix, name].concat() } else { [prefix, ".", name].concat() }
}
