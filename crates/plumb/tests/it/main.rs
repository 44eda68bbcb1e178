//! Tests of the binary, as its users run it.

mod automation;
mod bridged_providers;
mod config;
mod harness;
mod invocation;
mod packages;
mod programs;
#[cfg(unix)]
mod live_tree;
mod reports;
mod stacks;
mod state_edits;
mod states;
mod team;
mod templates;
