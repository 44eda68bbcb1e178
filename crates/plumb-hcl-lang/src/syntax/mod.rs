//! Text in, tree out. The parser is plumb's own: it carries on after an error, so that one run reports
//! them all, and its heredocs and numbers are exactly OpenTofu's.

mod body;
mod cursor;
mod expression;
mod json;
mod references;
mod structure;
mod template;
mod tree;

use std::sync::Arc;

use plumb_core::{Problem, Source};

use self::cursor::Cursor;
pub(crate) use self::tree::*;
pub use self::{
    body::{Attribute, Block, Body},
    cursor::is_identifier,
    tree::{Expr, ProviderCall, Traversal, TraversalStep},
};

/// How deep blocks, brackets, conditionals and templates may nest, taken together.
pub const MAX_NESTING: usize = 100;

/// Parses a configuration or variables file: as JSON if its name ends in `.json`. What could not be
/// read is left out of the body and added to `problems`.
pub fn parse_file(source: &Arc<Source>, problems: &mut Vec<Problem>) -> Body {
    if source.name.ends_with(".json") {
        json::parse_file(source, problems)
    } else {
        Cursor::new(source).file(problems)
    }
}

/// Parses text that is one expression, such as the value of a `-var` option.
pub fn parse_expression(source: &Arc<Source>) -> Result<Expr, Problem> {
    Cursor::new(source).whole_expression()
}

/// Parses a template file.
pub fn parse_template(source: &Arc<Source>) -> Result<Expr, Problem> {
    Cursor::new(source).whole_template()
}
