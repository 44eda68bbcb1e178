//! All that differs between operating systems.

mod process_group;

pub use self::process_group::*;
