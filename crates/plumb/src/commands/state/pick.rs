//! Finding the entries that a user names.

use std::collections::BTreeSet;

use plumb_core::{Failure, Resource, Result, Selection, Slot, Snapshot, failure, text};
use plumb_tfstate::Target;

/// The entries that the selectors name. Each selector must name at least one.
pub fn pick(snapshot: &Snapshot, selectors: &[String]) -> Result<BTreeSet<Slot>> {
    let mut picked = BTreeSet::new();
    for selector in selectors {
        // Half an address, such as a bare type, would select everything that starts with it.
        let is_address = selector.parse::<Target>().is_ok();
        let selection = Selection::new([selector])?;
        let is_named =
            |entry: &Resource| selection.matches(&entry.urn, entry.address().filter(|_| is_address));
        let found = slots(snapshot, is_named);
        if found.is_empty() {
            return Err(not_found(snapshot, selector));
        }
        picked.extend(found);
    }
    Ok(picked)
}

pub fn slots(snapshot: &Snapshot, wanted: impl Fn(&Resource) -> bool) -> BTreeSet<Slot> {
    snapshot.resources.iter().enumerate().filter(|(_, entry)| wanted(entry)).map(|(slot, _)| slot).collect()
}

fn not_found(snapshot: &Snapshot, selector: &str) -> Failure {
    let name = selector.rsplit("::").next().unwrap_or(selector);
    let label = text::closest(name, snapshot.resources.iter().map(|entry| entry.label()));
    let hint = match snapshot.resources.iter().find(|entry| Some(entry.label()) == label) {
        Some(entry) => format!("did you mean {}?", text::shell_quote(entry.selector())),
        None => "`plumb state ls` lists what there is".to_owned(),
    };
    failure!("no such resource `{selector}` exists in the state").with_hint(hint)
}
