//! Damaged names and values are refused, or read in a way that survives being written.

use plumb_core::{
    Map, Number, PropertyPath, ProviderRef, Segment, Urn,
    json::{self, Secrets, literal},
    text,
};
use plumb_testkit::{fuzz_bytes, fuzz_json, fuzz_text};

#[test]
fn urns() {
    let seeds = [
        "urn:pulumi:dev::shop::a:b:C$lab:index:Thing::né::e",
        "urn:pulumi:d::p::pulumi:providers:lab::default::id",
    ];
    fuzz_text(3_000, &seeds, |text| {
        if let Ok(provider) = text.parse::<ProviderRef>() {
            assert_eq!(provider.to_string(), text);
        }
        let Ok(urn) = text.parse::<Urn>() else { return false };
        assert!(urn.qualified_type().ends_with(urn.ty()));
        assert_eq!(Urn::from_parts(urn.stack(), urn.project(), urn.qualified_type(), urn.name()), urn);
        true
    });
}

#[test]
fn property_paths() {
    let map = |text| serde_json::from_str::<Map>(text).unwrap();
    let (old, new) = (map(r#"{"a": {"b": [{"c": 1}, 2]}}"#), map(r#"{"a": {"b": [{"c": 2}]}, "d": 1}"#));
    fuzz_text(3_000, &["a.b[0].c", r#"a["b.\"c\""][*].*"#, r#"["C:\logs\\"]"#], |text| {
        let keyed = PropertyPath(vec![Segment::Key(text.into()), Segment::Key("]".into())]);
        assert!(text == "*" || keyed.to_string().parse::<PropertyPath>().is_ok_and(|path| path == keyed));
        let Ok(path) = text.parse::<PropertyPath>() else { return false };
        assert_eq!(path.to_string().parse::<PropertyPath>().unwrap(), path);
        path.keep_old(&old, &new).is_ok_and(|kept| path.get(&kept).is_some())
    });
}

#[test]
fn numbers_and_durations() {
    fuzz_text(2_000, &["-12.50e3", "9007199254740993", "1h30m1.5s"], |text| {
        let Ok(number) = text.parse::<Number>() else { return text::parse_duration(text).is_some() };
        assert!(number.as_i64().is_none_or(|whole| Number::from(whole) == number));
        assert!(number.to_string().parse::<Number>().ok().is_none_or(|again| again == number));
        true
    });
}

#[test]
fn encodings() {
    fuzz_bytes(
        2_000,
        &[&b"\xef\xbb\xbfa: \xc3\xa9"[..], b"\xff\xfea\0\x3e\xd8\x80\xdd", b"\xfe\xff\0a"],
        |bytes| {
            text::decode(bytes)
                .inspect(|text| assert_eq!(text::Encoding::of(bytes).encode(text), bytes))
                .is_ok()
        },
    );
}

#[test]
fn signed_values() {
    let signed = |signature: &str, rest: &str| {
        format!(r#"{{"a": [{{"{}": "{signature}", {rest}}}]}}"#, json::SIGNATURE_KEY)
    };
    let urn = "urn:pulumi:d::p::t::n";
    let seeds = [
        signed(json::SECRET_SIGNATURE, &format!(r#""plaintext": "[1.5, \"{}\"]""#, json::UNKNOWN)),
        signed(
            json::OUTPUT_SIGNATURE,
            &format!(r#""value": "{}", "dependencies": ["{urn}"]"#, json::UNKNOWN),
        ),
        signed("0def7320c3a5731c473e5ecbe6d01bc7", r#""hash": "ab", "assets": {"a": {"text": "x"}}"#),
        signed("5cf8f73096256a8f31e491e813e4eb8e", &format!(r#""urn": "{urn}", "id": "i""#)),
        signed("8ad145fe-0d11-4827-bfd7-1abcbf086f5c", r#""value": "7ff0000000000000""#),
    ];
    fuzz_json(2_000, &seeds, |text| {
        let Some(plain) = json::parse_exact(text).ok().and_then(|value| value.as_map().cloned()) else {
            return false;
        };
        assert_eq!(literal::unescape(&json::revive_map(&literal::escape(&plain), None).unwrap()), plain);
        json::revive_map(&plain, None)
            .is_ok_and(|map| json::to_string(&map.into(), Secrets::Plaintext).is_ok())
    });
}
