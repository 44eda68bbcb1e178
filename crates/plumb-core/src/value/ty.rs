use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::Number;
use crate::Text;

/// The type of a value, where a schema or a language gives it one.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Type {
    /// Not fixed until there is a value.
    #[default]
    Dynamic,
    Bool,
    Number,
    String,
    List(Arc<Type>),
    Set(Arc<Type>),
    Map(Arc<Type>),
    Tuple(Arc<[Type]>),
    Object(Arc<ObjectType>),
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ObjectType {
    pub attributes: BTreeMap<Text, Type>,
    /// Attributes that a value may leave out when it is converted to this type.
    pub optional: BTreeSet<Text>,
}

/// What is already known of an unknown value.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Expected {
    pub ty: Type,
    pub refinements: Refinements,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Refinements {
    pub not_null: bool,
    /// What a string starts with.
    pub prefix: Option<Text>,
    pub lower: Option<Bound>,
    pub upper: Option<Bound>,
    pub min_length: usize,
    pub max_length: Option<usize>,
}

/// One end of the range that a number lies in.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bound {
    pub number: Number,
    pub inclusive: bool,
}
