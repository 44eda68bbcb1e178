//! The commands that run the engine, and the wiring that they share.

pub mod commands;
mod flags;
mod hosts;
pub mod import;
mod operation;
mod plan_file;
mod policies;
mod program;
mod signals;
mod unsupported;

pub use self::hosts::{Hosts, pulumi_settings};
