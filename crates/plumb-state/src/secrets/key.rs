use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use base64::{Engine, prelude::BASE64_STANDARD};
use plumb_core::{Result, failure};

pub const KEY_BYTES: usize = 32;

/// AES-256-GCM, written as Pulumi writes it: `v1:<nonce>:<ciphertext and tag>`, both in base64.
pub struct Key(LessSafeKey);

impl Key {
    pub fn new(bytes: &[u8]) -> Result<Self> {
        let key = UnboundKey::new(&AES_256_GCM, bytes)
            .map_err(|_| failure!("the key is not {KEY_BYTES} bytes long"))?;
        Ok(Self(LessSafeKey::new(key)))
    }

    pub fn encrypt(&self, plaintext: &str) -> Result<String> {
        let nonce: [u8; NONCE_LEN] = random()?;
        let mut sealed = plaintext.as_bytes().to_vec();
        self.0.seal_in_place_append_tag(Nonce::assume_unique_for_key(nonce), Aad::empty(), &mut sealed)?;
        Ok(format!("v1:{}:{}", BASE64_STANDARD.encode(nonce), BASE64_STANDARD.encode(sealed)))
    }

    pub fn decrypt(&self, ciphertext: &str) -> Result<String> {
        let (nonce, mut sealed) =
            parts(ciphertext).ok_or_else(|| failure!("it is not of the form `v1:NONCE:CIPHERTEXT`"))?;
        let plaintext = (self.0.open_in_place(nonce, Aad::empty(), &mut sealed))
            .map_err(|_| failure!("it was encrypted with another key, or has been altered").with_hint("set a setting again with `plumb config set --secret`, or restore the key that the stack file had"))?;
        Ok(str::from_utf8(plaintext)?.to_owned())
    }
}

fn parts(ciphertext: &str) -> Option<(Nonce, Vec<u8>)> {
    let (nonce, sealed) = ciphertext.strip_prefix("v1:")?.split_once(':')?;
    let nonce = Nonce::try_assume_unique_for_key(&BASE64_STANDARD.decode(nonce).ok()?).ok()?;
    Some((nonce, BASE64_STANDARD.decode(sealed).ok()?))
}

pub fn random<const LENGTH: usize>() -> Result<[u8; LENGTH]> {
    let mut bytes = [0; LENGTH];
    // The generator of aws-lc spends 40 ms gathering entropy before its first answer.
    getrandom::fill(&mut bytes).map_err(|error| failure!("cannot get random bytes: {error}"))?;
    Ok(bytes)
}
