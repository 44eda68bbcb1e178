//! What an SDK or a schema tells the engine about a resource, and the rules for changes to that.

use std::collections::{BTreeMap, BTreeSet};

use itertools::{EitherOrBoth, Itertools};

use super::conditions::Conditions;
use crate::{
    Change, Class,
    api::{Findings, Place, dotted},
    change::{Subject, loose},
    release::Versions,
};

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Registration {
    pub token: Option<String>,
    pub aliases: BTreeSet<String>,
    pub secret_outputs: BTreeSet<String>,
    /// Paths at which a change replaces the resource.
    pub replacing: BTreeSet<String>,
    /// Inputs whose absence is an error at run time.
    pub demanded: BTreeSet<String>,
    /// The inputs that are passed on.
    pub inputs: BTreeMap<String, Treatment>,
    pub conditions: Conditions,
    /// Anything else whose change is one of behaviour, by its description.
    pub settings: BTreeMap<&'static str, String>,
}

/// What is done to an input on its way to the provider.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Treatment {
    pub secret: bool,
    /// Its default, or whatever else goes into it. Empty if it is passed as it is.
    pub default: String,
    /// The provider's name for it, where the code gives that apart from the program's.
    pub wire_name: Option<String>,
}

struct Judge<'a> {
    file: &'a str,
    symbol: &'a str,
    place: &'a Place,
    api: &'a Findings,
    changes: Vec<Change>,
}

/// `place` is the old release's declaration of the resource, function or type.
pub(crate) fn compare_registrations(
    (file, symbol, place): (&str, &str, &Place),
    [old, new]: [&Registration; 2],
    api: &Findings,
    versions: Versions,
) -> Vec<Change> {
    let mut judge = Judge { file, symbol, place, api, changes: Vec::new() };
    if old != new {
        judge.identity(old, new);
        judge.secrets(old, new);
        judge.inputs(old, new, versions);
        judge.options(old, new, versions);
        judge.conditions(old, new);
    }
    judge.changes
}

impl Judge<'_> {
    fn report(&mut self, class: Class, member: Option<&str>, summary: String) -> Option<&mut Subject> {
        let subject = Some(Subject::new(self.place.clone(), member));
        let change =
            Change::new(class, self.file, summary).named(dotted(self.symbol, member.unwrap_or_default()));
        self.changes.push(Change { subject, ..change });
        self.changes.last_mut()?.subject.as_mut()
    }

    fn report_for_unset(&mut self, member: &str, summary: String) {
        if let Some(subject) = self.report(Class::Behavior, Some(member), summary) {
            (subject.concerns_unset, subject.concerns_set) = (true, false);
        }
    }

    /// Whether the member comes or goes, which takes its code with it.
    fn is_explained(&self, member: &str) -> bool {
        self.api.explains(&self.place.name, member)
    }

    fn identity(&mut self, old: &Registration, new: &Registration) {
        if let (Some(was), Some(now)) = (&old.token, &new.token)
            && was != now
            && !new.aliases.contains(was)
        {
            self.report(
                Class::Breaking,
                None,
                format!("the type token changes with no alias: `{was}` → `{now}`"),
            );
        }
        for alias in old.aliases.difference(&new.aliases).filter(|alias| new.token.as_ref() != Some(alias)) {
            let summary =
                format!("the alias `{alias}` is dropped, so a resource stored under it is replaced");
            // Resources that have the present token have no need of the alias.
            if let Some(subject) = self.report(Class::Breaking, None, summary) {
                subject.place = Place::new("", alias);
            }
        }
        for alias in new.aliases.difference(&old.aliases) {
            self.report(Class::Added, None, format!("a resource stored as `{alias}` is taken over"));
            if let Some(change) = self.changes.last_mut() {
                change.follows = true;
            }
        }
    }

    fn secrets(&mut self, old: &Registration, new: &Registration) {
        let mut said = BTreeSet::new();
        let outputs = old.secret_outputs.symmetric_difference(&new.secret_outputs);
        let outputs = outputs.filter(|name| !self.api.explains_output(&self.place.name, name));
        let outputs = outputs.map(|name| (name, new.secret_outputs.contains(name))).collect_vec();
        let inputs = old.inputs.iter().filter_map(|(name, was)| {
            new.inputs.get(name).filter(|now| now.secret != was.secret).map(|now| (name, now.secret))
        });
        for (name, is_secret) in
            outputs.into_iter().chain(inputs).filter(|(name, now)| said.insert((loose(name), *now)))
        {
            let (class, summary) = match is_secret {
                true => (Class::Behavior, "is now secret, and so is all that is computed from it"),
                false => (Class::Breaking, "is no longer secret, so it can reach the state in clear"),
            };
            self.report(class, Some(name), summary.to_owned());
        }
    }

    fn inputs(&mut self, old: &Registration, new: &Registration, versions: Versions) {
        for entry in old.inputs.iter().merge_join_by(&new.inputs, |a, b| a.0.cmp(b.0)) {
            let name = entry.clone().into_left().0;
            let is_shared = matches!(entry, EitherOrBoth::Both(..));
            if !is_shared && self.is_explained(name) {
                continue;
            }
            // Only resources and functions pass inputs on. A type lists just those with defaults.
            if entry.is_left() && new.token.is_some() {
                self.report(Class::Behavior, Some(name), "is no longer passed to the provider".to_owned());
                continue;
            }
            if let EitherOrBoth::Both((_, was), (_, now)) = entry
                && let Some((was, now)) = was.wire_name.as_ref().zip(now.wire_name.as_ref())
                && was != now
            {
                self.report(
                    Class::Behavior,
                    Some(name),
                    format!("the provider's name for it changes: `{was}` → `{now}`"),
                );
            }
            let (was, now) = entry.map_any(|(_, it)| &*it.default, |(_, it)| &*it.default).or_default();
            match (was, now) {
                _ if versions.explain(was, now) => {}
                ("", _) => self.report_for_unset(name, format!("now defaults to `{now}`")),
                (_, "") => self.report_for_unset(name, format!("no longer defaults to `{was}`")),
                _ => {
                    let (was, now) = crate::lines::contrast(was, now);
                    self.report_for_unset(
                        name,
                        format!("default changes: `{}` → `{}`", was.concat(), now.concat()),
                    );
                }
            }
        }
        for name in new.demanded.difference(&old.demanded) {
            if !self.is_explained(name) {
                self.report_for_unset(name, "leaving it out is now an error".to_owned());
            }
        }
    }

    fn conditions(&mut self, old: &Registration, new: &Registration) {
        for tested in old.conditions.inverted_in(&new.conditions) {
            // An input that turns optional may trade its check for another.
            if old.demanded.contains(tested) == new.demanded.contains(tested) {
                self.report(Class::Behavior, None, format!("a condition on `{tested}` is inverted"));
            }
        }
        for tested in old.conditions.rejoined_in(&new.conditions) {
            self.report(
                Class::Behavior,
                None,
                format!("“and” and “or” are swapped in a condition on `{tested}`"),
            );
        }
    }

    fn options(&mut self, old: &Registration, new: &Registration, versions: Versions) {
        for path in old.replacing.symmetric_difference(&new.replacing) {
            let verb = if new.replacing.contains(path) { "now replaces" } else { "no longer replaces" };
            let property = path.split(['.', '[']).next().unwrap_or(path);
            if !self.is_explained(property) {
                let summary = format!("a change to `{path}` {verb} the resource (`replaceOnChanges`)");
                self.report(Class::Behavior, Some(property), summary);
            }
        }
        for (setting, was) in &old.settings {
            if let Some(now) = new.settings.get(setting).filter(|now| !versions.explain(was, now)) {
                self.report(Class::Behavior, None, format!("{setting} changes: `{was}` → `{now}`"));
            }
        }
    }
}
