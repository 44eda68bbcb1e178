use pgp::{
    composed::{Deserializable, DetachedSignature, SignedPublicKey},
    packet::{Signature, SignatureType},
    types::{ExpirationDuration, KeyDetails, Timestamp},
};
use plumb_core::{Context, Result, failure};

/// How far the key behind a good signature can still be trusted, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Standing {
    Valid,
    /// Old releases outlive their keys, so this alone is no sign of tampering.
    Expired,
    Revoked,
}

/// Checks that one of the armoured `keys`, or a subkey of one, made `signature` over `document`, and has
/// not been revoked.
pub fn verify<'a>(
    document: &[u8],
    signature: &[u8],
    keys: impl IntoIterator<Item = &'a str>,
) -> Result<Standing> {
    let (DetachedSignature { signature }, _) =
        DetachedSignature::from_reader_single(signature).context("the signature is not valid")?;
    let mut standings = Vec::new();
    for armoured in keys {
        let (key, _) = SignedPublicKey::from_string(armoured).context("a signing key is not valid")?;
        standings.extend(judge(&key, &signature, document));
    }
    match standings.iter().min() {
        None => Err(failure!("the list of checksums is not signed by any of the provider's keys")
            .with_hint("the release was changed or damaged on the server; nothing was installed")),
        Some(_) if standings.contains(&Standing::Revoked) => {
            Err(failure!("the key that signed the release has been revoked")
                .with_hint("choose a version that was signed with a later key; nothing was installed"))
        }
        Some(best) => Ok(*best),
    }
}

/// `None` if `key` did not make the signature.
fn judge(key: &SignedPublicKey, signature: &Signature, document: &[u8]) -> Option<Standing> {
    let details = &key.details;
    let of_users = details.users.iter().flat_map(|user| &user.signatures);
    let own = (of_users.chain(&details.direct_signatures).chain(&details.revocation_signatures)).filter(
        |statement| {
            statement.issuer_fingerprint().contains(&&key.fingerprint())
                || statement.issuer_key_id().contains(&&key.legacy_key_id())
        },
    );
    let overall = standing(key.created_at(), own.collect())
        .max(expiry(signature.created().unwrap_or_default(), signature.signature_expiration_time()));
    if signature.verify(key, document).is_ok() {
        return Some(overall);
    }
    let subkey = key.public_subkeys.iter().find(|subkey| {
        subkey.verify_bindings(&key.primary_key).is_ok() && signature.verify(*subkey, document).is_ok()
    })?;
    Some(overall.max(standing(subkey.created_at(), subkey.signatures.iter().collect())))
}

/// Of a key's statements about itself, the latest gives its life.
fn standing(created: Timestamp, statements: Vec<&Signature>) -> Standing {
    let revokes = |statement: &&Signature| {
        matches!(statement.typ(), Some(SignatureType::KeyRevocation | SignatureType::SubkeyRevocation))
    };
    if statements.iter().any(revokes) {
        return Standing::Revoked;
    }
    let latest = statements.into_iter().max_by_key(|statement| statement.created());
    expiry(created, latest.and_then(Signature::key_expiration_time))
}

fn expiry(start: Timestamp, life: Option<ExpirationDuration>) -> Standing {
    match life {
        Some(ExpirationDuration::Expiring { duration })
            if start.as_secs().saturating_add(duration.get()) < Timestamp::now().as_secs() =>
        {
            Standing::Expired
        }
        _ => Standing::Valid,
    }
}
