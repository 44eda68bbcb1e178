use std::{path::Path, str::FromStr};

use plumb_core::{Failure, FailureKind, Result, failure};

/// How much a view shows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Detail {
    /// `--diff`: the properties of what is created or deleted too, and nothing cut short.
    pub diff: bool,
    pub sames: bool,
    pub reads: bool,
    pub replacement_steps: bool,
    /// Reveals secrets on the terminal. Logs, JSON and report files mask them whatever this says.
    pub secrets: bool,
    pub suppress_outputs: bool,
    pub debug: bool,
}

/// The forms of a finished report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Text,
    Markdown,
    Html,
    /// The document of `preview --json`.
    Json,
}

impl Format {
    /// The format that a file's extension asks for.
    pub fn of_file(path: &Path) -> Result<Self> {
        let extension = path.extension().unwrap_or_default().to_string_lossy().to_lowercase();
        extension.parse().map_err(|_| {
            failure!("cannot tell the format of the report `{}` from its name", path.display())
                .with_hint("end the name with .md, .html, .json or .txt")
                .of_kind(FailureKind::Usage)
        })
    }
}

impl FromStr for Format {
    type Err = Failure;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "text" | "txt" => Ok(Self::Text),
            "markdown" | "md" => Ok(Self::Markdown),
            "html" | "htm" => Ok(Self::Html),
            "json" => Ok(Self::Json),
            _ => Err(failure!("`{name}` is not one of text, markdown, html and json")),
        }
    }
}
