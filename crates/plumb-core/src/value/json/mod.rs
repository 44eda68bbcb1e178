//! Values as JSON. What JSON cannot hold is written as Pulumi writes it: an object with a signature.
//!
//! Writing goes through [`Encoded`]. Reading has two steps: `Deserialize` (or [`parse_exact`]) gives
//! plain data, and [`revive`] turns signed objects back into what they stand for. Whatever stores a value
//! keeps a user's own data from being taken for such an object, through [`literal`].

mod decode;
mod document;
mod encode;
pub mod literal;

pub use self::{decode::*, document::*, encode::*};
use crate::Result;

/// The key under which a special object holds its signature.
pub const SIGNATURE_KEY: &str = "4dabf18193072939515e22adb298388d";
pub const SECRET_SIGNATURE: &str = "1b47061264138c4ac30d75fd1eb44270";
pub const OUTPUT_SIGNATURE: &str = "d0e6a833031e9bbcd3f4e8bde6ca49a4";
const ASSET_SIGNATURE: &str = "c44067f5952c0a294b673a41bacd8c17";
const ARCHIVE_SIGNATURE: &str = "0def7320c3a5731c473e5ecbe6d01bc7";
const REFERENCE_SIGNATURE: &str = "5cf8f73096256a8f31e491e813e4eb8e";
const FLOAT_SIGNATURE: &str = "8ad145fe-0d11-4827-bfd7-1abcbf086f5c";

/// The string that stands for an unknown value.
pub const UNKNOWN: &str = "04da6b54-80e4-46f7-96ec-b56ff0331ba9";
/// What a secret is shown as.
pub const MASK: &str = "[secret]";

/// A stack's key.
pub trait Cipher: Send + Sync {
    fn encrypt(&self, plaintext: &str) -> Result<String>;
    fn decrypt(&self, ciphertext: &str) -> Result<String>;
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::{Asset, AssetSource, Map, Value};

    struct Mirror;

    impl Cipher for Mirror {
        fn encrypt(&self, plaintext: &str) -> Result<String> {
            Ok(plaintext.chars().rev().collect())
        }

        fn decrypt(&self, ciphertext: &str) -> Result<String> {
            self.encrypt(ciphertext)
        }
    }

    #[test]
    fn special_values_come_back() {
        let asset = Asset { hash: Some("ab".into()), source: AssetSource::Text("hi".into()) };
        let nested = Map::from([("inner", Value::from("hush").into_secret())]);
        let value = Value::list([
            Value::from(nested).into_secret(),
            Value::UNKNOWN,
            Value::Asset(Arc::new(asset)),
            f64::INFINITY.into(),
            i64::MAX.into(),
            Value::Null,
        ]);
        let text = to_string(&value, Secrets::Encrypted(&Mirror)).unwrap();
        assert!(!text.contains("hush"), "{text}");
        assert_eq!(revive(&serde_json::from_str(&text).unwrap(), Some(&Mirror)).unwrap(), value);
    }

    #[test]
    fn exact_parsing_keeps_long_numbers() {
        let text = r#"{"a":[123456789012345678901234567890.5,1,"x",null,true]}"#;
        assert_eq!(to_string(&parse_exact(text).unwrap(), Secrets::Masked).unwrap(), text);
    }

    #[test]
    fn a_map_with_an_unknown_signature_stays_a_map() {
        let value = Value::from(Map::from([(SIGNATURE_KEY, "other"), ("value", "x")]));
        assert_eq!(revive(&value, None).unwrap(), value);
    }

    #[test]
    fn an_ephemeral_value_is_never_written() {
        let value = Value::Ephemeral(Arc::new("token".into()));
        assert_eq!(to_string(&value, Secrets::Revealed).unwrap(), "null");
    }
}
