//! plumb's vocabulary, and the traits that join its parts. Nothing here does I/O.
//!
//! A [`Program`] declares [`Goal`]s to a [`Monitor`]. The engine behind the monitor compares each
//! with a stored [`Resource`], asks a [`Provider`] to plan and apply, writes [`Change`]s to a
//! [`Journal`], and tells of each [`Step`] through [`Events`].

mod config;
mod diff;
mod echo;
mod event;
mod failure;
mod goal;
mod hooks;
pub mod limits;
mod monitor;
mod package;
mod path;
mod plan;
mod policy;
mod problem;
mod provider;
mod reason;
mod redact;
mod selection;
mod state;
mod step;
mod stray;
pub mod text;
mod urn;
mod value;

pub use async_trait::async_trait;

pub use self::{
    config::*, diff::*, echo::*, event::*, failure::*, goal::*, hooks::*, monitor::*, package::*, path::*,
    plan::*, policy::*, problem::*, provider::*, reason::*, selection::*, state::*, step::*, urn::*,
    value::*,
};

/// Text that is cheap to clone.
pub type Text = std::sync::Arc<str>;
