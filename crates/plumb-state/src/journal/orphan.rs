//! A journal whose checkpoint was replaced under it, as by `pulumi cancel` and `pulumi up` after a crash.

use std::collections::BTreeMap;

use plumb_core::{Change, Diagnostic, PendingKind, Resource, Result};
use plumb_store::Condition;

use super::segment::Segment;
use crate::Stack;

pub struct Orphan {
    id: String,
    location: String,
    changes: Vec<Change>,
}

impl Orphan {
    pub(super) fn new(stack: &Stack, id: &str, changes: Vec<Change>) -> Self {
        Self { id: id.to_owned(), location: stack.store().locate(&stack.keys.journals), changes }
    }

    /// Copies the journal to where nothing deletes it, and tells the user.
    pub async fn archive(&self, stack: &Stack) -> Result<()> {
        let key = format!("{}{}.{}.journal", stack.keys.backups, stack.name().stack(), self.id);
        stack.store().put(&key, Segment::encode("", &self.changes)?.into(), Condition::Always).await?;
        stack.notify(self.report(Some(&stack.store().locate(&key))));
        Ok(())
    }

    pub fn report(&self, moved_to: Option<&str>) -> Diagnostic {
        Diagnostic::warning(format!(
            "an update was interrupted, and the state was replaced before its journal was folded in, so \
             the state may lack some of what it did.{}\nThe whole journal is kept in `{}`.",
            describe(&self.changes),
            moved_to.unwrap_or(&self.location),
        ))
        .with_hint(
            "check each object, adopt any that is missing with `plumb import`, then run `plumb refresh`",
        )
    }
}

/// One indented line, each after a newline, for each object that the changes touch.
pub fn describe(changes: &[Change]) -> String {
    let line = |verb: &str, resource: &Resource| {
        let id = resource.id.as_ref().map(|id| format!(" (ID `{id}`)")).unwrap_or_default();
        format!("\n  {verb}: {}{id}", resource.urn)
    };
    let (mut recorded, mut in_flight, mut ended) = (BTreeMap::new(), BTreeMap::new(), String::new());
    for change in changes {
        match change {
            Change::Put { slot, resource } if resource.custom && !resource.urn.is_provider() => {
                recorded.insert(slot, line("recorded", resource));
            }
            Change::Remove { slot } => drop(recorded.remove(slot)),
            Change::Begin { id, operation } => drop(in_flight.insert(id, operation)),
            Change::End { id } => {
                let deletion = in_flight.remove(id).filter(|ended| ended.kind == PendingKind::Deleting);
                ended.extend(deletion.map(|deletion| line("tried to delete", &deletion.resource)));
            }
            _ => {}
        }
    }
    let in_flight = in_flight.values().map(|operation| line("in flight", &operation.resource));
    recorded.into_values().chain([ended]).chain(in_flight).collect()
}
