//! Pages that are one file and use no network.

mod report;

use plumb_core::Result;
use serde::Serialize;

pub(crate) use self::report::report;

/// A page whose script draws its data. Users' text goes in `data` alone, and the script's helpers
/// (`element`, `lineNode`, `rowsNode` in `base.js`) put it in the page only as text.
pub struct Page<'a, T> {
    pub title: &'a str,
    /// Added to the colours, cards and diff rows of `base.css`.
    pub style: &'a str,
    /// Fixed markup.
    pub body: &'a str,
    /// Runs with `data` in scope.
    pub script: &'a str,
    pub data: &'a T,
    /// What a reader with no JavaScript sees.
    pub fallback: &'a str,
}

impl<T: Serialize> Page<'_, T> {
    pub fn render(&self) -> Result<String> {
        // JSON has `<` only inside strings, where this spelling cannot end the script.
        let data = serde_json::to_string(self.data)?.replace('<', "\\u003c");
        let (title, fallback) = (escape(self.title), escape(self.fallback));
        let Self { style, body, script, .. } = self;
        let (base_style, base_script) = (include_str!("base.css"), include_str!("base.js"));
        Ok(format!(
            r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>{title}</title>
<style>
{base_style}{style}</style>
</head>
<body>
<noscript><pre>{fallback}</pre></noscript>
{body}<script type="application/json" id="data">{data}</script>
<script>
"use strict";
{base_script}{script}</script>
</body>
</html>
"#
        ))
    }
}

/// Any text, for an element or a quoted attribute.
pub fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
        .replace('"', "&quot;")
        .replace('\'', "&#39;")
}
