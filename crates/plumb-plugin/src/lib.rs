//! Starts, watches, stops and downloads plugins, whatever they speak.

mod download;
mod extract;
mod process;

pub use self::{download::*, extract::*, process::*};
