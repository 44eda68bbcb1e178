//! Pulumi package schemas: what resources, functions and types a package has.
//!
//! A large schema has tens of thousands of members and a program uses a few, so [`Package::parse`]
//! only finds where each one is. A member is decoded when it is first asked for.

mod members;
mod model;
mod package;
mod stored;

pub use self::{members::*, model::*, package::*};
