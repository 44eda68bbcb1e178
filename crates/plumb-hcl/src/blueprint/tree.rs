//! The tree of module calls, with each module fetched and read.

use std::{
    cell::RefCell,
    collections::HashMap,
    path::{Component, Path, PathBuf},
    sync::{Arc, OnceLock},
};

use futures::future::join_all;
use itertools::Itertools;
use plumb_core::{Problem, Result, Text, bail, failure};
use plumb_cty::{Type, Value};
use plumb_hcl_lang::{Environment, Expr, Scope, Traversal, evaluate, evaluate_as};
use plumb_registry::{Constraints, ModuleInstaller, ModuleSource};
use plumb_tfstate::{InstanceKey, ModulePath};

use crate::{
    config::{Call, Item, Module, configuration_files},
    inputs::Input,
    problem_at,
    reference::{Referent, referent},
};

const DEEPEST_CALL: usize = 32;
const MOST_CALLS: usize = 20_000;
/// How many variables and locals a module's `source` may pass through.
const LONGEST_EARLY_CHAIN: usize = 32;

pub(crate) type UnitId = usize;
pub(crate) const ROOT: UnitId = 0;

/// A module at one place in the tree of calls, however many instances it has there.
pub(crate) struct Unit {
    pub module: Arc<Module>,
    /// With no keys.
    pub path: ModulePath,
    /// From the root. Empty for the root itself.
    pub folder: PathBuf,
    /// The caller, and the index of the call among its items.
    pub caller: Option<(UnitId, usize)>,
    /// By the index of the call. One that could not be loaded is absent.
    pub children: HashMap<usize, UnitId>,
}

/// Each unit comes after its caller.
pub(crate) struct Tree(pub Vec<Unit>);

/// What is known before any resource is.
pub(crate) struct Surroundings {
    pub environment: Environment,
    pub workspace: Text,
    pub inputs: HashMap<Text, Input>,
    pub upgrades_modules: bool,
}

impl Unit {
    pub fn call(&self, index: usize) -> Option<&Call> {
        if let Item::Call(call) = self.module.item(index) { Some(call) } else { None }
    }
}

impl Surroundings {
    /// The value of a reference that is the same throughout a module.
    pub fn constant(&self, unit: &Unit, referent: Referent) -> Option<Value> {
        let slashed =
            |path: &Path| Value::string(path.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/"));
        Some(match referent {
            Referent::ModuleFolder if !unit.folder.as_os_str().is_empty() => slashed(&unit.folder),
            Referent::ModuleFolder | Referent::RootFolder => ".".into(),
            Referent::WorkingFolder => slashed(&self.environment.root),
            Referent::Workspace => self.workspace.clone().into(),
            _ => return None,
        })
    }
}

impl Tree {
    /// Loads a level of calls at a time, so that the modules of one level are fetched together.
    pub async fn load(root: Module, around: &Surroundings, problems: &mut Vec<Problem>) -> Result<Self> {
        let root = Unit {
            module: root.into(),
            path: ModulePath::default(),
            folder: PathBuf::new(),
            caller: None,
            children: HashMap::new(),
        };
        let mut tree = Self(vec![root]);
        let installer = OnceLock::new();
        let mut modules: HashMap<PathBuf, Arc<Module>> = HashMap::new();
        let mut level = 0..1;
        while !level.is_empty() {
            let requests = tree.requests(level.clone(), around, problems);
            if tree.0.len() + requests.len() > MOST_CALLS {
                bail!("the configuration has more than {MOST_CALLS} module calls");
            }
            let root = &around.environment.root;
            let folders =
                join_all(requests.iter().map(|request| tree.locate(request, around, &installer))).await;
            for (request, folder) in requests.into_iter().zip(folders) {
                let loaded =
                    folder.and_then(|folder| Ok((read_once(root, &folder, &mut modules, problems)?, folder)));
                match loaded {
                    Ok((module, folder)) => tree.adopt(request, module, folder),
                    Err(failure) => problems.push(problem_at(failure, &request.place)),
                }
            }
            level = level.end..tree.0.len();
        }
        Ok(tree)
    }

    /// The call that a unit is the module of, and the unit that holds it.
    pub fn call_of(&self, unit: UnitId) -> Option<(UnitId, &Call)> {
        let (caller, index) = self.0[unit].caller?;
        Some((caller, self.0[caller].call(index)?))
    }

    /// The unit that a path of calls leads to from `start`, whatever the keys.
    pub fn find(&self, start: UnitId, path: &ModulePath) -> Option<UnitId> {
        path.0.iter().try_fold(start, |unit, step| {
            let (index, _) = self.0[unit].module.find(&format!("module.{}", step.name))?;
            self.0[unit].children.get(&index).copied()
        })
    }

    fn requests(
        &self,
        level: std::ops::Range<UnitId>,
        around: &Surroundings,
        problems: &mut Vec<Problem>,
    ) -> Vec<Request> {
        let known = RefCell::default();
        let mut requests = Vec::new();
        for unit in level {
            let scope = Early { tree: self, around, unit, depth: 0, known: &known };
            for (index, item) in self.0[unit].module.all() {
                let Item::Call(call) = item else { continue };
                match scope.request(index, call) {
                    Ok(request) => requests.push(request),
                    Err(found) => problems.extend(found),
                }
            }
        }
        requests
    }

    async fn locate(
        &self,
        request: &Request,
        around: &Surroundings,
        installer: &OnceLock<Result<ModuleInstaller>>,
    ) -> Result<PathBuf> {
        if request.path.0.len() > DEEPEST_CALL {
            return Err(failure!("modules are nested more than {DEEPEST_CALL} deep")
                .with_hint("a module cannot call itself"));
        }
        match &request.source {
            ModuleSource::Local(_) if !request.version.is_empty() => {
                Err(failure!("a local module has no `version`").with_hint("remove `version`"))
            }
            ModuleSource::Local(path) => Ok(joined(&self.0[request.caller.0].folder, path)),
            ModuleSource::Packaged { package, folder } => {
                let installer = installer.get_or_init(|| {
                    let installer = ModuleInstaller::from_environment(&around.environment.root)?;
                    Ok(if around.upgrades_modules { installer.upgrading() } else { installer })
                });
                // All the components of one package share its files.
                let package_name = self.0[ROOT].module.settings.stands_for.iter();
                let calls = request.path.0.iter().skip(package_name.len()).map(|step| &step.name);
                let key = package_name.chain(calls).join(".");
                installer
                    .as_ref()
                    .map_err(Clone::clone)?
                    .install(&key, package, folder, &request.version)
                    .await
            }
        }
    }

    fn adopt(&mut self, Request { caller, path, .. }: Request, module: Arc<Module>, folder: PathBuf) {
        let id = self.0.len();
        self.0[caller.0].children.insert(caller.1, id);
        self.0.push(Unit { module, path, folder, caller: Some(caller), children: HashMap::new() });
    }
}

struct Request {
    caller: (UnitId, usize),
    path: ModulePath,
    source: ModuleSource,
    version: Constraints,
    place: plumb_core::Place,
}

fn read_once(
    root: &Path,
    folder: &Path,
    read: &mut HashMap<PathBuf, Arc<Module>>,
    problems: &mut Vec<Problem>,
) -> Result<Arc<Module>> {
    if let Some(module) = read.get(folder) {
        return Ok(module.clone());
    }
    configuration_files(&root.join(folder)).map_err(|_| {
        failure!("there is no folder `{}`", folder.display())
            .with_hint("a local `source` starts from the calling module's folder")
    })?;
    let module = Arc::new(Module::read(root, folder, problems)?);
    read.insert(folder.to_owned(), module.clone());
    Ok(module)
}

/// Joins without looking at the disk, as `path.module` shows it.
fn joined(base: &Path, relative: &str) -> PathBuf {
    let mut folder = base.to_owned();
    for part in Path::new(relative).components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if folder.file_name().is_some() => drop(folder.pop()),
            other => folder.push(other),
        }
    }
    folder
}

/// The scope of `source` and `version`, which may use the variables and locals that need no resource.
#[derive(Clone, Copy)]
struct Early<'a> {
    tree: &'a Tree,
    around: &'a Surroundings,
    unit: UnitId,
    depth: usize,
    known: &'a RefCell<EarlyValues>,
}

/// By unit and item.
type EarlyValues = HashMap<(UnitId, usize), Result<Value, Problem>>;

impl Early<'_> {
    fn request(&self, index: usize, call: &Call) -> Result<Request, Vec<Problem>> {
        Ok(Request {
            caller: (self.unit, index),
            path: self.tree.0[self.unit].path.child(call.name.clone(), InstanceKey::None),
            source: self
                .parsed(&call.source)?
                .ok_or_else(|| vec![Problem::error("`source` is null").at(call.source.place.clone())])?,
            version: call
                .version
                .as_ref()
                .map(|version| self.parsed(version))
                .transpose()?
                .flatten()
                .unwrap_or_default(),
            place: call.source.place.clone(),
        })
    }

    fn parsed<T: std::str::FromStr<Err = plumb_core::Failure>>(
        &self,
        expr: &Expr,
    ) -> Result<Option<T>, Vec<Problem>> {
        let value = evaluate_as(expr, &Type::String, self)?;
        let parsed = match value.as_str() {
            _ if !value.is_known() || !value.marks().is_empty() => {
                Err(failure!("this must be known from the start, and not sensitive"))
            }
            text => text.map(str::parse).transpose(),
        };
        parsed.map_err(|failure| vec![problem_at(failure, &expr.place)])
    }

    fn value_in(&self, unit: UnitId, expr: &Expr) -> Result<Value, Problem> {
        if self.depth > LONGEST_EARLY_CHAIN {
            return Err(
                Problem::error("this refers to itself, or through too many others").at(expr.place.clone())
            );
        }
        evaluate(expr, &Self { unit, depth: self.depth + 1, ..*self })
            .map_err(|mut problems| problems.swap_remove(0))
    }

    fn item(&self, index: usize) -> Result<Value, Problem> {
        match (self.tree.0[self.unit].module.item(index), self.tree.call_of(self.unit)) {
            (Item::Local(expr), _) => self.value_in(self.unit, expr),
            (Item::Variable(variable), None) => variable.accept(self.around.inputs.get(&variable.name)),
            (Item::Variable(variable), Some((caller, call))) => {
                let given =
                    call.arguments.get(&variable.name).map(|argument| self.value_in(caller, &argument.expr));
                variable.accept(
                    given.transpose()?.map(|value| Input { value, origin: "its caller".into() }).as_ref(),
                )
            }
            _ => Err(too_late()),
        }
    }
}

fn too_late() -> Problem {
    Problem::error("a module's `source` and `version` cannot depend on this")
        .with_hint("they are needed before anything runs, so use only variables and locals")
}

impl Scope for Early<'_> {
    fn resolve(&self, reference: &Traversal) -> Result<(Value, usize), Problem> {
        let unit = &self.tree.0[self.unit];
        let (referent, steps) = referent(&unit.module, reference)?;
        let Referent::Item(index) = referent else {
            return Ok((self.around.constant(unit, referent).ok_or_else(too_late)?, steps));
        };
        let known = self.known.borrow().get(&(self.unit, index)).cloned();
        let value = known.unwrap_or_else(|| self.item(index));
        self.known.borrow_mut().insert((self.unit, index), value.clone());
        Ok((value?, steps))
    }

    fn environment(&self) -> &Environment {
        &self.around.environment
    }
}
