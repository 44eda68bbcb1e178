//! The limits of size that several readers share, in bytes. `docs/limits.md` lists every limit.

/// A file that people write: a program, settings, a lock file.
pub const LARGEST_SOURCE: u64 = 64 << 20;

/// A value that a program builds or reads from a file. Values can double each other, so a short program
/// could otherwise stand for more than any machine holds.
pub const LARGEST_VALUE: usize = 256 << 20;

/// A file that a tool wrote: a state, a plan, a log, a schema.
pub const LARGEST_RECORD: u64 = 4 << 30;
