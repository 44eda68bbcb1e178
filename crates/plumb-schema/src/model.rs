//! The members of a package, decoded.

use plumb_core::Value;
use serde::Deserialize;

use crate::stored;

/// What a property, an element or a result may hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Type {
    pub kind: TypeKind,
    /// As an input, it must be known at once: an SDK takes no `Output` for it.
    pub plain: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum TypeKind {
    #[default]
    Any,
    Bool,
    Integer,
    Number,
    String,
    /// An asset or an archive.
    Asset,
    Archive,
    List(Box<Type>),
    Map(Box<Type>),
    Union(Vec<Type>),
    /// The token of one of this package's [`NamedType`]s.
    Named(String),
    /// The token of one of this package's resources. Empty for its provider.
    Resource(String),
    /// A type or a resource that another package defines, or any resource at all, by its reference.
    Foreign(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Property {
    pub name: String,
    pub ty: Type,
    pub required: bool,
    /// As an output it is always there. One object type may serve as both input and output.
    pub guaranteed: bool,
    pub secret: bool,
    /// A change to it replaces the resource, whatever the provider says.
    pub replace_on_changes: bool,
    pub docs: Docs,
    /// The one value that it may have. Null if it is free.
    pub constant: Value,
    /// Null if it has none.
    pub default: Value,
    /// Environment variables whose values come before `default`.
    pub environment: Vec<String>,
    /// Python SDKs keep its name as it is, and not in snake case.
    pub keeps_case: bool,
}

impl Property {
    /// Whether a program must give it.
    pub fn must_be_given(&self) -> bool {
        self.required && !self.has_default()
    }

    pub fn has_default(&self) -> bool {
        !self.constant.is_null() || !self.default.is_null() || !self.environment.is_empty()
    }
}

/// Properties, in the order of their names.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Properties(pub(crate) Vec<Property>);

impl Properties {
    pub fn named(&self, name: &str) -> Option<&Property> {
        self.0.binary_search_by(|property| property.name.as_str().cmp(name)).ok().map(|index| &self.0[index])
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|property| property.name.as_str())
    }
}

impl std::ops::Deref for Properties {
    type Target = [Property];

    fn deref(&self) -> &[Property] {
        &self.0
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Docs {
    /// Markdown.
    pub description: String,
    /// Why it should no longer be used. Empty if it is current.
    pub deprecation: String,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "stored::Resource")]
pub struct Resource {
    pub docs: Docs,
    pub inputs: Properties,
    pub outputs: Properties,
    /// What may be given when an existing object is looked up.
    pub state: Option<Properties>,
    /// Tokens that it used to have.
    pub aliases: Vec<String>,
    /// Its provider builds it from other resources.
    pub is_component: bool,
    /// Its SDK code is written by hand, so none is generated.
    pub is_overlay: bool,
    /// Each method's name, and the token of its [`Function`].
    pub methods: Vec<(String, String)>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(from = "stored::Function")]
pub struct Function {
    pub docs: Docs,
    pub inputs: Properties,
    /// If set, SDKs take these inputs as separate arguments, in this order.
    pub positional: Option<Vec<String>>,
    pub returns: Returns,
    pub is_overlay: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Returns {
    #[default]
    Nothing,
    Object(Properties),
    /// One value, which travels as the only entry of an object.
    Single(Type),
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "stored::NamedType")]
pub struct NamedType {
    pub docs: Docs,
    pub shape: Shape,
    pub is_overlay: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Object(Properties),
    Enum {
        base: Type,
        cases: Vec<Case>,
    },
    /// Another name for a primitive.
    Alias(Type),
}

/// One value of an enum.
#[derive(Clone, Debug, PartialEq)]
pub struct Case {
    pub name: Option<String>,
    pub value: Value,
    pub docs: Docs,
}
