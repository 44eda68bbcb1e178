//! Python's annotations.

use itertools::Itertools;
use plumb_core::text::quoted;
use ruff_python_ast::{self as ast, Expr};

use super::{dotted_name, range};
use crate::{
    api::{Parameter, Passing, Signature, Ty},
    read::generated,
};

pub(super) fn annotated(source: &str, annotation: Option<&Expr>) -> Ty {
    annotation.map_or(Ty::Any, |annotation| ty(source, annotation))
}

fn ty(source: &str, annotation: &Expr) -> Ty {
    match annotation {
        Expr::NoneLiteral(_) => Ty::Nothing,
        Expr::StringLiteral(forward) => {
            let text = forward.value.to_str();
            let parsed = ruff_python_parser::parse_expression(text);
            parsed.map_or_else(|_| Ty::Opaque(text.to_owned()), |parsed| ty(text, parsed.expr()))
        }
        Expr::BinOp(union) if union.op.is_bit_or() => {
            Ty::union([ty(source, &union.left), ty(source, &union.right)])
        }
        Expr::Subscript(generic) => subscript(source, generic),
        Expr::List(list) => Ty::Generic(String::new(), list.iter().map(|item| ty(source, item)).collect()),
        Expr::Name(_) | Expr::Attribute(_) => match plain_name(annotation).as_str() {
            "Any" | "object" => Ty::Any,
            "str" => Ty::String,
            "int" => Ty::Integer,
            "float" => Ty::Number,
            "bool" => Ty::Bool,
            name => generated::named(name),
        },
        other => Ty::Opaque(source[range(other)].split_whitespace().join(" ")),
    }
}

/// A name without the module that everyone knows it by.
fn plain_name(expression: &Expr) -> String {
    let name = dotted_name(expression);
    let modules =
        ["builtins.", "_builtins.", "typing.", "_typing.", "typing_extensions.", "collections.abc."];
    modules.iter().find_map(|module| name.strip_prefix(module)).unwrap_or(&name).to_owned()
}

fn subscript(source: &str, generic: &ast::ExprSubscript) -> Ty {
    let written =
        generic.slice.as_tuple_expr().map_or(std::slice::from_ref(&*generic.slice), |tuple| &tuple.elts);
    let arguments = || written.iter().map(|argument| ty(source, argument));
    let last = || arguments().next_back().unwrap_or_default();
    let name = plain_name(&generic.value);
    match name.trim_start_matches('_').strip_prefix("pulumi.").unwrap_or(&name) {
        "Optional" | "NotRequired" => last().or_nothing(true),
        "InputType" | "Required" | "Final" | "ClassVar" => last(),
        "Union" => Ty::union(arguments()),
        "Literal" => Ty::union(written.iter().map(|value| literal(source, value))),
        "Input" => Ty::Input(last().into()),
        "Output" => Ty::Output(last().into()),
        "Sequence" | "List" | "list" => Ty::List(last().into()),
        "Mapping" | "Dict" | "dict" if arguments().next() == Some(Ty::String) => Ty::Map(last().into()),
        _ => Ty::Generic(name, arguments().collect()),
    }
}

pub(super) fn literal(source: &str, value: &Expr) -> Ty {
    Ty::Literal(
        value
            .as_string_literal_expr()
            .map_or_else(|| source[range(value)].to_owned(), |it| quoted(it.value.to_str())),
    )
}

pub(super) fn callable(source: &str, function: &ast::StmtFunctionDef) -> Ty {
    let all = &function.parameters;
    let groups = [
        (&all.posonlyargs, Passing::Position),
        (&all.args, Passing::Either),
        (&all.kwonlyargs, Passing::Name),
    ];
    let listed = groups.into_iter().flat_map(|(group, passing)| {
        group.iter().map(move |it| Parameter {
            name: it.name().to_string(),
            ty: annotated(source, it.annotation()),
            optional: it.default.is_some(),
            passing,
        })
    });
    let rest = [("*", &all.vararg), ("**", &all.kwarg)].into_iter().filter_map(|(name, it)| {
        let ty = annotated(source, it.as_ref()?.annotation());
        Some(Parameter { name: name.to_owned(), ty, optional: true, passing: Passing::Name })
    });
    let parameters =
        listed.filter(|it| !["self", "__self__", "cls"].contains(&&*it.name)).chain(rest).collect();
    Ty::Function(vec![Signature { parameters, returns: annotated(source, function.returns.as_deref()) }])
}
