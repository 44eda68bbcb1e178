//! Which resources a run with `--target` or `--exclude` is about.

use std::{collections::HashSet, sync::Arc};

use plumb_core::{Failure, Resource, Result, Role, Slot, Urn, failure, text::shell_quote};

use super::Declaration;
use crate::{engine::Engine, ledger::Ledger};

pub(super) struct Selected {
    /// Named by `--target`, or a dependent of one that is.
    pub targeted: bool,
    pub excluded: bool,
    /// Whether the run may change it.
    pub included: bool,
}

impl Engine {
    pub(super) fn select(&self, ledger: &Ledger, declaration: &Declaration) -> Selected {
        let (run, resource) = (&self.run, &declaration.wanted);
        if (run.targets.is_empty() && run.excludes.is_empty()) || self.conventions.prunes_to_targets {
            return Selected { targeted: true, excluded: false, included: true };
        }
        let old = declaration.slot.and_then(|slot| ledger.get(slot));
        let named = |selection: &plumb_core::Selection| {
            std::iter::once(resource)
                .chain(old.as_deref())
                .any(|one| selection.matches(&one.urn, one.address()))
        };
        let needs = || resource.references().filter_map(|urn| ledger.declared.get(urn));
        let targeted = run.targets.is_empty()
            || named(&run.targets)
            || (self.settings.target_dependents && needs().any(|needed| needed.targeted));
        let excluded = named(&run.excludes)
            || (self.settings.exclude_dependents && needs().any(|needed| needed.excluded));
        // Nothing can be done without the root and the providers.
        let implied = resource.urn.is_root() || resource.urn.is_provider();
        Selected { targeted, excluded, included: (targeted || implied) && !excluded }
    }

    /// For each of `entries`, which are in dependency order, whether the run is about it.
    pub fn select_stored(&self, entries: &[(Slot, Arc<Resource>)]) -> Vec<bool> {
        let (run, by_block) = (&self.run, self.conventions.prunes_to_targets);
        // Whoever destroys a block expects what depends on it to go too.
        let dependents =
            self.settings.target_dependents || (by_block && run.kind == plumb_core::RunKind::Destroy);
        let targeted = matching(entries, &run.targets, dependents);
        let excluded = matching(entries, &run.excludes, self.settings.exclude_dependents);
        targeted.into_iter().zip(excluded).map(|(yes, no)| (yes || run.targets.is_empty()) && !no).collect()
    }

    /// Refuses a URN that selects nothing, since it is probably mistyped.
    pub fn check_selectors(&self) -> Result<()> {
        let run = &self.run;
        let ledger = self.ledger.lock();
        let flags = [("--target", &run.targets), ("--exclude", &run.excludes), ("--replace", &run.replace)];
        for (flag, selection) in flags.into_iter().filter(|(_, selection)| !selection.is_empty()) {
            let stored: HashSet<&str> =
                self.prior.resources.iter().map(|resource| resource.urn.as_str()).collect();
            // The name of a module's resource is its address.
            let urns =
                self.prior.resources.iter().map(|resource| &resource.urn).chain(ledger.declared.keys());
            let names = urns.map(Urn::name).filter(|name| name.starts_with("module."));
            let addresses: HashSet<&str> = names.flat_map(plumb_core::enclosing_addresses).collect();
            let is_address = |selector: &str| {
                addresses.contains(selector)
                    || (self.conventions.prunes_to_targets && !selector.starts_with("urn:"))
            };
            let exact = selection
                .selectors()
                .iter()
                .filter(|selector| !selector.contains('*') && !is_address(selector));
            if let Some(stray) =
                exact.into_iter().find(|s| !stored.contains(&***s) && !ledger.declared.contains_key(&***s))
            {
                let known = stored.iter().copied().chain(ledger.declared.keys().map(Urn::as_str));
                let hint = match plumb_core::text::closest(stray, known) {
                    Some(near) => format!("did you mean `{near}`?"),
                    None => "`plumb stack --show-urns` lists the stack's URNs".to_owned(),
                };
                return Err(failure!(
                    "`{flag}` names `{stray}`, which is in neither the stack nor the program"
                )
                .with_hint(hint));
            }
        }
        Ok(())
    }
}

fn matching(
    entries: &[(Slot, Arc<Resource>)],
    selection: &plumb_core::Selection,
    dependents: bool,
) -> Vec<bool> {
    let named: Vec<bool> =
        entries.iter().map(|(_, entry)| selection.matches(&entry.urn, entry.address())).collect();
    if !dependents || selection.is_empty() {
        return named;
    }
    let placements = entries
        .iter()
        .zip(&named)
        .filter(|(_, named)| **named)
        .filter_map(|((_, e), _)| e.placement.as_ref());
    let blocks: HashSet<&str> =
        placements.filter(|p| p.role != Role::Scaffolding).map(|p| &*p.block).collect();
    let mut urns: HashSet<&Urn> = HashSet::new();
    let widen = |((_, entry), named): (&'_ (Slot, Arc<Resource>), bool)| {
        let after = entry.placement.iter().flat_map(|placement| &*placement.after);
        named || after.into_iter().any(|block| blocks.contains(&**block))
    };
    let mut selected: Vec<bool> = entries.iter().zip(named).map(widen).collect();
    for ((_, entry), selected) in entries.iter().zip(&mut selected) {
        *selected |= entry.references().any(|urn| urns.contains(urn));
        if *selected {
            urns.insert(&entry.urn);
        }
    }
    selected
}

pub(super) fn needs_untargeted(resource: &Resource, needed: &Urn) -> Failure {
    failure!("`{}` needs `{}`, which does not exist and is not targeted", resource.label(), needed.name())
        .with_hint(format!("add `--target {}`", shell_quote(needed.as_str())))
}
