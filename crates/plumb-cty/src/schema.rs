//! How a provider describes its configuration, resources and functions.

use std::{collections::BTreeMap, sync::OnceLock};

use plumb_core::{Text, Type};

use crate::{Entries, Marks, Step, TypeExt, Value};

/// The schema of a resource type, a data source, or a provider's configuration.
#[derive(Clone, Debug, Default)]
pub struct Schema {
    pub version: i64,
    pub block: Block,
    pub identity: Option<IdentitySchema>,
    ty: OnceLock<Type>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Block {
    pub attributes: BTreeMap<Text, Attribute>,
    pub blocks: BTreeMap<Text, NestedBlock>,
    pub description: Text,
    pub deprecated: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attribute {
    /// With `nested`, the type that it implies: see [`Attribute::of_nested`].
    pub ty: Type,
    /// Protocol 6's nested attributes, which have flags of their own.
    pub nested: Option<NestedAttributes>,
    pub required: bool,
    pub optional: bool,
    pub computed: bool,
    pub sensitive: bool,
    pub write_only: bool,
    pub deprecated: bool,
    pub description: Text,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NestedAttributes {
    pub nesting: Nesting,
    /// It has attributes only.
    pub block: Block,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NestedBlock {
    pub nesting: Nesting,
    pub block: Block,
    pub min_items: usize,
    /// Zero means no limit.
    pub max_items: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Nesting {
    /// At most one; null when absent.
    #[default]
    Single,
    /// At most one; when absent, an object of nulls.
    Group,
    List,
    Set,
    /// Each block has one label, which is its key.
    Map,
}

/// The second, separately versioned, value that identifies a remote object.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct IdentitySchema {
    pub version: i64,
    /// `required` and `optional` say what an import must give.
    pub block: Block,
}

/// The signature of a provider's function.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Function {
    pub parameters: Vec<Parameter>,
    pub variadic: Option<Parameter>,
    pub returns: Type,
    pub description: Text,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Parameter {
    pub name: Text,
    pub ty: Type,
    pub allow_null: bool,
    pub allow_unknown: bool,
    pub description: Text,
}

impl Schema {
    pub fn new(version: i64, block: Block) -> Self {
        Self { version, block, ..Self::default() }
    }

    pub fn with_identity(self, identity: Option<IdentitySchema>) -> Self {
        Self { identity, ..self }
    }

    /// The block's implied type, worked out once.
    pub fn ty(&self) -> &Type {
        self.ty.get_or_init(|| self.block.implied_type())
    }
}

impl Attribute {
    pub fn required(ty: Type) -> Self {
        Self { ty, required: true, ..Self::default() }
    }

    pub fn optional(ty: Type) -> Self {
        Self { ty, optional: true, ..Self::default() }
    }

    pub fn computed(ty: Type) -> Self {
        Self { ty, computed: true, ..Self::default() }
    }

    /// An attribute made of other attributes, with no flag set.
    pub fn of_nested(nesting: Nesting, attributes: BTreeMap<Text, Attribute>) -> Self {
        let block = Block { attributes, ..Block::default() };
        let ty = nesting.wrap(block.implied_type());
        Self { ty, nested: Some(NestedAttributes { nesting, block }), ..Self::default() }
    }

    /// What a configuration's value is converted to: nested attributes may be left out unless required.
    pub fn constraint(&self) -> Type {
        let Some(NestedAttributes { nesting, block }) = &self.nested else {
            return self.ty.clone();
        };
        let attributes =
            block.attributes.iter().map(|(name, inner)| (name.clone(), inner.constraint())).collect();
        let optional =
            block.attributes.iter().filter(|(_, inner)| !inner.required).map(|(name, _)| name.clone());
        nesting.wrap(Type::Object(plumb_core::ObjectType { attributes, optional: optional.collect() }.into()))
    }
}

impl Nesting {
    /// The type that holds objects in this way.
    pub fn wrap(self, object: Type) -> Type {
        match self {
            Self::Single | Self::Group => object,
            Self::List => Type::list(object),
            Self::Set => Type::set(object),
            Self::Map => Type::map(object),
        }
    }

    /// Changes each object of a value that is nested in this way.
    pub fn map_objects(self, value: &Value, mut change: impl FnMut(&Value) -> Value) -> Value {
        match self {
            Self::Single | Self::Group => change(value),
            _ => value.map_members(|_, object| change(object)),
        }
    }
}

impl NestedBlock {
    /// Blocks with dynamic attributes may differ in type, so a list of them is a tuple in a dynamic
    /// slot, and a map an object.
    pub fn implied_type(&self) -> Type {
        let object = self.block.implied_type();
        if matches!(self.nesting, Nesting::List | Nesting::Map) && object.contains_dynamic() {
            return Type::Dynamic;
        }
        self.nesting.wrap(object)
    }

    /// The value when no such block is written.
    pub fn empty_value(&self) -> Value {
        let ty = self.implied_type();
        match self.nesting {
            Nesting::Single => Value::null(ty),
            Nesting::Group => self.block.empty_value(),
            Nesting::List | Nesting::Set => Value::sequence_like(&ty, []),
            Nesting::Map => Value::mapping_like(&ty, Entries::new()),
        }
    }
}

impl Block {
    pub fn implied_type(&self) -> Type {
        let attributes = self.attributes.iter().map(|(name, attribute)| (name.clone(), attribute.ty.clone()));
        Type::object(
            attributes.chain(self.blocks.iter().map(|(name, nested)| (name.clone(), nested.implied_type()))),
        )
    }

    /// The value of an empty body.
    pub fn empty_value(&self) -> Value {
        let attributes =
            self.attributes.iter().map(|(name, attribute)| (name.clone(), Value::null(attribute.ty.clone())));
        Value::object(
            attributes.chain(self.blocks.iter().map(|(name, nested)| (name.clone(), nested.empty_value()))),
        )
    }

    /// The nested block or nested attributes called `name`.
    pub fn nested(&self, name: &str) -> Option<(Nesting, &Block)> {
        let attributes =
            || self.attributes.get(name)?.nested.as_ref().map(|nested| (nested.nesting, &nested.block));
        self.blocks.get(name).map(|nested| (nested.nesting, &nested.block)).or_else(attributes)
    }

    /// Whether `test` holds for an attribute at any depth.
    pub fn any_attribute(&self, test: &impl Fn(&Attribute) -> bool) -> bool {
        let inside =
            |attribute: &Attribute| attribute.nested.as_ref().is_some_and(|n| n.block.any_attribute(test));
        self.attributes.values().any(|attribute| test(attribute) || inside(attribute))
            || self.blocks.values().any(|nested| nested.block.any_attribute(test))
    }

    /// Changes the value of each attribute, at any depth, for which `chosen` holds.
    pub fn map_attributes(
        &self,
        object: &Value,
        chosen: &impl Fn(&Attribute) -> bool,
        change: &impl Fn(&Attribute, &Value) -> Value,
    ) -> Value {
        if !self.any_attribute(chosen) {
            return object.clone();
        }
        object.map_members(|step, value| {
            let Step::Attribute(name) = step else { return value.clone() };
            match (self.attributes.get(&name), self.nested(&name)) {
                (Some(attribute), _) if chosen(attribute) => change(attribute, value),
                (_, Some((nesting, block))) => {
                    nesting.map_objects(value, |object| block.map_attributes(object, chosen, change))
                }
                _ => value.clone(),
            }
        })
    }

    /// Marks what the schema calls sensitive, null or not, as Terraform does.
    pub fn mark_sensitive(&self, object: &Value) -> Value {
        self.map_attributes(object, &|attribute| attribute.sensitive, &|_, value| {
            value.clone().marked(Marks::SENSITIVE)
        })
    }

    /// The object as it may be planned or stored: write-only attributes are null.
    pub fn without_write_only(&self, object: &Value) -> Value {
        self.map_attributes(object, &|attribute| attribute.write_only, &|attribute, _| {
            Value::null(attribute.ty.clone())
        })
    }
}
