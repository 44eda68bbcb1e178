//! A module that has been fetched and read, and what it offers to a program.

use std::{
    collections::{BTreeSet, HashMap},
    path::Path,
    sync::Arc,
};

use parking_lot::Mutex;
use plumb_core::{Events, Failure, Map, Place, Result, Source, Text, Type, Urn, bail, failure};
use plumb_cty::{Marks, SchemaSource, Value};
use plumb_hcl_lang::{Attribute, Body, Environment, Expr};
use plumb_registry::{BUILTIN_SOURCE, Constraints};

use super::CALLEE;
use crate::{
    blueprint::{Surroundings, Tree},
    config::{
        Call, Declared, Item, Module, ProviderBlock, ProviderName, ProviderUse, Repetition, Requirement,
    },
    walk::Memory,
};

/// Where a module comes from.
#[derive(Clone)]
pub struct Origin {
    /// The package that it stands for, under whose name it is installed.
    pub package: Text,
    /// As in a `module` block.
    pub source: Text,
    pub version: Option<Text>,
}

/// A module that components are built from. One value serves a preview and then its update.
pub struct Callee {
    origin: Origin,
    environment: Environment,
    /// `None` only while it is being loaded.
    module: Option<Arc<Module>>,
    /// The configurations that it leaves to its caller: `aws`, `aws.west`.
    pub providers: BTreeSet<String>,
    pub(super) schemas: Vec<Arc<dyn SchemaSource>>,
    pub(super) memories: Mutex<HashMap<Urn, Arc<Memory>>>,
}

/// A variable or an output, as a property of the component.
pub struct Port {
    pub name: Text,
    /// An output declares none, so it is dynamic.
    pub ty: Type,
    pub required: bool,
    pub sensitive: bool,
    pub description: Option<Text>,
    pub deprecated: Option<Text>,
}

/// SDKs keep two names for themselves.
pub(super) fn property_name(name: &Text) -> Text {
    if ["id", "urn"].contains(&&**name) { format!("{name}_").into() } else { name.clone() }
}

impl Callee {
    /// Installs the module and those that it calls, under `root`. Faults in them go to `events`.
    pub async fn load(
        root: &Path,
        origin: Origin,
        schemas: Vec<Arc<dyn SchemaSource>>,
        events: &Events,
    ) -> Result<Self> {
        let environment = Environment::new(root, true);
        let (providers, memories) = Default::default();
        let mut callee = Self { origin, environment, module: None, providers, schemas, memories };
        let (caller, mut problems) = (callee.caller(&callee.origin.package, &Map::new())?, Vec::new());
        let tree = Tree::load(caller, &callee.surroundings("default".into()), &mut problems).await?;
        if Memory::default().report_first(events, problems) {
            return Err(Failure::reported());
        }
        let unit = tree.0.get(CALLEE).filter(|unit| !unit.module.items.is_empty());
        let unit = unit.ok_or_else(|| failure!("`{}` holds no Terraform module", callee.origin.source))?;
        callee.module = Some(unit.module.clone());
        let aliased = callee
            .passed()
            .into_iter()
            .filter_map(|(name, requirement)| Some(format!("{}.{}", requirement.source.name(), name.alias?)));
        callee.providers = tree.0.iter().flat_map(|unit| providers_of(&unit.module)).chain(aliased).collect();
        Ok(callee)
    }

    pub fn variables(&self) -> impl Iterator<Item = Port> {
        self.items().filter_map(|item| {
            let Item::Variable(variable) = item else { return None };
            Some(Port {
                name: property_name(&variable.name),
                ty: variable.constraint.ty.clone(),
                required: variable.default.is_none(),
                sensitive: !variable.marks.is_empty(),
                description: variable.description.clone(),
                deprecated: variable.deprecated.clone(),
            })
        })
    }

    /// An ephemeral output is left out, since the program could store it.
    pub fn outputs(&self) -> impl Iterator<Item = Port> {
        self.items().filter_map(|item| {
            let Item::Output(output) = item else { return None };
            (!output.marks.has(Marks::EPHEMERAL)).then(|| Port {
                name: property_name(&output.name),
                ty: Type::Dynamic,
                required: false,
                sensitive: output.marks.has(Marks::SENSITIVE),
                description: output.description.clone(),
                deprecated: output.deprecated.clone(),
            })
        })
    }

    fn items(&self) -> impl Iterator<Item = &Item> {
        self.module.iter().flat_map(|module| module.all()).map(|(_, item)| item)
    }

    pub(super) fn surroundings(&self, workspace: Text) -> Surroundings {
        Surroundings {
            environment: self.environment.clone(),
            workspace,
            inputs: HashMap::new(),
            upgrades_modules: false,
        }
    }

    /// The configurations that are not inherited, but must be passed.
    fn passed(&self) -> Vec<(ProviderName, &Requirement)> {
        let requirements = self.module.iter().flat_map(|module| &module.settings.requirements);
        let aliases = requirements.flat_map(|(local, requirement)| {
            let name = |alias: &Text| ProviderName { local: local.clone(), alias: Some(alias.clone()) };
            requirement.aliases.iter().map(move |alias| (name(alias), requirement))
        });
        aliases.collect()
    }

    /// The root module that calls this one as `name`.
    pub(super) fn caller(&self, name: &Text, inputs: &Map) -> Result<Module> {
        let text = format!("module \"{name}\" {{ source = {:?} }}", self.origin.source);
        let place = Place::new(&Source::new("the program", &*text), 0..text.len());
        let mut caller = Module::default();
        caller.settings.stands_for = Some(self.origin.package.clone());
        let mut providers = Vec::new();
        for (name, Requirement { source, .. }) in self.passed() {
            let (version, aliases) = Default::default();
            let requirement = Requirement { source: source.clone(), version, aliases, place: place.clone() };
            caller.settings.requirements.insert(name.local.clone(), requirement);
            let (version, body) = (Constraints::default(), Body::empty(place.clone()));
            let block = ProviderBlock { name: name.clone(), version, repetition: Repetition::Single, body };
            let declared = Declared { item: Item::Provider(block), place: place.clone() };
            caller.items.insert(format!("provider.{name}"), declared);
            providers.push((name.clone(), ProviderUse { name, key: None, place: place.clone() }));
        }
        let literal = |value: Value| Expr::literal(value, place.clone());
        let given = inputs.iter().filter(|(_, value)| !value.reveal().is_null()).map(|(name, value)| {
            let name: Text =
                name.strip_suffix('_').filter(|bare| ["id", "urn"].contains(bare)).unwrap_or(name).into();
            match Value::from_core_plain(value) {
                Ok(value) => {
                    Ok((name.clone(), Attribute { name, expr: literal(value), place: place.clone() }))
                }
                Err(mismatch) => bail!("the input `{name}` cannot be given to a module: {mismatch}"),
            }
        });
        let call = Call {
            name: name.clone(),
            source: literal(self.origin.source.clone().into()),
            version: self.origin.version.clone().map(|version| literal(version.into())),
            repetition: Repetition::Single,
            depends_on: Vec::new(),
            providers,
            arguments: given.collect::<Result<_>>()?,
        };
        caller.items.insert(format!("module.{name}"), Declared { item: Item::Call(call.into()), place });
        Ok(caller)
    }
}

/// The types of the providers that a module requires or implies, apart from the built-in one.
fn providers_of(module: &Module) -> Vec<String> {
    let used = module.all().filter_map(|(_, item)| match item {
        Item::Resource(resource) => Some(resource.provider_name()),
        _ => None,
    });
    let names = used.chain(module.settings.requirements.keys().map(|name| &**name));
    let sources = names.filter_map(|name| module.settings.source_of(name).ok());
    sources
        .filter(|source| source.as_str() != BUILTIN_SOURCE)
        .map(|source| source.name().to_owned())
        .collect()
}
