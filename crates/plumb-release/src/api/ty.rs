//! Types, and whether every value of one is a value of another.

use std::fmt;

use itertools::Itertools;

use super::Flow;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Ty {
    #[default]
    Any,
    /// `undefined` or `None`.
    Nothing,
    Bool,
    Integer,
    Number,
    String,
    /// One value, as JSON.
    Literal(String),
    /// A declaration, as it is written where it is used.
    Named(String),
    /// The value, or a promise or an output of it.
    Input(Box<Ty>),
    Output(Box<Ty>),
    List(Box<Ty>),
    Set(Box<Ty>),
    Map(Box<Ty>),
    /// In order, with none repeated.
    Union(Vec<Ty>),
    /// Names, and types that include `Nothing` if the property is optional.
    Object(Vec<(String, Ty)>),
    /// A function's overloads.
    Function(Vec<Signature>),
    /// Any other type with arguments, such as a promise or a tuple.
    Generic(String, Vec<Ty>),
    /// Something that is compared only by its text.
    Opaque(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Signature {
    pub parameters: Vec<Parameter>,
    pub returns: Ty,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Parameter {
    pub name: String,
    pub ty: Ty,
    pub optional: bool,
    pub passing: Passing,
}

/// How a caller says which parameter it means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Passing {
    Position,
    Name,
    Either,
}

impl Ty {
    pub fn union(arms: impl IntoIterator<Item = Self>) -> Self {
        let flat = arms.into_iter().flat_map(|arm| match arm {
            Self::Union(arms) => arms,
            arm => vec![arm],
        });
        flat.sorted().dedup().exactly_one().unwrap_or_else(|arms| Self::Union(arms.collect()))
    }

    pub fn or_nothing(self, may_be_nothing: bool) -> Self {
        if may_be_nothing { Self::union([self, Self::Nothing]) } else { self }
    }

    /// The type less `Nothing`, and whether it had that. Generators put it inside or outside a wrapper.
    pub fn without_nothing(self) -> (Self, bool) {
        let inside = |inner: Box<Self>, wrap: fn(Box<Self>) -> Self| {
            let (inner, had) = inner.without_nothing();
            (wrap(inner.into()), had)
        };
        match self {
            Self::Input(inner) => inside(inner, Self::Input),
            Self::Output(inner) => inside(inner, Self::Output),
            Self::Union(arms) => {
                let had = arms.contains(&Self::Nothing);
                let (arms, inner): (Vec<_>, Vec<_>) =
                    arms.into_iter().filter(|arm| *arm != Self::Nothing).map(Self::without_nothing).unzip();
                (Self::union(arms), had || inner.contains(&true))
            }
            other => (other, false),
        }
    }

    /// Whether a value of this type may go wherever `other` is wanted.
    pub fn fits(&self, other: &Self) -> bool {
        match (self, other) {
            _ if self == other => true,
            (_, Self::Any) | (Self::Integer, Self::Number) => true,
            (Self::Union(arms), _) => arms.iter().all(|arm| arm.fits(other)),
            (Self::Input(inner), Self::Union(arms)) => {
                let wrapped = arms.iter().filter_map(|arm| match arm {
                    Self::Input(inner) => Some((**inner).clone()),
                    _ => None,
                });
                inner.fits(&Self::union(wrapped))
            }
            (_, Self::Union(arms)) => arms.iter().any(|arm| self.fits(arm)),
            (Self::Input(a) | Self::Output(a), Self::Input(b)) => a.fits(b),
            (_, Self::Input(inner)) => self.fits(inner),
            (Self::Literal(json), Self::String) => json.starts_with('"'),
            (Self::Literal(json), Self::Bool) => json == "true" || json == "false",
            (Self::Literal(json), Self::Integer) => json.parse::<i64>().is_ok(),
            (Self::Literal(json), Self::Number) => json.parse::<f64>().is_ok(),
            (Self::Output(a), Self::Output(b))
            | (Self::List(a), Self::List(b))
            | (Self::Set(a), Self::Set(b))
            | (Self::Map(a), Self::Map(b)) => a.fits(b),
            (Self::Generic(name, a), Self::Generic(other_name, b)) => {
                name == other_name && a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.fits(b))
            }
            (Self::Object(has), Self::Object(wanted)) => wanted.iter().all(|(name, wanted)| {
                has.iter().find(|(other, _)| other == name).map_or(&Self::Nothing, |(_, ty)| ty).fits(wanted)
            }),
            (Self::Function(has), Self::Function(wanted)) => {
                wanted.iter().all(|wanted| has.iter().any(|signature| signature.serves_callers_of(wanted)))
            }
            _ => false,
        }
    }

    /// The same type with each name in it replaced.
    pub fn with_names(&self, replace: &dyn Fn(&str) -> Self) -> Self {
        let inner = |ty: &Self| ty.with_names(replace);
        match self {
            Self::Named(name) => replace(name),
            Self::Input(ty) => Self::Input(inner(ty).into()),
            Self::Output(ty) => Self::Output(inner(ty).into()),
            Self::List(ty) => Self::List(inner(ty).into()),
            Self::Set(ty) => Self::Set(inner(ty).into()),
            Self::Map(ty) => Self::Map(inner(ty).into()),
            Self::Union(arms) => Self::union(arms.iter().map(inner)),
            Self::Generic(name, arguments) => {
                Self::Generic(name.clone(), arguments.iter().map(inner).collect())
            }
            Self::Object(fields) => {
                Self::Object(fields.iter().map(|(name, ty)| (name.clone(), inner(ty))).collect())
            }
            Self::Function(overloads) => {
                Self::Function(overloads.iter().map(|one| one.with_types(inner)).collect())
            }
            other => other.clone(),
        }
    }

    /// Visits each name in it, with the way that its values go when this type's go by `flow`.
    pub fn each_name(&self, flow: Flow, visit: &mut dyn FnMut(&str, Flow)) {
        match self {
            Self::Named(name) => visit(name, flow),
            Self::Input(ty) | Self::Output(ty) | Self::List(ty) | Self::Set(ty) | Self::Map(ty) => {
                ty.each_name(flow, visit);
            }
            Self::Union(types) => types.iter().for_each(|ty| ty.each_name(flow, visit)),
            Self::Generic(name, types) => {
                visit(name, flow);
                types.iter().for_each(|ty| ty.each_name(flow, visit));
            }
            Self::Object(fields) => fields.iter().for_each(|(_, ty)| ty.each_name(flow, visit)),
            Self::Function(overloads) => {
                for Signature { parameters, returns } in overloads {
                    parameters.iter().for_each(|parameter| parameter.ty.each_name(flow.reversed(), visit));
                    returns.each_name(flow, visit);
                }
            }
            _ => {}
        }
    }

    /// Adds another declaration of the same function.
    pub fn overload(&mut self, other: Self) {
        match (self, other) {
            (Self::Function(overloads), Self::Function(more)) => overloads.extend(more),
            (this, other) => *this = other,
        }
    }
}

impl Signature {
    fn with_types(&self, change: impl Fn(&Ty) -> Ty) -> Self {
        let parameter = |parameter: &Parameter| Parameter { ty: change(&parameter.ty), ..parameter.clone() };
        Self { parameters: self.parameters.iter().map(parameter).collect(), returns: change(&self.returns) }
    }

    fn serves_callers_of(&self, old: &Self) -> bool {
        let mut unmatched: Vec<_> = self.parameters.iter().map(Some).collect();
        let takes_each = old.parameters.iter().enumerate().all(|(position, was)| {
            let by_name = || self.parameters.iter().position(|now| now.name == was.name);
            let at = if was.passing == Passing::Name { by_name() } else { Some(position) };
            at.and_then(|at| unmatched.get_mut(at)?.take()).is_some_and(|now| now.takes_arguments_of(was))
        });
        let is_unused = old.returns == Ty::Nothing;
        takes_each
            && unmatched.iter().flatten().all(|now| now.optional)
            && (is_unused || self.returns.fits(&old.returns))
    }
}

impl Parameter {
    fn takes_arguments_of(&self, old: &Self) -> bool {
        (self.passing == old.passing || self.passing == Passing::Either)
            && (old.passing == Passing::Position || self.name == old.name)
            && (self.optional || !old.optional)
            && old.ty.fits(&self.ty.clone().or_nothing(self.optional))
    }
}

/// Without the wrappers that nearly every type has, unless the alternate form is asked for.
impl fmt::Display for Ty {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let wrapped = f.alternate();
        let show = |ty: &Self| if wrapped { format!("{ty:#}") } else { ty.to_string() };
        let text = match self {
            Self::Any => "any".to_owned(),
            Self::Nothing => "undefined".to_owned(),
            Self::Bool => "boolean".to_owned(),
            Self::Integer => "integer".to_owned(),
            Self::Number => "number".to_owned(),
            Self::String => "string".to_owned(),
            Self::Named(name) if !wrapped => name.rsplit(['.', ':']).next().unwrap_or(name).to_owned(),
            Self::Literal(text) | Self::Named(text) | Self::Opaque(text) => text.clone(),
            Self::Input(ty) | Self::Output(ty) if !wrapped => show(ty),
            Self::Input(ty) => format!("Input<{}>", show(ty)),
            Self::Output(ty) => format!("Output<{}>", show(ty)),
            Self::List(ty) => format!("list<{}>", show(ty)),
            Self::Set(ty) => format!("set<{}>", show(ty)),
            Self::Map(ty) => format!("map<{}>", show(ty)),
            Self::Union(arms) => arms.iter().map(show).join(" | "),
            Self::Generic(name, arguments) => format!("{name}<{}>", arguments.iter().map(show).join(", ")),
            Self::Object(fields) => {
                format!("{{{}}}", fields.iter().map(|(name, ty)| format!("{name}: {}", show(ty))).join(", "))
            }
            Self::Function(overloads) => {
                let parameter = |it: &Parameter| {
                    format!("{}{}: {}", it.name, if it.optional { "?" } else { "" }, show(&it.ty))
                };
                let one = |it: &Signature| {
                    format!("({}) => {}", it.parameters.iter().map(parameter).join(", "), show(&it.returns))
                };
                overloads.iter().map(one).join("; ")
            }
        };
        f.write_str(&text)
    }
}
