//! Reads the README and the manual, so that tests can hold them to the product.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use regex::Regex;

#[derive(Default)]
pub struct Page {
    /// From the top of the checkout.
    pub path: PathBuf,
    pub blocks: Vec<Block>,
    /// The code within sentences and tables.
    pub spans: Vec<String>,
    /// The destinations of links and images.
    pub links: Vec<String>,
    pub headings: Vec<String>,
}

/// A block of code.
#[derive(Default)]
pub struct Block {
    pub language: String,
    pub text: String,
    /// The `SCRIPT` of a `<!-- test: SCRIPT -->` in front of it.
    pub test: Option<String>,
}

pub fn checkout() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("a crate of the workspace")
}

/// The README, the changelog and every page under `docs/`.
pub fn manual() -> Vec<Page> {
    let docs = fs::read_dir(checkout().join("docs")).expect("a manual").flatten();
    let docs = docs.map(|entry| Path::new("docs").join(entry.file_name()));
    let paths = ["README.md", "CHANGELOG.md"].map(PathBuf::from).into_iter().chain(docs);
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "md")).map(read).collect()
}

fn read(path: PathBuf) -> Page {
    let source = fs::read_to_string(checkout().join(&path)).expect("a page");
    let (mut page, mut block, mut text) = (Page { path, ..Page::default() }, Block::default(), String::new());
    for event in Parser::new_ext(&source, Options::ENABLE_TABLES) {
        match event {
            Event::Html(html) => {
                let script = html.trim().strip_prefix("<!-- test:").and_then(|rest| rest.strip_suffix("-->"));
                block.test = script.map(str::to_owned);
            }
            Event::Start(Tag::CodeBlock(pulldown_cmark::CodeBlockKind::Fenced(language))) => {
                block.language = language.to_string();
                text.clear();
            }
            Event::Start(Tag::Heading { .. }) => text.clear(),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                page.links.push(dest_url.to_string());
            }
            Event::Text(more) => text.push_str(&more),
            Event::Code(code) => {
                text.push_str(&code);
                page.spans.push(code.to_string());
            }
            Event::End(TagEnd::Heading(_)) => page.headings.push(text.clone()),
            Event::End(TagEnd::CodeBlock) => {
                page.blocks.push(Block { text: text.clone(), ..std::mem::take(&mut block) });
            }
            _ => {}
        }
    }
    page
}

/// The words of each `plumb` command in a shell script, from `plumb` on.
pub fn plumb_commands(script: &str) -> Vec<Vec<String>> {
    static COMMAND: LazyLock<Regex> = LazyLock::new(|| {
        let start = r"(?:^|^\$ |[|&;(]) *(?:\w+=\S* +)*";
        let arguments = r#"(?:'[^'\n]*'|"[^"\n]*"|[^|&;<>)#'"\n])+"#;
        Regex::new(&format!("(?m){start}(plumb {arguments})")).expect("a valid pattern")
    });
    let script = script.replace("\\\n", " ");
    COMMAND.captures_iter(&script).map(|found| shlex::split(&found[1]).expect("balanced quotes")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commands_are_found_in_pipes_and_substitutions() {
        let script =
            "A=b plumb up # plumb no\ntofu show | plumb show 'a|b' > x\neval \"$(plumb about)\"\nls plumb x";
        assert_eq!(
            plumb_commands(script),
            [&["plumb", "up"][..], &["plumb", "show", "a|b"], &["plumb", "about"]]
        );
    }
}
