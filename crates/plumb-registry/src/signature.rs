use pgp::composed::{Deserializable, DetachedSignature, SignedPublicKey};
use plumb_core::{Context, Result, failure};

/// Checks that one of the armoured `keys`, or a subkey of one, made `signature` over `document`.
///
/// Expiry is not checked: a release stays signed after its key has lapsed.
pub fn verify<'a>(document: &[u8], signature: &[u8], keys: impl IntoIterator<Item = &'a str>) -> Result<()> {
    let (signature, _) =
        DetachedSignature::from_reader_single(signature).context("the signature is not valid")?;
    for armoured in keys {
        let (key, _) = SignedPublicKey::from_string(armoured).context("a signing key is not valid")?;
        let mut subkeys =
            key.public_subkeys.iter().filter(|subkey| subkey.verify_bindings(&key.primary_key).is_ok());
        if signature.verify(&key, document).is_ok()
            || subkeys.any(|subkey| signature.verify(subkey, document).is_ok())
        {
            return Ok(());
        }
    }
    Err(failure!("the list of checksums is not signed by any of the provider's keys")
        .with_hint("the release was changed or damaged on the server; nothing was installed"))
}
