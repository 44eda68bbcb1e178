mod decoding;
mod evaluation;
mod fuzz;
mod limits;
mod oracle;
mod syntax;

use plumb_core::{Problem, Source};
use plumb_cty::Value;
use plumb_hcl_lang::{Body, Environment, Expr, Variables, evaluate, parse_expression, parse_file};

fn expr(text: &str) -> Expr {
    parse_expression(&Source::new("main.tf", text)).unwrap_or_else(|problem| panic!("{}", problem.render()))
}

fn body(name: &str, text: &str) -> Body {
    let mut problems = Vec::new();
    let body = parse_file(&Source::new(name, text), &mut problems);
    assert_eq!(listed(&problems), "");
    body
}

fn scope(values: impl IntoIterator<Item = (&'static str, Value)>) -> Variables {
    let values = values.into_iter().map(|(name, value)| (name.into(), value)).collect();
    Variables { values, environment: Environment::new(".", false) }
}

/// The value as JSON, or the problems.
fn shown(text: &str, scope: &Variables) -> String {
    evaluate(&expr(text), scope).map_or_else(|problems| listed(&problems), |value| value.to_string())
}

/// One line for each problem: its place, message and hint.
fn listed(problems: &[Problem]) -> String {
    let line = |problem: &Problem| {
        let hint = problem.hint.as_ref().map(|hint| format!(" ({hint})")).unwrap_or_default();
        format!("{}: {}{hint}", problem.place.as_ref().unwrap(), problem.message)
    };
    problems.iter().map(line).collect::<Vec<_>>().join("\n")
}
