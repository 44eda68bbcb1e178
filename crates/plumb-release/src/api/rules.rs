//! Pairs the declarations of two releases by their public names, and judges each pair.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::OnceLock,
};

use itertools::{EitherOrBoth, Itertools};
use plumb_core::Result;

use super::{
    Declaration, Flow, Kind, Library, Member, Place, Ty, dotted,
    exports::{self, Names},
    flows,
    members::{self, Ruling},
};
use crate::{
    Change, Class,
    change::{Subject, loose, owner_of},
    role,
};

/// How many levels of differently named object types are compared by their properties.
const OBJECT_LEVELS: usize = 3;

#[derive(Default)]
pub(crate) struct Findings {
    pub changes: Vec<Change>,
    /// Each declaration that both releases have in a changed file: its symbol, and its old and new places.
    pub pairs: Vec<(String, Place, Place)>,
    /// The owners and members, in their loose forms, that come or go. An owner's own member is empty.
    altered: HashSet<(String, String)>,
    /// Those of them that are not just inputs.
    altered_outputs: HashSet<(String, String)>,
    altered_names: HashSet<String>,
}

impl Findings {
    /// Whether a finding accounts for code that passes on `member` of `owner`.
    pub fn explains(&self, owner: &str, member: &str) -> bool {
        self.altered.contains(&altered_key(owner, member))
    }

    /// Whether the output `member` of `owner` comes or goes, which takes its secret mark with it.
    pub fn explains_output(&self, owner: &str, member: &str) -> bool {
        self.altered_outputs.contains(&altered_key(owner, member))
    }

    /// Whether a finding accounts for code that defines something of this name.
    pub fn explains_name(&self, name: &str) -> bool {
        self.altered_names.contains(&loose(last_part(name)))
    }
}

fn last_part(name: &str) -> &str {
    name.rsplit(['.', ':']).next().unwrap_or(name)
}

fn altered_key(owner: &str, member: &str) -> (String, String) {
    let owner = loose(owner_of(last_part(owner)));
    (owner.strip_suffix("output").unwrap_or(&owner).to_owned(), loose(member))
}

struct Judge<'a, 'b> {
    old: &'b Library<'a>,
    new: &'b Library<'a>,
    flows: [OnceLock<HashMap<Place, Flow>>; 2],
    findings: Findings,
}

/// One declaration in both releases.
struct Pair<'p> {
    symbol: &'p str,
    old: &'p Place,
    new: &'p Place,
}

pub(crate) fn compare<'a>(old: &Library<'a>, new: &Library<'a>) -> Result<Findings> {
    let (was, now) = exports::unsettled(old, new)?;
    let mut judge = Judge { old, new, flows: Default::default(), findings: Findings::default() };
    judge.report_lone(old, &was, &now, Class::Breaking);
    judge.report_lone(new, &now, &was, Class::Added);
    let shared = was.iter().filter_map(|(public, place)| Some((public, place, now.get(public)?)));
    let shortest = shared.sorted_by_key(|(public, ..)| public.len()).unique_by(|(_, old, new)| (*old, *new));
    for (public, old, new) in shortest {
        judge.compare(&Pair { symbol: symbol_of(public), old, new });
    }
    judge.compare_unnamed(&was.values().collect());
    Ok(judge.findings)
}

/// A public name, less the namespaces that only say which way a type goes.
fn symbol_of(public: &str) -> &str {
    let prefixes = ["types.input.", "types.output.", "types.enums."];
    prefixes.iter().find_map(|prefix| public.strip_prefix(prefix)).unwrap_or(public)
}

impl Judge<'_, '_> {
    /// Reports the names that only one release has.
    fn report_lone(&mut self, library: &Library, names: &Names, others: &Names, class: Class) {
        let lone = names.iter().filter(|(public, _)| !others.contains_key(*public));
        for (public, place) in lone.sorted_by_key(|(public, _)| public.len()).unique_by(|(_, place)| *place) {
            let kind = library.declaration(place).map(|declaration| declaration.kind);
            if kind == Some(Kind::Block) {
                continue;
            }
            let is_twin = |suffix| public.strip_suffix(suffix).is_some_and(|plain| names.contains_key(plain));
            let follows = kind.is_some_and(Kind::is_type) || is_twin("Output") || is_twin("_output");
            let verb = if class == Class::Added { "is new" } else { "is removed" };
            let summary = format!("{} {verb}", kind.map_or("export", Kind::noun));
            let subject = (class == Class::Breaking).then(|| Subject::new(place.clone(), None));
            let change = Change::new(class, library.file(place), summary).named(symbol_of(public));
            self.findings.changes.push(Change { follows, subject, ..change });
            self.findings.altered.insert(altered_key(&place.name, ""));
            self.findings.altered_names.insert(loose(last_part(&place.name)));
        }
    }

    /// Types that have no public name still reach programs, as bases and as the types of members.
    fn compare_unnamed(&mut self, named: &HashSet<&Place>) {
        let (old, new) = (self.old, self.new);
        let changed =
            old.sources.iter().filter(|(key, source)| !source.is_unchanged() && !role::is_utilities(key));
        for (key, source) in changed.sorted_by_key(|(key, _)| **key) {
            for (name, was) in &source.module().declarations {
                let place = Place::new(key, name);
                let differs =
                    !named.contains(&place) && new.declaration(&place).is_some_and(|now| now != was);
                if differs && self.flows[0].get_or_init(|| flows::of(old)).contains_key(&place) {
                    self.compare(&Pair { symbol: name, old: &place, new: &place });
                }
            }
        }
    }

    fn compare(&mut self, pair: &Pair) {
        let (Some(was), Some(now)) = (self.old.declaration(pair.old), self.new.declaration(pair.new)) else {
            return;
        };
        self.findings.pairs.push((pair.symbol.to_owned(), pair.old.clone(), pair.new.clone()));
        if was == now {
            return;
        }
        if was.docs != now.docs {
            self.report(pair, None, "description", Ruling::new(Class::Docs, "changes"));
        }
        let mut rulings = Vec::from_iter(members::deprecation(&was.deprecation, &now.deprecation));
        if was.kind != now.kind && !(was.kind.is_type() && now.kind.is_type()) && was.bases == now.bases {
            rulings.push(Ruling::new(Class::Breaking, format!("becomes a {}", now.kind.noun())));
        }
        rulings.extend(self.lost_base(pair, was, now));
        let is_alias = was.kind == Kind::Alias || now.kind == Kind::Alias;
        if was.ty != now.ty {
            let whole =
                |it: &Declaration, place: &Place| it.ty.clone().unwrap_or(Ty::Named(place.name.clone()));
            let flow = if is_alias { self.flow(pair, was) } else { Flow::Output };
            rulings.extend(self.retyping(
                (pair.old, &whole(was, pair.old)),
                (pair.new, &whole(now, pair.new)),
                flow,
            ));
        }
        rulings.into_iter().for_each(|ruling| self.report(pair, None, was.kind.noun(), ruling));
        if !is_alias && (was.members != now.members || was.bases != now.bases) {
            self.compare_members(pair, was);
        }
    }

    /// Bases in this package are compared by their members. Those of other packages have only a name.
    fn lost_base(&self, pair: &Pair, was: &Declaration, now: &Declaration) -> Option<Ruling> {
        let is_kept = |base: &str| now.bases.iter().any(|other| last_part(other) == last_part(base));
        let is_inherited = now.bases.iter().any(|base| self.new.resolve(pair.new, base).is_some());
        let lost =
            was.bases.iter().find(|base| !is_kept(base) && self.old.resolve(pair.old, base).is_none())?;
        (!is_inherited).then(|| Ruling::new(Class::Breaking, format!("no longer extends `{lost}`")))
    }

    fn flow(&self, pair: &Pair, declaration: &Declaration) -> Flow {
        let by_use = || {
            let used = |side: usize, library, place| {
                self.flows[side].get_or_init(|| flows::of(library)).get(place).copied()
            };
            // Only programs that were written for the old release can break.
            used(0, self.old, pair.old).or_else(|| used(1, self.new, pair.new)).unwrap_or(Flow::Both)
        };
        if declaration.kind.is_type() { declaration.flow.unwrap_or_else(by_use) } else { Flow::Output }
    }

    fn compare_members(&mut self, pair: &Pair, owner: &Declaration) {
        let inherited = self.flow(pair, owner);
        let [was, now] = [(self.old, pair.old), (self.new, pair.new)].map(|(library, place)| {
            let members = library.members(place).into_iter();
            BTreeMap::from_iter(
                members.map(|(place, it)| ((&*it.name, it.flow.unwrap_or(inherited)), (place, it))),
            )
        });
        let mut found: Vec<(&str, &'static str, Ruling)> = Vec::new();
        for entry in was.iter().merge_join_by(&now, |a, b| a.0.cmp(b.0)) {
            let (&(name, flow), (_, member)) = entry.clone().into_left();
            let rulings = match entry {
                EitherOrBoth::Left(_) => vec![Ruling::new(Class::Breaking, "is removed").with_code()],
                EitherOrBoth::Right(_) => vec![members::arrival(member, flow).with_code()],
                EitherOrBoth::Both((_, old), (_, new)) => self.rule_on(owner.kind, old, new, flow),
            };
            for ruling in rulings {
                // A resource's input and output of one name often change together.
                match found.iter_mut().rev().take_while(|it| it.0 == name).find(|it| it.2.says == ruling.says)
                {
                    Some((_, noun, earlier)) => {
                        (*noun, earlier.class) = ("property", earlier.class.max(ruling.class))
                    }
                    None => found.push((name, members::noun(owner.kind, member, flow), ruling)),
                }
            }
        }
        found.into_iter().for_each(|(name, noun, ruling)| self.report(pair, Some(name), noun, ruling));
    }

    fn rule_on(
        &self,
        owner: Kind,
        old: &(Place, &Member),
        new: &(Place, &Member),
        flow: Flow,
    ) -> Vec<Ruling> {
        let ((old_place, was), (new_place, now)) = (old, new);
        let mut rulings = members::presence(was, now, flow);
        rulings.extend(members::deprecation(&was.deprecation, &now.deprecation));
        if was.ty != now.ty && owner == Kind::Enum {
            rulings.push(
                Ruling::new(Class::Breaking, format!("changes value: `{}` → `{}`", was.ty, now.ty))
                    .with_code(),
            );
        } else if was.ty != now.ty {
            rulings.extend(self.retyping((old_place, &was.ty), (new_place, &now.ty), flow));
        }
        rulings
    }

    fn retyping(&self, old: (&Place, &Ty), new: (&Place, &Ty), flow: Flow) -> Option<Ruling> {
        let attempt = |objects| {
            let (was, now) =
                (self.old.spelt_out(old.1, old.0, objects), self.new.spelt_out(new.1, new.0, objects));
            let class = members::retyping(&was, &now, flow)?;
            Some(Ruling::new(class, members::describe_retyping([old.1, new.1], [&was, &now])))
        };
        attempt(0).and_then(|ruling| {
            if ruling.class == Class::Breaking { attempt(OBJECT_LEVELS) } else { Some(ruling) }
        })
    }

    fn report(&mut self, pair: &Pair, member: Option<&str>, noun: &str, ruling: Ruling) {
        let Ruling { class, says, concerns_unset, concerns_set, alters_code } = ruling;
        let is_input = noun == Flow::Input.noun();
        if alters_code {
            let key = altered_key(&pair.old.name, member.unwrap_or_default());
            self.findings.altered_outputs.extend((!is_input).then(|| key.clone()));
            self.findings.altered.insert(key);
            self.findings.altered_names.extend(member.map(loose));
        }
        let subject =
            Subject { concerns_unset, concerns_set, is_input, ..Subject::new(pair.old.clone(), member) };
        let change = Change::new(class, self.new.file(pair.new), format!("{noun} {says}"));
        let change = change.named(dotted(pair.symbol, member.unwrap_or_default()));
        self.findings.changes.push(Change { subject: Some(subject), ..change });
    }
}
