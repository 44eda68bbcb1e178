//! From a goal as the program wrote it to a goal that stands on its own: inheritance, transforms,
//! aliases and the choice of a provider.

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use plumb_core::{
    Alias, AliasParent, Goal, Kind, MAX_DEPTH, Map, PROVIDER_TYPE_PREFIX, Resource, Result, Run, Settings,
    Urn, Value, bail, failure, package_of,
};

use crate::{engine::Engine, ledger::Legacy};

/// Aliases multiply down a tree of renamed components.
const MAX_ALIASES: usize = 100_000;

impl Engine {
    pub(super) async fn prepare(self: &Arc<Self>, mut goal: Goal) -> Result<(Goal, Legacy)> {
        if goal.ty.is_empty() || goal.ty.contains("::") && goal.ty.split(':').count() != 3 {
            bail!("`{}` is not a resource type", goal.ty);
        }
        self.events.learn_all(&goal.inputs);
        let inherited = self.legacy_of(goal.parent.as_ref())?;
        let options = &mut goal.options;
        options.protect = options.protect.or(inherited.protect);
        options.retain_on_delete = options.retain_on_delete.or(inherited.retain_on_delete);
        options.deleted_with = options.deleted_with.take().or_else(|| inherited.deleted_with.clone());

        let mut transforms = std::mem::take(&mut options.transforms);
        let own = transforms.clone();
        transforms.extend(inherited.transforms.iter().cloned());
        // The engine's own goals are not the program's to change.
        if !goal.urn(&self.run).is_default_provider() && !matches!(goal.kind, Kind::Read { .. }) {
            let all: Vec<_> = transforms.iter().chain(&*self.transforms.read()).cloned().collect();
            for transform in all {
                goal = self.unless_stopped(transform.apply(goal)).await?;
            }
        }
        let urn = goal.urn(&self.run);
        if matches!(goal.kind, Kind::Remote) {
            self.remote_transforms.lock().insert(urn.clone(), own);
        } else {
            transforms.splice(0..0, self.remote_transforms.lock().remove(&urn).unwrap_or_default());
            absorb_outputs(&mut goal);
        }
        if goal.inputs.values().any(|value| is_deeper_than(value, MAX_DEPTH)) {
            bail!("an input is nested more than {MAX_DEPTH} levels deep");
        }
        self.events.learn_all(&goal.inputs);
        self.events.learn(&goal.options.replacement_trigger);

        let mut providers = BTreeMap::from_iter(inherited.providers.clone());
        providers.extend(goal.options.providers.clone());
        providers
            .extend(goal.provider.explicit.iter().map(|own| (package_of(own.urn.ty()).into(), own.clone())));
        if matches!(goal.kind, Kind::Component) || urn.is_provider() {
            goal.provider.explicit = None;
        } else {
            let package = package_of(&goal.ty);
            goal.provider.explicit = goal.provider.explicit.or_else(|| providers.get(package).cloned());
            goal.provider.explicit =
                Some(Box::pin(self.choose_provider(package, &goal.provider, None)).await?);
            goal.options.providers = providers.clone();
        }
        let legacy = Legacy {
            aliases: aliases(&self.run, &goal, &inherited.aliases)?,
            protect: goal.options.protect,
            retain_on_delete: goal.options.retain_on_delete,
            deleted_with: goal.options.deleted_with.clone(),
            providers: Box::from_iter(providers),
            transforms,
        };
        Ok((goal, legacy))
    }

    pub(super) fn legacy_of(&self, parent: Option<&Urn>) -> Result<Arc<Legacy>> {
        let Some(parent) = parent else { return Ok(Arc::default()) };
        let ledger = self.ledger.lock();
        match ledger.declared.get(parent) {
            Some(declared) => Ok(declared.legacy.clone()),
            None if self.conventions.adds_only && ledger.live(parent).is_some() => Ok(Arc::default()),
            None => Err(failure!("the parent `{parent}` has not been declared")),
        }
    }
}

/// Turns the dependencies that inputs carry inside them into the goal's own.
fn absorb_outputs(goal: &mut Goal) {
    for (key, value) in goal.inputs.clone().iter() {
        if value.any(&mut |part| matches!(part, Value::Output(_))) {
            let found = goal.property_dependencies.entry(key.clone()).or_default();
            goal.inputs.insert(key.clone(), value.without_outputs(found));
            goal.dependencies.extend(found.iter().cloned());
        }
    }
    goal.options.replacement_trigger = goal.options.replacement_trigger.without_outputs(&mut Vec::new());
    // SDKs send sets, in an order that varies from run to run.
    for urns in [&mut goal.dependencies].into_iter().chain(goal.property_dependencies.values_mut()) {
        urns.sort();
        urns.dedup();
    }
    goal.property_dependencies.retain(|_, urns| !urns.is_empty());
}

fn is_deeper_than(value: &Value, depth: usize) -> bool {
    match value.reveal() {
        Value::List(items) | Value::Set(items) => {
            depth == 0 || items.iter().any(|item| is_deeper_than(item, depth - 1))
        }
        Value::Map(map) => depth == 0 || map.values().any(|item| is_deeper_than(item, depth - 1)),
        _ => false,
    }
}

/// Every URN that the resource may be stored under: its own aliases, and those that follow from its parent's.
fn aliases(run: &Run, goal: &Goal, parent_aliases: &[Urn]) -> Result<Vec<Urn>> {
    let own = goal.options.aliases.iter().map(|alias| match alias {
        Alias::Urn(urn) => urn.clone(),
        Alias::Spec { name, ty, stack, project, parent } => Urn::new(
            stack.as_ref().unwrap_or(&run.stack),
            project.as_ref().unwrap_or(&run.project),
            match parent {
                AliasParent::Same => goal.parent.as_ref(),
                AliasParent::None => None,
                AliasParent::Urn(urn) => Some(urn),
            },
            ty.as_ref().unwrap_or(&goal.ty),
            name.as_ref().unwrap_or(&goal.name),
        ),
    });
    let mut all: Vec<Urn> = own.collect();
    // An address says where it moved from in full, and its name has nothing to do with its parent's.
    if let Some(parent) = goal.parent.as_ref().filter(|_| goal.placement.is_none()) {
        if parent_aliases.len().saturating_mul(all.len() + 1) > MAX_ALIASES {
            return Err(failure!(
                "`{}` and its parents have more than {MAX_ALIASES} combinations of aliases",
                goal.name
            )
            .with_hint("remove the aliases that every stack has already been updated with"));
        }
        let identities: Vec<Urn> = std::iter::once(goal.urn(run)).chain(all.clone()).collect();
        for old_parent in parent_aliases {
            all.extend(identities.iter().map(|identity| {
                // Children are by convention named after their parent, and were renamed with it.
                let name = match identity.name().strip_prefix(parent.name()) {
                    Some(rest) => format!("{}{rest}", old_parent.name()),
                    None => identity.name().to_owned(),
                };
                Urn::new(old_parent.stack(), old_parent.project(), Some(old_parent), identity.ty(), &name)
            }));
        }
    }
    let mut seen = HashSet::new();
    all.retain(|alias| seen.insert(alias.clone()));
    Ok(all)
}

/// The entry that a prepared goal asks for.
pub(super) fn wanted(urn: Urn, goal: &Goal) -> Resource {
    let options = &goal.options;
    let mut inputs: Map = goal.inputs.clone();
    if let Some(package) =
        goal.provider.package.as_ref().filter(|_| goal.ty.starts_with(PROVIDER_TYPE_PREFIX))
    {
        inputs = package.written_to(inputs);
    }
    let mut resource = Resource {
        custom: !matches!(goal.kind, Kind::Component),
        external: matches!(goal.kind, Kind::Read { .. } | Kind::Data { .. }),
        inputs,
        parent: goal.parent.clone(),
        provider: goal.provider.explicit.clone(),
        dependencies: goal.dependencies.clone(),
        property_dependencies: goal.property_dependencies.clone().into(),
        placement: goal.placement.clone(),
        source_position: goal.source_position.clone(),
        notes: goal.notes.clone().unwrap_or_default(),
        ..Resource::new(urn)
    };
    resource.protect = options.protect == Some(true) && !resource.external;
    resource.retain_on_delete = options.retain_on_delete == Some(true) && !resource.external;
    resource.edit_settings(|settings| {
        *settings = Settings {
            additional_secret_outputs: options.additional_secret_outputs.clone(),
            aliases: Vec::new(),
            timeouts: options.timeouts,
            import_id: None,
            deleted_with: options.deleted_with.clone(),
            replace_with: options.replace_with.clone(),
            ignore_changes: options.ignore_changes.clone(),
            replace_on_changes: options.replace_on_changes.clone(),
            hide_diffs: options.hide_diffs.clone(),
            replacement_trigger: options.replacement_trigger.clone(),
            hooks: options.hooks.clone(),
        };
    });
    resource
}
