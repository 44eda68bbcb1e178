//! Terraform's typed values, and the schemas that providers describe them with.
//!
//! A [`Value`] knows its [`Type`], even when it is null or unknown. [`convert`] and [`unify`] are the
//! language's rules for changing types. [`msgpack`] and [`json`] are the wire and state forms, and
//! [`to_core`] and [`from_core`] cross to the engine's untyped values.

mod convert;
mod equality;
mod interchange;
pub mod json;
mod marks;
pub mod msgpack;
mod path;
mod real;
mod schema;
mod set;
mod source;
mod types;
mod unify;
mod value;

pub use plumb_core::{Bound, Number, ObjectType, Refinements, Type};

pub use self::{
    convert::{convert, is_convertible, number_text, parse_decimal},
    interchange::{from_core, from_core_map, to_core, to_core_map, to_core_plain},
    marks::Marks,
    path::{Mismatch, Path, Step},
    real::Real,
    schema::*,
    source::*,
    types::TypeExt,
    unify::unify,
    value::{Data, Entries, Value, normalize},
};
