use std::{collections::BTreeMap, sync::Arc};

use plumb_core::{Problem, Text};
use plumb_cty::{Mismatch, ObjectType, Type, TypeExt, Value, convert};

use crate::{Expr, evaluate_constant, syntax::Kind};

const KEYWORDS: [&str; 9] = ["any", "bool", "number", "string", "list", "set", "map", "tuple", "object"];

/// A variable's `type`, with the defaults of its `optional` attributes. The default is `any`.
#[derive(Clone, Debug, Default)]
pub struct TypeConstraint {
    pub ty: Type,
    /// `None` if there is no default at any depth.
    defaults: Option<Arc<Defaults>>,
}

#[derive(Debug)]
enum Defaults {
    Elements(TypeConstraint),
    Positions(Vec<TypeConstraint>),
    Attributes(BTreeMap<Text, (TypeConstraint, Option<Value>)>),
}

impl From<Type> for TypeConstraint {
    fn from(ty: Type) -> Self {
        Self { ty, defaults: None }
    }
}

impl TypeConstraint {
    pub fn parse(expr: &Expr) -> Result<Self, Vec<Problem>> {
        let expr = expr.to_native().map_err(|problem| vec![problem])?;
        // Only at the top may `list` and `map` stand alone.
        match expr.as_keyword().as_deref() {
            Some("list") => return Ok(Type::list(Type::Dynamic).into()),
            Some("map") => return Ok(Type::map(Type::Dynamic).into()),
            _ => {}
        }
        let mut reader = Reader::default();
        let constraint = reader.constraint(&expr);
        if reader.problems.is_empty() { Ok(constraint) } else { Err(reader.problems) }
    }

    /// Fills in defaults, then converts.
    pub fn apply(&self, value: &Value) -> Result<Value, Mismatch> {
        convert(&self.filled(value), &self.ty)
    }

    /// Containers come back as tuples and objects, since defaults may change their members' types.
    fn filled(&self, value: &Value) -> Value {
        let filled = match (self.defaults.as_deref(), value.as_items(), value.as_entries()) {
            (Some(Defaults::Elements(element)), Some(items), _) => {
                Value::tuple(items.iter().map(|item| element.filled(item)))
            }
            (Some(Defaults::Elements(element)), _, Some(entries)) => {
                Value::object(entries.iter().map(|(key, member)| (key.clone(), element.filled(member))))
            }
            (Some(Defaults::Positions(positions)), Some(items), _) if positions.len() == items.len() => {
                Value::tuple(positions.iter().zip(items).map(|(position, item)| position.filled(item)))
            }
            (Some(Defaults::Attributes(attributes)), _, Some(entries)) => {
                Value::object(attributes.iter().filter_map(|(name, (constraint, default))| {
                    let given = entries.get(name);
                    let chosen = given.filter(|given| !given.is_null()).or(default.as_ref()).or(given)?;
                    let chosen = never_null(chosen, default.as_ref());
                    Some((name.clone(), constraint.filled(&chosen)))
                }))
            }
            _ => return value.clone(),
        };
        filled.marked(value.marks())
    }

    fn with_defaults(ty: Type, has_defaults: bool, defaults: Defaults) -> Self {
        Self { ty, defaults: has_defaults.then(|| defaults.into()) }
    }
}

/// An unknown that would give way to a default cannot end up null.
fn never_null(value: &Value, default: Option<&Value>) -> Value {
    if value.is_known() || value.is_never_null() || default.is_none_or(Value::is_null) {
        return value.clone();
    }
    Value::unknown_not_null(value.ty().clone()).marked(value.marks())
}

#[derive(Default)]
struct Reader {
    problems: Vec<Problem>,
}

impl Reader {
    fn fail(&mut self, expr: &Expr, problem: Problem) -> TypeConstraint {
        self.problems.push(problem.at(expr.place.clone()));
        TypeConstraint::default()
    }

    fn constraint(&mut self, expr: &Expr) -> TypeConstraint {
        let (name, arguments) = match &*expr.kind {
            Kind::Parenthesized(inner) => return self.constraint(inner),
            Kind::Reference(word) if word.steps.is_empty() => (&*word.root, None),
            Kind::Call(call) if !call.expands => (&*call.name, Some(&call.arguments[..])),
            _ => {
                let hint = "write a type without quotes, such as `string` or `list(number)`";
                return self.fail(expr, Problem::error("this is not a type").with_hint(hint));
            }
        };
        match (name, arguments) {
            ("any", None) => Type::Dynamic.into(),
            ("bool", None) => Type::Bool.into(),
            ("number", None) => Type::Number.into(),
            ("string", None) => Type::String.into(),
            ("list", Some([element])) => self.collection(Type::list, element),
            ("set", Some([element])) => self.collection(Type::set, element),
            ("map", Some([element])) => self.collection(Type::map, element),
            ("tuple", Some([elements])) if let Some(elements) = elements.as_list() => self.tuple(elements),
            ("object", Some([attributes])) if let Some(attributes) = attributes.as_pairs() => {
                self.object(attributes)
            }
            _ => self.fail(expr, misuse(name)),
        }
    }

    fn collection(&mut self, kind: fn(Type) -> Type, element: &Expr) -> TypeConstraint {
        let element = self.constraint(element);
        TypeConstraint::with_defaults(
            kind(element.ty.clone()),
            element.defaults.is_some(),
            Defaults::Elements(element),
        )
    }

    fn tuple(&mut self, elements: &[Expr]) -> TypeConstraint {
        let positions: Vec<_> = elements.iter().map(|element| self.constraint(element)).collect();
        let ty = Type::tuple(positions.iter().map(|position| position.ty.clone()));
        let has_defaults = positions.iter().any(|position| position.defaults.is_some());
        TypeConstraint::with_defaults(ty, has_defaults, Defaults::Positions(positions))
    }

    fn object(&mut self, pairs: &[(Expr, Expr)]) -> TypeConstraint {
        let (mut object, mut attributes) = (ObjectType::default(), BTreeMap::new());
        for (key, expr) in pairs {
            let Some(name) = key.as_key() else {
                self.fail(key, Problem::error("the name of an attribute must be a bare word"));
                continue;
            };
            let (constraint, default) = match &*expr.kind {
                Kind::Call(call) if &*call.name == "optional" && matches!(call.arguments.len(), 1 | 2) => {
                    object.optional.insert(name.clone());
                    let constraint = self.constraint(&call.arguments[0]);
                    let default =
                        call.arguments.get(1).and_then(|default| self.default_value(default, &constraint));
                    (constraint, default)
                }
                _ => (self.constraint(expr), None),
            };
            if object.attributes.insert(name.clone(), constraint.ty.clone()).is_some() {
                self.fail(key, Problem::error(format!("the attribute `{name}` is declared twice")));
            }
            attributes.insert(name, (constraint, default));
        }
        let has_defaults =
            attributes.values().any(|(inner, default)| default.is_some() || inner.defaults.is_some());
        TypeConstraint::with_defaults(
            Type::Object(object.into()),
            has_defaults,
            Defaults::Attributes(attributes),
        )
    }

    fn default_value(&mut self, expr: &Expr, constraint: &TypeConstraint) -> Option<Value> {
        let value = evaluate_constant(expr).map_err(|problems| self.problems.extend(problems)).ok()?;
        let unfit = |mismatch| Problem::error(format!("the default does not fit the type: {mismatch}"));
        convert(&value, &constraint.ty).map_err(|mismatch| self.fail(expr, unfit(mismatch))).ok()
    }
}

fn misuse(name: &str) -> Problem {
    let form = match name {
        "list" | "set" | "map" => format!("{name}(string)"),
        "tuple" => "tuple([string, number])".to_owned(),
        "object" => "object({ name = string })".to_owned(),
        "optional" => "object({ name = optional(string, \"default\") })".to_owned(),
        _ if KEYWORDS.contains(&name) => name.to_owned(),
        _ => return Problem::error(format!("there is no type named `{name}`")).suggesting(name, KEYWORDS),
    };
    Problem::error(format!("`{name}` is not written like this")).with_hint(format!("the form is `{form}`"))
}
