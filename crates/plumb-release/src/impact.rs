//! Which of a state's resources each change touches.

use std::collections::{BTreeSet, HashMap};

use aho_corasick::AhoCorasick;
use itertools::Itertools;
use plumb_core::{Map, Resource, Result, Snapshot, Value};
use plumb_tfstate::{
    object::{self, Record},
    token::{self, Mode},
};

use crate::{
    Change, Release, Touch, Usage,
    api::{Flow, Library, Place, dotted},
    change::loose,
    read,
    release::Form,
    role::{self, Role},
};

/// Where the old release defines a type of resource.
#[derive(Default)]
struct Definition {
    places: Vec<Place>,
    /// Files of code that name it, for a component that is written by hand.
    files: Vec<String>,
}

struct Marker<'a, 'b> {
    library: &'b Library<'a>,
    changes: &'b [Change],
    by_place: HashMap<&'b Place, Vec<usize>>,
    found: BTreeSet<(usize, Touch)>,
    /// Whether the value in hand is a secret, or is anywhere inside one.
    is_within_secret: bool,
}

/// Fills in `touches`, and returns how many resources the package has in the state.
pub(crate) fn mark(
    changes: &mut [Change],
    old: &Release,
    library: &Library,
    state: &Snapshot,
) -> Result<usize> {
    let resources =
        state.resources.iter().map(|resource| (type_of(resource, old), &**resource)).collect_vec();
    let definitions = definitions(old, resources.iter().map(|(ty, _)| &**ty).unique().collect())?;
    let significant = || changes.iter().enumerate().filter(|(_, change)| !change.class.is_noise());
    let by_place =
        significant().filter_map(|(at, change)| Some((&change.subject.as_ref()?.place, at))).into_group_map();
    let by_file = significant()
        .filter(|(_, it)| it.subject.is_none() && !it.edits.is_empty())
        .map(|(at, it)| (&it.file, at))
        .into_group_map();
    let mut marker = Marker { library, changes, by_place, found: BTreeSet::new(), is_within_secret: false };
    let mut count = 0;
    for (ty, resource) in &resources {
        // A dropped alias is filed under its token.
        marker.object(resource, &Place::new("", ty), "", [None, None]);
        let Some(definition) = definitions.get(&**ty) else { continue };
        count += usize::from(resource.as_provider().is_none());
        let outputs = match object::is_sealed(resource) {
            true => Record::of(resource)?.attributes(&resource.outputs)?,
            false => resource.outputs.clone(),
        };
        let values = [Some(&resource.inputs).filter(|_| knows_inputs(resource)), Some(&outputs)];
        definition.places.iter().for_each(|place| marker.object(resource, place, "", values));
        for at in definition.files.iter().filter_map(|file| by_file.get(file)).flatten() {
            marker.touch(*at, resource, Usage::Whole, String::new(), true);
        }
    }
    // Of the items of a list, the one that most uses the property speaks for the resource.
    let found =
        marker.found.into_iter().sorted_by_key(|(at, it)| (*at, it.resource.clone(), !it.affected, it.usage));
    for (at, touch) in found.dedup_by(|a, b| a.0 == b.0 && a.1.resource == b.1.resource) {
        changes[at].touches.push(touch);
    }
    Ok(count)
}

/// A Terraform state does not say which attributes the configuration set.
fn knows_inputs(resource: &Resource) -> bool {
    token::parse(resource.ty()).is_none()
}

/// A resource that plumb bridges from a Terraform provider is known to that provider by another name.
fn type_of(resource: &Resource, old: &Release) -> String {
    match object::source_and_type(resource) {
        Some((source, name)) if old.form == Form::Terraform && token::parse(resource.ty()).is_none() => {
            token::token(source, Mode::Managed, name).to_string()
        }
        _ => resource.ty().to_owned(),
    }
}

fn definitions(old: &Release, types: Vec<&str>) -> Result<HashMap<String, Definition>> {
    let mut definitions: HashMap<String, Definition> = HashMap::new();
    if let (Some(schema), Some(file)) = (&old.schema, old.files.keys().next()) {
        for (name, registration) in &schema.code.registrations {
            if let Some(token) = &registration.token {
                definitions.entry(token.clone()).or_default().places.push(Place::new(file, name));
            }
        }
        return Ok(definitions);
    }
    // An SDK registers its provider under the bare name of the package.
    let written =
        types.iter().map(|ty| ty.strip_prefix(plumb_core::PROVIDER_TYPE_PREFIX).unwrap_or(ty)).collect_vec();
    let finder = AhoCorasick::new(written.iter().flat_map(|ty| [format!("\"{ty}\""), format!("'{ty}'")]))?;
    for (file, bytes) in &old.files {
        let (role, module) = (Role::of(file, &old.files), role::module_of(file));
        if !role.runs() || module.ends_with("index") || module.ends_with("__init__") {
            continue;
        }
        let mut named =
            finder.find_iter(bytes).map(|found| found.pattern().as_usize() / 2).unique().peekable();
        let Some(Ok(parsed)) = named.peek().map(|_| read::parse(file, role, bytes)) else { continue };
        for at in named {
            let registered =
                parsed.code.registrations.iter().find(|(_, it)| it.token.as_deref() == Some(written[at]));
            let class = match registered {
                Some((class, _)) => class,
                None if written[at].contains(':') && !parsed.code.units.is_empty() => {
                    plumb_schema::name_of(written[at])
                }
                None => continue,
            };
            let definition = definitions.entry(types[at].to_owned()).or_default();
            definition.places.extend(
                ["", "Args", "Options"].map(|suffix| Place::new(module, &format!("{class}{suffix}"))),
            );
            definition.files.push(file.clone());
        }
    }
    Ok(definitions)
}

/// The same object among a resource's inputs and among its outputs.
type Objects<'v> = [Option<&'v Map>; 2];

impl Marker<'_, '_> {
    fn touch(&mut self, change: usize, resource: &Resource, usage: Usage, path: String, affected: bool) {
        let label = resource
            .address()
            .map_or_else(|| format!("{} ({})", resource.label(), resource.ty()), str::to_owned);
        self.found.insert((
            change,
            Touch { resource: resource.selector().to_owned(), label, usage, path, affected },
        ));
    }

    fn object(&mut self, resource: &Resource, place: &Place, path: &str, objects: Objects) {
        for at in self.by_place.get(place).cloned().unwrap_or_default() {
            let Some(subject) = &self.changes[at].subject else { continue };
            let Some(member) = &subject.member else {
                self.touch(at, resource, Usage::Whole, path.to_owned(), true);
                continue;
            };
            let [input, output] = objects.map(|object| property(object, member));
            let usage = match (input, output) {
                (Some(_), _) => Usage::Sets,
                (None, Some(_)) => Usage::Holds,
                (None, None) => Usage::Unset,
            };
            // Where inputs are known, a value that only the provider gave was not set by the program.
            let is_computed = usage == Usage::Holds && knows_inputs(resource);
            let is_unset = usage == Usage::Unset || is_computed;
            let is_used = if subject.is_input { !is_unset } else { usage != Usage::Unset };
            let affected = (subject.concerns_unset && is_unset) || (subject.concerns_set && is_used);
            let name = input.or(output).map_or(&**member, |(name, _)| name);
            self.touch(at, resource, usage, dotted(path, name), affected);
        }
        self.descend(resource, place, path, objects);
    }

    fn descend(&mut self, resource: &Resource, place: &Place, path: &str, objects: Objects) {
        let library = self.library;
        let members = library.members(place).into_iter();
        for (owner, member) in members.unique_by(|(_, member)| (&member.name, member.ty.to_string())) {
            let found = objects.map(|object| property(object, &member.name));
            let Some((name, _)) = found[0].or(found[1]) else { continue };
            let mut inner = Vec::new();
            member.ty.each_name(Flow::Both, &mut |name, _| inner.extend(library.resolve(&owner, name)));
            let values = found.map(|found| found.map(|(_, value)| value));
            inner.iter().for_each(|place| self.value(resource, place, &dotted(path, name), values));
        }
    }

    /// Follows lists and maps down to the values of the type at `place`.
    fn value(&mut self, resource: &Resource, place: &Place, path: &str, values: [Option<&Value>; 2]) {
        let was_within_secret = self.is_within_secret;
        self.is_within_secret |= values.iter().flatten().any(|value| matches!(value, Value::Secret(_)));
        self.revealed(resource, place, path, values.map(|value| value.map(Value::reveal)));
        self.is_within_secret = was_within_secret;
    }

    fn revealed(&mut self, resource: &Resource, place: &Place, path: &str, values: [Option<&Value>; 2]) {
        let lists = values.map(|value| value.and_then(Value::as_list).unwrap_or_default());
        for at in 0..lists[0].len().max(lists[1].len()) {
            self.value(resource, place, &format!("{path}[{at}]"), lists.map(|list| list.get(at)));
        }
        let objects = values.map(|value| value?.as_map());
        let members = self.library.members(place);
        let has_members = |object: &&Map| {
            object.keys().any(|key| members.iter().any(|(_, it)| loose(&it.name) == loose(key)))
        };
        if objects.iter().flatten().any(|object| object.is_empty() || has_members(object)) {
            return self.object(resource, place, path, objects);
        }
        for key in objects.iter().flatten().flat_map(|object| object.keys()).unique() {
            // A map's keys may be secret.
            self.value(resource, place, &format!("{path}[*]"), objects.map(|object| object?.get(key)));
        }
        if let Some(text) = values.iter().flatten().find_map(|value| value.as_str()) {
            let member = members.iter().find(|(_, member)| member.ty.to_string().trim_matches('"') == text);
            let usage = if values[0].is_some() { Usage::Sets } else { Usage::Holds };
            for at in self.by_place.get(place).cloned().unwrap_or_default() {
                let changed = self.changes[at].subject.as_ref().and_then(|subject| subject.member.as_ref());
                // To name only the enum member that a secret holds would give it away.
                if self.is_within_secret
                    || changed.is_none()
                    || changed == member.map(|(_, member)| &member.name)
                {
                    self.touch(at, resource, usage, path.to_owned(), true);
                }
            }
        }
    }
}

/// A property that has a value, under whichever spelling the state uses. A secret has one, even if sealed.
fn property<'v>(object: Option<&'v Map>, name: &str) -> Option<(&'v str, &'v Value)> {
    let name = loose(name);
    let (key, value) = object?.iter().find(|(key, _)| loose(key) == name)?;
    let is_empty = value.is_null()
        || value.as_str() == Some("")
        || value.as_list().is_some_and(<[_]>::is_empty)
        || value.as_map().is_some_and(Map::is_empty);
    (!is_empty).then_some((&**key, value))
}
