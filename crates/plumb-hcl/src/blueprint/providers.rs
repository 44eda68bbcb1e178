//! Which provider configuration serves each resource, and the providers' schemas.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use futures::future::join_all;
use plumb_core::{Map, PackageSpec, Place, Problem, Result, Text, failure};
use plumb_cty::{ProviderSchemas, SchemaSource};
use plumb_hcl_lang::Expr;
use plumb_registry::{Constraints, ProviderSource};
use plumb_tfstate::{InstanceKey, ProviderAddress, portable_source};

use super::tree::{ROOT, Tree, UnitId};
use crate::{
    config::{Call, Item, ProviderName, ProviderUse, ResourceBlock},
    problem_at,
};

pub(crate) type ConfigId = usize;
/// A provider's source without the host of a public registry: the two have the same providers.
type PackageKey = Text;

#[derive(Default)]
pub(crate) struct Providers {
    packages: BTreeMap<PackageKey, Package>,
    pub configs: Vec<ProviderConfig>,
    declared: HashMap<(UnitId, PackageKey, Option<Text>), ConfigId>,
}

/// One provider, as all the modules together require it.
pub(crate) struct Package {
    source: ProviderSource,
    version: Constraints,
    /// The first place that needs it. `None` if only the state does.
    place: Option<Place>,
    /// `None` if it could not be installed.
    pub schemas: Option<Arc<dyn ProviderSchemas>>,
    /// Each module's `provider_meta`, by the module's path.
    pub meta: Map,
}

pub(crate) struct ProviderConfig {
    /// With no key.
    pub address: ProviderAddress,
    /// The unit and item of its `provider` block. With none, its configuration is empty.
    pub block: Option<(UnitId, usize)>,
}

/// The configuration that serves a resource.
#[derive(Clone)]
pub(crate) struct Binding {
    pub config: ConfigId,
    /// Picks the instance of a configuration that has `for_each`. It is an argument of the resource, or
    /// else of the call whose module is the given unit.
    pub key: Option<(Expr, Option<UnitId>)>,
}

impl Package {
    pub fn spec(&self) -> PackageSpec {
        PackageSpec {
            terraform_source: Some(self.source.as_str().into()),
            version: (!self.version.is_empty()).then(|| self.version.to_string().into()),
            ..PackageSpec::named(self.source.name())
        }
    }
}

impl Providers {
    /// Gathers every module's requirements and `provider` blocks.
    pub fn gather(tree: &Tree, problems: &mut Vec<Problem>) -> Self {
        let mut providers = Self::default();
        for unit in &tree.0 {
            for requirement in unit.module.settings.requirements.values() {
                providers.require(&requirement.source, &requirement.version, Some(&requirement.place));
            }
        }
        for (id, unit) in tree.0.iter().enumerate() {
            for (index, declared) in unit.module.items.values().enumerate() {
                problems.extend(providers.add_block(tree, id, index, &declared.place).err());
            }
            for (local_name, meta) in &unit.module.settings.provider_meta {
                if let Ok(source) = unit.module.settings.source_of(local_name) {
                    providers
                        .require(&source, &Constraints::default(), None)
                        .meta
                        .insert(unit.path.to_string(), meta.clone());
                }
            }
        }
        providers
    }

    fn require(
        &mut self,
        source: &ProviderSource,
        version: &Constraints,
        place: Option<&Place>,
    ) -> &mut Package {
        let package =
            self.packages.entry(portable_source(source.as_str()).into()).or_insert_with(|| Package {
                source: source.clone(),
                version: Constraints::default(),
                place: place.cloned(),
                schemas: None,
                meta: Map::new(),
            });
        package.version = package.version.and(version);
        package
    }

    fn add_block(&mut self, tree: &Tree, unit: UnitId, index: usize, place: &Place) -> Result<(), Problem> {
        let Item::Provider(block) = tree.0[unit].module.item(index) else { return Ok(()) };
        let source = self.source_in(tree, unit, &block.name.local, place)?;
        self.require(&source, &block.version, Some(place));
        let is_passed = passed(tree, unit, &source, &block.name.alias).is_some();
        if is_passed && block.is_empty() {
            return Ok(());
        }
        if is_passed {
            let message = format!("the module is passed `{}`, so it cannot configure it itself", block.name);
            return Err(Problem::error(message).at(place.clone()));
        }
        let mut calls = std::iter::successors(tree.call_of(unit), |(caller, _)| tree.call_of(*caller));
        // An empty block is the same in every instance of its module, and is needed even if there are none.
        let index = (!block.is_empty()).then_some(index);
        if index.is_some()
            && calls.any(|(_, call)| call.repetition.expr().is_some() || !call.depends_on.is_empty())
        {
            return Err(Problem::error("a module that configures a provider cannot be called with `count`, `for_each`, `enabled` or `depends_on`")
                .at(place.clone())
                .with_hint("move the block to the root module, and pass it in `providers`"));
        }
        let key = (unit, portable_source(source.as_str()).into(), block.name.alias.clone());
        if self.declared.contains_key(&key) {
            return Err(Problem::error(format!("`{source}` is already configured under another local name"))
                .at(place.clone()));
        }
        self.add_config(tree, key, index);
        Ok(())
    }

    fn add_config(
        &mut self,
        tree: &Tree,
        key: (UnitId, PackageKey, Option<Text>),
        block: Option<usize>,
    ) -> ConfigId {
        let (unit, package, alias) = key.clone();
        let source = self.packages[&package].source.as_str().into();
        let address =
            ProviderAddress { module: tree.0[unit].path.clone(), source, alias, key: InstanceKey::None };
        self.configs.push(ProviderConfig { address, block: block.map(|index| (unit, index)) });
        self.declared.insert(key, self.configs.len() - 1);
        self.configs.len() - 1
    }

    fn source_in(
        &mut self,
        tree: &Tree,
        unit: UnitId,
        local_name: &str,
        place: &Place,
    ) -> Result<ProviderSource, Problem> {
        let source = tree.0[unit]
            .module
            .settings
            .source_of(local_name)
            .map_err(|failure| problem_at(failure, place))?;
        self.require(&source, &Constraints::default(), Some(place));
        Ok(source)
    }

    pub fn bind(
        &mut self,
        tree: &Tree,
        unit: UnitId,
        resource: &ResourceBlock,
        place: &Place,
    ) -> Result<Binding, Problem> {
        let name = ProviderName { local: resource.provider_name().into(), alias: None };
        let implied = ProviderUse { name, key: None, place: place.clone() };
        let used = resource.provider.as_ref().unwrap_or(&implied);
        let binding = self.follow(tree, unit, used, None)?;
        let block = self.configs[binding.config].block.map(|(unit, index)| tree.0[unit].module.item(index));
        let fault =
            match (matches!(block, Some(Item::Provider(block)) if block.repetition.is_keyed()), &binding.key)
            {
                (true, None) => "has `for_each`, so one of its instances must be chosen with a key",
                (false, Some(_)) => "has no `for_each`, so it takes no key",
                _ => return Ok(binding),
            };
        Err(Problem::error(format!("the provider `{}` {fault}", used.name)).at(used.place.clone()))
    }

    /// The configuration that a name in `unit` stands for. `callee` is set if it is written in a call.
    pub fn follow(
        &mut self,
        tree: &Tree,
        unit: UnitId,
        used: &ProviderUse,
        callee: Option<UnitId>,
    ) -> Result<Binding, Problem> {
        let source = self.source_in(tree, unit, &used.name.local, &used.place)?;
        let missing = || {
            let hint =
                "add a `provider` block with this `alias`, or pass one in the module call's `providers`";
            Problem::error(format!("there is no provider configuration `{}` here", used.name))
                .at(used.place.clone())
                .with_hint(hint)
        };
        let binding = self.search(tree, unit, &source, &used.name.alias)?.ok_or_else(missing)?;
        Ok(Binding { key: used.key.clone().map(|key| (key, callee)).or(binding.key), ..binding })
    }

    fn search(
        &mut self,
        tree: &Tree,
        unit: UnitId,
        source: &ProviderSource,
        alias: &Option<Text>,
    ) -> Result<Option<Binding>, Problem> {
        let key = (unit, Text::from(portable_source(source.as_str())), alias.clone());
        let config = match (self.declared.get(&key), tree.call_of(unit), passed(tree, unit, source, alias)) {
            (Some(config), ..) => *config,
            (None, Some((caller, _)), Some(used)) => {
                return self.follow(tree, caller, used, Some(unit)).map(Some);
            }
            _ if alias.is_some() => return Ok(None),
            (None, Some((caller, _)), None) => return self.search(tree, caller, source, alias),
            (None, None, _) => self.add_config(tree, key, None),
        };
        Ok(Some(Binding { config, key: None }))
    }

    /// Checks that a call passes what its module asks for, and nothing under the name of another provider.
    pub fn check_call(
        &mut self,
        tree: &Tree,
        unit: UnitId,
        (caller, call): (UnitId, &Call),
        place: &Place,
    ) -> Vec<Problem> {
        let settings = &tree.0[unit].module.settings;
        let mut problems = Vec::new();
        for (inner, outer) in &call.providers {
            problems.extend(self.follow(tree, caller, outer, Some(unit)).err());
            let sources = (
                settings.source_of(&inner.local),
                tree.0[caller].module.settings.source_of(&outer.name.local),
            );
            if let (Ok(wanted), Ok(given)) = sources
                && portable_source(wanted.as_str()) != portable_source(given.as_str())
            {
                let message = format!("the module's `{inner}` is `{wanted}`, but this is `{given}`");
                problems.push(Problem::error(message).at(outer.place.clone()));
            }
        }
        for (local, requirement) in &settings.requirements {
            for alias in &requirement.aliases {
                if passed(tree, unit, &requirement.source, &Some(alias.clone())).is_none() {
                    let problem = Problem::error(format!(
                        "the module needs the provider configuration `{local}.{alias}`"
                    ));
                    problems.push(
                        problem
                            .at(place.clone())
                            .with_hint(format!("add `providers = {{ {local}.{alias} = {local} }}`")),
                    );
                }
            }
        }
        problems
    }

    /// The configuration that stored objects name, if the modules still have it or it can be empty.
    pub fn of_stored(&mut self, tree: &Tree, address: &ProviderAddress) -> Option<ConfigId> {
        let unit = tree.find(ROOT, &address.module)?;
        let key = (unit, Text::from(portable_source(&address.source)), address.alias.clone());
        if let Some(config) = self.declared.get(&key) {
            return Some(*config);
        }
        let source = address.source.parse().ok().filter(|_| unit == ROOT && address.alias.is_none())?;
        self.require(&source, &Constraints::default(), None);
        Some(self.add_config(tree, key, None))
    }

    pub fn package(&self, source: &str) -> Option<&Package> {
        self.packages.get(portable_source(source))
    }

    pub fn package_of(&self, config: ConfigId) -> &Package {
        &self.packages[portable_source(&self.configs[config].address.source)]
    }

    /// Installs all the providers at once.
    pub async fn install(&mut self, sources: &[Arc<dyn SchemaSource>], problems: &mut Vec<Problem>) {
        let found = join_all(self.packages.values().map(|package| schemas(sources, package.spec()))).await;
        for (package, found) in self.packages.values_mut().zip(found) {
            match found {
                Ok(schemas) => package.schemas = Some(schemas),
                Err(failure) => problems.push(Problem {
                    place: package.place.clone(),
                    hint: failure.hint,
                    ..Problem::error(failure.message)
                }),
            }
        }
    }
}

async fn schemas(sources: &[Arc<dyn SchemaSource>], spec: PackageSpec) -> Result<Arc<dyn ProviderSchemas>> {
    for source in sources {
        if let Some(schemas) = source.schemas(&spec).await? {
            return Ok(schemas);
        }
    }
    Err(failure!("nothing provides `{spec}`"))
}

/// What the caller of `unit` passes for one of its configurations.
fn passed<'a>(
    tree: &'a Tree,
    unit: UnitId,
    source: &ProviderSource,
    alias: &Option<Text>,
) -> Option<&'a ProviderUse> {
    let is_it = |inner: &ProviderName| {
        let named = tree.0[unit].module.settings.source_of(&inner.local);
        inner.alias == *alias
            && named.is_ok_and(|named| portable_source(named.as_str()) == portable_source(source.as_str()))
    };
    tree.call_of(unit)?.1.providers.iter().find(|(inner, _)| is_it(inner)).map(|(_, outer)| outer)
}
