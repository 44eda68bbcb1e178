//! What plumb needs from the operating system. No other crate has platform-specific code.

mod file;
mod lock;

pub use self::{file::*, lock::*};
