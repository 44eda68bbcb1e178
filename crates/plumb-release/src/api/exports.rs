//! The names that a package's index reaches.

use std::collections::{BTreeMap, BTreeSet};

use plumb_core::{Result, bail};

use super::{Library, Link, Place, dotted};

/// Modules that pass on each other's names can multiply them without end.
const MOST_STEPS: usize = 5_000_000;
const DEEPEST: usize = 100;

/// Declarations by the dotted names that a program writes.
pub(super) type Names = BTreeMap<String, Place>;

/// One name of a module, or all of them, and the public name that it goes by.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Request<'a> {
    public: String,
    module: &'a str,
    name: Option<String>,
}

struct Walk<'a, 'b> {
    library: &'b Library<'a>,
    names: Names,
    /// If set, settled modules are not opened, and requests of them gather here.
    waiting: Option<BTreeSet<Request<'a>>>,
    trail: Vec<(&'a str, Option<String>)>,
    steps: usize,
}

/// Every public name.
pub(super) fn all(library: &Library) -> Result<Names> {
    Ok(Walk::from_roots(library, None)?.names)
}

/// The public names of both releases, less those that plainly lead to the same unchanged file.
pub(super) fn unsettled<'a>(old: &Library<'a>, new: &Library<'a>) -> Result<(Names, Names)> {
    let walk = |library| Walk::from_roots(library, Some(BTreeSet::new()));
    let (old, new) = rayon::join(|| walk(old), || walk(new));
    let (mut old, mut new) = (old?, new?);
    let (was, now) = (old.waiting.take().unwrap_or_default(), new.waiting.take().unwrap_or_default());
    was.difference(&now).try_for_each(|request| old.serve(request.clone()))?;
    now.difference(&was).try_for_each(|request| new.serve(request.clone()))?;
    Ok((old.names, new.names))
}

impl<'a, 'b> Walk<'a, 'b> {
    fn from_roots(library: &'b Library<'a>, waiting: Option<BTreeSet<Request<'a>>>) -> Result<Self> {
        let mut walk = Self { library, names: Names::new(), waiting, trail: Vec::new(), steps: 0 };
        library.roots.iter().try_for_each(|(public, path)| walk.ask(public, path, None))?;
        Ok(walk)
    }

    fn ask(&mut self, public: &str, path: &str, name: Option<&str>) -> Result<()> {
        let Some(module) = self.library.module_at(path) else {
            // Another package's name is public too, though nothing is known of it.
            if let Some(name) = name {
                self.names.entry(public.to_owned()).or_insert_with(|| Place::new(path, name));
            }
            return Ok(());
        };
        let request = Request { public: public.to_owned(), module, name: name.map(str::to_owned) };
        match &mut self.waiting {
            Some(waiting) if self.library.sources[module].is_settled() => drop(waiting.insert(request)),
            _ => self.serve(request)?,
        }
        Ok(())
    }

    fn serve(&mut self, Request { public, module: key, name }: Request<'a>) -> Result<()> {
        self.steps += 1;
        if self.steps > MOST_STEPS || self.trail.len() > DEEPEST {
            bail!("the package's exports pass the limit of {MOST_STEPS} names or {DEEPEST} levels");
        }
        let step = (key, name.clone());
        let Some(module) = self.library.module(key).filter(|_| !self.trail.contains(&step)) else {
            return Ok(());
        };
        self.trail.push(step);
        match name.as_deref().map(|name| (name, module.exports.get(name))) {
            Some((_, Some(link))) => self.follow(&public, key, link)?,
            Some((name, None)) if module.declarations.contains_key(name) => self.declare(&public, key, name),
            Some((name, None)) => self.ask_each(&module.stars, &public, Some(name))?,
            None => {
                for (name, link) in &module.exports {
                    self.follow(&dotted(&public, name), key, link)?;
                }
                if !module.keeps_stars {
                    self.ask_each(&module.stars, &public, None)?;
                }
            }
        }
        self.trail.pop();
        Ok(())
    }

    fn ask_each(&mut self, paths: &[String], public: &str, name: Option<&str>) -> Result<()> {
        let library = self.library;
        let mut ours = paths.iter().filter(|path| library.module_at(path).is_some());
        ours.try_for_each(|path| self.ask(public, path, name))
    }

    fn follow(&mut self, public: &str, key: &'a str, link: &Link) -> Result<()> {
        let library = self.library;
        let imported = match link {
            Link::Local(name) => library.module(key).and_then(|module| module.imports.get(name)),
            _ => None,
        };
        match imported.unwrap_or(link) {
            Link::Module(path) => self.ask(public, path, None)?,
            Link::Member(path, name) => match library.submodule(path, name) {
                Some(submodule) => self.ask(public, submodule, None)?,
                None => self.ask(public, path, Some(name))?,
            },
            Link::Local(name) => self.declare(public, key, name),
        }
        Ok(())
    }

    /// Makes a declaration public, with all that is nested in it.
    fn declare(&mut self, public: &str, key: &str, name: &str) {
        let Some(module) = self.library.module(key) else { return };
        let nested = module.declarations.range(format!("{name}.")..format!("{name}/"));
        for (declared, _) in module.declarations.get_key_value(name).into_iter().chain(nested) {
            self.steps += 1;
            let public = [public, &declared[name.len()..]].concat();
            self.names.entry(public).or_insert_with(|| Place::new(key, declared));
        }
    }
}
