//! Finds and installs what Terraform configurations name, as Terraform's CLI configuration directs.

mod cli_config;
mod constraints;
mod credentials_helper;
mod hashes;
mod installer;
mod lock_file;
mod mirror;
mod modules;
mod remote;
mod services;
mod signature;
mod source;
mod syntax;

pub use semver::Version;

pub use self::{
    cli_config::*, constraints::*, hashes::fingerprint, installer::*, modules::*, services::*, source::*,
};
