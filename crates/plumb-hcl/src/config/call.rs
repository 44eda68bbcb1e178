//! `module` and `provider` blocks.

use std::fmt;

use indexmap::IndexMap;
use plumb_core::{Place, Text};
use plumb_hcl_lang::{Attribute, Block, Body, Expr, Traversal};
use plumb_registry::Constraints;

use super::{
    Repetition,
    reader::{Reader, optional},
};

pub(crate) struct Call {
    pub name: Text,
    pub source: Expr,
    pub version: Option<Expr>,
    pub repetition: Repetition,
    pub depends_on: Vec<Traversal>,
    /// The module's name for a configuration, and the caller's.
    pub providers: Vec<(ProviderName, ProviderUse)>,
    pub arguments: IndexMap<Text, Attribute>,
}

pub(crate) struct ProviderBlock {
    pub name: ProviderName,
    pub version: Constraints,
    pub repetition: Repetition,
    pub body: Body,
}

/// A provider configuration as one module names it: `aws` or `aws.west`.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct ProviderName {
    pub local: Text,
    pub alias: Option<Text>,
}

/// `aws.by_region[each.key]`.
#[derive(Clone)]
pub(crate) struct ProviderUse {
    pub name: ProviderName,
    pub key: Option<Expr>,
    pub place: Place,
}

impl ProviderBlock {
    /// In a called module, an empty block gives way to a configuration that the caller passes.
    pub fn is_empty(&self) -> bool {
        self.body.attributes.is_empty() && self.body.blocks.is_empty() && self.repetition.expr().is_none()
    }
}

impl fmt::Display for ProviderName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.local)?;
        self.alias.as_ref().map_or(Ok(()), |alias| write!(f, ".{alias}"))
    }
}

impl Reader<'_> {
    pub fn call(&mut self, Block { labels, mut body, place, .. }: Block) -> Option<Call> {
        body.place = place;
        let mut lifecycle = self.single(&mut body, "lifecycle");
        let (source, version) = (self.required(&mut body, "source"), optional(&mut body, "version"));
        let (repetition, depends_on) =
            (self.repetition(&mut body, &mut lifecycle), self.depends_on(&mut body));
        let providers =
            optional(&mut body, "providers").map(|expr| self.passed_providers(&expr)).unwrap_or_default();
        let mut body = self.unescaped(body);
        self.problems.extend(body.repeated_attributes());
        let arguments = body.attributes.drain(..).map(|argument| (argument.name.clone(), argument)).collect();
        self.finish(lifecycle, &["enabled"]);
        self.finish(body, &[]);
        Some(Call {
            name: labels[0].clone(),
            source: source?,
            version,
            repetition,
            depends_on,
            providers,
            arguments,
        })
    }

    fn passed_providers(&mut self, expr: &Expr) -> Vec<(ProviderName, ProviderUse)> {
        if expr.as_pairs().is_none() {
            self.fail(&expr.place, "`providers` must be a map such as `{ aws = aws.west }`");
        }
        let pair =
            |(inner, outer): &(Expr, Expr)| Some((self.provider_use(inner)?.name, self.provider_use(outer)?));
        expr.as_pairs().unwrap_or_default().iter().filter_map(pair).collect()
    }

    pub fn provider_use(&mut self, expr: &Expr) -> Option<ProviderUse> {
        let words = expr.unquoted().ok().and_then(|expr| expr.as_address()).unwrap_or_default();
        let (local, alias, key) = match &words[..] {
            [(local, None)] => (local.clone(), None, None),
            [(local, None), (alias, key)] => (local.clone(), Some(alias.clone()), key.clone()),
            _ => {
                self.fail(
                    &expr.place,
                    "this must name a provider configuration, such as `aws` or `aws.west`",
                );
                return None;
            }
        };
        Some(ProviderUse { name: ProviderName { local, alias }, key, place: expr.place.clone() })
    }

    pub fn provider(&mut self, Block { labels, mut body, place, .. }: Block) -> ProviderBlock {
        body.place = place;
        let name = ProviderName { local: labels[0].clone(), alias: self.text(&mut body, "alias") };
        if name.alias.as_ref().is_some_and(|alias| !plumb_hcl_lang::is_identifier(alias)) {
            self.fail(
                &body.place,
                "an `alias` starts with a letter or `_`, and has only letters, digits, `_` and `-`",
            );
        }
        let repetition = optional(&mut body, "for_each").map(Repetition::ForEach).unwrap_or_default();
        if let Some(expr) = repetition.expr().filter(|_| name.alias.is_none()) {
            self.fail(&expr.place, "only a provider with an `alias` can have `for_each`");
        }
        let version =
            optional(&mut body, "version").and_then(|expr| self.constraints(&expr)).unwrap_or_default();
        ProviderBlock { name, version, repetition, body: self.unescaped(body) }
    }
}
