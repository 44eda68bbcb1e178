//! What a package does at run time, which no type checker sees.
//!
//! Generated code is reduced to [`Registration`]s, so that a new generator's style is no change. Every
//! statement that is not known to be a generator's is kept in a [`Unit`] and compared token by token.

mod conditions;
mod registration;
mod tokens;
mod units;

use std::collections::{BTreeMap, BTreeSet};

pub(crate) use self::{
    registration::{Registration, Treatment, compare_registrations},
    tokens::{Token, TokenKind, Tokens},
    units::{Unit, UnitKind, compare_units},
};

#[derive(Debug, Default)]
pub(crate) struct Code {
    /// By the name of the resource, function or type.
    pub registrations: BTreeMap<String, Registration>,
    /// By name. Statements at the top of the file have the empty name.
    pub units: BTreeMap<String, Unit>,
    /// The package's own modules that it loads.
    pub loads: BTreeSet<String>,
    /// The names that a script gives to those who load it.
    pub exports: BTreeSet<String>,
}

impl Code {
    pub fn registration(&mut self, owner: &str) -> &mut Registration {
        self.registrations.entry(owner.to_owned()).or_default()
    }

    /// Keeps tokens for comparison.
    pub fn keep(&mut self, name: &str, kind: UnitKind, all: &Tokens, tokens: &[Token]) {
        self.units.entry(name.to_owned()).or_insert_with(|| Unit::new(kind)).extend(all, tokens);
    }
}
