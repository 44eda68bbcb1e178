//! Tests of every view, from events and files to what a reader sees.

mod browser;
mod diffs;
mod formats;
mod fuzz;
mod plans;
mod reading;
mod reporter;
mod scenario;
mod why;
