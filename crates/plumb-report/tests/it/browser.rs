//! The HTML report, in headless Chromium. `PLUMB_SCREENSHOTS` names a folder for pictures of it.

use std::process::Command;

use plumb_core::{Op, Resource};
use plumb_report::Format;
use serde_json::json;

use crate::scenario::*;

#[test]
fn the_report_works_in_a_browser() {
    let Some(chromium) = plumb_testkit::require("chromium") else { return };
    let Some(modules) = plumb_testkit::node_modules(&["playwright-core@1.64.1"]) else { return };
    let service = |index: usize| thing(&format!("service-{index}"), json!({"size": 1}));
    let large = (0..10_000).map(|index| {
        let resource = Resource { dependencies: vec![service(index / 2).urn], ..service(index) };
        if index % 2 == 0 { update(resource, json!({"size": 2})) } else { step(Op::Same, resource) }
    });
    let folder = tempfile::tempdir().unwrap();
    let large = preview([stack(json!({}), json!({}))].into_iter().chain(large).collect());
    for (name, events) in
        [("shop", shop()), ("notices", shop_with_notices()), ("hostile", hostile()), ("large", large)]
    {
        std::fs::write(folder.path().join(format!("{name}.html")), render(&events, Format::Html)).unwrap();
    }
    let mut node = Command::new("node");
    node.arg("tests/it/browser.cjs")
        .env("NODE_PATH", modules)
        .env("CHROMIUM", chromium)
        .env("PAGES", folder.path());
    plumb_testkit::run(&mut node).unwrap_or_else(|output| panic!("{output}"));
}
