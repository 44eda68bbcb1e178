//! Components, which only group other resources, and their outputs.

use std::sync::Arc;

use plumb_core::{
    Action, Diagnostic, Diff, Event, Map, Moment, Op, Reason, Removal, Resource, Result, RunKind, Urn, Value,
    Verb, failure,
};

use super::{Declaration, Settled};
use crate::engine::{Engine, with_result};

impl Engine {
    pub(super) async fn declare_component(&self, declaration: &Declaration) -> Result<Settled> {
        let stored = self.stored_entry(declaration).await?;
        let mut new = match &stored {
            Some((_, old)) if !old.custom => declaration.continuing(old),
            _ => declaration.fresh(),
        };
        let corrected = self.judge(&new, None).await?;
        new.inputs = corrected.clone().unwrap_or(new.inputs);
        let mut diff = Diff::default();
        if let Some((slot, old)) = &stored {
            if old.custom {
                // The object that had this URN is deleted at the end, like any other that was replaced.
                self.check_unprotected(old, Removal::Replaced)?;
                self.check_shown(*slot, old, Removal::Replaced)?;
            }
            for path in &declaration.goal.options.ignore_changes {
                new.inputs = path.keep_old(&old.inputs, &new.inputs)?;
            }
            diff = Diff::between(&old.inputs, &new.inputs);
            self.rename(declaration, *slot, old, &declaration.renamed(old));
        }
        let old = stored.as_ref().map(|(_, old)| old).filter(|old| !old.custom);
        let (op, action, reason) = match old {
            None => (Op::Create, Action::Create, Reason::NotInState),
            Some(_) if diff.differs => {
                new.modified = Some(jiff::Timestamp::now());
                let paths = diff.changes.iter().map(|change| change.path.clone()).collect();
                (Op::Update, Action::Update, Reason::Changed { paths })
            }
            Some(_) => (Op::Same, Action::Same, Reason::Unchanged),
        };
        if !self.run.preview {
            new.inputs = known(new.inputs, old.map(|old| &old.inputs));
        }
        let new = Arc::new(new);
        let step = self.announce(plumb_core::Step { diff, ..declaration.step(op, &reason, old, &new) });
        if op != Op::Same {
            let verb = if op == Op::Create { Verb::Create } else { Verb::Update };
            let moment =
                Moment { verb, old: old.map(|old| &**old), new: Some(&new), preview: self.run.preview };
            for hooks in self.hooks() {
                hooks.before(moment).await?;
            }
        }
        self.count(&step);
        let mut ledger = self.ledger.lock();
        ledger.store_new(&new);
        ledger.declared.entry(new.urn.clone()).and_modify(|declared| declared.open_step = Some(step));
        Ok(Settled { corrected, ..Settled::new(action, reason) })
    }

    pub async fn register_outputs(&self, urn: &Urn, outputs: Map) -> Result<()> {
        let outputs = outputs.rewrite(|value| Some(value.without_outputs(&mut Vec::new())));
        self.events.learn_all(&outputs);
        if urn.is_root() {
            self.warn_of_exposed_config(&outputs);
        }
        let (step, new) = {
            let mut ledger = self.ledger.lock();
            let declared = ledger.declared.get_mut(urn);
            let declared =
                declared.ok_or_else(|| failure!("outputs were given for `{urn}`, which is not declared"))?;
            let step = declared.open_step.take();
            let wanted =
                step.is_some() || (self.run.kind == RunKind::Refresh && self.conventions.always_runs);
            let Some((slot, current)) = ledger.live(urn).filter(|_| wanted) else { return Ok(()) };
            let outputs = if self.run.preview { outputs } else { known(outputs, Some(&current.outputs)) };
            let new = Arc::new(Resource { outputs, ..(*current).clone() });
            ledger.put(slot, new.clone());
            (step, new)
        };
        let Some(step) = step else { return Ok(()) };
        self.events.emit(Event::StepDone(with_result(&step, Some(&new))));
        if step.op != Op::Same {
            let verb = if step.op == Op::Create { Verb::Create } else { Verb::Update };
            for hooks in self.hooks() {
                hooks
                    .after(Moment {
                        verb,
                        old: step.old.as_deref(),
                        new: Some(&new),
                        preview: self.run.preview,
                    })
                    .await?;
            }
        }
        Ok(())
    }

    /// A secret setting that is read with the plain getter loses its mark. The program may mean that.
    fn warn_of_exposed_config(&self, outputs: &Map) {
        fn shows(value: &Value, secret: &str) -> bool {
            match value {
                Value::String(text) => text.contains(secret),
                Value::List(items) => items.iter().any(|item| shows(item, secret)),
                Value::Map(map) => map.values().any(|item| shows(item, secret)),
                _ => false,
            }
        }
        for (key, setting) in &self.run.config.0 {
            let mut secrets = secret_texts(setting, false);
            secrets.retain(|text| self.events.mask(text) != *text);
            for (name, _) in
                outputs.iter().filter(|(_, value)| secrets.iter().any(|secret| shows(value, secret)))
            {
                let message = format!(
                    "the output `{name}` holds the secret setting `{key}`, and is stored as plain text"
                );
                self.events.report(
                    Diagnostic::warning(message).with_hint("read the setting with the SDK's secret getter"),
                );
            }
        }
    }
}

/// The texts that are secret, at any depth.
fn secret_texts(value: &Value, is_secret: bool) -> Vec<&str> {
    let is_secret = is_secret || value.is_secret();
    match value.reveal() {
        Value::String(text) if is_secret => vec![&**text],
        Value::List(items) => items.iter().flat_map(|item| secret_texts(item, is_secret)).collect(),
        Value::Map(map) => map.values().flat_map(|item| secret_texts(item, is_secret)).collect(),
        _ => Vec::new(),
    }
}

/// In an update, a value is unknown only if it comes from a resource that was skipped. The old one stands.
fn known(values: Map, old: Option<&Map>) -> Map {
    if !values.contains_unknown() {
        return values;
    }
    let keep = |(key, value): (plumb_core::Text, Value)| match value.contains_unknown() {
        true => Some((key.clone(), old?.get(&key)?.clone())),
        false => Some((key, value)),
    };
    values.into_iter().filter_map(keep).collect()
}
