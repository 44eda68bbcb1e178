//! The checks that stand between a decision and the loss of an object.

use plumb_core::{Action, Removal, Resource, Result, Slot, Verdict, failure, text::shell_quote};

use crate::{engine::Engine, refresh::has_object};

impl Engine {
    pub fn check_unprotected(&self, old: &Resource, why: Removal) -> Result<()> {
        if !old.protect || old.condemned || self.settings.ignore_protect {
            return Ok(());
        }
        let verb = if why == Removal::Replaced { "replaced" } else { "deleted" };
        Err(failure!("`{}` would be {verb}, but it is protected", old.label()).with_hint(format!(
            "undo the change, or allow it with `plumb state unprotect {}`",
            shell_quote(old.selector())
        )))
    }

    /// Refuses a deletion or a replacement that the preview did not show. One that the preview could not
    /// rule out, because the resource's inputs or provider were unknown, counts as shown.
    pub fn check_shown(&self, slot: Slot, old: &Resource, why: Removal) -> Result<()> {
        if self.is_shown(slot, old) {
            return Ok(());
        }
        let verb = if why == Removal::Replaced { "replaced" } else { "deleted" };
        Err(failure!("`{}` would be {verb}, which the preview did not show", old.label()).with_hint(
            "the program or its providers behaved differently this time; run the command again for a new preview",
        ))
    }

    /// True if there was no preview, and for entries whose loss costs no object.
    pub fn is_shown(&self, slot: Slot, old: &Resource) -> bool {
        let Some(plan) = &self.plan else { return true };
        let shown = self.shown.get_or_init(|| {
            let open =
                plan.intents.values().filter(|intent| intent.action == Action::Replace || !intent.certain);
            open.filter_map(|intent| intent.slot)
                .chain(plan.deletions.iter().map(|deletion| deletion.slot))
                .collect()
        });
        let harmless = old.condemned || old.external || !has_object(old);
        harmless || slot >= self.prior.resources.len() || shown.contains(&slot)
    }

    pub fn check_hooks_can_run(&self, old: &Resource) -> Result<()> {
        if self.program.is_none() && old.notes.contains_key(plumb_core::GUARDED_NOTE) {
            return Err(failure!(
                "`{}` has `prevent_destroy` or a destroy provisioner, which need its module",
                old.label()
            )
            .with_hint("add `--run-program`"));
        }
        let bound = |moment: &str| old.settings().hooks.get(moment).is_some_and(|names| !names.is_empty());
        if self.program.is_none() && (bound("BeforeDelete") || bound("AfterDelete")) {
            return Err(failure!("`{}` has delete hooks, which only the program can run", old.label())
                .with_hint("add `--run-program`"));
        }
        Ok(())
    }

    /// Asks the front end, which may veto.
    pub async fn verdict(&self, old: &Resource, why: Removal) -> Result<Verdict> {
        let mut verdict = Verdict::Delete;
        for hooks in self.hooks() {
            if hooks.on_removal(old, why).await? == Verdict::Forget {
                verdict = Verdict::Forget;
            }
        }
        Ok(verdict)
    }
}
