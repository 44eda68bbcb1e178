//! Secrets that a program passes on without their mark, as when it reads a secret setting with the plain getter.

use std::sync::Arc;

use base64::{Engine, engine::general_purpose::STANDARD};
use parking_lot::RwLock;

use crate::{AssetSource, Config, Diagnostic, Echoes, Map, Op, Resource, Step, Value, redact::Redactor};

/// A shorter output is too likely to equal a secret input by chance.
const SHORTEST_COPY: usize = 6;

#[derive(Default)]
pub(crate) struct Strays {
    /// Secret settings, and the secret parts of ephemeral values. Other secrets are left out: one that is a
    /// whole document holds common words, and would hide every diff that has one of them.
    loose: Redactor,
    /// What a front end knows to be made from a secret, though its language gives it no mark.
    concealed: RwLock<Echoes>,
}

impl Strays {
    pub(crate) fn learn_settings(&self, config: &Config) {
        config.0.values().for_each(|setting| self.loose.learn(setting));
    }

    pub(crate) fn learn_ephemeral(&self, value: &Value) {
        value.any(&mut |part| {
            if let Value::Ephemeral(inner) = part {
                self.loose.learn(inner);
            }
            false
        });
    }

    pub(crate) fn learn_concealed(&self, value: &Value) {
        self.concealed.write().learn(value);
    }

    pub(crate) fn conceal(&self, inputs: &Map, outputs: &Map) -> Option<[Map; 2]> {
        let concealed = self.concealed.read();
        let mut own = Echoes::no_shorter_than(SHORTEST_COPY);
        own.learn_all(inputs);
        if concealed.is_empty() && own.is_empty() {
            return None;
        }
        let (marked, mut shown) = (concealed.marked(inputs), concealed.marked(outputs));
        if marked != *inputs {
            // The provider may have respelled it.
            shown = shown.marked_like(&marked);
        }
        let id = shown.get("id").cloned();
        shown = own.marked(&shown);
        if let Some(id) = id {
            shown.insert("id", id);
        }
        (marked != *inputs || shown != *outputs).then_some([marked, shown])
    }

    pub(crate) fn conceal_entry(&self, entry: &Resource) -> Option<Resource> {
        entry.placement.as_ref()?;
        let [inputs, outputs] = self.conceal(&entry.inputs, &entry.outputs)?;
        let id = entry.id.clone().filter(|_| outputs.get("id") == entry.outputs.get("id"));
        Some(Resource { id, inputs, outputs, ..entry.clone() })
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
        let [old, new] = [&step.old, &step.new].map(|side| self.conceal_entry(side.as_ref()?));
        if self.loose.is_empty() && old.is_none() && new.is_none() {
            return step.clone();
        }
        let marked = |concealed: Option<Resource>, given: &Option<Arc<Resource>>| {
            let side = concealed.or_else(|| given.as_deref().cloned())?;
            Some(Resource { inputs: self.marked(&side.inputs), outputs: self.marked(&side.outputs), ..side })
        };
        let (mut old, new) = (marked(old, &step.old), marked(new, &step.new));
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
        let Some(new) = step.new.as_ref().filter(|_| stores && !self.loose.is_empty()) else {
            return Vec::new();
        };
        let stored = self.conceal_entry(new).map_or_else(|| new.inputs.clone(), |entry| entry.inputs);
        let marked = self.marked(&stored);
        let exposed = stored.join(&marked).filter(|(_, plain, marked)| plain != marked);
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
        self.loose.occurs_in(text) || unpacked().is_some_and(|text| self.loose.occurs_in(&text))
    }
}
