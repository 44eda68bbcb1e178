//! TypeScript's type expressions.

use itertools::Itertools;
use oxc_ast::ast::{self, TSSignature, TSType};
use oxc_span::{GetSpan, Span};
use plumb_core::text::quoted;

use super::Reader;
use crate::{
    api::{Member, Parameter, Passing, Signature, Ty},
    read::generated,
};

impl Reader<'_> {
    pub(super) fn annotated(&self, annotation: Option<&ast::TSTypeAnnotation>) -> Ty {
        annotation.map_or(Ty::Any, |annotation| self.ty(&annotation.type_annotation))
    }

    pub(super) fn ty(&self, ty: &TSType) -> Ty {
        match ty {
            TSType::TSAnyKeyword(_) | TSType::TSUnknownKeyword(_) => Ty::Any,
            TSType::TSUndefinedKeyword(_) | TSType::TSVoidKeyword(_) => Ty::Nothing,
            TSType::TSBooleanKeyword(_) => Ty::Bool,
            TSType::TSNumberKeyword(_) => Ty::Number,
            TSType::TSStringKeyword(_) => Ty::String,
            TSType::TSLiteralType(literal) => Ty::Literal(match &literal.literal {
                ast::TSLiteral::StringLiteral(string) => quoted(&string.value),
                other => self.text(other.span()).to_owned(),
            }),
            TSType::TSArrayType(array) => Ty::List(self.ty(&array.element_type).into()),
            TSType::TSUnionType(union) => Ty::union(union.types.iter().map(|arm| self.ty(arm))),
            TSType::TSIntersectionType(all) => {
                Ty::Generic("allOf".to_owned(), all.types.iter().map(|part| self.ty(part)).sorted().collect())
            }
            TSType::TSParenthesizedType(inner) => self.ty(&inner.type_annotation),
            TSType::TSTypeReference(reference) => self.reference(reference),
            TSType::TSFunctionType(function) => self.callable(&function.params, Some(&function.return_type)),
            TSType::TSTypeLiteral(literal) => self.object(&literal.members),
            other => self.opaque(other.span()),
        }
    }

    fn opaque(&self, span: Span) -> Ty {
        Ty::Opaque(self.text(span).split_whitespace().join(" "))
    }

    fn reference(&self, reference: &ast::TSTypeReference) -> Ty {
        let name = self.text(reference.type_name.span());
        let Some(arguments) = &reference.type_arguments else { return generated::named(name) };
        let mut arguments = arguments.params.iter().map(|argument| self.ty(argument)).collect_vec();
        let wrap = match (name.strip_prefix("pulumi.").unwrap_or(name), &arguments[..]) {
            ("Input", [_]) => Ty::Input,
            ("Output", [_]) => Ty::Output,
            ("Array", [_]) => Ty::List,
            ("Record", [Ty::String, _]) => Ty::Map,
            _ => return Ty::Generic(name.to_owned(), arguments),
        };
        wrap(arguments.pop().unwrap_or_default().into())
    }

    /// The type of the values, if the members are just `[key: string]: T`.
    pub(super) fn index_type(&self, members: &[TSSignature]) -> Option<Ty> {
        let [TSSignature::TSIndexSignature(index)] = members else { return None };
        Some(self.ty(&index.type_annotation.type_annotation))
    }

    fn object(&self, members: &[TSSignature]) -> Ty {
        if let Some(values) = self.index_type(members) {
            return Ty::Map(values.into());
        }
        let field = |member: Member| (member.name, member.ty.or_nothing(!member.definite));
        Ty::Object(self.signatures(members).into_iter().map(field).collect())
    }

    pub(super) fn signatures(&self, signatures: &[TSSignature]) -> Vec<Member> {
        merged(signatures.iter().map(|signature| {
            let name = |key: &ast::PropertyKey| {
                key.static_name().map_or_else(|| self.text(key.span()).to_owned(), String::from)
            };
            let member = match signature {
                TSSignature::TSPropertySignature(it) => {
                    Member::new(name(&it.key), self.annotated(it.type_annotation.as_deref()), it.optional)
                }
                TSSignature::TSMethodSignature(it) => Member::new(
                    name(&it.key),
                    self.callable(&it.params, it.return_type.as_deref()),
                    it.optional,
                ),
                TSSignature::TSIndexSignature(it) => {
                    Member::new("[key]", self.annotated(Some(&it.type_annotation)), true)
                }
                TSSignature::TSCallSignatureDeclaration(it) => {
                    Member::new("()", self.callable(&it.params, it.return_type.as_deref()), false)
                }
                TSSignature::TSConstructSignatureDeclaration(it) => {
                    Member::new("new()", self.callable(&it.params, it.return_type.as_deref()), false)
                }
            };
            Member { deprecation: self.deprecation(signature.span()), ..member }
        }))
    }

    pub(super) fn callable(
        &self,
        parameters: &ast::FormalParameters,
        returns: Option<&ast::TSTypeAnnotation>,
    ) -> Ty {
        let listed = parameters.items.iter().map(|parameter| {
            let name = self.text(parameter.pattern.span()).to_owned();
            let ty = self.annotated(parameter.type_annotation.as_deref());
            // The generator makes `args` optional just when all its properties are, and those are compared.
            let is_arguments = name == "args" && matches!(&ty, Ty::Named(ty) if ty.ends_with("Args"));
            let optional = parameter.optional || parameter.initializer.is_some() || is_arguments;
            Parameter { name, ty, optional, passing: Passing::Position }
        });
        let rest = parameters.rest.as_ref().map(|rest| Parameter {
            name: self.text(rest.rest.span).to_owned(),
            ty: self.annotated(rest.type_annotation.as_deref()),
            optional: true,
            passing: Passing::Position,
        });
        Ty::Function(vec![Signature {
            parameters: listed.chain(rest).collect(),
            returns: self.annotated(returns),
        }])
    }
}

/// Members in the order of their names, with a method's overloads made one.
pub(super) fn merged(members: impl Iterator<Item = Member>) -> Vec<Member> {
    let mut merged: Vec<Member> = Vec::new();
    for member in members.sorted_by(|a, b| a.name.cmp(&b.name)) {
        match merged.last_mut() {
            Some(last) if last.name == member.name => last.ty.overload(member.ty),
            _ => merged.push(member),
        }
    }
    merged
}
