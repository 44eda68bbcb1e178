//! Code that declares resources which already exist, for their owner to paste into a program.

mod go;
mod script;
mod term;
mod yaml;

use std::collections::{BTreeSet, HashMap, HashSet};

use heck::{ToLowerCamelCase, ToSnakeCase};
use plumb_core::{Resource, Result, Urn, failure, text::quoted};
use plumb_schema::Package;

pub use self::term::Setting;
use self::term::{Field, Reader};
use crate::{Language, names::identifier};

/// Names that the code itself uses, and Go's keywords, which `identifier` does not know.
const RESERVED: [&str; 19] = [
    "pulumi",
    "config",
    "cfg",
    "ctx",
    "err",
    "chan",
    "defer",
    "fallthrough",
    "func",
    "go",
    "goto",
    "map",
    "range",
    "select",
    "struct",
    "type",
    "string",
    "int",
    "nil",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    TypeScript,
    Python,
    Go,
    Yaml,
}

/// A resource to declare.
pub struct Existing<'a> {
    pub resource: &'a Resource,
    /// What to call it in the code.
    pub variable: &'a str,
    /// `None` for a component.
    pub package: Option<&'a Package>,
}

pub struct Snippet {
    pub code: String,
    /// The secret settings that the code reads in place of secret inputs.
    pub settings: Vec<Setting>,
}

/// A resource, ready to be written in any dialect.
struct Declaration<'a> {
    variable: String,
    urn: &'a Urn,
    package: Option<&'a Package>,
    inputs: Vec<Field<'a>>,
    protect: bool,
    /// The options that refer to other resources, each with the other's variable.
    links: Vec<(&'static str, String)>,
}

impl Dialect {
    pub fn of_runtime(runtime: &str) -> Option<Self> {
        match runtime {
            "nodejs" | "bun" => Some(Self::TypeScript),
            "python" => Some(Self::Python),
            "go" => Some(Self::Go),
            "yaml" => Some(Self::Yaml),
            _ => None,
        }
    }

    /// Declares `resources`, in which each comes after its parent. `variables` has the program's names
    /// for the other resources that they refer to.
    pub fn declare<'a>(
        self,
        resources: &[Existing<'a>],
        variables: &HashMap<Urn, String>,
    ) -> Result<Snippet> {
        let mut variables: HashMap<&Urn, String> =
            variables.iter().map(|(urn, name)| (urn, self.given(name))).collect();
        let mut taken: HashSet<String> =
            variables.values().cloned().chain(RESERVED.map(Into::into)).collect();
        taken
            .extend(resources.iter().filter_map(|one| Some(self.qualifier(one.package?, one.resource.ty()))));
        let mut reader = Reader::default();
        let mut declarations = Vec::new();
        for Existing { resource, variable, package } in resources {
            let variable = unused(self.variable(variable), &mut taken);
            variables.insert(&resource.urn, variable.clone());
            let provider = resource.provider.as_ref().map(|provider| &provider.urn);
            let links = [
                ("parent", resource.parent.as_ref().filter(|urn| !urn.is_root())),
                ("provider", provider.filter(|urn| !urn.is_default_provider())),
            ];
            let guessed = |name| if self == Self::Yaml { self.given(name) } else { self.variable(name) };
            let named = |urn: &'a Urn| variables.get(urn).cloned().unwrap_or_else(|| guessed(urn.name()));
            let links = links.into_iter().filter_map(|(option, urn)| Some((option, named(urn?)))).collect();
            let inputs = match package {
                Some(package) => reader.inputs(package, resource)?,
                None if self == Self::Yaml => {
                    return Err(failure!("YAML cannot declare `{}`, which no package builds", resource.ty()));
                }
                None => Vec::new(),
            };
            let (urn, protect) = (&resource.urn, resource.protect);
            declarations.push(Declaration { variable, urn, package: *package, inputs, protect, links });
        }
        let settings = reader.settings;
        let code = match self {
            Self::TypeScript | Self::Python => script::write(self.language(), &declarations, &settings),
            Self::Go => go::write(&declarations, &settings),
            Self::Yaml => yaml::write(&declarations, &settings)?,
        };
        Ok(Snippet { code, settings })
    }

    /// The language whose rules for identifiers are near enough.
    fn language(self) -> Language {
        if self == Self::Python { Language::Python } else { Language::TypeScript }
    }

    /// A name that the program already has. In YAML any text is one.
    fn given(self, name: &str) -> String {
        if self == Self::Yaml { name.to_owned() } else { identifier(name, self.language()) }
    }

    fn variable(self, name: &str) -> String {
        let cased = if self == Self::Python { name.to_snake_case() } else { name.to_lower_camel_case() };
        identifier(&cased, self.language())
    }

    /// The name by which the code reaches a type's SDK.
    fn qualifier(self, package: &Package, token: &str) -> String {
        if self == Self::Go {
            go::import_of(package, token).0
        } else {
            script::alias(package, self.language())
        }
    }
}

fn unused(name: String, taken: &mut HashSet<String>) -> String {
    let mut unused = name.clone();
    // Counting from the number of names keeps many clashes linear.
    let mut number = if RESERVED.contains(&&*name) { 1 } else { taken.len().saturating_sub(RESERVED.len()) };
    while !taken.insert(unused.clone()) {
        unused = format!("{name}{number}");
        number += 1;
    }
    unused
}

/// `open`, each line with a comma and one more `indent`, and `close`.
fn block(open: &str, lines: impl IntoIterator<Item = String>, close: &str, indent: &str) -> String {
    let inner: String =
        lines.into_iter().map(|line| format!("{}\n", indented(&(line + ","), indent))).collect();
    if inner.is_empty() { format!("{open}{close}") } else { format!("{open}\n{inner}{close}") }
}

/// String literals hold no raw line breaks, so this never changes a value.
fn indented(text: &str, indent: &str) -> String {
    format!("{indent}{}", text.replace('\n', &format!("\n{indent}")))
}

fn lines(lines: BTreeSet<String>) -> String {
    lines.into_iter().map(|line| line + "\n").collect()
}

/// A string literal in all four dialects. YAML and Go refuse some characters that JSON leaves as they are.
fn string(text: &str) -> String {
    let is_unprintable = |c: char| c.is_control() || "\u{2028}\u{2029}\u{feff}\u{fffe}\u{ffff}".contains(c);
    let escape = |c: char| if is_unprintable(c) { format!("\\u{:04x}", u32::from(c)) } else { c.to_string() };
    quoted(text).chars().map(escape).collect()
}
