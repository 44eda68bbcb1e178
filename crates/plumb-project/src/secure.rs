//! Secrets as a stack's settings file holds them: `{secure: CIPHERTEXT}`, at any depth.

use plumb_core::{Config, Map, Result, Value, json::Cipher};

pub(crate) const KEY: &str = "secure";

pub(crate) fn ciphertext(stored: &Value) -> Option<&str> {
    stored.as_map().filter(|map| map.len() == 1)?.get_str(KEY)
}

/// Whether a stored value is or holds a secret.
pub fn holds_secret(stored: &Value) -> bool {
    stored.any(&mut |value| ciphertext(value).is_some())
}

/// A stored value with its secrets decrypted and marked.
pub fn decrypt(stored: &Value, cipher: &dyn Cipher) -> Result<Value> {
    let plain = |text: &str| -> Result<Value> { Ok(Value::from(cipher.decrypt(text)?).into_secret()) };
    let decrypted = stored.try_rewrite(&mut |value| ciphertext(value).map(plain).transpose())?;
    Ok(decrypted.unwrap_or_else(|| stored.clone()))
}

/// A stored value with its secrets marked but blank, for views that have no key.
pub fn blank(stored: &Value) -> Value {
    stored.rewrite(|value| ciphertext(value).map(|_| Value::from("").into_secret()))
}

/// A value as it is stored. Each secret is encrypted as text.
pub fn encrypt(value: &Value, cipher: &dyn Cipher) -> Result<Value> {
    let sealed = |secret: &Value| -> Result<Value> {
        Ok(Map::from([(KEY, cipher.encrypt(&Config::reveal_text(secret))?)]).into())
    };
    let encrypted = value.try_rewrite(&mut |value| value.is_secret().then(|| sealed(value)).transpose())?;
    Ok(encrypted.unwrap_or_else(|| value.clone()))
}
