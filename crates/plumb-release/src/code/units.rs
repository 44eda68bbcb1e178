//! Code that is compared by its tokens, a function or a method at a time.

use itertools::{EitherOrBoth, Itertools};

use super::{Code, Token, Tokens};
use crate::{Change, Edit, api::Findings, lines, release::Versions, role};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum UnitKind {
    /// Runs when the module is loaded.
    Statements,
    /// A function, a class or a method, which does nothing until it is used.
    Definition,
    /// A value that the declarations repeat, such as an enum member's.
    Constant,
    /// A name for another module, or for the settings of the package.
    Import,
}

#[derive(Debug)]
pub(crate) struct Unit {
    kind: UnitKind,
    lines: Vec<CodeLine>,
}

#[derive(Debug)]
struct CodeLine {
    number: usize,
    /// Its tokens, each followed by a separator.
    key: String,
    written: String,
}

impl Unit {
    pub fn new(kind: UnitKind) -> Self {
        Self { kind, lines: Vec::new() }
    }

    pub fn is_import(&self) -> bool {
        self.kind == UnitKind::Import
    }

    pub fn extend(&mut self, all: &Tokens, tokens: &[Token]) {
        for line in tokens.chunk_by(|a, b| !all.source[a.range.start..b.range.start].contains('\n')) {
            let written = &all.source[line[0].range.start..line[line.len() - 1].range.end];
            let key = line
                .iter()
                .filter(|token| !token.text.is_empty())
                .flat_map(|token| [&*token.text, "\0"])
                .collect();
            self.lines.push(CodeLine { number: all.line_of(&line[0]), key, written: written.to_owned() });
        }
        // The marks that close a statement's last blocks lie beyond it, yet they say what the blocks hold.
        let marks = |text| tokens.iter().filter(|token| token.range.is_empty() && token.text == text).count();
        if let Some(last) = self.lines.last_mut() {
            last.key += &"}\0".repeat(marks("{").saturating_sub(marks("}")));
        }
    }
}

/// Changes to hand-written code, apart from definitions that come or go with a public name.
pub(crate) fn compare_units(
    file: &str,
    [old, new]: [&Code; 2],
    api: &Findings,
    versions: Versions,
) -> Vec<Change> {
    let is_explained = |name: &str, unit: &Unit| match unit.kind {
        UnitKind::Statements => false,
        UnitKind::Import => true,
        UnitKind::Definition | UnitKind::Constant => {
            let owner = name.split_once('.').map(|(owner, _)| owner);
            role::is_utilities(file)
                || api.explains_name(name)
                || owner.is_some_and(|it| api.explains(it, ""))
        }
    };
    let mut changes = Vec::new();
    for entry in old.units.iter().merge_join_by(&new.units, |a, b| a.0.cmp(b.0)) {
        let (name, unit) = entry.clone().into_left();
        let is_shared = matches!(entry, EitherOrBoth::Both(..));
        // Only a finding about this very constant accounts for it, and not one about a namesake.
        let is_accounted_for = match name.rsplit_once('.').filter(|_| unit.kind == UnitKind::Constant) {
            Some((owner, member)) if is_shared => api.explains(owner, member),
            _ => (!is_shared || unit.kind == UnitKind::Constant) && is_explained(name, unit),
        };
        if is_accounted_for {
            continue;
        }
        let (was, now) = entry.map_any(|(_, it)| &it.lines[..], |(_, it)| &it.lines[..]).or_default();
        if let Some(change) = compare_lines(file, was, now, versions) {
            changes.push(if name.is_empty() { change } else { change.named(name) });
        }
    }
    changes
}

fn compare_lines(file: &str, old: &[CodeLine], new: &[CodeLine], versions: Versions) -> Option<Change> {
    let joined = |lines: &[CodeLine]| lines.iter().map(|line| &*line.key).collect::<String>();
    if joined(old) == joined(new) {
        return None;
    }
    let [was, now] = [old, new].map(|lines| lines.iter().map(|line| &line.key).collect_vec());
    let gaps = lines::gaps(&was, &now).into_iter().map(|(removed, added)| (&old[removed], &new[added]));
    let gaps =
        gaps.filter(|(removed, added)| !versions.explain(&joined(removed), &joined(added))).collect_vec();
    let (removed, added) = gaps.first()?;
    let line = added.first().or(removed.first()).map(|line| line.number);
    let written = |lines: &[CodeLine]| lines.iter().map(|line| line.written.clone()).collect();
    let edits = gaps.iter().map(|(removed, added)| Edit { before: written(removed), after: written(added) });
    Some(Change { line, ..Change::of_edits(file, "code changes", edits.collect()) })
}
