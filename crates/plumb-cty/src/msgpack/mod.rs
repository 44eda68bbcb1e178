//! The form in which values travel to and from providers. It has no meaning without the schema's type.

mod decode;
mod encode;

pub use self::{decode::decode, encode::encode};

/// The extension that holds what is known of an unknown. Any other extension is a plain unknown.
const REFINED_UNKNOWN: i8 = 12;

// The keys of the map inside that extension.
const NULLNESS: i64 = 1;
const PREFIX: i64 = 2;
const LOWER_BOUND: i64 = 3;
const UPPER_BOUND: i64 = 4;
const MIN_LENGTH: i64 = 5;
const MAX_LENGTH: i64 = 6;
