mod fuzz;

use plumb_core::{Snapshot, Value, json};
use plumb_tfstate::{Layout, Move, StateFile, adopt, export, rename};

const STATE: &str = include_str!("mixed.tfstate");

fn layout() -> Layout {
    Layout::of_stack("dev", "demo")
}

fn adopted(text: &str) -> plumb_core::Result<Snapshot> {
    adopt(&StateFile::parse(text.as_bytes())?, &layout())
}

fn addresses(snapshot: &Snapshot) -> Vec<&str> {
    snapshot.resources.iter().filter_map(|entry| entry.address()).collect()
}

fn renamed(from: &str, to: &str) -> plumb_core::Result<Snapshot> {
    let change = Move::new(from.parse()?, to.parse()?)?;
    Ok(rename(&adopted(STATE)?, &layout(), &change)?.0)
}

#[test]
fn a_state_comes_back_equal_but_for_a_higher_serial() {
    let exported = export(&adopted(&format!("\u{feff}{STATE}")).unwrap(), &layout(), 0).unwrap();
    let original = json::parse_exact(STATE).unwrap().as_map().unwrap().clone();
    assert_eq!(json::parse_exact(&exported).unwrap(), Value::from(original.with("serial", 8)));
}

#[test]
fn nothing_but_addresses_ids_and_names_is_in_the_clear() {
    let shown = format!("{:?}", adopted(STATE).unwrap());
    assert!(shown.contains("i-old") && !shown.contains("hush"), "{shown}");
}

#[test]
fn a_renamed_module_takes_its_members_and_their_dependents_along() {
    let snapshot = renamed("module.app", "module.outer.module.web").unwrap();
    snapshot.verify().unwrap();
    let listed = addresses(&snapshot);
    assert!(listed.contains(&r#"module.outer.module.web["a::b"].lab_server.this["0"]"#), "{listed:?}");
    assert!(!listed.iter().any(|address| address.contains("module.app")), "{listed:?}");
    assert!(
        export(&snapshot, &layout(), 0).unwrap().contains(r#""module.outer.module.web.lab_server.this""#)
    );
}

#[test]
fn a_rename_never_overwrites() {
    let refusal = renamed("lab_disk.data[0]", "lab_disk.data[1]").unwrap_err();
    assert!(refusal.message.contains("already has `lab_disk.data[1]`"), "{refusal}");
    assert!(renamed("lab_disk.absent", "lab_disk.other").is_err());
}

#[test]
fn states_that_cannot_be_adopted_say_why() {
    for (text, cause) in [
        (r#"{"version": 3, "lineage": "x"}"#, "version 3"),
        (r#"{"lineage": "x", "encrypted_data": "AAAA"}"#, "encrypted"),
        (&STATE[..200], "not valid JSON"),
        (&STATE.replace(r#""index_key": 1"#, r#""index_key": 0"#), "listed twice"),
    ] {
        let refusal = adopted(text).unwrap_err();
        assert!(refusal.message.contains(cause), "{refusal}");
    }
}
