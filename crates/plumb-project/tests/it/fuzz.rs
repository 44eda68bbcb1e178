//! A damaged file is refused or read, and an edit that is made changes only what it names.

use std::path::Path;

use plumb_core::{Map, PropertyPath, Value};
use plumb_project::{ConfigKey, Document, Project, StackSettings};
use plumb_testkit::fuzz_text;

const SETTINGS: &str = "# é\nname: web\nruntime: {name: nodejs, options: {a: 1}}\nbase: &base\n  size: 0x1F # why\nconfig:\n  \
    web:a:\n    <<: *base\n    list:\n    - 'one'\n    -   k: [1, {l: \"é\"}, ]\n    - - x\n  web:b: |+\n    text\n\n  \
    web:c: {secure: v1:x}\n  ? web:d\n  : >-\n    folded\n  web:e:\n";

#[test]
fn edits() {
    let paths = [
        "name",
        "config.web:a.list[0]",
        "config.web:a.list[1].k[2]",
        "config.web:a.list[3]",
        "config.web:b",
        "config.web:e.f",
        "config.web:d",
        "new",
    ];
    let paths = paths.map(|path| path.parse::<PropertyPath>().unwrap());
    let seeds = [
        SETTINGS.to_owned(),
        SETTINGS.replace('\n', "\r\n"),
        r#"{"name": "a", "config": {"web:b": [1]}}"#.to_owned(),
    ];
    let mut turn = 0;
    fuzz_text(1_500, &seeds, |text| {
        let Ok(mut document) = Document::parse(Path::new("a.yaml"), text) else { return false };
        turn += 1;
        let (path, base) = (&paths[turn % paths.len()], document.get("base").cloned());
        let value = [Some(text.into()), Some(Map::from([("k", Value::list([1.into()]))]).into()), None]
            [turn % 3]
            .clone();
        let edited = match &value {
            Some(value) => document.set(&path.0, Value::clone(value)),
            None => document.remove(&path.0),
        };
        let again = Document::parse(Path::new("a.yaml"), &document.source().text).unwrap();
        assert_eq!(again.get("base").cloned(), base);
        if value.is_some() && edited.is_ok() {
            assert_eq!(path.get(again.cursor().value.as_map().unwrap()), value);
        }
        true
    });
}

#[test]
fn projects_and_settings() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("Pulumi.yaml");
    let project = "name: web\nruntime: python\nmain: src\nbackend: {url: 'file://.'}\npackages: {a: {source: b, version: 1.0.0}}\n\
        config:\n  a.b[0]: 1\n  c: {type: array, items: {type: integer}, default: [1]}\n  lab:d: {value: x, secret: true}\n";
    fuzz_text(500, &[project, SETTINGS], |text| {
        std::fs::write(&path, text).unwrap();
        Project::load(&path).is_ok()
            | StackSettings::load(&path, "web").and_then(|settings| settings.config(None)).is_ok()
    });
}

#[test]
fn keys() {
    fuzz_text(2_000, &[r#"aws:defaultTags.tags["a:b=é"][0]=1"#, "a:config:b=c"], |text| {
        let pairs = [true, false].map(|is_path| ConfigKey::split_pair(is_path, text, "web"));
        pairs
            .iter()
            .flatten()
            .filter(|(key, value)| text.ends_with(value) && key.to_string().contains(':'))
            .count()
            > 0
    });
}
