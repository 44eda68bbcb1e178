use std::fmt;

use plumb_core::{PropertyPath, Segment, Text};

/// A place inside a value.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Path(pub Vec<Step>);

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Step {
    /// Of an object.
    Attribute(Text),
    /// Of a map.
    Key(Text),
    /// Of a list or tuple.
    Index(usize),
}

impl Path {
    pub fn child(&self, step: Step) -> Self {
        Self(self.0.iter().cloned().chain([step]).collect())
    }
}

impl From<&Path> for PropertyPath {
    fn from(path: &Path) -> Self {
        let segment = |step: &Step| match step {
            Step::Attribute(name) | Step::Key(name) => Segment::Key(name.clone()),
            Step::Index(index) => Segment::Index(*index),
        };
        Self(path.0.iter().map(segment).collect())
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(position, step)| match step {
            Step::Attribute(name) if position == 0 => f.write_str(name),
            Step::Attribute(name) => write!(f, ".{name}"),
            Step::Key(key) => write!(f, "[{key:?}]"),
            Step::Index(index) => write!(f, "[{index}]"),
        })
    }
}

/// Why a value does not fit a type. It quotes no value, and its path stops at a marked one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mismatch {
    pub path: Path,
    pub message: String,
}

impl Mismatch {
    pub fn new(message: impl Into<String>) -> Self {
        Self { path: Path::default(), message: message.into() }
    }

    /// The same fault, seen from one level further out.
    pub fn under(mut self, step: Step) -> Self {
        self.path.0.insert(0, step);
        self
    }

    /// Forgets the keys on the path, which are part of a marked value.
    pub(crate) fn without_path(self) -> Self {
        Self::new(self.message)
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.path.0.is_empty() {
            f.write_str(&self.message)
        } else {
            write!(f, "at `{}`, {}", self.path, self.message)
        }
    }
}

impl std::error::Error for Mismatch {}
