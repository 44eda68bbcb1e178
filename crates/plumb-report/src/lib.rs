//! Events in; text, Markdown, HTML, graphs and Pulumi's JSON formats out.
//!
//! A [`Run`] is the fold of an event stream, and every view is a function of one. A [`Reporter`] folds
//! and shows a run while it happens.

pub mod diff;
mod graph;
pub mod html;
mod line;
pub mod markdown;
mod options;
mod read;
mod reporter;
mod review;
mod run;
mod secrets;
mod terminal;
mod text;
mod wire;
mod words;

use plumb_core::Result;

use self::review::Review;
pub use self::{
    diff::{Row, Sign},
    graph::{GraphOptions, dot, mermaid},
    line::{Line, Tone, paint},
    options::{Detail, Format},
    read::{Properties, read},
    reporter::{Display, Options, Reporter, event_log_file},
    run::Run,
    wire::EventLog,
};

/// The whole report of a run. Only text is ever coloured.
pub fn render(run: &Run, format: Format, detail: Detail, colour: bool) -> Result<String> {
    match format {
        Format::Text => Ok(paint(&text::report(&Review::new(run, detail)), colour)),
        Format::Json => wire::document(run, detail),
        Format::Markdown => Ok(markdown::report(&Review::new(run, detail))),
        Format::Html => html::report(&Review::new(run, detail)),
    }
}
