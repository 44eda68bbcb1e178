//! The files that differ, and what each means beyond the declarations in it.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use plumb_core::{Result, text};
use rayon::prelude::*;

use crate::{
    Change, Class, Edit, Release,
    api::{Findings, Module, Place},
    code::{Registration, Unit, compare_registrations, compare_units},
    lines, manifest,
    read::{self, Parsed},
    release::Versions,
    role::{self, Role},
};

pub(super) struct Differing<'a> {
    pub path: &'a str,
    role: Role,
    /// In the old release and the new.
    pub contents: [Option<&'a [u8]>; 2],
    parsed: [Option<Result<Parsed>>; 2],
}

/// A copy is not parsed.
impl Clone for Differing<'_> {
    fn clone(&self) -> Self {
        Self { parsed: [None, None], ..*self }
    }
}

pub(super) fn differing<'a>(old: &'a Release, new: &'a Release) -> Vec<Differing<'a>> {
    // A wheel's metadata is in a folder named for its version.
    let key = |path: &'a str| path.find(".dist-info/").map_or(path, |at| &path[at..]);
    let [was, now] =
        [old, new].map(|release| release.files.iter().sorted_by_cached_key(|(path, _)| key(path)));
    let paired = was.merge_join_by(now, |a, b| key(a.0).cmp(key(b.0))).filter_map(|pair| {
        let (path, files) =
            pair.clone().map_any(|it| (it.0, &old.files), |it| (it.0, &new.files)).into_right();
        let contents = <[_; 2]>::from(pair.left_and_right()).map(|side| side.map(|(_, bytes)| &bytes[..]));
        (contents[0] != contents[1]).then(|| Differing {
            path,
            role: Role::of(path, files),
            contents,
            parsed: [None, None],
        })
    });
    paired.sorted_by_key(|file| file.path).collect()
}

/// What the judgement of one file needs to know of the rest.
struct Context<'a> {
    api: &'a Findings,
    versions: Versions<'a>,
    /// The modules in which something public changes.
    altered: HashSet<&'a str>,
    /// The modules whose declarations differ at all.
    redeclared: HashSet<&'a str>,
    symbols: HashMap<&'a Place, &'a str>,
}

pub(super) fn judge(differing: &[Differing], api: &Findings, versions: Versions) -> Vec<Change> {
    let context = Context {
        api,
        versions,
        altered: api.changes.iter().map(|change| role::module_of(&change.file)).collect(),
        redeclared: differing
            .iter()
            .filter(|it| it.role.declares())
            .map(|it| role::module_of(it.path))
            .collect(),
        symbols: api.pairs.iter().map(|(symbol, place, _)| (place, &**symbol)).collect(),
    };
    let judge = |file: &Differing| {
        file.judge(&context).unwrap_or_else(|failure| vec![Change::unexamined(file.path, failure)])
    };
    differing.par_iter().flat_map_iter(judge).collect()
}

impl Differing<'_> {
    pub fn parse(&mut self) {
        if self.role.declares() || self.role.runs() {
            let parse =
                |side: usize| self.contents[side].map(|bytes| read::parse(self.path, self.role, bytes));
            self.parsed = rayon::join(|| parse(0), || parse(1)).into();
        }
    }

    /// If one side does not parse, the other stands in for it, so that its names do not seem to vanish.
    pub fn module(&self, side: usize) -> Option<&Module> {
        [side, 1 - side].iter().find_map(|side| Some(&self.parsed[*side].as_ref()?.as_ref().ok()?.module))
    }

    fn one(&self, class: Class, summary: &str) -> Vec<Change> {
        vec![Change::new(class, self.path, summary)]
    }

    fn judge(&self, context: &Context) -> Result<Vec<Change>> {
        let decoded = |side: usize| text::decode(self.contents[side].unwrap_or_default());
        Ok(match self.role {
            Role::Docs => self.one(Class::Docs, "documentation changes"),
            Role::Metadata => self.one(Class::Metadata, "packaging details change"),
            Role::Derived => self.one(Class::Generated, "a derived file changes"),
            Role::PackageJson | Role::PluginJson | Role::PythonMetadata => {
                manifest::compare(self.role, self.path, &decoded(0)?, &decoded(1)?, context.versions)?
            }
            Role::Data => match self.contents {
                [None, _] => self.one(Class::Behavior, "a data file is added"),
                [_, None] => self.one(Class::Behavior, "a data file is removed"),
                _ => self.judge_data(&decoded(0)?, &decoded(1)?, context.versions),
            },
            Role::Declarations | Role::JavaScript | Role::TypeScript | Role::Python => {
                let [old, new] = self
                    .parsed
                    .each_ref()
                    .map(|side| side.as_ref().map(|it| it.as_ref().map_err(Clone::clone)).transpose());
                match (old?, new?) {
                    (Some(old), Some(new)) => self.judge_source(old, new, context),
                    (old, new) => self.judge_lone_source(old, new, context),
                }
            }
        })
    }

    fn judge_data(&self, old: &str, new: &str, versions: Versions) -> Vec<Change> {
        if old == new {
            return self.one(Class::Behavior, "the encoding or the byte order mark of a data file changes");
        }
        let json = |text| {
            serde_json::from_str::<serde_json::Value>(text).ok().filter(|_| self.path.ends_with(".json"))
        };
        if json(old).is_some_and(|old| Some(old) == json(new)) {
            return self.one(Class::Generated, "the same JSON is laid out differently");
        }
        let [old, new] = [old, new].map(|text| text.split('\n').collect_vec());
        let gaps = lines::gaps(&old, &new).into_iter();
        let gaps = gaps
            .filter(|(was, now)| {
                was.len() != now.len()
                    || !versions.explain(&old[was.clone()].join("\n"), &new[now.clone()].join("\n"))
            })
            .collect_vec();
        let Some((_, first)) = gaps.first() else { return self.one(Class::Metadata, "the version changes") };
        let owned = |lines: &[&str]| lines.iter().map(|line| (*line).to_owned()).collect();
        let edits = gaps
            .iter()
            .map(|(was, now)| Edit { before: owned(&old[was.clone()]), after: owned(&new[now.clone()]) });
        vec![Change {
            line: Some(first.start + 1),
            ..Change::of_edits(self.path, "data changes", edits.collect())
        }]
    }

    /// A file that comes or goes belongs to the public names that do, if there are any.
    fn judge_lone_source(
        &self,
        old: Option<&Parsed>,
        new: Option<&Parsed>,
        context: &Context,
    ) -> Vec<Change> {
        let verb = if new.is_some() { "added" } else { "removed" };
        let is_inert = old.or(new).is_none_or(|parsed| parsed.code.units.values().all(Unit::is_import));
        // The manifest says whether it runs.
        let is_installer = self.path == "scripts/install-pulumi-plugin.js";
        let is_exempt = is_inert || is_installer || role::is_utilities(self.path);
        if !is_exempt && new.is_some_and(|parsed| parsed.code.units.contains_key("")) {
            return self.one(Class::Behavior, "a file is added with code that runs when it is loaded");
        }
        if is_exempt || context.altered.contains(role::module_of(self.path)) {
            return self.one(Class::Generated, &format!("the file is {verb}"));
        }
        self.one(Class::Behavior, &format!("a file of code is {verb}"))
    }

    fn judge_source(&self, old: &Parsed, new: &Parsed, context: &Context) -> Vec<Change> {
        let module = role::module_of(self.path);
        let mut changes = compare_units(self.path, [&old.code, &new.code], context.api, context.versions);
        changes.extend(self.registrations(old, new, context));
        if module.ends_with("index") && !context.redeclared.contains(module) {
            let dropped = old.code.loads.difference(&new.code.loads).filter(|path| !role::is_utilities(path));
            changes.extend(
                dropped.flat_map(|path| self.one(Class::Behavior, &format!("`{path}` is no longer loaded"))),
            );
        }
        if !module.ends_with("index") && !context.redeclared.contains(module) && !role::is_utilities(module) {
            // An export that goes with its definition is already reported.
            let dropped = old.code.exports.difference(&new.code.exports);
            let dropped = dropped.filter(|name| new.code.units.contains_key(*name));
            changes.extend(
                dropped
                    .flat_map(|name| self.one(Class::Behavior, &format!("`{name}` is no longer exported"))),
            );
        }
        let is_explained = !changes.is_empty() || (self.role.declares() && context.altered.contains(module));
        if old.comments != new.comments {
            changes.extend(self.one(Class::Docs, "comments change"));
        }
        if !is_explained && (old.substance != new.substance || changes.is_empty()) {
            let [was, now] = self.contents.map(|bytes| String::from_utf8_lossy(bytes.unwrap_or_default()));
            changes.extend(match context.versions.explain(&was, &now) {
                true => self.one(Class::Metadata, "the version changes"),
                false => self.one(Class::Generated, "the code is rewritten with no effect of its own"),
            });
        }
        changes
    }

    fn registrations(&self, old: &Parsed, new: &Parsed, context: &Context) -> Vec<Change> {
        let none = Registration::default();
        let owners = old.code.registrations.keys().merge(new.code.registrations.keys()).dedup();
        let compare = |owner: &String| {
            let pair = [old, new].map(|side| side.code.registrations.get(owner));
            // A resource or a function on one side only is a change of names. A type may only now have defaults.
            let is_lone = pair.contains(&None)
                && (pair.iter().flatten().any(|it| it.token.is_some()) || context.api.explains(owner, ""));
            let place = Place::new(role::module_of(self.path), owner);
            let symbol = context.symbols.get(&place).copied().unwrap_or(owner);
            let pair = pair.map(|side| side.filter(|_| !is_lone).unwrap_or(&none));
            compare_registrations((self.path, symbol, &place), pair, context.api, context.versions)
        };
        owners.flat_map(compare).collect()
    }
}
