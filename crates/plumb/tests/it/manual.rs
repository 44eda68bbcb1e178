//! The manual's examples work, and its links lead somewhere. Its command lines are parsed in `src/arguments`.

use std::path::Path;

use itertools::Itertools;
use plumb_testkit::{Block, Page, checkout, manual};

use crate::harness::{Sandbox, binary};

/// A block after `<!-- test: SCRIPT -->` is an example. One in `sh` runs after the script, and any other is
/// the script's standard input. Each starts in an empty folder, and can reach the checkout as `$CHECKOUT`.
fn run(block: &Block, setup: &str) -> crate::harness::Outcome {
    let mut sandbox = Sandbox::new(&[]);
    let programs = sandbox.root().join("programs");
    std::fs::create_dir(&programs).unwrap();
    sandbox.link(&binary(), &programs.join("plumb"));
    sandbox.prepend_path(programs);
    sandbox.set("HOME", sandbox.root().join("home"));
    sandbox.set("CHECKOUT", checkout());
    sandbox.set("PULUMI_SKIP_CONFIRMATIONS", "true");
    let (script, input) = if block.language == "sh" { (&*block.text, "") } else { ("", &*block.text) };
    // A shell overlooks a failure in all but the last command of an `&&` list.
    let script = format!("{setup}\n{script}").replace(" && ", "\n");
    sandbox.finish(sandbox.program("bash").args(["-euxo", "pipefail", "-c", &script]), input)
}

#[test]
fn the_examples_run() {
    let pages = manual();
    let blocks = pages.iter().flat_map(|page| page.blocks.iter().map(move |block| (page, block)));
    let examples = blocks.filter_map(|(page, block)| Some((page, block, block.test.as_ref()?))).collect_vec();
    assert!(!examples.is_empty());
    let failures = examples.into_iter().filter_map(|(page, block, setup)| {
        let outcome = run(block, setup);
        (outcome.code != Some(0)).then(|| format!("{}: {outcome}", page.path.display()))
    });
    let failures = failures.collect_vec();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

/// What a link to a heading has after its `#`.
fn anchor(heading: &str) -> String {
    heading.to_lowercase().replace(|c: char| !c.is_alphanumeric() && !"-_ ".contains(c), "").replace(' ', "-")
}

fn leads_somewhere(link: &str, from: &Page, pages: &[Page]) -> bool {
    let (file, wanted) = link.split_once('#').map_or((link, None), |(file, anchor)| (file, Some(anchor)));
    let own = checkout().join(&from.path);
    let path = if file.is_empty() { own } else { own.with_file_name(file) };
    let Ok(path) = path.canonicalize() else { return false };
    let page = pages.iter().find(|page| checkout().join(&page.path).canonicalize().unwrap() == path);
    wanted.is_none_or(|wanted| page.is_some_and(|page| page.headings.iter().any(|one| anchor(one) == wanted)))
}

#[test]
fn every_link_leads_somewhere() {
    let pages = manual();
    let links = pages.iter().flat_map(|page| page.links.iter().map(move |link| (page, link)));
    let broken = links.filter(|(page, link)| !link.contains("://") && !leads_somewhere(link, page, &pages));
    assert_eq!(broken.map(|(page, link)| format!("{}: {link}", page.path.display())).collect_vec(), [""; 0]);
}

#[test]
fn the_readme_lists_every_page() {
    let pages = manual();
    let readme = pages.iter().find(|page| page.path == Path::new("README.md")).unwrap();
    let docs = pages.iter().map(|page| &*page.path).filter(|path| path.starts_with("docs"));
    let unlisted = docs.filter(|path| !readme.links.iter().any(|link| Path::new(link) == *path));
    assert_eq!(unlisted.collect_vec(), Vec::<&Path>::new());
}
