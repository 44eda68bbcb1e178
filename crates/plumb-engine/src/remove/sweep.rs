//! The end of a run: deleting what was replaced, and what the program did not declare.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use plumb_core::{
    Diagnostic, Failure, ProviderRef, Reason, Removal, Resource, Result, Role, RunKind, Slot, Text, Urn,
    failure,
    text::{count, shell_quote},
};

use super::{Disposal, order::Order};
use crate::{engine::Engine, ledger::Standing};

type Entry = (Slot, Arc<Resource>);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fate {
    /// Declared and up to date, so all that it needs is declared too.
    Settled,
    /// Left out of the run. What it needs may be replaced, but not taken away.
    LeftOut,
    /// Staying as it is, with all that it needs.
    Held,
    Doomed,
}

impl Engine {
    /// If the program is not `complete`, only what the plan vouches for goes.
    pub async fn sweep(self: &Arc<Self>, complete: bool) -> Result<()> {
        self.check_selectors()?;
        let entries = self.ledger.lock().fold().ordered();
        let mut fates = self.fates(&entries, complete);
        check_nothing_stranded(&entries, &fates)?;
        hold_what_is_needed(&entries, &mut fates);

        let reason = if self.run.kind == RunKind::Destroy { Reason::Destroying } else { Reason::LeftProgram };
        let (mut disposals, mut staying) = (Vec::new(), Vec::new());
        for ((slot, entry), fate) in entries.into_iter().zip(fates) {
            match fate {
                Fate::Doomed => {
                    disposals.push(Disposal::new(slot, entry, Removal::Undeclared, reason.clone()))
                }
                _ => staying.push((slot, entry)),
            }
        }
        let successors = self.find_successors(&mut disposals, &staying);
        // These objects depend on each other as they did when the run began.
        disposals.sort_by_key(|disposal| disposal.slot);
        // Every refusal comes before any deletion.
        let mut refused = false;
        for Disposal { slot, resource, why, .. } in &disposals {
            let allowed =
                self.check_unprotected(resource, *why).and_then(|()| self.check_shown(*slot, resource, *why));
            let allowed = allowed.and_then(|()| self.check_hooks_can_run(resource));
            if let Err(failure) = allowed.and(self.verdict(resource, *why).await) {
                self.report(Some(&resource.urn), failure);
                refused = true;
            }
        }
        if refused {
            return Err(Failure::reported());
        }

        self.ledger.lock().mark_going(&disposals);
        let providers: Vec<Disposal> =
            disposals.iter().filter(|one| one.resource.urn.is_provider()).cloned().collect();
        let waits = Order::new(&disposals).finish();
        for latch in self.tear_down(disposals, waits) {
            latch.wait().await;
        }
        self.check_successors(successors).await;
        self.remove_unused(providers).await
    }

    fn fates(&self, entries: &[Entry], complete: bool) -> Vec<Fate> {
        let (selected, hooks) = (self.select_stored(entries), self.hooks());
        let ledger = self.ledger.lock();
        let destroying = self.run.kind == RunKind::Destroy;
        // The outputs of a resource that failed are unknown, so the program has skipped whatever it
        // declares in callbacks on them. Those must not be taken for resources that it dropped.
        let blind =
            !complete || ledger.declared.values().any(|one| one.standing.is_failure() && one.slot.is_some());
        let planned: HashSet<Slot> =
            self.plan.iter().flat_map(|plan| &plan.deletions).map(|one| one.slot).collect();
        let mut postponed = 0;
        let fate = |((slot, entry), selected): (&Entry, bool)| {
            let twin = ledger.declared.get(&entry.urn);
            let own = ledger.claimant(*slot).filter(|_| !destroying);
            match own.map(|declared| declared.standing) {
                Some(Standing::Done) => Fate::Settled,
                Some(Standing::Untargeted) => Fate::LeftOut,
                Some(_) => Fate::Held,
                // Its deletion has been tried already.
                None if ledger.going.get(slot).is_some_and(|going| going.done.get() != Some(&true)) => {
                    Fate::Held
                }
                None if twin.is_none() && hooks.iter().any(|hooks| hooks.spares(entry)) => Fate::LeftOut,
                None if entry.condemned && !destroying => match twin.map(|twin| twin.standing) {
                    Some(Standing::Done) => Fate::Doomed,
                    None if selected && (!blind || planned.contains(slot)) => Fate::Doomed,
                    _ => Fate::Held,
                },
                None if self.run.excludes.matches(&entry.urn, entry.address()) => Fate::Held,
                None if !selected => {
                    if self.run.targets.is_empty() {
                        Fate::Held
                    } else {
                        Fate::LeftOut
                    }
                }
                None if entry.protect && self.settings.exclude_protected => Fate::Held,
                None if blind && !planned.contains(slot) => {
                    postponed += usize::from(
                        complete && entry.custom && !entry.urn.is_provider() && entry.placement.is_none(),
                    );
                    Fate::Held
                }
                None => Fate::Doomed,
            }
        };
        let fates = entries.iter().zip(selected).map(fate).collect();
        if postponed > 0 {
            let message =
                format!("{} stayed, though the program did not declare them", count(postponed, "resource"));
            self.events.report(
                Diagnostic::warning(message).with_hint("the next update without failures deletes them"),
            );
        }
        fates
    }

    async fn remove_unused(&self, providers: Vec<Disposal>) -> Result<()> {
        if providers.is_empty() {
            return Ok(());
        }
        let entries = self.ledger.lock().fold().ordered();
        let used: HashSet<&ProviderRef> =
            entries.iter().filter_map(|(_, entry)| entry.provider.as_ref()).collect();
        for disposal in providers.iter().rev().filter(|disposal| disposal.done.get() == Some(&true)) {
            if disposal.resource.as_provider().is_none_or(|reference| !used.contains(&reference)) {
                self.let_go(disposal, &disposal.resource).await?;
            }
        }
        Ok(())
    }
}

/// Refuses to delete a targeted resource from under one that the run leaves out.
fn check_nothing_stranded(entries: &[Entry], fates: &[Fate]) -> Result<()> {
    let with_fate = |wanted: Fate| {
        entries.iter().zip(fates).filter(move |(_, fate)| **fate == wanted).map(|((_, e), _)| e)
    };
    let doomed =
        with_fate(Fate::Doomed).filter(|entry| !entry.condemned && entry.role() != Role::Scaffolding);
    let doomed: HashSet<&Urn> = doomed.map(|entry| &entry.urn).collect();
    for entry in with_fate(Fate::LeftOut) {
        if let Some(needed) = entry.references().find(|urn| doomed.contains(urn)) {
            return Err(failure!(
                "`{}` cannot be deleted while `{}` depends on it",
                needed.name(),
                entry.label()
            )
            .with_hint(format!(
                "add `--target-dependents`, or `--target {}`",
                shell_quote(entry.selector())
            )));
        }
    }
    Ok(())
}

/// Spares each doomed entry that a staying one still needs.
fn hold_what_is_needed(entries: &[Entry], fates: &mut [Fate]) {
    let mut by_urn: HashMap<&Urn, Vec<usize>> = HashMap::new();
    let mut by_block: HashMap<&Text, Vec<usize>> = HashMap::new();
    let mut providers: HashMap<ProviderRef, usize> = HashMap::new();
    for (index, (_, entry)) in entries.iter().enumerate().filter(|(index, _)| fates[*index] == Fate::Doomed) {
        by_urn.entry(&entry.urn).or_default().push(index);
        entry.placement.iter().for_each(|at| by_block.entry(&at.block).or_default().push(index));
        providers.extend(entry.as_provider().map(|reference| (reference, index)));
    }
    if by_urn.is_empty() {
        return;
    }
    let mut queue: Vec<usize> = (0..entries.len()).filter(|index| fates[*index] != Fate::Doomed).collect();
    while let Some(index) = queue.pop() {
        let entry = &entries[index].1;
        let mut needed: Vec<usize> =
            entry.provider.iter().filter_map(|provider| providers.remove(provider)).collect();
        // An object that is already gone needs nothing but its place in the state.
        if fates[index] == Fate::Held && !entry.pending_replacement {
            needed.extend(
                entry
                    .parent
                    .iter()
                    .chain(entry.prerequisites())
                    .filter_map(|urn| by_urn.remove(urn))
                    .flatten(),
            );
            needed.extend(
                entry.placement.iter().flat_map(|at| &*at.after).filter_map(|b| by_block.remove(b)).flatten(),
            );
        } else {
            let parents = entry.parent.iter().filter_map(|parent| by_urn.get(parent)).flatten();
            needed.extend(parents.filter(|parent| !entries[**parent].1.condemned));
        }
        for needed in needed {
            if std::mem::replace(&mut fates[needed], Fate::Held) == Fate::Doomed {
                queue.push(needed);
            }
        }
    }
}
