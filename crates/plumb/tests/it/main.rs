//! Tests of the binary, as its users run it.

#[cfg(unix)]
mod archive;
mod automation;
mod bridged_providers;
mod config;
mod harness;
mod imports;
mod invocation;
#[cfg(unix)]
mod leaks;
#[cfg(unix)]
mod live_tree;
#[cfg(unix)]
mod manual;
mod module_components;
mod packages;
mod programs;
mod releases;
mod reports;
mod stacks;
mod state_edits;
mod states;
mod team;
mod templates;
mod terraform;
mod unsupported;
