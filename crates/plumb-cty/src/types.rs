use std::{collections::BTreeSet, sync::Arc};

use itertools::Itertools;
use plumb_core::{ObjectType, Text, Type};

/// What Terraform's rules ask of a [`Type`].
pub trait TypeExt {
    fn list(element: Type) -> Type {
        Type::List(element.into())
    }

    fn set(element: Type) -> Type {
        Type::Set(element.into())
    }

    fn map(element: Type) -> Type {
        Type::Map(element.into())
    }

    fn tuple(elements: impl IntoIterator<Item = Type>) -> Type {
        Type::Tuple(elements.into_iter().collect())
    }

    fn object<K: Into<Text>>(attributes: impl IntoIterator<Item = (K, Type)>) -> Type {
        let attributes = attributes.into_iter().map(|(name, ty)| (name.into(), ty)).collect();
        Type::Object(Arc::new(ObjectType { attributes, optional: BTreeSet::new() }))
    }

    /// The type of the members of a list, set or map.
    fn element(&self) -> Option<&Type>;
    /// The type of an object's attribute.
    fn attribute(&self, name: &str) -> Option<&Type>;
    fn is_dynamic(&self) -> bool;
    fn is_primitive(&self) -> bool;
    /// A list, set or tuple.
    fn is_sequence(&self) -> bool;
    /// A map or object.
    fn is_mapping(&self) -> bool;
    fn contains_dynamic(&self) -> bool;
    /// The type that a value has once converted to this constraint.
    fn without_optional(&self) -> Type;
    /// For messages: `list of string`, `object`.
    fn describe(&self) -> String;
    /// As it is written in a configuration: `list(string)`.
    fn to_constraint(&self) -> String;
}

impl TypeExt for Type {
    fn element(&self) -> Option<&Type> {
        if let Self::List(element) | Self::Set(element) | Self::Map(element) = self {
            Some(element)
        } else {
            None
        }
    }

    fn attribute(&self, name: &str) -> Option<&Type> {
        if let Self::Object(object) = self { object.attributes.get(name) } else { None }
    }

    fn is_dynamic(&self) -> bool {
        matches!(self, Self::Dynamic)
    }

    fn is_primitive(&self) -> bool {
        matches!(self, Self::Bool | Self::Number | Self::String)
    }

    fn is_sequence(&self) -> bool {
        matches!(self, Self::List(_) | Self::Set(_) | Self::Tuple(_))
    }

    fn is_mapping(&self) -> bool {
        matches!(self, Self::Map(_) | Self::Object(_))
    }

    fn contains_dynamic(&self) -> bool {
        any_part(self, &Self::is_dynamic)
    }

    fn without_optional(&self) -> Type {
        if !any_part(self, &|part| matches!(part, Self::Object(object) if !object.optional.is_empty())) {
            return self.clone();
        }
        match self {
            Self::Tuple(elements) => Self::tuple(elements.iter().map(Self::without_optional)),
            Self::Object(object) => {
                Self::object(object.attributes.iter().map(|(name, ty)| (name.clone(), ty.without_optional())))
            }
            _ => with_element(self, self.element().map(Self::without_optional).unwrap_or_default()),
        }
    }

    fn describe(&self) -> String {
        match self.element() {
            Some(Self::Dynamic) | None => keyword(self).replace("any", "value of any type"),
            Some(element) => format!("{} of {}", keyword(self), element.describe()),
        }
    }

    fn to_constraint(&self) -> String {
        let inside = match self {
            Self::List(element) | Self::Set(element) | Self::Map(element) => element.to_constraint(),
            Self::Tuple(elements) => format!("[{}]", elements.iter().map(Self::to_constraint).join(", ")),
            Self::Object(object) => {
                let mut attributes = object.attributes.iter().map(|(name, ty)| {
                    if object.optional.contains(name) {
                        format!("{name} = optional({})", ty.to_constraint())
                    } else {
                        format!("{name} = {}", ty.to_constraint())
                    }
                });
                format!("{{{}}}", attributes.join(", "))
            }
            _ => return keyword(self).to_owned(),
        };
        format!("{}({inside})", keyword(self))
    }
}

pub(crate) fn keyword(ty: &Type) -> &'static str {
    match ty {
        Type::Dynamic => "any",
        Type::Bool => "bool",
        Type::Number => "number",
        Type::String => "string",
        Type::List(_) => "list",
        Type::Set(_) => "set",
        Type::Map(_) => "map",
        Type::Tuple(_) => "tuple",
        Type::Object(_) => "object",
    }
}

/// The same kind of collection, with other members.
pub(crate) fn with_element(collection: &Type, element: Type) -> Type {
    match collection {
        Type::Set(_) => Type::set(element),
        Type::Map(_) => Type::map(element),
        _ => Type::list(element),
    }
}

/// The types directly inside a type.
pub(crate) fn parts(ty: &Type) -> Vec<&Type> {
    match ty {
        Type::Tuple(elements) => elements.iter().collect(),
        Type::Object(object) => object.attributes.values().collect(),
        _ => ty.element().into_iter().collect(),
    }
}

fn any_part(ty: &Type, test: &impl Fn(&Type) -> bool) -> bool {
    test(ty)
        || match ty {
            Type::Tuple(elements) => elements.iter().any(|element| any_part(element, test)),
            Type::Object(object) => object.attributes.values().any(|attribute| any_part(attribute, test)),
            _ => ty.element().is_some_and(|element| any_part(element, test)),
        }
}
