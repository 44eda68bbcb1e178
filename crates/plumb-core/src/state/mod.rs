//! What is stored about a stack, and how it changes.

mod fold;
mod journal;
mod order;
mod property_dependencies;
mod resource;
mod snapshot;

pub use self::{fold::*, journal::*, property_dependencies::*, resource::*, snapshot::*};
