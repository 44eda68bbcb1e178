use plumb_core::{Bound, Number, Refinements, Type};

use crate::{Data, TypeExt, Value, types::parts};

impl Value {
    /// The language's `==`, with no regard to marks: `None` if the answer waits on an unknown.
    pub fn equals(&self, other: &Value) -> Option<bool> {
        match (self.data(), other.data()) {
            (Data::Unknown(_), Data::Unknown(_)) => None,
            (Data::Unknown(_), _) => self.rules_out(other).then_some(false),
            (_, Data::Unknown(_)) => other.rules_out(self).then_some(false),
            (Data::Null, _) | (_, Data::Null) => Some(self.is_null() && other.is_null()),
            _ if self.has_open_type() || other.has_open_type() => {
                (!could_match(self.ty(), other.ty())).then_some(false)
            }
            _ if self.ty() != other.ty() => Some(false),
            (Data::Items(_), _) if matches!(self.ty(), Type::Set(_)) => {
                (self.is_wholly_known() && other.is_wholly_known()).then(|| self.data() == other.data())
            }
            (Data::Items(a), Data::Items(b)) if a.len() != b.len() => Some(false),
            (Data::Entries(a), Data::Entries(b)) if !a.keys().eq(b.keys()) => Some(false),
            (Data::Items(_) | Data::Entries(_), _) => {
                let mut answers = self.members().zip(other.members()).map(|(a, b)| a.equals(b));
                answers.find(|answer| *answer != Some(true)).unwrap_or(Some(true))
            }
            (a, b) => Some(a == b),
        }
    }

    /// The bounds of a number, known or not.
    pub fn number_range(&self) -> (Option<Bound>, Option<Bound>) {
        if let Some(number) = self.as_number() {
            let exactly = Bound { number: number.clone(), inclusive: true };
            return (Some(exactly.clone()), Some(exactly));
        }
        self.refinements().map_or((None, None), |known| (known.lower.clone(), known.upper.clone()))
    }

    /// Whether it holds an unknown whose type is unknown too.
    fn has_open_type(&self) -> bool {
        match self.data() {
            _ if self.is_wholly_known() => false,
            Data::Unknown(_) => self.ty().contains_dynamic(),
            _ => self.members().any(Self::has_open_type),
        }
    }

    /// Whether this unknown can never turn out to be `known`.
    fn rules_out(&self, known: &Value) -> bool {
        if known.is_null() {
            return self.is_never_null();
        }
        !could_match(self.ty(), known.ty()) || self.refinements().is_some_and(|limits| !allows(limits, known))
    }
}

fn allows(limits: &Refinements, known: &Value) -> bool {
    match known.data() {
        Data::String(text) => limits.prefix.as_ref().is_none_or(|prefix| text.starts_with(&**prefix)),
        Data::Number(number) => {
            let within = |bound: &Bound, inside: fn(&Number, &Number) -> bool| {
                inside(number, &bound.number) || (bound.inclusive && *number == bound.number)
            };
            limits.lower.as_ref().is_none_or(|bound| within(bound, Number::gt))
                && limits.upper.as_ref().is_none_or(|bound| within(bound, Number::lt))
        }
        Data::Items(_) | Data::Entries(_) => {
            let (least, most) = known.length_range();
            most.is_none_or(|most| most >= limits.min_length)
                && limits.max_length.is_none_or(|max| least <= max)
        }
        _ => true,
    }
}

/// Whether the types could be equal once their dynamic parts are settled.
fn could_match(a: &Type, b: &Type) -> bool {
    let same_shape = match (a, b) {
        (Type::Dynamic, _) | (_, Type::Dynamic) => return true,
        (Type::Tuple(a), Type::Tuple(b)) => a.len() == b.len(),
        (Type::Object(a), Type::Object(b)) => a.attributes.keys().eq(b.attributes.keys()),
        _ => std::mem::discriminant(a) == std::mem::discriminant(b),
    };
    same_shape && parts(a).into_iter().zip(parts(b)).all(|(a, b)| could_match(a, b))
}
