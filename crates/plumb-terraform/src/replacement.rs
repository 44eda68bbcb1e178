//! Pulumi creates a replacement before it deletes the old object, and Terraform's providers are written
//! for the other order. Where the two objects are really one, the deletion takes the new one too.
//!
//! No schema says what names an object. Deleting first on a guess would cause outages, so plumb does so
//! only for types that it knows. For the rest, the engine asks the provider before and after the deletion.

use crate::session::{Change, Topic};

/// Types whose creation overwrites whatever is at a place, and the attribute that holds the place.
///
/// Nothing that their provider says can stand in for this. A file's ID is the hash of its content, a new mode
/// and a new name look alike in a plan, and writing over a file leaves its mode as it was.
const PLACES: [(&str, &str); 2] = [("local_file", "filename"), ("local_sensitive_file", "filename")];

/// Whether a replacement might be made in the very place of the old object.
pub fn may_overwrite(topic: Topic<'_>, change: &Change) -> bool {
    PLACES.iter().filter(|(ty, _)| *ty == &**topic.form.type_name()).any(|(_, attribute)| {
        let [old, new] =
            [&change.prior, &change.planned].map(|object| object.attributes.get(attribute)?.as_str());
        old.zip(new).is_none_or(|(old, new)| old == new)
    })
}
