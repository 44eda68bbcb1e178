//! Tests of the binary, as its users run it.

mod config;
mod harness;
mod invocation;
mod stacks;
mod state_edits;
mod states;
