use std::{collections::BTreeMap, path::Path};

use plumb_core::{Config, Context, Result, Segment, Text, Value, failure, json::Cipher};

use crate::{ConfigKey, Document, secure, yaml};

const CONFIG: &str = "config";
const SECRETS_PROVIDER: &str = "secretsprovider";
const ENCRYPTION_SALT: &str = "encryptionsalt";
const ENCRYPTED_KEY: &str = "encryptedkey";

/// One stack's `Pulumi.STACK.yaml`. Its values are as stored: see [`secure`].
#[derive(Clone, Debug)]
pub struct StackSettings {
    document: Document,
    /// How the file spells each full key.
    spellings: BTreeMap<Text, Text>,
}

/// What a settings file says about the key of its secrets.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct KeySettings {
    pub provider: Option<String>,
    pub salt: Option<String>,
    pub encrypted_key: Option<String>,
}

impl StackSettings {
    /// Reads the file; one that does not exist is empty. Keys with no namespace are `project`'s.
    pub fn load(path: &Path, project: &str) -> Result<Self> {
        let document = Document::load(path)?;
        crate::known_keys::check_settings(
            &document,
            &[CONFIG, SECRETS_PROVIDER, ENCRYPTION_SALT, ENCRYPTED_KEY],
        )?;
        let mut spellings = BTreeMap::new();
        for written in document.map_at(&[CONFIG])?.keys() {
            let fault = |message: String| document.problem(&[CONFIG, written], message);
            let key = ConfigKey::parse(written, project).map_err(|error| fault(error.message))?;
            if let Some(other) = spellings.insert(key.full, written.clone()) {
                return Err(fault(format!("`{written}` and `{other}` are the same setting")).into());
            }
        }
        document.section(CONFIG).into_iter().try_for_each(|(_, setting)| document.check_as_text(setting))?;
        Ok(Self { document, spellings })
    }

    pub fn path(&self) -> &Path {
        self.document.path()
    }

    pub fn key_settings(&self) -> Result<KeySettings> {
        let field = |name: &str| -> Result<Option<String>> {
            Ok(self.document.text_at(&[name])?.filter(|text| !text.is_empty()).map(str::to_owned))
        };
        Ok(KeySettings {
            provider: field(SECRETS_PROVIDER)?,
            salt: field(ENCRYPTION_SALT)?,
            encrypted_key: field(ENCRYPTED_KEY)?,
        })
    }

    pub fn set_key_settings(&mut self, settings: &KeySettings) -> Result<()> {
        let KeySettings { provider, salt, encrypted_key } = settings;
        for (name, text) in
            [(SECRETS_PROVIDER, provider), (ENCRYPTION_SALT, salt), (ENCRYPTED_KEY, encrypted_key)]
        {
            let path = [Segment::Key(name.into())];
            match text {
                Some(text) => self.document.set(&path, text.as_str().into())?,
                None => self.document.remove(&path)?,
            }
        }
        Ok(())
    }

    /// Every setting, by full key.
    pub fn entries(&self) -> impl Iterator<Item = (&Text, &Value)> {
        let config = self.document.get(CONFIG);
        self.spellings.iter().filter_map(move |(full, written)| Some((full, config?.get(written)?)))
    }

    pub fn has_secrets(&self) -> bool {
        self.entries().any(|(_, value)| secure::holds_secret(value))
    }

    pub fn get(&self, key: &ConfigKey) -> Option<&Value> {
        yaml::descend(self.document.get(CONFIG)?, &self.path_of(key)[1..])
    }

    pub fn set(&mut self, key: &ConfigKey, stored: Value) -> Result<()> {
        self.refuse_to_enter_a_secret(key)?;
        self.document.set(&self.path_of(key), stored).with_context(|| format!("cannot set `{key}`"))?;
        self.spellings.entry(key.full.clone()).or_insert_with(|| key.full.clone());
        Ok(())
    }

    pub fn remove(&mut self, key: &ConfigKey) -> Result<()> {
        self.refuse_to_enter_a_secret(key)?;
        self.document.remove(&self.path_of(key))?;
        if self.entries().next().is_none() {
            self.document.remove(&[Segment::Key(CONFIG.into())])?;
        }
        Ok(())
    }

    /// Encrypts every secret afresh, where it stands.
    pub fn change_key(&mut self, old: &dyn Cipher, new: &dyn Cipher) -> Result<()> {
        let mut found = Vec::new();
        if let Some(config) = self.document.get(CONFIG) {
            find_secrets(config, &mut vec![Segment::Key(CONFIG.into())], &mut found);
        }
        for (path, ciphertext) in found {
            self.document.set(&path, new.encrypt(&old.decrypt(&ciphertext)?)?.into())?;
        }
        Ok(())
    }

    /// The settings as a program sees them. With no cipher, secrets are marked but blank.
    pub fn config(&self, cipher: Option<&dyn Cipher>) -> Result<Config> {
        if self.document.get("environment").is_some() {
            let message = "`environment` imports from Pulumi's hosted service, which plumb does not use";
            let hint = "put the values under `config`, or pass them in environment variables";
            return Err(self.document.problem(&["environment"], message).with_hint(hint).into());
        }
        let entries = self.entries().map(|(key, stored)| {
            let value = match cipher {
                Some(cipher) => {
                    secure::decrypt(stored, cipher).with_context(|| format!("cannot decrypt `{key}`"))?
                }
                None => secure::blank(stored),
            };
            Ok((key.clone(), as_setting(value)))
        });
        entries.collect::<Result<_>>().map(Config)
    }

    /// Writes the file, if it was edited.
    pub fn save(&mut self) -> Result<()> {
        self.document.save()
    }

    fn path_of(&self, key: &ConfigKey) -> Vec<Segment> {
        let written = self.spellings.get(&key.full).unwrap_or(&key.full);
        [&[Segment::Key(CONFIG.into()), Segment::Key(written.clone())], &key.inside[..]].concat()
    }

    fn refuse_to_enter_a_secret(&self, key: &ConfigKey) -> Result<()> {
        if key.inside.last() == Some(&Segment::Key(secure::KEY.into())) {
            return Err(failure!(
                "cannot change `{key}`: the name `{}` is reserved for secrets",
                secure::KEY
            )
            .with_hint("choose another name; `--secret` encrypts a value"));
        }
        let outer = |length| ConfigKey { full: key.full.clone(), inside: key.inside[..length].to_vec() };
        match (0..key.inside.len())
            .map(outer)
            .find(|outer| self.get(outer).and_then(secure::ciphertext).is_some())
        {
            Some(outer) => Err(failure!("cannot change `{key}`: `{outer}` is a single secret")
                .with_hint("set the whole of it, or remove it first with `plumb config rm`")),
            None => Ok(()),
        }
    }
}

/// A whole setting is text unless it is a list or a map, however the file spells it.
pub fn as_setting(value: Value) -> Value {
    match value {
        Value::Null | Value::Bool(_) | Value::Number(_) => Config::reveal_text(&value).into(),
        other => other,
    }
}

fn find_secrets(stored: &Value, path: &mut Vec<Segment>, found: &mut Vec<(Vec<Segment>, String)>) {
    if let Some(ciphertext) = secure::ciphertext(stored) {
        found.push(([&path[..], &[Segment::Key(secure::KEY.into())]].concat(), ciphertext.to_owned()));
        return;
    }
    let fields =
        stored.as_map().into_iter().flat_map(|map| map.iter()).map(|(k, v)| (Segment::Key(k.clone()), v));
    let items = stored.as_list().into_iter().flatten().enumerate().map(|(i, v)| (Segment::Index(i), v));
    for (segment, member) in fields.chain(items) {
        path.push(segment);
        find_secrets(member, path, found);
        path.pop();
    }
}
