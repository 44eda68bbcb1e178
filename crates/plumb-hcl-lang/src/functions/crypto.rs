//! Hashes, UUIDs and RSA.

use aws_lc_rs::{digest, encoding::AsDer, rsa};
use base64::{Engine, prelude::BASE64_STANDARD};
use md5::{Digest, Md5};
use num_bigint::BigUint;
use plumb_cty::{Type, Value};
use uuid::Uuid;

use super::{
    Call, Fault, NUMBER, Outcome, STRING, Table,
    encoding::{decode_base64, into_text},
    files,
};

type Hash = fn(&[u8]) -> String;

/// The name for a string, the name for a file, and the hash.
const HASHES: [(&str, &str, Hash); 6] = [
    ("md5", "filemd5", |bytes| hex::encode(Md5::digest(bytes))),
    ("sha1", "filesha1", |bytes| hex::encode(digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, bytes))),
    ("sha256", "filesha256", |bytes| hex::encode(digest::digest(&digest::SHA256, bytes))),
    ("sha512", "filesha512", |bytes| hex::encode(digest::digest(&digest::SHA512, bytes))),
    ("base64sha256", "filebase64sha256", |bytes| {
        BASE64_STANDARD.encode(digest::digest(&digest::SHA256, bytes))
    }),
    ("base64sha512", "filebase64sha512", |bytes| {
        BASE64_STANDARD.encode(digest::digest(&digest::SHA512, bytes))
    }),
];

pub(super) fn define(table: &mut Table) {
    for (name, file_name, hash) in HASHES {
        table.add_text(name, move |text| Ok(hash(text.as_bytes())));
        table.add(file_name, [STRING], Type::String, move |call| {
            Ok(hash(&files::read(call.environment, call.text(0))?).into())
        });
    }
    table.add("uuid", [], Type::String, |call| {
        Ok(if call.environment.planning {
            Value::unknown(Type::String)
        } else {
            Uuid::new_v4().to_string().into()
        })
    });
    table.add("uuidv5", [STRING, STRING], Type::String, named_uuid);
    table.add("bcrypt", [STRING], Type::String, hash_password).variadic(NUMBER);
    table.add("rsadecrypt", [STRING, STRING], Type::String, decrypt);
}

fn named_uuid(call: &Call) -> Outcome {
    let namespace = match call.text(0) {
        "dns" => Uuid::NAMESPACE_DNS,
        "url" => Uuid::NAMESPACE_URL,
        "oid" => Uuid::NAMESPACE_OID,
        "x500" => Uuid::NAMESPACE_X500,
        other => other
            .parse()
            .map_err(|_| Fault::argument(0, "the namespace must be dns, url, oid, x500 or a UUID"))?,
    };
    Ok(Uuid::new_v5(&namespace, call.text(1).as_bytes()).to_string().into())
}

fn hash_password(call: &Call) -> Outcome {
    let cost = match call.values.len() {
        1 => 10,
        2 => Some(call.integer(1)?).filter(|cost| *cost >= 4).unwrap_or(10),
        _ => return Err(Fault::new("it takes at most 2 arguments")),
    };
    if call.environment.planning {
        return Ok(Value::unknown(Type::String));
    }
    if call.text(0).len() > 72 {
        return Err(Fault::argument(0, "the string is longer than 72 bytes"));
    }
    let hash = bcrypt::hash_with_result(call.text(0), u32::try_from(cost).unwrap_or(u32::MAX));
    Ok(hash
        .map_err(|_| Fault::argument(1, "the cost must be at most 31"))?
        .format_for_version(bcrypt::Version::TwoA)
        .into())
}

fn decrypt(call: &Call) -> Outcome {
    let ciphertext = decode_base64(call.text(0))?;
    let key = private_key(call.text(1)).ok_or_else(|| {
        Fault::argument(1, "this is not an unencrypted RSA private key of 2048 to 8192 bits, in PEM form")
    })?;
    let mut buffer = vec![0; key.min_output_size()];
    let plain =
        key.decrypt(&ciphertext, &mut buffer).map_err(|_| Fault::new("the key does not decrypt the text"))?;
    into_text(plain.to_vec()).map(Value::from)
}

fn private_key(pem: &str) -> Option<rsa::Pkcs1PrivateDecryptingKey> {
    let (label, rest) = pem.split_once("-----BEGIN ")?.1.split_once("-----")?;
    let bytes =
        BASE64_STANDARD.decode(rest.split_once("-----END")?.0.split_whitespace().collect::<String>()).ok()?;
    let pair = match label {
        "PRIVATE KEY" => rsa::KeyPair::from_pkcs8(&bytes).ok()?,
        "RSA PRIVATE KEY" => rsa::KeyPair::from_der(&bytes).ok()?,
        "OPENSSH PRIVATE KEY" => openssh_key(&bytes)?,
        _ => return None,
    };
    rsa::Pkcs1PrivateDecryptingKey::new(
        rsa::PrivateDecryptingKey::from_pkcs8(pair.as_der().ok()?.as_ref()).ok()?,
    )
    .ok()
}

/// Reads OpenSSH's own format, which is a series of fields that each start with their length.
fn openssh_key(bytes: &[u8]) -> Option<rsa::KeyPair> {
    let mut rest = bytes.strip_prefix(b"openssh-key-v1\0")?;
    let [cipher, _derivation, _options] = fields(&mut rest)?;
    let [_public, private] = fields(&mut rest.get(4..).filter(|_| cipher == b"none")?)?;
    let [kind, numbers @ ..] = fields::<7>(&mut private.get(8..)?)?;
    let [n, e, d, q_inverse, p, q] = numbers.map(BigUint::from_bytes_be);
    if kind != b"ssh-rsa" || p.bits() < 2 || q.bits() < 2 {
        return None;
    }
    let (d_p, d_q) = (&d % (&p - 1u8), &d % (&q - 1u8));
    let [n, e, d, p, q, d_p, d_q, q_inverse] =
        [n, e, d, p, q, d_p, d_q, q_inverse].map(|number| number.to_bytes_be());
    let public_key = rsa::PublicKeyComponents { n, e };
    rsa::KeyPair::from_components(&rsa::KeyPairComponents {
        public_key,
        d,
        p,
        q,
        dP: d_p,
        dQ: d_q,
        qInv: q_inverse,
    })
    .ok()
}

fn fields<'a, const COUNT: usize>(rest: &mut &'a [u8]) -> Option<[&'a [u8]; COUNT]> {
    let mut fields = [&[][..]; COUNT];
    for field in &mut fields {
        let length = u32::from_be_bytes(rest.split_off(..4)?.try_into().ok()?);
        *field = rest.split_off(..length as usize)?;
    }
    Some(fields)
}
