//! Secrets that a program passes on without their mark, as when it reads a secret setting with the plain getter.

use std::sync::Arc;

use base64::{Engine, engine::general_purpose::STANDARD};

use crate::{AssetSource, Config, Diagnostic, Map, Op, Resource, Step, Value, redact::Redactor};

/// Secret settings, and the secret parts of ephemeral values. Other secrets are left out: one that is a
/// whole document holds common words, and would hide every diff that has one of them.
#[derive(Default)]
pub(crate) struct Strays(Redactor);

impl Strays {
    pub(crate) fn learn_settings(&self, config: &Config) {
        config.0.values().for_each(|setting| self.0.learn(setting));
    }

    pub(crate) fn learn_ephemeral(&self, value: &Value) {
        value.any(&mut |part| {
            if let Value::Ephemeral(inner) = part {
                self.0.learn(inner);
            }
            false
        });
    }

    /// The properties, in which each text that holds a stray secret is secret.
    pub(crate) fn marked(&self, properties: &Map) -> Map {
        properties.rewrite(|value| match value {
            Value::Secret(_) | Value::Ephemeral(_) => Some(value.clone()),
            _ => self.is_in(value).then(|| value.clone().into_secret()),
        })
    }

    /// The step as it may be shown. URNs, IDs and keys stay as they are.
    pub(crate) fn concealed(&self, step: &Arc<Step>) -> Arc<Step> {
        if self.0.is_empty() {
            return step.clone();
        }
        let marked = |side: &Arc<Resource>| Resource {
            inputs: self.marked(&side.inputs),
            outputs: self.marked(&side.outputs),
            ..Resource::clone(side)
        };
        let (mut old, new) = (step.old.as_ref().map(marked), step.new.as_ref().map(marked));
        // What stood in a secret's place is most likely its former value, which is no longer known as one.
        if let (Some(old), Some(new)) =
            (&mut old, new.as_ref().filter(|new| step.new.as_deref() != Some(new)))
        {
            old.inputs = old.inputs.marked_like(&new.inputs);
            old.outputs = old.outputs.marked_like(&new.inputs).marked_like(&new.outputs);
        }
        Arc::new(Step { old: old.map(Arc::new), new: new.map(Arc::new), ..Step::clone(step) })
    }

    /// A masked diff must not suggest that the state is protected too.
    pub(crate) fn warnings(&self, step: &Step) -> Vec<Diagnostic> {
        let stores = matches!(step.op, Op::Create | Op::Update | Op::Replace) && !step.quiet;
        let Some(new) = step.new.as_ref().filter(|_| stores && !self.0.is_empty()) else { return Vec::new() };
        let marked = self.marked(&new.inputs);
        let exposed = new.inputs.join(&marked).filter(|(_, plain, marked)| plain != marked);
        let warning = |name| {
            Diagnostic::warning(format!("the input `{name}` holds a secret, and is stored as plain text"))
                .about(&step.urn)
                .with_hint(
                    "pass it on as a secret, such as by reading the setting with the SDK's secret getter",
                )
        };
        exposed.map(|(name, ..)| warning(name)).collect()
    }

    /// Diffs look inside base64 and text assets, so this does too.
    fn is_in(&self, value: &Value) -> bool {
        let text = match value {
            Value::String(text) => text,
            Value::Asset(asset) if let AssetSource::Text(text) = &asset.source => text,
            _ => return false,
        };
        let unpacked = || String::from_utf8(STANDARD.decode(text.trim_end()).ok()?).ok();
        self.0.occurs_in(text) || unpacked().is_some_and(|text| self.0.occurs_in(&text))
    }
}
