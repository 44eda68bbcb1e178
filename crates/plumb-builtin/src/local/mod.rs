//! The package `plumb`: enough to do real work with nothing else installed.

mod command;
mod file;
mod secret;

use std::path::Path;

use plumb_core::{Events, Result, Value};

use crate::simple::Simple;

pub const SCHEMA: &str = include_str!("schema.json");

pub fn provider(root: &Path, events: &Events) -> Result<Simple> {
    Ok(Simple::new(SCHEMA)?
        .with_type("plumb:index:Command", command::Command { root: root.into(), events: events.clone() })
        .with_type("plumb:index:File", file::File { root: root.into() })
        .with_type("plumb:index:RandomSecret", secret::RandomSecret))
}

fn secret_if(secret: bool, value: impl Into<Value>) -> Value {
    if secret { value.into().into_secret() } else { value.into() }
}
