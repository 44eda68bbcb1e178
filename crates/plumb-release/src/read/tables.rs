//! The SDKs that plumb generates say in tables what Pulumi's say in statements.

use crate::code::Treatment;

/// Facts that only repeat what the declarations say of a property.
const DECLARED: [&str; 8] = ["deprecated", "form", "identifier", "json", "maps", "of", "required", "type"];

/// What is done to a property, from the facts in its row: each one's key, and its value as it is written.
pub(super) fn treatment<'a>(wire_name: &str, facts: impl Iterator<Item = (&'a str, &'a str)>) -> Treatment {
    let (mut secret, mut defaults) = (false, Vec::new());
    for fact in facts {
        match fact {
            ("secret", "true" | "True") => secret = true,
            ("default", "None") => {}
            ("default", value) => defaults.push(value.to_owned()),
            (key, value) if DECLARED.contains(&key) && (key == "deprecated" || !value.contains('(')) => {}
            (key, value) => defaults.push(format!("{key} {value}")),
        }
    }
    Treatment { secret, default: defaults.join(" "), wire_name: Some(wire_name.to_owned()) }
}
