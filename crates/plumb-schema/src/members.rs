use std::{
    collections::{BTreeMap, HashMap},
    ops::Range,
    sync::OnceLock,
};

use plumb_core::{Context, Result, Text};
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

/// A package's resources, functions or types, by token. Each is decoded on first use.
pub struct Members<T> {
    text: Text,
    entries: BTreeMap<String, Entry<T>>,
    /// Tokens by the other ways of writing them, in lower case.
    spellings: OnceLock<HashMap<String, String>>,
}

struct Entry<T> {
    range: Range<usize>,
    decoded: OnceLock<Result<Box<T>>>,
}

impl<T: DeserializeOwned> Members<T> {
    /// `raw` must borrow from `text`.
    pub(crate) fn locate(text: &Text, raw: BTreeMap<String, &RawValue>) -> Self {
        let entries = raw.into_iter().map(|(token, json)| {
            let start = json.get().as_ptr().addr() - text.as_ptr().addr();
            (token, Entry { range: start..start + json.get().len(), decoded: OnceLock::new() })
        });
        Self { text: text.clone(), entries: entries.collect(), spellings: OnceLock::new() }
    }

    /// Fails if the schema describes the member wrongly.
    pub fn get(&self, token: &str) -> Result<Option<&T>> {
        let Some(entry) = self.entries.get(token) else { return Ok(None) };
        let decoded = entry.decoded.get_or_init(|| {
            serde_json::from_str(&self.text[entry.range.clone()])
                .with_context(|| format!("the schema of `{token}` is not valid"))
        });
        decoded.as_deref().map(Some).map_err(Clone::clone)
    }

    /// In order.
    pub fn tokens(&self) -> impl ExactSizeIterator<Item = &str> {
        self.entries.keys().map(String::as_str)
    }

    /// The token that a user means by `written`, which may be in another case, or leave out the module
    /// `index`, or the file name after the module: `aws:s3:Bucket` for `aws:s3/bucket:Bucket`.
    pub fn resolve(&self, written: &str) -> Option<&str> {
        if let Some((token, _)) = self.entries.get_key_value(written) {
            return Some(token);
        }
        let spellings = self.spellings.get_or_init(|| {
            // Of entries with one key the last wins, so whole tokens come after short forms.
            let short = self.tokens().flat_map(|token| short_forms(token).map(move |form| (form, token)));
            let whole = self.tokens().map(|token| (token.to_owned(), token));
            short.chain(whole).map(|(form, token)| (form.to_lowercase(), token.to_owned())).collect()
        });
        spellings.get(&written.to_lowercase()).map(String::as_str)
    }
}

/// The shorter ways of writing a token, the shortest last.
pub fn short_forms(token: &str) -> impl Iterator<Item = String> + use<> {
    let mut forms = Vec::new();
    if let [package, module, name] = token.split(':').collect::<Vec<_>>()[..] {
        let folder = module.rsplit_once('/').filter(|(_, file)| file.eq_ignore_ascii_case(name));
        let folder = folder.map(|(folder, _)| folder);
        forms.extend(folder.map(|folder| format!("{package}:{folder}:{name}")));
        if folder.unwrap_or(module) == "index" {
            forms.push(format!("{package}:{name}"));
        }
    }
    forms.into_iter()
}
