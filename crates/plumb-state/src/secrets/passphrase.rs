//! Keys derived from a passphrase. These functions block, on the processor or on the user.

use std::{num::NonZeroU32, sync::Arc};

use aws_lc_rs::pbkdf2;
use base64::{Engine, prelude::BASE64_STANDARD};
use plumb_core::{Context, Result, failure, text};

use super::key::{KEY_BYTES, Key, random};

const ROUNDS: NonZeroU32 = NonZeroU32::new(1_000_000).unwrap();
/// Stored encrypted beside the salt, to tell a wrong passphrase from a damaged secret.
const CHECK_WORD: &str = "pulumi";
const ATTEMPTS: usize = 3;

/// Asks the user for a passphrase. It may block.
pub type Prompt = Arc<dyn Fn(Ask) -> Result<String> + Send + Sync>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ask {
    Existing,
    /// The last answer was wrong.
    Again,
    /// For a new key, so it is worth confirming.
    New,
}

/// The passphrase in `PULUMI_CONFIG_PASSPHRASE`, which may be empty, or in the file that `…_FILE` names.
pub fn from_environment() -> Result<Option<String>> {
    if let Ok(passphrase) = std::env::var("PULUMI_CONFIG_PASSPHRASE") {
        return Ok(Some(passphrase));
    }
    let Some(path) = plumb_os::env::path("PULUMI_CONFIG_PASSPHRASE_FILE") else {
        return Ok(None);
    };
    let bytes = fs_err::read(path).context("cannot read `PULUMI_CONFIG_PASSPHRASE_FILE`")?;
    Ok(Some(text::decode(&bytes)?.trim().to_owned()))
}

pub fn open(stored_salt: &str, given: Option<String>, prompt: Option<&Prompt>) -> Result<Key> {
    let (salt, check) = (stored_salt.strip_prefix("v1:").and_then(|rest| rest.split_once(':')))
        .and_then(|(salt, check)| Some((BASE64_STANDARD.decode(salt).ok()?, check)))
        .ok_or_else(|| {
            failure!("the stack's `encryptionsalt` is not of the form `v1:SALT:CHECK`")
                .with_hint("restore that line of the stack file from version control")
        })?;
    let attempts = if given.is_some() { 1 } else { ATTEMPTS };
    for attempt in 0..attempts {
        let ask = if attempt == 0 { Ask::Existing } else { Ask::Again };
        let key = derive(&obtain(given.clone(), prompt, ask)?, &salt)?;
        if key.decrypt(check).is_ok_and(|word| word == CHECK_WORD) {
            return Ok(key);
        }
    }
    Err(failure!("incorrect passphrase").with_hint(
        "set `PULUMI_CONFIG_PASSPHRASE` or `PULUMI_CONFIG_PASSPHRASE_FILE` to this stack's passphrase",
    ))
}

/// A new key, and the salt to store.
pub fn create(given: Option<String>, prompt: Option<&Prompt>) -> Result<(String, Key)> {
    let salt: [u8; 8] = random()?;
    let key = derive(&obtain(given, prompt, Ask::New)?, &salt)?;
    Ok((format!("v1:{}:{}", BASE64_STANDARD.encode(salt), key.encrypt(CHECK_WORD)?), key))
}

fn obtain(given: Option<String>, prompt: Option<&Prompt>, ask: Ask) -> Result<String> {
    match (given, prompt) {
        (Some(passphrase), _) => Ok(passphrase),
        (None, Some(prompt)) => prompt(ask),
        (None, None) => Err(failure!("a passphrase is needed to protect this stack's secrets")
            .with_hint("set `PULUMI_CONFIG_PASSPHRASE` or `PULUMI_CONFIG_PASSPHRASE_FILE`")),
    }
}

fn derive(passphrase: &str, salt: &[u8]) -> Result<Key> {
    let mut bytes = [0; KEY_BYTES];
    pbkdf2::derive(pbkdf2::PBKDF2_HMAC_SHA256, ROUNDS, salt, passphrase.as_bytes(), &mut bytes);
    Key::new(&bytes)
}
