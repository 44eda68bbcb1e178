//! How much an expression may build and do. Passing a limit here ends the evaluation: `try` and `can` do not
//! catch it, since OpenTofu would have gone on to a result.

use plumb_core::limits::LARGEST_VALUE;
use plumb_cty::Value;

/// The largest list, set or map, by [`Value::size`].
const LARGEST_COLLECTION: usize = 1 << 30;
/// The most rounds that the loops of one expression or block may take together.
const MOST_ROUNDS: usize = 100_000_000;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Excess {
    Text,
    Collection,
    Rounds,
}

impl Excess {
    pub fn message(self) -> String {
        match self {
            Self::Text => format!("the text is larger than the limit of {} MiB", LARGEST_VALUE >> 20),
            Self::Collection => {
                format!("the value is larger than the limit of {} GiB", LARGEST_COLLECTION >> 30)
            }
            Self::Rounds => format!("the loops take more than the limit of {MOST_ROUNDS} rounds"),
        }
    }
}

pub(crate) fn text(bytes: usize) -> Result<(), Excess> {
    if bytes > LARGEST_VALUE { Err(Excess::Text) } else { Ok(()) }
}

pub(crate) fn collection(size: usize) -> Result<(), Excess> {
    if size > LARGEST_COLLECTION { Err(Excess::Collection) } else { Ok(()) }
}

/// For a collection that will have this many parts.
pub(crate) fn parts(count: usize) -> Result<(), Excess> {
    collection(count.saturating_mul(Value::PART_SIZE))
}

pub(crate) fn value(value: &Value) -> Result<(), Excess> {
    value.as_str().map_or_else(|| collection(value.size()), |string| text(string.len()))
}

pub(crate) fn rounds(count: usize) -> Result<(), Excess> {
    if count > MOST_ROUNDS { Err(Excess::Rounds) } else { Ok(()) }
}
