use std::{fmt, sync::Arc};

use parking_lot::Mutex;
use plumb_core::{Place, Problem, Text};
use plumb_cty::Value;

use super::Cursor;

/// An expression. Cloning shares it.
#[derive(Clone, Debug)]
pub struct Expr {
    pub(crate) kind: Arc<Kind>,
    pub place: Place,
}

/// Chains of operators and of accessors are flat, so that only brackets make the tree deep.
#[derive(Debug)]
pub(crate) enum Kind {
    Literal(Value),
    Reference(Traversal),
    Parenthesized(Expr),
    Tuple(Vec<Expr>),
    Object(Vec<(Expr, Expr)>),
    Access(Expr, Vec<Accessor>),
    Call(Call),
    Negate(Expr),
    Not(Expr),
    /// Applied from left to right.
    Operations(Expr, Vec<(Operator, Expr)>),
    Conditional {
        condition: Expr,
        then: Expr,
        otherwise: Expr,
    },
    For(For),
    Template(Vec<Part>),
    /// A template, plain text or a piece of native syntax, depending on where it stands.
    JsonString {
        text: Text,
        template: Result<Expr, Problem>,
    },
    JsonArray(Vec<Expr>),
    /// An object, or the body or labels of blocks.
    JsonObject(Vec<(Expr, Expr)>),
    /// A number, a bool or null.
    JsonLiteral(Value),
}

#[derive(Debug)]
pub(crate) enum Accessor {
    Attribute(Text, Place),
    Index(Expr),
    Splat(Box<Splat>),
}

#[derive(Debug)]
pub(crate) struct Splat {
    /// What to take from each member.
    pub each: Vec<Accessor>,
    pub place: Place,
    /// The list that it was last applied to, and the result.
    pub latest: Mutex<Option<(Value, Value)>>,
}

impl Accessor {
    pub fn splat(each: Vec<Accessor>, place: Place) -> Self {
        Self::Splat(Splat { each, place, latest: Mutex::default() }.into())
    }
}

#[derive(Debug)]
pub(crate) struct Call {
    /// With its namespace, if it has one.
    pub name: Text,
    pub arguments: Vec<Expr>,
    /// Whether the last argument is followed by `...`.
    pub expands: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
}

/// `for key, value in collection`.
#[derive(Debug)]
pub(crate) struct Loop {
    pub key: Option<Text>,
    pub value: Text,
    pub collection: Expr,
}

#[derive(Debug)]
pub(crate) struct For {
    pub head: Loop,
    /// Set if the result is an object.
    pub key: Option<Expr>,
    pub value: Expr,
    pub groups: bool,
    pub condition: Option<Expr>,
}

#[derive(Debug)]
pub(crate) enum Part {
    Text(String),
    Interpolation(Expr),
    If { condition: Expr, then: Vec<Part>, otherwise: Vec<Part> },
    For(Loop, Vec<Part>),
}

/// A name, and the attributes and constant indices after it: `aws_subnet.public[0].id`.
#[derive(Clone, Debug)]
pub struct Traversal {
    pub root: Text,
    pub steps: Vec<TraversalStep>,
    pub place: Place,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TraversalStep {
    Attribute(Text),
    /// A known value with no marks.
    Index(Value),
}

/// A call of `provider::NAME::FUNCTION` or `provider::NAME::ALIAS::FUNCTION`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ProviderCall {
    /// The provider's local name.
    pub provider: Text,
    pub alias: Option<Text>,
    pub function: Text,
    pub place: Place,
}

impl Call {
    pub fn of_provider(&self, place: &Place) -> Option<ProviderCall> {
        let names: Vec<&str> = self.name.strip_prefix("provider::")?.split("::").collect();
        let (provider, alias, function) = match names[..] {
            [provider, function] => (provider, None, function),
            [provider, alias, function] => (provider, Some(alias.into()), function),
            _ => return None,
        };
        Some(ProviderCall {
            provider: provider.into(),
            alias,
            function: function.into(),
            place: place.clone(),
        })
    }
}

impl Traversal {
    /// The name at a step, written either as `.name` or as `["name"]`.
    pub fn name_at(&self, step: usize) -> Option<&Text> {
        match self.steps.get(step)? {
            TraversalStep::Attribute(name) => Some(name),
            TraversalStep::Index(key) => key.as_text(),
        }
    }
}

impl fmt::Display for Traversal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.root)?;
        self.steps.iter().try_for_each(|step| match step {
            TraversalStep::Attribute(name) => write!(f, ".{name}"),
            TraversalStep::Index(key) => write!(f, "[{key}]"),
        })
    }
}

/// Ways to read an expression without evaluating it.
impl Expr {
    pub(crate) fn new(kind: Kind, place: Place) -> Self {
        Self { kind: kind.into(), place }
    }

    /// An expression that has the given value.
    pub fn literal(value: Value, place: Place) -> Self {
        Self::new(Kind::Literal(value), place)
    }

    pub fn reference(reference: Traversal) -> Self {
        let place = reference.place.clone();
        Self::new(Kind::Reference(reference), place)
    }

    /// The text as it was written.
    pub fn source_text(&self) -> &str {
        self.place.source.text.get(self.place.range.clone()).unwrap_or_default()
    }

    pub fn is_json(&self) -> bool {
        matches!(
            *self.kind,
            Kind::JsonString { .. } | Kind::JsonArray(_) | Kind::JsonObject(_) | Kind::JsonLiteral(_)
        )
    }

    /// The expression that a JSON string spells, where the syntax wants a reference or a type. Any other
    /// expression is itself.
    pub fn to_native(&self) -> Result<Expr, Problem> {
        match &*self.kind {
            Kind::JsonString { text, .. } => Cursor::embedded(text, &self.place).whole_expression(),
            _ => Ok(self.clone()),
        }
    }

    /// The expression that a string spells, quoted or JSON: the old form of `ignore_changes = ["tags"]`.
    pub fn unquoted(&self) -> Result<Expr, Problem> {
        match &*self.kind {
            Kind::Literal(value) if let Some(text) = value.as_str() => {
                Cursor::embedded(text, &self.place).whole_expression()
            }
            _ => self.to_native(),
        }
    }

    /// The reference, if that is all there is.
    pub fn as_traversal(&self) -> Option<Traversal> {
        if let Kind::Reference(traversal) = &*self.to_native().ok()?.kind {
            Some(traversal.clone())
        } else {
            None
        }
    }

    /// For `aws_instance.web[each.key].id`: the reference `aws_instance.web`, and each later step as an
    /// expression for its key.
    pub fn as_indexed_traversal(&self) -> Option<(Traversal, Vec<Expr>)> {
        let native = self.to_native().ok()?;
        let Kind::Access(base, accessors) = &*native.kind else {
            return Some((native.as_traversal()?, Vec::new()));
        };
        let keys = accessors.iter().map(|accessor| match accessor {
            Accessor::Attribute(name, place) => Some(Self::literal(name.clone().into(), place.clone())),
            Accessor::Index(key) => Some(key.clone()),
            Accessor::Splat(..) => None,
        });
        Some((base.as_traversal()?, keys.collect::<Option<_>>()?))
    }

    /// For `module.net[each.key].aws_vpc.main`: each name, with the key that follows it.
    pub fn as_address(&self) -> Option<Vec<(Text, Option<Expr>)>> {
        let native = self.to_native().ok()?;
        let (base, accessors) = match &*native.kind {
            Kind::Access(base, accessors) => (base, &accessors[..]),
            _ => (&native, &[][..]),
        };
        let (root, steps) = match &*base.kind {
            Kind::Reference(reference) => (reference.root.clone(), &reference.steps[..]),
            // There is a provider named `null`.
            Kind::Literal(value) if value.is_null() => ("null".into(), &[][..]),
            _ => return None,
        };
        let steps = steps.iter().map(|step| match step {
            TraversalStep::Attribute(name) => Some(Ok(name.clone())),
            TraversalStep::Index(key) => Some(Err(Self::literal(key.clone(), base.place.clone()))),
        });
        let accessors = accessors.iter().map(|accessor| match accessor {
            Accessor::Attribute(name, _) => Some(Ok(name.clone())),
            Accessor::Index(key) => Some(Err(key.clone())),
            Accessor::Splat(..) => None,
        });
        let mut words = vec![(root, None)];
        for name_or_key in steps.chain(accessors) {
            match name_or_key? {
                Ok(name) => words.push((name, None)),
                Err(key) => words.last_mut().filter(|(_, known)| known.is_none())?.1 = Some(key),
            }
        }
        Some(words)
    }

    /// A single bare word, such as `all` or `destroy`.
    pub fn as_keyword(&self) -> Option<Text> {
        self.as_traversal().filter(|traversal| traversal.steps.is_empty()).map(|traversal| traversal.root)
    }

    /// The items between square brackets.
    pub fn as_list(&self) -> Option<&[Expr]> {
        if let Kind::Tuple(items) | Kind::JsonArray(items) = &*self.kind { Some(items) } else { None }
    }

    /// The keys and values between braces.
    pub fn as_pairs(&self) -> Option<&[(Expr, Expr)]> {
        if let Kind::Object(pairs) | Kind::JsonObject(pairs) = &*self.kind { Some(pairs) } else { None }
    }

    /// The name that the key of an object gives, bare or quoted.
    pub fn as_key(&self) -> Option<Text> {
        match &*self.kind {
            Kind::Literal(value) => value.as_text().cloned(),
            Kind::JsonString { text, .. } => Some(text.clone()),
            _ => self.as_keyword(),
        }
    }
}
