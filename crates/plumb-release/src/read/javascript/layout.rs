//! A script's tokens, less what depends only on its formatting and on the compiler's target.

use std::{collections::HashSet, ops::Range};

use oxc_ast::{
    AstKind,
    ast::{self, Expression, Statement},
};
use oxc_ast_visit::{Visit, walk};
use oxc_span::{GetSpan, Span};

use super::range;
use crate::code::{Token, TokenKind, Tokens};

pub(super) fn tokens<'a>(program: &ast::Program<'a>, tokens: &[oxc_parser::Token]) -> Tokens<'a> {
    let source = program.source_text;
    let mut layout = Layout { source, hidden: Vec::new(), asynchronous: HashSet::new() };
    layout.visit_program(program);
    // For an old target, an `async` function is compiled to a generator that yields where it would await.
    // Both forms are given the word `async` at the start of the body.
    let tokens = tokens.iter().flat_map(|token| {
        let read = Token::new(source, range(token.span()));
        let spelt = |text: &'static str| Token {
            text: text.into(),
            kind: TokenKind::Word,
            range: read.range.clone(),
        };
        let mark = layout.asynchronous.contains(&token.span().start).then(|| spelt("async"));
        let read = match token.kind() {
            oxc_parser::Kind::Async if source[read.range.end..].starts_with(' ') => spelt(""),
            oxc_parser::Kind::Return if mark.is_some() => spelt(""),
            oxc_parser::Kind::Yield => spelt("await"),
            _ => read,
        };
        std::iter::once(read).chain(mark)
    });
    Tokens::new(source, tokens, layout.hidden)
}

/// Finds types, the wrappers of compiled `async` functions, and semicolons that a line break could replace.
struct Layout<'a> {
    source: &'a str,
    hidden: Vec<Range<usize>>,
    /// Where the tokens start that open asynchronous code.
    asynchronous: HashSet<u32>,
}

impl<'a> Visit<'a> for Layout<'_> {
    fn visit_statement(&mut self, statement: &Statement<'a>) {
        let is_simple = match statement {
            Statement::ReturnStatement(it) => it.argument.is_some(),
            Statement::ExpressionStatement(_)
            | Statement::VariableDeclaration(_)
            | Statement::ThrowStatement(_) => true,
            _ => false,
        };
        let end = statement.span().end as usize;
        if is_simple && self.source[..end].ends_with(';') {
            self.hidden.push(end - 1..end);
        }
        if let Statement::ReturnStatement(it) = statement {
            it.argument.iter().for_each(|value| self.hide_awaiter(it.span, value));
        }
        walk::walk_statement(self, statement);
    }

    fn enter_node(&mut self, node: AstKind<'a>) {
        self.asynchronous.extend(match node {
            AstKind::Function(it) if it.r#async => it.body.as_ref().map(|body| body.span.start),
            AstKind::ArrowFunctionExpression(it) if it.r#async => Some(it.span.start),
            _ => None,
        });
    }

    fn visit_ts_type_annotation(&mut self, annotation: &ast::TSTypeAnnotation<'a>) {
        self.hidden.push(range(annotation.span));
    }

    fn visit_ts_as_expression(&mut self, cast: &ast::TSAsExpression<'a>) {
        self.hidden.push(cast.expression.span().end as usize..cast.span.end as usize);
        self.visit_expression(&cast.expression);
    }

    fn visit_ts_type_assertion(&mut self, cast: &ast::TSTypeAssertion<'a>) {
        self.hidden.push(cast.span.start as usize..cast.expression.span().start as usize);
        self.visit_expression(&cast.expression);
    }
}

impl Layout<'_> {
    /// Leaves only the body of `return __awaiter(this, void 0, void 0, function* () { … })`.
    fn hide_awaiter(&mut self, statement: Span, value: &Expression) {
        if let Expression::CallExpression(call) = value
            && call.callee.is_specific_id("__awaiter")
            && let Some(ast::Argument::FunctionExpression(function)) = call.arguments.last()
            && let Some(body) = &function.body
        {
            self.asynchronous.insert(statement.start);
            self.hidden.push(statement.start as usize + "return".len()..body.span.start as usize + 1);
            self.hidden.push(body.span.end as usize - 1..statement.end as usize);
        }
    }
}
