//! The built-in functions.
//!
//! A function's [`Signature`] converts its arguments and deals with nulls, unknowns and marks, so that
//! most functions see only known, plain values.

mod collections;
mod crypto;
mod encoding;
mod files;
mod format;
mod gzip;
mod mappings;
mod network;
mod numbers;
mod patterns;
mod re2;
mod sequences;
mod sets;
mod signature;
mod strings;
mod time;
mod types;
mod yaml;

use std::{collections::HashMap, fmt::Display, sync::LazyLock};

use plumb_cty::{Marks, Type, TypeExt, Value};

pub(crate) use self::{files::read_text, signature::*};
use crate::{Environment, limits::Excess};

type Outcome<T = Value> = Result<T, Fault>;

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let mut table = Table::default();
    let families: [fn(&mut Table); _] = [
        collections::define,
        crypto::define,
        encoding::define,
        files::define,
        format::define,
        mappings::define,
        network::define,
        numbers::define,
        patterns::define,
        sequences::define,
        sets::define,
        strings::define,
        time::define,
        types::define,
    ];
    families.into_iter().for_each(|define| define(&mut table));
    table
});

pub(crate) fn find(name: &str) -> Option<&'static Function> {
    TABLE.0.get(name)
}

pub(crate) fn names<'a>() -> impl Iterator<Item = &'a str> {
    TABLE.0.keys().copied()
}

#[derive(Default)]
struct Table(HashMap<&'static str, Function>);

pub(crate) struct Function {
    signature: Signature,
    /// The type of the result, for when an argument is unknown.
    returns: Returns,
    may_return_null: bool,
    needs_all_known: bool,
    run: Box<dyn Fn(&Call) -> Outcome + Send + Sync>,
}

enum Returns {
    Fixed(Type),
    Computed(fn(&[Value]) -> Outcome<Type>),
}

impl Table {
    fn add(
        &mut self,
        name: &'static str,
        parameters: impl IntoIterator<Item = Parameter>,
        returns: Type,
        run: impl Fn(&Call) -> Outcome + Send + Sync + 'static,
    ) -> &mut Function {
        let (signature, returns) = (Signature::new(parameters, None), Returns::Fixed(returns));
        let function = Function {
            signature,
            returns,
            may_return_null: false,
            needs_all_known: false,
            run: Box::new(run),
        };
        self.0.entry(name).insert_entry(function).into_mut()
    }

    /// Adds a function from one string to another.
    fn add_text(
        &mut self,
        name: &'static str,
        run: impl Fn(&str) -> Outcome<String> + Send + Sync + 'static,
    ) {
        self.add(name, [STRING], Type::String, move |call| run(call.text(0)).map(Value::from));
    }
}

impl Function {
    fn variadic(&mut self, parameter: Parameter) -> &mut Self {
        self.signature.variadic = Some(parameter);
        self
    }

    fn typed_by(&mut self, returns: fn(&[Value]) -> Outcome<Type>) -> &mut Self {
        self.returns = Returns::Computed(returns);
        self
    }

    /// The result is unknown if anything inside an argument is.
    fn needs_all_known(&mut self) -> &mut Self {
        self.needs_all_known = true;
        self
    }

    fn may_return_null(&mut self) -> &mut Self {
        self.may_return_null = true;
        self
    }

    pub fn call(&self, given: &[Value], environment: &Environment) -> Outcome {
        let Arguments { values, marks, is_unknown } = self.signature.prepare(given)?;
        let is_unknown = is_unknown || (self.needs_all_known && !values.iter().all(Value::is_wholly_known));
        let result = match &self.returns {
            _ if !is_unknown => (self.run)(&Call { values: &values, environment })?,
            returns => {
                let ty = match returns {
                    Returns::Fixed(ty) => ty.clone(),
                    Returns::Computed(_) if values.iter().any(is_untyped_unknown) => Type::Dynamic,
                    Returns::Computed(compute) => compute(&values)?,
                };
                Value::unknown(ty).marked(values.iter().map(Value::marks).collect())
            }
        };
        if result.is_known() || self.may_return_null || result.is_never_null() {
            return Ok(result.marked(marks));
        }
        Ok(Value::unknown_not_null(result.ty().clone()).marked(marks | result.marks()))
    }
}

fn is_untyped_unknown(value: &Value) -> bool {
    !value.is_known() && *value.ty() == Type::Dynamic
}

/// A text by which wholly known values of one type can be hashed.
fn identity(value: &Value) -> String {
    plumb_cty::json::encode(value, value.ty()).unwrap_or_else(|_| format!("{value:?}"))
}

fn list_of(element: Type) -> Parameter {
    Parameter::of(Type::List(element.into()))
}

fn text_list<T: Into<Value>>(texts: impl IntoIterator<Item = T>) -> Value {
    Value::list(Type::String, texts.into_iter().map(Into::into))
}

/// The arguments as a function sees them. Its signature has made sure of their number and types.
struct Call<'a> {
    values: &'a [Value],
    environment: &'a Environment,
}

impl Call<'_> {
    fn text(&self, index: usize) -> &str {
        self.values[index].as_str().unwrap_or_default()
    }

    fn items(&self, index: usize) -> &[Value] {
        self.values[index].as_items().unwrap_or_default()
    }

    fn real(&self, index: usize) -> plumb_cty::Real {
        self.values[index].as_real().unwrap_or_else(|| 0.into())
    }

    fn integer(&self, index: usize) -> Outcome<i64> {
        self.values[index]
            .as_i64()
            .ok_or_else(|| Fault::argument(index, "a whole number of at most 64 bits is required"))
    }

    fn count(&self, index: usize) -> Outcome<usize> {
        usize::try_from(self.integer(index)?)
            .map_err(|_| Fault::argument(index, "the number must not be negative"))
    }

    /// A whole number of any size.
    fn big_integer(&self, index: usize) -> Outcome<num_bigint::BigInt> {
        let whole = self.real(index).exact().filter(bigdecimal::BigDecimal::is_integer);
        let whole = whole.ok_or_else(|| Fault::argument(index, "a whole number is required"))?;
        Ok(whole.with_scale(0).into_bigint_and_exponent().0)
    }

    /// The members of an argument that must be a list, set or tuple.
    fn sequence(&self, index: usize) -> Outcome<&[Value]> {
        self.values[index]
            .as_items()
            .ok_or_else(|| Fault::wrong_type(index, "a list or set", self.values[index].ty()))
    }

    /// The members of an argument that must be a list or tuple.
    fn ordered(&self, index: usize) -> Outcome<&[Value]> {
        let value = &self.values[index];
        let items = value.as_items().filter(|_| !matches!(value.ty(), Type::Set(_)));
        items.ok_or_else(|| Fault::wrong_type(index, "a list", value.ty()))
    }

    /// The marks on the arguments as wholes.
    fn marks(&self) -> Marks {
        self.values.iter().map(Value::marks).collect()
    }

    fn is_wholly_known(&self) -> bool {
        self.values.iter().all(Value::is_wholly_known)
    }
}

/// Why a call failed.
#[derive(Debug)]
pub(crate) struct Fault {
    pub argument: Option<usize>,
    /// Quotes no value.
    pub message: String,
    /// May quote values, so it is shown only if no argument is marked.
    pub detail: Option<String>,
    pub hint: Option<String>,
    /// The limit that the result would pass.
    pub excess: Option<Excess>,
}

impl From<Excess> for Fault {
    fn from(excess: Excess) -> Self {
        Self { excess: Some(excess), ..Self::new(excess.message()) }
    }
}

impl Fault {
    pub fn new(message: impl Into<String>) -> Self {
        Self { argument: None, message: message.into(), detail: None, hint: None, excess: None }
    }

    pub fn argument(index: usize, message: impl Into<String>) -> Self {
        Self { argument: Some(index), ..Self::new(message) }
    }

    fn wrong_type(index: usize, wanted: &str, found: &Type) -> Self {
        Self::argument(index, format!("{wanted} is required, but this is of type {}", found.describe()))
    }

    pub fn because(self, cause: impl Display) -> Self {
        Self { detail: Some(cause.to_string()), ..self }
    }

    pub fn quoting(self, text: &str) -> Self {
        self.because(format_args!("{text:?}"))
    }
}
