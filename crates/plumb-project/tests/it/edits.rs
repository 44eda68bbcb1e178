//! An edit changes the bytes of the edited value and no others.

use std::path::Path;

use plumb_core::{Map, PropertyPath, Segment, Value, json};
use plumb_project::Document;
use proptest::prelude::*;

/// Applies `PATH=JSON` to set, or `PATH` to remove.
fn try_edit(name: &str, text: &str, edits: &[&str]) -> plumb_core::Result<String> {
    let mut document = Document::parse(Path::new(name), text)?;
    for edit in edits {
        match edit.split_once('=') {
            Some((path, value)) => {
                document.set(&path.parse::<PropertyPath>()?.0, json::parse_exact(value)?)?
            }
            None => document.remove(&edit.parse::<PropertyPath>()?.0)?,
        }
    }
    Ok(document.source().text.to_string())
}

fn edit(text: &str, edits: &[&str]) -> String {
    try_edit("a.yaml", text, edits).unwrap()
}

#[test]
fn comments_order_and_quotes_survive() {
    let text = "# top\nc:\n    z: 'é'   # why\n\n    a:\n        k: 1 # one\n# end\n";
    assert_eq!(edit(text, &["c.a.k=2"]), text.replace("k: 1", "k: 2"));
    assert_eq!(edit(text, &["c.a.b=\"x\""]), text.replace("# one\n", "# one\n        b: x\n"));
    assert_eq!(edit(text, &["c.z"]), text.replace("    z: 'é'   # why\n", ""));
}

#[test]
fn line_endings_survive() {
    assert_eq!(edit("a:\r\n  b: 1\r\n", &["a.c.d=2"]), "a:\r\n  b: 1\r\n  c:\r\n    d: 2\r\n");
    assert_eq!(edit("a: 1", &["b=2"]), "a: 1\nb: 2");
}

#[test]
fn lists_are_edited_in_their_own_style() {
    assert_eq!(edit("a:\n- x\n# - no\n- z\n", &["a[2]=1", "a[0]"]), "a:\n# - no\n- z\n- 1\n");
    assert_eq!(edit("a:\n  - k: 1\n    l: 2\n", &["a[0].k", "a[0].m=3"]), "a:\n  - l: 2\n    m: 3\n");
    assert_eq!(edit("a: [x, {k: 1}] # c\n", &["a[1].l=2", "a[0]"]), "a: [{k: 1, \"l\": 2}] # c\n");
    assert_eq!(edit("a:\n  - x\nb: 1\n", &["a[0]"]), "a: []\nb: 1\n");
}

#[test]
fn empty_files_and_values_are_filled() {
    assert_eq!(edit("", &["a.b=1"]), "a:\n  b: 1\n");
    assert_eq!(edit("# only", &["a=1"]), "# only\na: 1\n");
    assert_eq!(edit("{}\n", &["a=1"]), "a: 1\n");
    assert_eq!(edit("a:\nb: {}\n", &["a.k=1", "b.k=2"]), "a:\n  k: 1\nb:\n  k: 2\n");
}

#[test]
fn a_paragraph_is_one_value() {
    let text = "a: |\n  one\n  two\n";
    assert_eq!(edit(text, &["b=1"]), format!("{text}b: 1\n"));
    assert_eq!(edit(&format!("{text}\nb: 1\n"), &["a=2"]), "a: 2\n\nb: 1\n");
}

#[test]
fn json_stays_json() {
    let text = try_edit("a.json", "", &["a.b=\"x\"", "a.c=[1]", "d=true", "a.b"]).unwrap();
    assert_eq!(text, "{\n  \"a\": {\n    \"c\": [1]\n  },\n  \"d\": true\n}\n");
}

#[test]
fn text_that_looks_like_something_else_is_quoted() {
    for text in ["no", "007", "1_000", "2020-01-01", "1e3", "a: b", "a #b", "", "~"] {
        assert_eq!(edit("", &[&format!("a={text:?}")]), format!("a: {text:?}\n"));
    }
}

#[test]
fn a_shared_value_is_not_changed_behind_its_users() {
    let text = "a: &x\n  k: 1\nb: *x\nc:\n  <<: *x\n";
    assert!(try_edit("a.yaml", text, &["a.k=2"]).unwrap_err().hint.unwrap().contains("anchor"));
    assert_eq!(edit(text, &["b.k=2", "c.k=3"]), "a: &x\n  k: 1\nb:\n  k: 2\nc:\n  <<: *x\n  k: 3\n");
}

#[test]
fn files_past_the_limits_are_refused() {
    let deep = format!("a: {}{}", "[".repeat(200), "]".repeat(200));
    assert!(try_edit("a.yaml", &deep, &[]).unwrap_err().message.contains("nest"));
    let levels = (1..30).map(|n| format!("a{n}: &a{n} [*a{m}, *a{m}]\n", m = n - 1));
    let bomb = format!("a0: &a0 x\n{}", levels.collect::<String>());
    assert!(try_edit("a.yaml", &bomb, &[]).unwrap_err().message.contains("aliases expand"));
}

fn values() -> impl Strategy<Value = Value> {
    let leaf = prop_oneof![
        any::<String>().prop_map(Value::from),
        "[ -~\n]{0,6}".prop_map(Value::from),
        any::<i32>().prop_map(Value::from)
    ];
    leaf.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..3).prop_map(Value::from),
            prop::collection::vec(("[ab:#-]{1,2}", inner), 0..3)
                .prop_map(|pairs| Map::from_iter(pairs).into()),
        ]
    })
}

fn paths() -> impl Strategy<Value = Vec<Segment>> {
    let segment =
        prop_oneof!["[ab]".prop_map(|key| Segment::Key(key.into())), (0..3usize).prop_map(Segment::Index)];
    prop::collection::vec(segment, 0..3).prop_map(|rest| [vec![Segment::Key("a".into())], rest].concat())
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_edit_can_be_written(edits in prop::collection::vec((paths(), prop::option::of(values())), 1..12)) {
        let mut document = Document::parse(Path::new("a.yaml"), "# kept\nz: 1 # too\n").unwrap();
        for (path, value) in edits {
            let outcome = match value {
                Some(value) => document.set(&path, value),
                None => document.remove(&path),
            };
            // A path may not fit the value that is there, but the text is never the obstacle.
            prop_assert!(outcome.is_ok() || outcome.unwrap_err().hint.is_none(), "{}", document.source().text);
            prop_assert!(document.source().text.starts_with("# kept\nz: 1 # too\n"));
        }
    }
}
