//! A damaged schema is refused, or gives an SDK.

use plumb_package::{Language, generate};
use plumb_schema::Package;
use plumb_testkit::fuzz_json;

#[test]
fn schemas() {
    let folder = tempfile::tempdir().unwrap();
    fuzz_json(60, &[include_str!("shop.json")], |text| {
        let Ok(package) = Package::parse(text) else { return false };
        let language = if text.len().is_multiple_of(2) { Language::TypeScript } else { Language::Python };
        let outcome = generate(&package, language, &folder.path().join("sdk"));
        assert!(std::fs::read_dir(&folder).unwrap().count() <= 1, "a file was left beside the SDK");
        outcome.is_ok()
    });
}
