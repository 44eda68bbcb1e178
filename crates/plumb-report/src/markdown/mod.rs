//! Markdown for a pull request. Users' text goes only in code spans and fences, where it cannot be
//! markup, a link or a mention.

mod report;

pub(crate) use self::report::report;
use crate::{Line, Row, Sign, Tone};

/// The longest comment that GitHub accepts, less a margin.
pub const COMMENT_LIMIT: usize = 65_000;
/// Where one line is cut.
const WIDEST: usize = 300;

/// The room that is left in a comment. It counts bytes, which are never fewer than characters.
#[derive(Debug)]
pub struct Budget(usize);

impl Budget {
    /// A whole comment, less what is kept back for saying what was left out.
    pub fn reserving(kept_back: usize) -> Self {
        Self(COMMENT_LIMIT.saturating_sub(kept_back))
    }

    /// Gives the text back if there is room for it.
    pub fn spend(&mut self, text: String) -> Option<String> {
        self.0 = self.0.checked_sub(text.len())?;
        Some(text)
    }
}

/// Any text as a code span.
pub fn code(text: &str) -> String {
    let text = Line::of(Tone::Plain, text).clipped(WIDEST).to_string();
    let ticks = "`".repeat(longest_ticks(&text) + 1);
    let pad =
        if text.is_empty() || text.starts_with(['`', ' ']) || text.ends_with(['`', ' ']) { " " } else { "" };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

/// Any lines as a code block, cut to about `most_bytes`.
pub fn fence(language: &str, lines: impl ExactSizeIterator<Item = Line>, most_bytes: usize) -> String {
    let total = lines.len();
    let mut body = String::new();
    for (shown, line) in lines.enumerate() {
        let line = line.clipped(WIDEST).to_string();
        if body.len() + line.len() > most_bytes {
            body += &format!("… {} left out\n", plumb_core::text::count(total - shown, "more line"));
            break;
        }
        body = body + &line + "\n";
    }
    let ticks = "`".repeat(longest_ticks(&body).max(2) + 1);
    format!("{ticks}{language}\n{body}{ticks}\n")
}

/// A row for a `diff` block, whose colours go by the first column.
pub fn diff_line(row: Row) -> Line {
    let sign = match row.sign {
        Sign::Add => "+ ",
        Sign::Remove => "- ",
        Sign::Change => "! ",
        Sign::Context => "  ",
    };
    Line::of(Tone::Plain, sign).then(row.line.indented(4 * row.depth))
}

/// A block that is closed until it is clicked. The caption must not be users' text.
pub fn folded(caption: &str, body: &str) -> String {
    format!("<details><summary>{caption}</summary>\n\n{body}\n</details>\n")
}

fn longest_ticks(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}
