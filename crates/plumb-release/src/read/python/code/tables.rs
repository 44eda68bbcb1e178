//! The statements that plumb's own generator writes for Python. One that holds anything else is left to
//! be compared as code.

use ruff_python_ast::{self as ast, Expr, Stmt};

use super::Reader;
use crate::{
    api::dotted,
    code::{Token, TokenKind, UnitKind},
    read::{
        python::{dotted_name, first_string, range},
        tables,
    },
};

impl Reader<'_> {
    /// Takes `name: T = _utilities.field("wireName", …)`, in the class `owner`.
    pub(super) fn field(&mut self, owner: &str, field: &ast::StmtAnnAssign) -> Option<()> {
        self.row(owner, &dotted_name(&field.target), call_to("_utilities.field", field.value.as_deref()?)?.0)
    }

    fn row(&mut self, owner: &str, name: &str, row: &Expr) -> Option<()> {
        let arguments = Some(&row.as_call_expr()?.arguments).filter(|arguments| arguments.args.len() == 1)?;
        let source = self.tokens.source;
        let facts = arguments
            .keywords
            .iter()
            .map(|it| (it.arg.as_deref().unwrap_or("**"), &source[range(&it.value)]));
        let treatment = tables::treatment(first_string(row)?, facts);
        self.code.registration(owner).inputs.insert(name.to_owned(), treatment);
        Some(())
    }

    /// Takes the call with which an index lists the names in its stub, and perhaps the package's settings.
    pub(super) fn lazy_index(&mut self, statement: &Stmt) -> Option<()> {
        let (_, arguments) = call_to("_utilities.load_lazily", &statement.as_expr_stmt()?.value)?;
        let (names, settings) = arguments.args.get(1..)?.split_at(arguments.args.len().min(3) - 1);
        if !arguments.keywords.is_empty() || !names.iter().all(|names| is_only_text(self.tokens(names))) {
            return None;
        }
        for settings in settings {
            for item in settings.as_dict_expr()?.iter() {
                let name = item.key.as_ref()?.as_string_literal_expr()?.value.to_str();
                self.row("config", name, call_to("_utilities.Field", &item.value)?.0)?;
            }
        }
        Some(())
    }

    /// Takes the lists in a resource's call to `_utilities.prepare`, and keeps the rest of its method.
    pub(super) fn initialiser(&mut self, class: &str, method: &ast::StmtFunctionDef) -> Option<()> {
        let mut values = method.body.iter().filter_map(|it| Some(&*it.as_assign_stmt()?.value));
        let (_, arguments) = values.find_map(|value| call_to("_utilities.prepare", value))?;
        for keyword in &arguments.keywords {
            let list = Some(self.tokens(&keyword.value)).filter(|list| is_only_text(list))?;
            let registration = self.code.registration(class);
            let set = match keyword.arg.as_deref()? {
                "secrets" => &mut registration.secret_outputs,
                "aliases" => &mut registration.aliases,
                "replace_on_changes" => &mut registration.replacing,
                _ => return None,
            };
            set.extend(crate::read::generated::strings(list));
        }
        self.provider_call(class, self.tokens(method));
        let (whole, lists) = (range(method), range(arguments.args.last()?).end..range(arguments).end);
        for part in [whole.start..lists.start, lists.end..whole.end] {
            self.code.keep(
                &dotted(class, &method.name),
                UnitKind::Definition,
                self.tokens,
                self.tokens.within(part),
            );
        }
        Some(())
    }
}

/// Whether it is a resource's method that only calls its provider.
pub(super) fn is_call(method: &ast::StmtFunctionDef) -> bool {
    let returned = method.body.last().and_then(|last| last.as_return_stmt()?.value.as_deref());
    returned.is_some_and(|call| ["_utilities.call", "_utilities.call.apply"].contains(&&*dotted_name(call)))
}

fn call_to<'e>(name: &str, value: &'e Expr) -> Option<(&'e Expr, &'e ast::Arguments)> {
    let call =
        value.as_call_expr().filter(|call| !call.func.is_call_expr() && dotted_name(&call.func) == name)?;
    Some((value, &call.arguments))
}

fn is_only_text(tokens: &[Token]) -> bool {
    tokens.iter().all(|token| {
        token.kind == TokenKind::Mark || (token.kind == TokenKind::String && token.text.starts_with('"'))
    })
}
