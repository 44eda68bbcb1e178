//! A release with a damaged file is refused, or compared and shown.

use plumb_release::{Release, compare};
use plumb_testkit::{fuzz_json, fuzz_text};

use crate::{NODE, PYTHON, Package, SCHEMA, shown};

fn is_compared(package: Package, file: &str, damaged: &str) -> bool {
    let release = |content: Option<&str>| {
        let entry = |(path, text): &(&str, &str)| {
            ((*path).to_owned(), content.filter(|_| *path == file).unwrap_or(text).into())
        };
        Release::of_files("demo", package.iter().map(entry).collect())
    };
    let Ok(comparison) = release(Some(damaged)).and_then(|new| compare(&release(None)?, &new, None, true))
    else {
        return false;
    };
    ["text", "markdown", "html", "json"].iter().all(|format| !shown(&comparison, format).is_empty())
}

#[test]
fn packages() {
    for package in [NODE, PYTHON, SCHEMA] {
        for (file, text) in package {
            let check = |damaged: &str| is_compared(package, file, damaged);
            if file.ends_with(".json") {
                fuzz_json(30, &[text], check)
            } else {
                fuzz_text(15, &[text], check)
            }
        }
    }
}
