//! What plumb needs from the operating system. No other crate has platform-specific code.

pub mod env;
mod file;
mod lock;
mod process_group;
mod read;
mod shell;
mod stop;

pub use self::{file::*, lock::*, process_group::*, read::*, shell::*, stop::*};
