//! Providers copy inputs to other attributes, as from `tags` to `tags_all`, and know nothing of secrets.

use std::collections::HashSet;

use plumb_cty::{Marks, Step, Value};

/// Shorter text is too likely to be equal by chance.
const SHORTEST: usize = 6;

/// The object, sensitive wherever it repeats the text of one of its own secrets. The `id` is left as it
/// is, since Pulumi stores IDs in the clear.
pub fn with_echoes_marked(object: &Value) -> Value {
    let mut secrets = HashSet::new();
    gather(object, false, &mut secrets);
    if secrets.is_empty() {
        return object.clone();
    }
    object.map_members(|step, member| match step {
        Step::Attribute(name) if &*name == "id" => member.clone(),
        _ => mark(member, &secrets),
    })
}

fn gather<'a>(value: &'a Value, is_inside_secret: bool, secrets: &mut HashSet<&'a str>) {
    let is_secret = is_inside_secret || value.is_sensitive();
    if is_secret || value.contains_sensitive() {
        secrets.extend(value.as_str().filter(|text| text.len() >= SHORTEST));
        value.members().for_each(|member| gather(member, is_secret, secrets));
    }
}

fn mark(value: &Value, secrets: &HashSet<&str>) -> Value {
    match value.as_str() {
        _ if value.is_sensitive() => value.clone(),
        Some(text) if secrets.contains(text) => value.clone().marked(Marks::SENSITIVE),
        _ => value.map_members(|_, member| mark(member, secrets)),
    }
}
