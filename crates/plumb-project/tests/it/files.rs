//! Settings as people save them.

use std::path::Path;

use plumb_core::{Result, Value};
use plumb_project::{ConfigKey, Document, StackSettings};

const SETTINGS: &str = "# 設定\r\nconfig:\r\n  web:größe: 1 # why\r\n  web:名前: Ελλάδα";

fn load(bytes: &[u8]) -> (tempfile::TempDir, Result<StackSettings>) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("Pulumi.dev.yaml");
    std::fs::write(&path, bytes).unwrap();
    (folder, StackSettings::load(&path, "web"))
}

#[test]
fn an_edit_keeps_the_encoding() {
    let encodings: [fn(String) -> Vec<u8>; 3] = [
        String::into_bytes,
        |text| text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
    ];
    for encode in encodings {
        let (_folder, settings) = load(&encode(format!("\u{feff}{SETTINGS}")));
        let mut settings = settings.unwrap();
        settings.set(&ConfigKey::parse("größe", "web").unwrap(), "大".into()).unwrap();
        settings.save().unwrap();
        assert_eq!(
            std::fs::read(settings.path()).unwrap(),
            encode(format!("\u{feff}{}", SETTINGS.replace('1', "大")))
        );
    }
}

#[test]
fn another_encoding_is_refused_at_its_line() {
    let refusal = load(b"config:\n  web:a: caf\xe9\n").1.unwrap_err();
    assert!(refusal.message.ends_with("line 2 is not valid UTF-8"), "{refusal}");
}

#[test]
fn a_leading_zero_is_never_lost() {
    for number in ["012345678901", "012345670123", "02134", "010", "007"] {
        let refusal = Document::parse(Path::new("a.yaml"), &format!("a:\n  b: [{number}]")).unwrap_err();
        assert!(
            refusal.message.contains("leading zero") && refusal.message.contains("a.yaml:2"),
            "{refusal}"
        );
        assert!(refusal.hint.unwrap().starts_with(&format!("write `\"{number}\"` for the text")));
    }
    // A whole setting is text, so it would lose even the zero of a clear number.
    assert!(load(b"config:\n  web:mode: 0644").1.unwrap_err().message.contains("leading zero"));
    let settings = load(b"config:\n  web:a: [0644, 07, 0, 0.5, '007', !!str 007]").1.unwrap();
    assert_eq!(settings.entries().next().unwrap().1.to_string(), r#"[420,7,0,0.5,"007","007"]"#);
}

#[test]
fn aliases_count_towards_the_limits() {
    let refusal = |text: &str| Document::parse(Path::new("a.yaml"), text).unwrap_err().message;
    let wrapped = |inner: &str| format!("{}{inner}{}", "[".repeat(60), "]".repeat(60));
    assert!(refusal(&format!("a: &a {}\nb: {}", wrapped("1"), wrapped("*a"))).contains("nest at most 100"));
    let long =
        format!("a: &a {}\nb: &b [{}]\nc: [{}]", "x".repeat(30_000), "*a, ".repeat(100), "*b, ".repeat(100));
    assert!(refusal(&long).contains("aliases expand to over 256 MiB"));
}

#[test]
fn only_maps_are_merged() {
    let parse = |text: &str| Document::parse(Path::new("a.yaml"), text);
    assert_eq!(parse("a: &a {k: 1}\nb: {<<: [*a]}").unwrap().at(&["b", "k"]), Some(&Value::from(1)));
    assert!(parse("a: &a {k: 1}\nb: {<<: a}").unwrap_err().message.starts_with("`<<` merges a map"));
}

#[test]
fn a_character_that_cannot_be_seen_is_named() {
    let refusal = |text: &str| load(text.as_bytes()).1.unwrap_err();
    assert!(
        refusal("config:\n\u{a0}\u{a0}web:a: 1").message.starts_with("this key starts with a no-break space")
    );
    assert_eq!(refusal("a:\u{a0}1\nb: 2").hint.unwrap(), "line 1 holds a no-break space");
}
