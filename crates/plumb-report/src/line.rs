//! Styled lines: what every format is drawn from.

use std::fmt::{self, Write};

use anstyle::{AnsiColor, Style};
use plumb_core::text::printable;
use serde::Serialize;
use unicode_width::UnicodeWidthChar;

/// What a piece of text means. Each format chooses how that looks, and none relies on colour alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    Plain,
    Strong,
    Faint,
    Added,
    Removed,
    Changed,
    Replaced,
    Danger,
    Note,
}

impl Tone {
    fn style(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Strong => Style::new().bold(),
            Self::Faint => Style::new().dimmed(),
            Self::Added => AnsiColor::Green.on_default(),
            Self::Removed => AnsiColor::Red.on_default(),
            Self::Changed => AnsiColor::Yellow.on_default(),
            Self::Replaced => AnsiColor::Magenta.on_default().bold(),
            Self::Danger => AnsiColor::Red.on_default().bold(),
            Self::Note => AnsiColor::Cyan.on_default(),
        }
    }
}

/// One line of text. It never holds a control character, so what users wrote stays text.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Line(Vec<(Tone, String)>);

impl Line {
    pub fn of(tone: Tone, text: impl AsRef<str>) -> Self {
        Self::default().and(tone, text)
    }

    pub fn and(mut self, tone: Tone, text: impl AsRef<str>) -> Self {
        let text = one_line(text.as_ref());
        match self.0.last_mut() {
            _ if text.is_empty() => {}
            Some((last, earlier)) if *last == tone => earlier.push_str(&text),
            _ => self.0.push((tone, text)),
        }
        self
    }

    pub fn then(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub fn indented(self, columns: usize) -> Self {
        Self::of(Tone::Plain, " ".repeat(columns)).then(self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// How many terminal columns it takes.
    pub fn width(&self) -> usize {
        self.0.iter().flat_map(|(_, text)| text.chars()).filter_map(UnicodeWidthChar::width).sum()
    }

    /// The line cut to fit, with an ellipsis if anything was lost.
    pub fn clipped(self, columns: usize) -> Self {
        if self.width() <= columns {
            return self;
        }
        let mut used = 1;
        let mut fits = |c: &char| {
            used += c.width().unwrap_or(0);
            used <= columns
        };
        let kept = self.0.iter().fold(Self::default(), |kept, (tone, text)| {
            kept.and(*tone, text.chars().take_while(&mut fits).collect::<String>())
        });
        if columns == 0 { kept } else { kept.and(Tone::Faint, "…") }
    }

    /// Appends the line for a terminal, with no newline.
    pub fn paint(&self, colour: bool, out: &mut String) {
        for (tone, text) in &self.0 {
            let style = if colour { tone.style() } else { Style::new() };
            let _ = write!(out, "{style}{text}{style:#}");
        }
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|(_, text)| f.write_str(text))
    }
}

/// The lines for a terminal or a file, each with its newline.
pub fn paint(lines: &[Line], colour: bool) -> String {
    let mut out = String::new();
    for line in lines {
        line.paint(colour, &mut out);
        out.push('\n');
    }
    out
}

/// The text with its line breaks and control characters spelt out.
pub(crate) fn one_line(text: &str) -> String {
    let text = printable(text);
    if text.contains(['\n', '\t']) { text.replace('\n', "\\n").replace('\t', "    ") } else { text.into() }
}
