//! Settings from the environment. A variable that is empty counts as unset.

use std::{env, path::PathBuf};

pub fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

/// A variable that names a file or a folder, and so need not be Unicode.
pub fn path(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

/// Whether a variable is `1` or `true`, as Pulumi's switches are read.
pub fn switch(name: &str) -> bool {
    variable(name).is_some_and(|value| value == "1" || value.eq_ignore_ascii_case("true"))
}
