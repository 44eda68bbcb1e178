//! Taking over an object that already exists.

use std::sync::Arc;

use plumb_core::{
    Action, Change, Failure, Import, ImportMode, Op, ReadRequest, Reason, Removal, Resource, Result, Slot,
    Step, Subject, failure,
};

use super::{Declaration, Settled, managed::Work};
use crate::engine::Engine;

/// The import that a declaration asks for, unless it has been made already.
pub(super) fn due<'a>(declaration: &'a Declaration, old: Option<&Resource>) -> Option<&'a Import> {
    let import = declaration.goal.options.import.as_ref()?;
    let Some(old) = old.filter(|old| !old.external) else { return Some(import) };
    let made = [&old.id, &old.settings().import_id].into_iter().flatten().any(|id| *id == import.id);
    match import.mode {
        ImportMode::Block => None,
        ImportMode::Option => Some(import).filter(|_| !made),
        ImportMode::Command { .. } => Some(import),
    }
}

impl Engine {
    pub(super) async fn import(
        self: &Arc<Self>,
        work: Work<'_>,
        import: &Import,
        stored: Option<(Slot, Arc<Resource>)>,
    ) -> Result<Settled> {
        let Work { declaration, provider, .. } = work;
        let old = stored.as_ref().map(|(_, old)| old);
        if let (Some(old), ImportMode::Command { .. }) = (old, &import.mode) {
            if ![&old.id, &old.settings().import_id].contains(&&Some(import.id.clone())) {
                return Err(
                    failure!("the stack already has `{}`", old.urn).with_hint("import it under another name")
                );
            }
            self.pass(declaration.step(Op::Same, &Reason::Unchanged, Some(old), old));
            return Ok(Settled::new(Action::Same, Reason::Unchanged));
        }
        let replaced = stored.as_ref().filter(|(_, old)| {
            !old.pending_replacement && (!old.external || import.mode == ImportMode::Option)
        });
        if let Some((slot, old)) = replaced {
            self.check_unprotected(old, Removal::Replaced)?;
            self.check_shown(*slot, old, Removal::Replaced)?;
        }

        let timeout = declaration.goal.options.timeouts.read;
        let request = ReadRequest { urn: declaration.urn(), subject: Subject::Import(import), timeout };
        let object = self.look(provider.read(request)).await?;
        let object = object.ok_or_else(|| {
            failure!("cannot import `{}`: no such object exists", import.id)
                .with_hint("check the ID, and the provider's account and region")
        })?;
        let mut imported = self.absorb(&declaration.fresh(), object, provider.traits());
        let planned = match &import.mode {
            ImportMode::Command { properties } => {
                if !properties.is_empty() {
                    imported.inputs =
                        imported.inputs.into_iter().filter(|(key, _)| properties.contains(key)).collect();
                }
                None
            }
            _ => Some(self.plan(work, Some(&imported)).await?),
        };
        if import.mode != ImportMode::Block {
            imported.edit_settings(|settings| settings.import_id = Some(import.id.clone()));
        }
        if let Some(path) = planned.iter().flat_map(|planned| planned.diff.replacing_paths()).next()
            && import.mode == ImportMode::Option
        {
            return Err(failure!(
                "cannot import `{}`: its `{path}` differs from the program's, and cannot change in place",
                import.id
            )
            .with_hint("give the property the object's value; it can be changed after the import"));
        }

        let imported = Arc::new(imported);
        let reason = Reason::Imported { id: import.id.clone() };
        let step = declaration.step(
            if replaced.is_some() { Op::ImportReplacement } else { Op::Import },
            &reason,
            old,
            &imported,
        );
        let announced = self.announce(step.clone());
        let slot = {
            let mut ledger = self.ledger.lock();
            let mut changes = Vec::new();
            if let Some((slot, _)) = stored.as_ref().filter(|(_, old)| old.external && replaced.is_none()) {
                changes.push(Change::Put { slot: *slot, resource: imported.clone() });
            } else {
                changes = ledger.supersede(&imported);
            }
            // Importing is how a creation in doubt is adopted. One object answers for one creation.
            changes.extend(self.pending_creates(declaration.urn()).last().map(|(id, _)| Change::End { id }));
            ledger.commit(changes);
            ledger.live(declaration.urn()).ok_or_else(Failure::reported)?.0
        };
        self.ledger.lock().current.insert(slot);
        self.flush().await?;
        self.conclude(&announced, None);
        if replaced.is_some() {
            self.pass(Step { op: Op::Replace, ..step });
        }
        let action = if replaced.is_some() { Action::Replace } else { Action::Import };
        match planned {
            Some(planned) => match self.converge(work, slot, &imported, planned, false).await? {
                settled if settled.action == Action::Same || replaced.is_some() => {
                    Ok(Settled::new(action, reason))
                }
                settled => Ok(settled),
            },
            None => Ok(Settled::new(action, reason)),
        }
    }
}
