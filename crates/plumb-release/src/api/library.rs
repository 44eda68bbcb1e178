//! The modules of one release, each parsed when it is first needed, and what their names mean.

use std::{
    cell::Cell,
    collections::{HashMap, HashSet},
    sync::{Arc, OnceLock},
};

use super::{Declaration, Kind, Link, Member, Module, Place, Ty, dotted};
use crate::{read, role::Role};

/// How many aliases or base types are followed from one name.
const MOST_STEPS: usize = 200;

/// The file behind a module. One that is the same in both releases is shared by their libraries.
pub(crate) enum Source<'a> {
    Read { file: &'a str, module: &'a Module },
    Unchanged { file: &'a str, role: Role, bytes: &'a [u8], module: OnceLock<Box<Module>> },
}

impl<'a> Source<'a> {
    pub fn file(&self) -> &'a str {
        match self {
            Self::Read { file, .. } | Self::Unchanged { file, .. } => file,
        }
    }

    pub fn module(&self) -> &Module {
        match self {
            Self::Read { module, .. } => module,
            // If it does not parse, it fails alike in both releases and hides no change.
            Self::Unchanged { file, role, bytes, module } => {
                module.get_or_init(|| read::parse(file, *role, bytes).unwrap_or_default().module.into())
            }
        }
    }

    pub fn is_unchanged(&self) -> bool {
        matches!(self, Self::Unchanged { .. })
    }

    /// Whether it is unchanged and passes on no other module's names, so that it need not be parsed.
    pub fn is_settled(&self) -> bool {
        matches!(self, Self::Unchanged { file, role, bytes, .. } if !read::may_forward(file, *role, bytes))
    }
}

pub(crate) struct Library<'a> {
    pub sources: HashMap<&'a str, Arc<Source<'a>>>,
    /// The modules that a program imports, each with the name that it goes by.
    pub roots: Vec<(String, String)>,
}

impl<'a> Library<'a> {
    /// The module that an import of `path` gives.
    pub fn module_at(&self, path: &str) -> Option<&'a str> {
        let key = |path: &str| self.sources.get_key_value(path.trim_start_matches('/')).map(|(key, _)| *key);
        key(path).or_else(|| key(&format!("{path}/index"))).or_else(|| key(&format!("{path}/__init__")))
    }

    pub fn module(&self, key: &str) -> Option<&Module> {
        Some(self.sources.get(key)?.module())
    }

    pub fn file(&self, place: &Place) -> &'a str {
        self.sources.get(&*place.module).map_or("", |source| source.file())
    }

    pub fn declaration(&self, place: &Place) -> Option<&Declaration> {
        self.module(&place.module)?.declarations.get(&place.name)
    }

    /// In Python, `from package import name` may mean a module of that package.
    pub fn submodule(&self, path: &str, name: &str) -> Option<&'a str> {
        self.module_at(path).filter(|module| module.ends_with("__init__"))?;
        self.module_at(&format!("{path}/{name}"))
    }

    /// The declaration that `name` means when it is written inside the one at `from`.
    pub fn resolve(&self, from: &Place, name: &str) -> Option<Place> {
        let module = self.module(&from.module)?;
        let scopes = std::iter::successors(Some(&*from.name), |scope| Some(scope.rsplit_once('.')?.0));
        let local =
            scopes.map(|scope| dotted(scope, name)).find(|name| module.declarations.contains_key(name));
        let local = local.map(|name| Place::new(&from.module, &name));
        local.or_else(|| self.find(&from.module, name, false, &mut HashSet::new()))
    }

    fn find(
        &self,
        key: &str,
        name: &str,
        exported: bool,
        tried: &mut HashSet<(Place, bool)>,
    ) -> Option<Place> {
        let module = self.module(key)?;
        if module.declarations.contains_key(name) {
            return Some(Place::new(key, name));
        }
        if name.len() > 4 * MOST_STEPS || !tried.insert((Place::new(key, name), exported)) {
            return None;
        }
        let (first, rest) = name.split_once('.').unwrap_or((name, ""));
        let mut within = |path: &str, name: &str| self.find(self.module_at(path)?, name, true, tried);
        match if exported { &module.exports } else { &module.imports }.get(first) {
            Some(Link::Module(path)) => within(path, rest),
            Some(Link::Member(path, member)) => match self.submodule(path, member) {
                Some(submodule) => within(submodule, rest),
                None => within(path, &dotted(member, rest)),
            },
            Some(Link::Local(local)) => self.find(key, &dotted(local, rest), false, tried),
            None => module.stars.iter().find_map(|star| within(star, name)),
        }
    }

    /// A declaration's members with those that it inherits, each with the place that declares it.
    pub fn members(&self, place: &Place) -> Vec<(Place, &Member)> {
        let mut lineage = vec![place.clone()];
        let mut members: Vec<(Place, &Member)> = Vec::new();
        for at in 0..MOST_STEPS {
            let Some(owner) = lineage.get(at).cloned() else { break };
            let Some(declaration) = self.declaration(&owner) else { continue };
            let overridden: HashSet<&str> = members.iter().map(|(_, member)| &*member.name).collect();
            let own = declaration.members.iter().filter(|member| !overridden.contains(&*member.name));
            members.extend(own.map(|member| (owner.clone(), member)));
            for base in declaration.bases.iter().filter_map(|base| self.resolve(&owner, base)) {
                if !lineage.contains(&base) {
                    lineage.push(base);
                }
            }
        }
        members
    }

    /// A type with its aliases and enums written out, and `objects` levels of its object types.
    pub fn spelt_out(&self, ty: &Ty, from: &Place, objects: usize) -> Ty {
        self.spell(ty, from, objects, &Cell::new(MOST_STEPS))
    }

    fn spell(&self, ty: &Ty, from: &Place, objects: usize, steps: &Cell<usize>) -> Ty {
        ty.with_names(&|name| {
            let found = self.resolve(from, name).and_then(|place| Some((self.declaration(&place)?, place)));
            let Some((declaration, place)) = found else { return Ty::Named(name.to_owned()) };
            steps.set(steps.get().saturating_sub(1));
            match (declaration.kind, &declaration.ty) {
                _ if steps.get() == 0 => Ty::Named(place.name),
                (Kind::Alias, Some(ty)) => self.spell(ty, &place, objects, steps),
                (Kind::Enum, _) => Ty::union(declaration.members.iter().map(|member| member.ty.clone())),
                (Kind::Object, _) if objects > 0 => {
                    let field = |(owner, member): (Place, &Member)| {
                        let ty = self.spell(&member.ty, &owner, objects - 1, steps);
                        (member.name.clone(), ty.or_nothing(!member.definite))
                    };
                    Ty::Object(self.members(&place).into_iter().map(field).collect())
                }
                _ => Ty::Named(place.name),
            }
        })
    }
}
