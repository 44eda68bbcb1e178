use plumb_core::{Segment, Text, Value, failure};
use plumb_project::Cursor;

use super::{
    Parser,
    interpolation::{self, Part},
};
use crate::syntax::{Expr, ExprKind, Function, NodeId, Span};

const PREFIX: &str = "fn::";
const ESCAPE_HINT: &str = "to write `${` as it is, double the dollar sign: `$${`";
/// How far into a string a reference is looked for, so that its own place can be shown.
const FURTHEST_SEARCH: usize = 8192;

impl<'a> Parser<'a> {
    /// What cannot be parsed is reported, and stands as an unknown so that it causes no further error.
    pub(super) fn expression(&mut self, source: Cursor<'a>) -> Expr {
        let span = source.range();
        let kind = match source.value {
            Value::String(text) => self.string(text, &span),
            Value::List(_) => {
                ExprKind::List(source.items().into_iter().map(|item| self.expression(item)).collect())
            }
            Value::Map(_) => match source.members()[..] {
                [(key, argument)]
                    if key.get(..PREFIX.len()).is_some_and(|start| start.eq_ignore_ascii_case(PREFIX)) =>
                {
                    self.call(key, argument).unwrap_or(ExprKind::Literal(Value::UNKNOWN))
                }
                ref members => {
                    ExprKind::Object(members.iter().map(|(key, value)| self.entry(key, *value)).collect())
                }
            },
            scalar => ExprKind::Literal(scalar.clone()),
        };
        Expr { span, kind }
    }

    fn entry(&mut self, key: &Text, value: Cursor<'a>) -> (Expr, Expr) {
        let span = value.lead();
        if key.starts_with(PREFIX) {
            self.problems.error(&span, format!("`{key}` must be the only key of its map"));
        }
        (Expr { kind: self.string(key, &span), span }, self.expression(value))
    }

    fn string(&mut self, text: &Text, span: &Span) -> ExprKind {
        if !text.contains('$') {
            return ExprKind::Literal(text.clone().into());
        }
        let parts = match interpolation::parse(text) {
            Ok(parts) => parts,
            Err(failure) => {
                self.problems.failure(span, failure.with_hint(ESCAPE_HINT));
                return ExprKind::Literal(Value::UNKNOWN);
            }
        };
        let mut from = span.start;
        let mut parts: Vec<Expr> = (parts.into_iter())
            .map(|part| match part {
                Part::Text(text) => Expr::literal(text, span.clone()),
                Part::Reference { written, root, path } => {
                    let end = self.text.floor_char_boundary(span.end.min(from + FURTHEST_SEARCH));
                    let found = self.text.get(from..end).and_then(|rest| rest.find(written));
                    let own = found.map(|at| from + at..from + at + written.len());
                    from = own.as_ref().map_or(span.end, |own| own.end);
                    let span = own.unwrap_or_else(|| span.clone());
                    Expr { kind: self.named_reference(&root, path, &span), span }
                }
            })
            .collect();
        if parts.len() == 1 { parts.remove(0).kind } else { ExprKind::Template(parts) }
    }

    fn named_reference(&mut self, root: &str, path: Vec<Segment>, span: &Span) -> ExprKind {
        let declared =
            [root, self.without_project(root)].iter().find_map(|name| self.names.get(*name).copied());
        if let Some(id) = declared.or_else(|| self.undeclared_setting(root, span)) {
            return self.reference(id, path);
        }
        let settings = self.run.config.0.keys().map(|key| key.rsplit(':').next().unwrap_or(key));
        self.problems.error_with(|| {
            let known = self.names.keys().map(|name| &**name).chain(settings);
            let mut missing =
                failure!("there is no resource, variable or setting `{root}`").suggesting(root, known);
            missing.hint.get_or_insert_with(|| ESCAPE_HINT.to_owned());
            (span.clone(), missing)
        });
        ExprKind::Literal(Value::UNKNOWN)
    }

    pub(super) fn reference(&mut self, id: NodeId, path: Vec<Segment>) -> ExprKind {
        self.needs.push(id);
        ExprKind::Reference(id, path)
    }

    fn call(&mut self, name: &str, argument: Cursor<'a>) -> Option<ExprKind> {
        if let Some((_, function)) = Function::ALL.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))
        {
            return Some(ExprKind::Call(*function, Box::new(self.expression(argument))));
        }
        match &name[PREFIX.len()..] {
            short if short.eq_ignore_ascii_case("invoke") => Some(self.invoke(None, argument)),
            short if short.eq_ignore_ascii_case("stackReference") => self.stack_output(argument),
            token if token.contains(':') => Some(self.invoke(Some(token), argument)),
            _ => {
                let known = Function::ALL.map(|(name, _)| name).into_iter().chain(["fn::invoke"]);
                let unknown = failure!("there is no function `{name}`").suggesting(name, known);
                self.problems.failure(&argument.lead(), unknown);
                None
            }
        }
    }
}
