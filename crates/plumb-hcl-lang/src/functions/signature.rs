use plumb_core::text::count;
use plumb_cty::{Marks, Type, Value, convert};

use super::{Fault, Outcome};

pub(crate) const ANY: Parameter = Parameter::of(Type::Dynamic);
pub(crate) const NUMBER: Parameter = Parameter::of(Type::Number);
pub(crate) const STRING: Parameter = Parameter::of(Type::String);

/// By default a null is an error, an unknown makes the result unknown, and marks at any depth move from
/// the argument to the result.
#[derive(Clone)]
pub(crate) struct Parameter {
    ty: Type,
    takes_null: bool,
    takes_unknown: bool,
    takes_marks: bool,
}

impl Parameter {
    pub const fn of(ty: Type) -> Self {
        Self { ty, takes_null: false, takes_unknown: false, takes_marks: false }
    }

    pub fn or_null(self) -> Self {
        Self { takes_null: true, ..self }
    }

    pub fn or_unknown(self) -> Self {
        Self { takes_unknown: true, ..self }
    }

    /// The function passes marks on by itself.
    pub fn with_marks(self) -> Self {
        Self { takes_marks: true, ..self }
    }
}

impl From<&plumb_cty::Parameter> for Parameter {
    fn from(declared: &plumb_cty::Parameter) -> Self {
        Self {
            takes_null: declared.allow_null,
            takes_unknown: declared.allow_unknown,
            ..Self::of(declared.ty.clone())
        }
    }
}

pub(crate) struct Signature {
    parameters: Vec<Parameter>,
    pub(super) variadic: Option<Parameter>,
}

/// Arguments that fit a signature.
#[derive(Default)]
pub(crate) struct Arguments {
    pub values: Vec<Value>,
    /// Taken off the values, and owed to the result.
    pub marks: Marks,
    /// Whether the function cannot run yet.
    pub is_unknown: bool,
}

impl Signature {
    pub fn new(parameters: impl IntoIterator<Item = Parameter>, variadic: Option<Parameter>) -> Self {
        Self { parameters: parameters.into_iter().collect(), variadic }
    }

    pub fn prepare(&self, given: &[Value]) -> Outcome<Arguments> {
        let wanted = self.parameters.len();
        if given.len() < wanted || (given.len() > wanted && self.variadic.is_none()) {
            let least = if self.variadic.is_some() { "at least " } else { "" };
            return Err(Fault::new(format!(
                "it takes {least}{}, not {}",
                count(wanted, "argument"),
                given.len()
            )));
        }
        let mut arguments = Arguments::default();
        let parameters = self.parameters.iter().chain(self.variadic.iter().cycle());
        for (index, (value, parameter)) in given.iter().zip(parameters).enumerate() {
            let mut value = convert(value, &parameter.ty).map_err(|mismatch| {
                let fault = Fault::argument(index, mismatch.message);
                if mismatch.path.0.is_empty() {
                    fault
                } else {
                    fault.because(format!("see `{}`", mismatch.path))
                }
            })?;
            if value.is_null() && !parameter.takes_null {
                return Err(Fault::argument(index, "the argument must not be null"));
            }
            if !parameter.takes_marks {
                arguments.marks |= value.deep_marks();
                value = value.unmarked_deep();
            }
            arguments.is_unknown |= !value.is_known() && !parameter.takes_unknown;
            arguments.values.push(value);
        }
        Ok(arguments)
    }
}
