//! Which way round generated code tests its values, however the tests are spelt.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{Token, TokenKind};

/// For each thing that is tested, how often it must be absent or false, and how often present or true.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Conditions(BTreeMap<String, [usize; 2]>);

impl Conditions {
    pub fn note(&mut self, condition: &[Token]) {
        // Whether each open bracket is negated.
        let mut groups = Vec::new();
        for test in condition.split(|token| ["&&", "||", "and", "or"].contains(&&*token.text)) {
            let mut is_negated = groups.last() == Some(&true);
            let mut words = Vec::new();
            for token in test {
                match &*token.text {
                    "!" | "not" | "!=" | "!==" | "undefined" | "null" | "void" | "None" => is_negated ^= true,
                    "(" => groups.push(is_negated),
                    ")" => drop(groups.pop()),
                    "is" | "0" => {}
                    word if token.kind != TokenKind::Mark => words.push(word),
                    _ => {}
                }
            }
            self.0.entry(words.join(".")).or_default()[usize::from(!is_negated)] += 1;
        }
    }

    /// What is tested as often as before, but not the same way round.
    pub fn inverted_in<'a>(&'a self, new: &Self) -> Vec<&'a str> {
        let is_inverted =
            |was: &[usize; 2], now: &[usize; 2]| was != now && was[0] + was[1] == now[0] + now[1];
        let inverted =
            self.0.iter().filter(|(name, was)| new.0.get(*name).is_some_and(|now| is_inverted(was, now)));
        inverted.map(|(name, _)| &**name).collect_vec()
    }
}
