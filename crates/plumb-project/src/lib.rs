//! The files that describe a project: `Pulumi.yaml`, each stack's settings, and the user's login.
//!
//! They are Pulumi's files in Pulumi's places, so both tools see the same project. An edit changes
//! only the bytes of the edited value.

mod declaration;
mod file;
mod home;
mod key;
mod known_keys;
mod project;
pub mod secure;
mod settings;
mod yaml;

pub use self::{
    file::shown,
    home::*,
    key::*,
    project::*,
    settings::*,
    yaml::{Cursor, Document, has_leading_zero},
};
