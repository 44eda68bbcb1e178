//! Python, whose files hold both declarations and code. Ruff's syntax tree stays within this module.

mod code;
mod declarations;
mod types;

use std::ops::Range;

use plumb_core::{Result, failure};
use ruff_python_ast::{
    self as ast, Expr, Stmt,
    statement_visitor::{StatementVisitor, walk_stmt},
    token::TokenKind,
};
use ruff_text_size::Ranged;

use super::{Parsed, digest};
use crate::code::{Token, Tokens};

pub(super) fn parse(file: &str, source: &str) -> Result<Parsed> {
    let tree = ruff_python_parser::parse_module(source).map_err(|error| {
        let line = source[..error.location.start().to_usize()].matches('\n').count() + 1;
        failure!("it does not parse: {} on line {line}", error.error)
    })?;
    let mut inert = Inert { source, docstrings: Vec::new(), annotations: Vec::new() };
    inert.visit_body(tree.suite());
    let comments = tree.tokens().iter().filter(|token| token.kind() == TokenKind::Comment).map(range);
    let comments: Vec<_> =
        comments.chain(inert.docstrings.iter().cloned()).map(|range| &source[range]).collect();
    let tokens = tree.tokens().iter().filter_map(|token| match token.kind() {
        TokenKind::Comment | TokenKind::NonLogicalNewline | TokenKind::Newline | TokenKind::EndOfFile => None,
        TokenKind::Indent => Some(Token::mark("{", token.end().to_usize())),
        TokenKind::Dedent => Some(Token::mark("}", token.start().to_usize())),
        _ => Some(Token::new(source, range(token))),
    });
    let annotations: Vec<_> = inert.annotations.iter().map(|range| &source[range.clone()]).collect();
    let tokens = Tokens::new(source, tokens, [inert.docstrings, inert.annotations].concat());
    Ok(Parsed {
        module: declarations::read(file, source, tree.suite()),
        code: code::read(&tokens, tree.suite()),
        needs: Default::default(),
        comments: digest(comments),
        substance: digest((annotations, tokens.all().iter().map(|token| &token.text).collect::<Vec<_>>())),
    })
}

fn range(node: &impl Ranged) -> Range<usize> {
    node.range().into()
}

/// Finds the text that has no effect at run time.
struct Inert<'a> {
    source: &'a str,
    docstrings: Vec<Range<usize>>,
    /// Each with the `:` or `->` before it.
    annotations: Vec<Range<usize>>,
}

impl Inert<'_> {
    fn annotation(&mut self, sign: &str, annotation: &Expr) {
        let Range { start, end } = range(annotation);
        self.annotations.push(self.source[..start].rfind(sign).unwrap_or(start)..end);
    }
}

impl<'a> StatementVisitor<'a> for Inert<'_> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::Expr(it) if it.value.is_string_literal_expr() => self.docstrings.push(range(it)),
            Stmt::AnnAssign(it) => self.annotation(":", &it.annotation),
            Stmt::FunctionDef(function) => {
                function
                    .parameters
                    .iter()
                    .filter_map(|it| it.annotation())
                    .for_each(|it| self.annotation(":", it));
                function.returns.iter().for_each(|returns| self.annotation("->", returns));
            }
            _ => {}
        }
        walk_stmt(self, statement);
    }
}

/// `a.b.c` for a name or a chain of attributes, or for a call or a subscript of one.
fn dotted_name(expression: &Expr) -> String {
    match expression {
        Expr::Name(name) => name.id.to_string(),
        Expr::Attribute(attribute) => format!("{}.{}", dotted_name(&attribute.value), attribute.attr),
        Expr::Call(call) => dotted_name(&call.func),
        Expr::Subscript(subscript) => dotted_name(&subscript.value),
        _ => String::new(),
    }
}

fn decorator<'a>(decorators: &'a [ast::Decorator], name: &str) -> Option<&'a Expr> {
    decorators.iter().map(|it| &it.expression).find(|it| dotted_name(it).rsplit('.').next() == Some(name))
}

fn first_string(call: &Expr) -> Option<&str> {
    Some(call.as_call_expr()?.arguments.args.first()?.as_string_literal_expr()?.value.to_str())
}

fn methods(class: &ast::StmtClassDef) -> impl Iterator<Item = &ast::StmtFunctionDef> {
    class.body.iter().filter_map(Stmt::as_function_def_stmt)
}

/// The method in which a generated resource registers itself.
fn resource_constructor(class: &ast::StmtClassDef) -> Option<&ast::StmtFunctionDef> {
    let is_generated = |method: &ast::StmtFunctionDef| {
        method.parameters.includes("__self__") && method.parameters.includes("resource_name")
    };
    let named = |name| methods(class).filter(|method| method.name.as_str() == name).last();
    named("_internal_init").or_else(|| named("__init__")).filter(|method| is_generated(method))
}

/// Whether it is one of the generator's classes that only hold values.
fn is_generated_type(class: &ast::StmtClassDef) -> bool {
    ["input_type", "output_type"].iter().any(|name| decorator(&class.decorator_list, name).is_some())
}

/// Whether the generator derives it from another class: a dictionary's type, or an awaitable result.
fn is_twin(class: &ast::StmtClassDef) -> bool {
    let is_dictionary =
        class.bases().iter().any(|base| ["TypedDict", "_utilities.TypedDict"].contains(&&*dotted_name(base)));
    (is_dictionary && class.name.ends_with("Dict")) || class.name.starts_with("Awaitable")
}

/// The parameters that stand for a resource's or a function's inputs.
fn input_parameters(function: &ast::StmtFunctionDef) -> impl Iterator<Item = &ast::ParameterWithDefault> {
    let is_input = |name: &str| !name.starts_with("__") && !["self", "resource_name", "opts"].contains(&name);
    function.parameters.iter_non_variadic_params().filter(move |parameter| is_input(parameter.name()))
}

/// Whether it is a generated function that calls its provider, or the `Output` form of one.
fn is_invoke(function: &ast::StmtFunctionDef) -> bool {
    let builds_arguments = |it: &Stmt| {
        let targets = match it {
            Stmt::Assign(it) => &it.targets[..],
            Stmt::AnnAssign(it) => std::slice::from_ref(&*it.target),
            _ => &[],
        };
        targets.iter().any(|it| dotted_name(it) == "__args__")
    };
    decorator(&function.decorator_list, "lift_output_func").is_some()
        || function.body.iter().any(builds_arguments)
}
