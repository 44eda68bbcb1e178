//! A Terraform type with the bridge's names laid over it.

use plumb_core::{PropertyPath, Segment, Text, Type};
use plumb_cty::{Attribute, Block, Nesting, Path, Step, TypeExt};

use super::words::{camel_case, plural};

pub struct Shape {
    pub ty: Type,
    pub layout: Layout,
}

pub enum Layout {
    /// A primitive, a tuple or a dynamic value: nothing in it is renamed.
    Plain,
    /// A list or a set.
    Sequence(Box<Shape>),
    /// A list or set of at most one block, which programs see as that block or null.
    AtMostOne(Box<Shape>),
    Mapping(Box<Shape>),
    /// In the order of Terraform's names.
    Object(Vec<Field>),
}

pub struct Field {
    pub terraform_name: Text,
    pub name: Text,
    pub shape: Shape,
    pub usage: Usage,
}

/// What the schema says of a field, apart from its type.
#[derive(Clone, Default)]
pub struct Usage {
    pub required: bool,
    /// Whether a program may give it.
    pub settable: bool,
    pub computed: bool,
    pub secret: bool,
    pub write_only: bool,
    pub deprecated: bool,
    pub description: Text,
}

impl Shape {
    pub fn of_block(block: &Block) -> Self {
        let attributes = block
            .attributes
            .iter()
            .map(|(name, attribute)| (name.clone(), Self::of_attribute(attribute), Usage::of(attribute)));
        let blocks = block.blocks.iter().map(|(name, nested)| {
            let usage = Usage {
                required: nested.min_items > 0,
                settable: true,
                deprecated: nested.block.deprecated,
                description: nested.block.description.clone(),
                ..Usage::default()
            };
            (name.clone(), Self::nested(nested.nesting, &nested.block, nested.max_items == 1), usage)
        });
        Self::object(attributes.chain(blocks).collect())
    }

    /// The attributes of an object type have no flags. Each may be left out, and may be null.
    pub fn of_type(ty: &Type) -> Self {
        let layout = match ty {
            Type::List(element) | Type::Set(element) => Layout::Sequence(Self::of_type(element).into()),
            Type::Map(element) => Layout::Mapping(Self::of_type(element).into()),
            Type::Object(object) => {
                let usage = Usage { settable: true, ..Usage::default() };
                let fields = object
                    .attributes
                    .iter()
                    .map(|(name, ty)| (name.clone(), Self::of_type(ty), usage.clone()));
                Self::object(fields.collect()).layout
            }
            _ => Layout::Plain,
        };
        Self { ty: ty.clone(), layout }
    }

    fn of_attribute(attribute: &Attribute) -> Self {
        match &attribute.nested {
            Some(nested) => Self::nested(nested.nesting, &nested.block, false),
            None => Self::of_type(&attribute.ty),
        }
    }

    fn nested(nesting: Nesting, block: &Block, at_most_one: bool) -> Self {
        let object = Self::of_block(block);
        let ty = nesting.wrap(object.ty.clone());
        let layout = match nesting {
            Nesting::Single | Nesting::Group => return object,
            Nesting::Map => Layout::Mapping(object.into()),
            _ if at_most_one => Layout::AtMostOne(object.into()),
            _ => Layout::Sequence(object.into()),
        };
        Self { ty, layout }
    }

    /// A sequence takes a plural name, unless a sibling already has it.
    fn object(mut members: Vec<(Text, Shape, Usage)>) -> Self {
        members.sort_by(|a, b| a.0.cmp(&b.0));
        let is_taken = |name: &str| members.binary_search_by(|member| (*member.0).cmp(name)).is_ok();
        let name_of = |(name, shape, _): &(Text, Shape, Usage)| {
            let plural = matches!(shape.layout, Layout::Sequence(_))
                .then(|| plural(name))
                .filter(|plural| !is_taken(plural));
            Text::from(camel_case(plural.as_deref().unwrap_or(name)))
        };
        let names: Vec<Text> = members.iter().map(name_of).collect();
        let ty = Type::object(members.iter().map(|(name, shape, _)| (name.clone(), shape.ty.clone())));
        let field = |((terraform_name, shape, usage), name)| Field { terraform_name, name, shape, usage };
        Self { ty, layout: Layout::Object(members.into_iter().zip(names).map(field).collect()) }
    }

    pub fn fields(&self) -> &[Field] {
        if let Layout::Object(fields) = &self.layout { fields } else { &[] }
    }

    pub fn field(&self, terraform_name: &str) -> Option<&Field> {
        let fields = self.fields();
        fields
            .binary_search_by(|field| (*field.terraform_name).cmp(terraform_name))
            .ok()
            .map(|index| &fields[index])
    }

    /// Gives a field the first of `candidates` that no other has.
    pub fn rename(&mut self, terraform_name: &str, candidates: &[String]) {
        let free = candidates.iter().find(|candidate| self.field(candidate).is_none());
        if let (Some(free), Layout::Object(fields)) = (free, &mut self.layout)
            && let Some(field) = fields.iter_mut().find(|field| &*field.terraform_name == terraform_name)
        {
            field.name = camel_case(free).into();
        }
    }

    /// Makes every field optional. A provider's required settings may come from its environment.
    pub fn relax(&mut self) {
        if let Layout::Object(fields) = &mut self.layout {
            fields.iter_mut().for_each(|field| field.usage.required = false);
        }
    }

    /// One of Terraform's paths, as programs spell it.
    pub fn spell(&self, path: &Path) -> PropertyPath {
        let (mut shape, mut spelt) = (self, Vec::new());
        for step in &path.0 {
            shape = match (&shape.layout, step) {
                (Layout::AtMostOne(inner), Step::Index(_)) => inner,
                (Layout::Sequence(inner), Step::Index(index)) => {
                    spelt.push(Segment::Index(*index));
                    inner
                }
                (Layout::Mapping(inner), Step::Key(key) | Step::Attribute(key)) => {
                    spelt.push(Segment::Key(key.clone()));
                    inner
                }
                (_, Step::Attribute(name) | Step::Key(name)) if let Some(field) = shape.field(name) => {
                    spelt.push(Segment::Key(field.name.clone()));
                    &field.shape
                }
                _ => break,
            };
        }
        PropertyPath(spelt)
    }

    /// A program's path, in Terraform's names. What has no name in the schema stays as it is.
    pub fn unspell(&self, path: &[Segment]) -> Vec<Segment> {
        let Some((first, rest)) = path.split_first() else { return Vec::new() };
        let (step, rest) = match (&self.layout, first) {
            (Layout::AtMostOne(inner), _) => (Segment::Index(0), inner.unspell(path)),
            (Layout::Sequence(inner) | Layout::Mapping(inner), _) => (first.clone(), inner.unspell(rest)),
            (Layout::Object(fields), Segment::Key(name))
                if let Some(field) = fields.iter().find(|field| field.name == *name) =>
            {
                (Segment::Key(field.terraform_name.clone()), field.shape.unspell(rest))
            }
            _ => return path.to_vec(),
        };
        std::iter::once(step).chain(rest).collect()
    }
}

impl Usage {
    fn of(attribute: &Attribute) -> Self {
        Self {
            required: attribute.required,
            settable: attribute.required || attribute.optional,
            computed: attribute.computed,
            secret: attribute.sensitive || attribute.write_only,
            write_only: attribute.write_only,
            deprecated: attribute.deprecated,
            description: attribute.description.clone(),
        }
    }
}
