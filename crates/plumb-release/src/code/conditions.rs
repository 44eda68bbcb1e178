//! Which way round generated code tests its values, and how it joins the tests, however they are spelt.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::{Token, TokenKind};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Conditions {
    /// For each thing that is tested: whether it must be present or true.
    tests: Tally<String>,
    /// For each two tests that stand side by side: whether both must hold.
    junctions: Tally<[String; 2]>,
}

/// How often the answer for each key is no, and how often yes.
#[derive(Clone, Debug, Default, PartialEq)]
struct Tally<K>(BTreeMap<K, [usize; 2]>);

/// One operand of `&&` or `||`.
struct Test {
    subject: String,
    is_negated: bool,
    /// Whether the next must hold too, once any negation around the two is moved inside.
    needs_next: bool,
}

const AND: [&str; 2] = ["&&", "and"];
const OR: [&str; 2] = ["||", "or"];

impl Conditions {
    pub fn note(&mut self, condition: &[Token]) {
        tests(condition).into_iter().for_each(|test| self.tests.add(test.subject, !test.is_negated));
        self.note_junctions(condition);
    }

    /// For an expression that gives a value, such as `opts || {}`.
    pub fn note_junctions(&mut self, expression: &[Token]) {
        for (left, right) in tests(expression).iter().tuple_windows() {
            self.junctions.add([left.subject.clone(), right.subject.clone()], left.needs_next);
        }
    }

    /// What is tested as often as before, but not the same way round.
    pub fn inverted_in<'a>(&'a self, new: &'a Self) -> impl Iterator<Item = &'a String> {
        self.tests.turned_in(&new.tests)
    }

    /// The first of each two tests that are still side by side, but with the other operator between them.
    pub fn rejoined_in<'a>(&'a self, new: &'a Self) -> impl Iterator<Item = &'a String> {
        self.junctions.turned_in(&new.junctions).map(|[first, _]| first)
    }
}

impl<K: Ord> Tally<K> {
    fn add(&mut self, key: K, answer: bool) {
        self.0.entry(key).or_default()[usize::from(answer)] += 1;
    }

    /// The keys that occur as often as before, with other answers.
    fn turned_in<'a>(&'a self, new: &'a Self) -> impl Iterator<Item = &'a K> {
        let is_turned = |was: &[usize; 2], now: &[usize; 2]| was != now && was[0] + was[1] == now[0] + now[1];
        self.0
            .iter()
            .filter(move |(key, was)| new.0.get(*key).is_some_and(|now| is_turned(was, now)))
            .map(|(key, _)| key)
    }
}

fn tests(condition: &[Token]) -> Vec<Test> {
    // Whether each open bracket is negated.
    let mut groups = Vec::new();
    let mut tests = Vec::new();
    for test in condition.split_inclusive(|token| AND.contains(&&*token.text) || OR.contains(&&*token.text)) {
        let mut is_negated = groups.last() == Some(&true);
        let (mut words, mut is_and) = (Vec::new(), false);
        for token in test {
            match &*token.text {
                "!" | "not" | "!=" | "!==" | "undefined" | "null" | "void" | "None" => is_negated ^= true,
                "(" => groups.push(is_negated),
                ")" => drop(groups.pop()),
                "is" | "0" | "or" => {}
                word if AND.contains(&word) => is_and = true,
                word if token.kind != TokenKind::Mark => words.push(word),
                _ => {}
            }
        }
        let needs_next = is_and != (groups.last() == Some(&true));
        tests.push(Test { subject: words.join("."), is_negated, needs_next });
    }
    tests
}
