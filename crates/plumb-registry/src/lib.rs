//! Finds and installs what Terraform configurations name, as Terraform's CLI configuration directs.

mod cli_config;
mod constraints;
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

/// Where plumb keeps what it can fetch or compute again: `PLUMB_CACHE_DIR`, or `plumb` in the user's cache.
pub fn cache_folder() -> std::path::PathBuf {
    let set = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(std::path::PathBuf::from);
    let in_home = || std::env::home_dir().unwrap_or_else(std::env::temp_dir).join(".cache");
    set("PLUMB_CACHE_DIR").unwrap_or_else(|| set("XDG_CACHE_HOME").unwrap_or_else(in_home).join("plumb"))
}
