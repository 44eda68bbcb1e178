//! The whole comparison of two releases.

mod files;

use std::{
    collections::{HashMap, HashSet},
    sync::{Arc, OnceLock},
};

use itertools::Itertools;
use plumb_core::{Result, Snapshot, failure, text};
use rayon::prelude::*;

use self::files::Differing;
use crate::{
    Change, Class, FileChange, Release, Verdict,
    api::{self, Findings, Library, Source},
    code::{Registration, compare_registrations},
    impact,
    read::Parsed,
    release::{Form, Versions},
    role::{self, Role},
};

/// The parsers recurse on chains of operators as well as on brackets. Only what is used is ever committed.
const STACK_BYTES: usize = 256 << 20;

/// What differs between two releases.
#[derive(Debug)]
pub struct Comparison {
    /// Each release's name and version.
    pub sides: [(String, Option<String>); 2],
    /// The worst first.
    pub changes: Vec<Change>,
    pub files: Vec<FileChange>,
    /// How many of the state's resources belong to the package, if a state was given.
    pub resources: Option<usize>,
    /// Whether it compared SDKs, which say nothing of their providers' programs.
    pub(crate) is_sdk: bool,
}

impl Comparison {
    pub fn verdict(&self) -> Verdict {
        self.changes.iter().map(|change| change.class.verdict()).max().unwrap_or(Verdict::Identical)
    }
}

/// Compares two releases, and with a `state`, finds the resources that each change touches. This blocks.
pub fn compare(
    old: &Release,
    new: &Release,
    state: Option<&Snapshot>,
    with_patch: bool,
) -> Result<Comparison> {
    if old.form != new.form {
        return Err(failure!("cannot compare {} with {}", old.form.describe(), new.form.describe())
            .with_hint("give both releases in the same form"));
    }
    let threads = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build()?;
    threads.install(|| {
        let mut differing = files::differing(old, new);
        let counted = differing.clone();
        let count =
            |file: &Differing| FileChange::new(file.path, file.contents[0], file.contents[1], with_patch);
        let (files, ()) = rayon::join(
            || counted.par_iter().map(count).collect(),
            || differing.par_iter_mut().filter(|_| old.schema.is_none()).for_each(Differing::parse),
        );
        let [was, now] = libraries([old, new], &differing);
        let mut changes = changes([old, new], api::compare(&was, &now)?, &differing);
        let resources = state.map(|state| impact::mark(&mut changes, old, &was, state)).transpose()?;
        changes.sort_by(|a, b| {
            b.class.cmp(&a.class).then_with(|| (&a.symbol, &a.file).cmp(&(&b.symbol, &b.file)))
        });
        let sides = [old, new].map(|release| (release.name.clone(), release.version.clone()));
        Ok(Comparison { sides, changes, files, resources, is_sdk: old.schema.is_none() })
    })
}

fn changes([old, new]: [&Release; 2], api: Findings, differing: &[Differing]) -> Vec<Change> {
    let versions = Versions(old.version.as_deref(), new.version.as_deref());
    let more = match (&old.schema, &new.schema, new.files.keys().next()) {
        (Some(was), Some(now), Some(file)) => {
            let note = Change::new(Class::Metadata, file, "the version, the order or other details change");
            let note = Some(note).filter(|_| !differing.is_empty() && old.form == Form::Schema);
            schema_changes(file, [was, now], &api, versions).into_iter().chain(note).collect()
        }
        _ => files::judge(differing, &api, versions),
    };
    [api.changes, more].concat()
}

fn schema_changes(file: &str, [old, new]: [&Parsed; 2], api: &Findings, versions: Versions) -> Vec<Change> {
    let none = Registration::default();
    let compare = |(symbol, was, now): &(String, api::Place, api::Place)| {
        let pair = [(old, was), (new, now)]
            .map(|(side, place)| side.code.registrations.get(&place.name).unwrap_or(&none));
        compare_registrations((file, symbol, was), pair, api, versions)
    };
    let needs = old.needs.alarms(&new.needs, versions).into_iter();
    let needs = needs.map(|summary| Change::new(Class::Behavior, file, summary));
    api.pairs.iter().flat_map(compare).chain(needs).collect()
}

fn libraries<'a>(releases: [&'a Release; 2], differing: &'a [Differing<'a>]) -> [Library<'a>; 2] {
    let by_path: HashMap<&str, &Differing> = differing.iter().map(|file| (file.path, file)).collect();
    let mut shared: HashMap<&str, Arc<Source>> = HashMap::new();
    [0, 1].map(|side| {
        let release = releases[side];
        if let (Some(schema), Some(file)) = (&release.schema, release.files.keys().next()) {
            let sources = [(&**file, Arc::new(Source::Read { file, module: &schema.module }))].into();
            return Library { sources, roots: vec![(String::new(), file.clone())] };
        }
        let mut sources = HashMap::new();
        // In order of path, so that a `.pyi` file takes the place of its `.py`.
        for (file, bytes) in &release.files {
            let role = Role::of(file, &release.files);
            let source = match by_path.get(&**file) {
                _ if !role.declares() => continue,
                Some(changed) => changed.module(side).map(|module| Arc::new(Source::Read { file, module })),
                None => {
                    let unread =
                        || Arc::new(Source::Unchanged { file, role, bytes, module: OnceLock::new() });
                    Some(shared.entry(file).or_insert_with(unread).clone())
                }
            };
            sources.extend(source.map(|source| (role::module_of(file), source)));
        }
        let mut library = Library { sources, roots: Vec::new() };
        library.roots = roots(release, &library);
        library
    })
}

/// The modules that a program imports. In a package with no index, that may be any.
fn roots(release: &Release, library: &Library) -> Vec<(String, String)> {
    let named = |module: &str| (module.trim_end_matches("/__init__").replace('/', "."), module.to_owned());
    let modules = || library.sources.keys().copied().sorted();
    let entries: Vec<&str> = if release.form == Form::Python {
        let packages: HashSet<&str> =
            modules().filter_map(|module| module.strip_suffix("__init__")).collect();
        let is_top =
            |folder: &&str| !packages.iter().any(|other| other != folder && folder.starts_with(other));
        packages
            .iter()
            .copied()
            .filter(is_top)
            .filter_map(|folder| library.module_at(&format!("{folder}__init__")))
            .sorted()
            .collect()
    } else {
        let manifest = release
            .files
            .get("package.json")
            .and_then(|bytes| serde_json::from_str(&text::decode(bytes).ok()?).ok());
        let manifest: serde_json::Value = manifest.unwrap_or_default();
        let fields =
            [&manifest["exports"]["."]["types"], &manifest["types"], &manifest["typings"], &manifest["main"]];
        let mut paths = fields.into_iter().filter_map(serde_json::Value::as_str).chain(["index"]);
        Vec::from_iter(paths.find_map(|path| library.module_at(role::module_of(&role::beside("", path)))))
    };
    match entries[..] {
        [] => modules().map(named).collect(),
        [only] => vec![(String::new(), only.to_owned())],
        _ => entries.into_iter().map(named).collect(),
    }
}
