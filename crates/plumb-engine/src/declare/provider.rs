//! Provider resources: those that a program declares, and the defaults that the engine declares for it.

use std::sync::Arc;

use plumb_core::{
    Action, Diff, Failure, Goal, Kind, Map, Op, PROVIDER_TYPE_PREFIX, PackageSpec, ProviderChoice,
    ProviderRef, Reason, Removal, Resource, Result, Role, Status, Step, Text, Urn, Value, failure,
};

use super::{Declaration, Settled};
use crate::{
    decide::{Decision, decide},
    engine::Engine,
    providers::Instance,
};

const DISABLED_DEFAULTS: &str = "pulumi:disable-default-providers";

/// A configuration that has been checked, and the process that checked it.
struct Checked {
    inputs: Map,
    diff: Diff,
    package: PackageSpec,
    /// The version that a constraint led to.
    version: Option<Value>,
    /// `Ok` if it is already configured, as the stored provider.
    process: Result<Instance, crate::providers::Coming>,
}

impl Engine {
    /// The provider that serves `package`: the one named, or else the parent's, or else the default.
    pub async fn choose_provider(
        self: &Arc<Self>,
        package: &str,
        choice: &ProviderChoice,
        parent: Option<&Urn>,
    ) -> Result<ProviderRef> {
        if let Some(explicit) = &choice.explicit {
            return Ok(explicit.clone());
        }
        if let Some(inherited) =
            self.legacy_of(parent).ok().and_then(|legacy| legacy.provider(package).cloned())
        {
            return Ok(inherited);
        }
        let spec = choice.package.clone().unwrap_or_else(|| PackageSpec::named(package));
        let (package, name) = (spec.package().clone(), default_name(&spec));
        let key = (package.clone(), name.clone());
        let declare = async {
            self.check_default_allowed(&package)?;
            let mut goal = Goal::new(Kind::Custom, format!("{PROVIDER_TYPE_PREFIX}{package}"), name);
            goal.inputs =
                if &*package == "pulumi" { Map::new() } else { self.run.config.of_package(&package) };
            goal.provider.package = Some(spec);
            let registered = self.spawn_registration(goal).await?;
            if registered.status == Status::Failed {
                Err(Failure::reported())
            } else {
                Ok(registered.as_provider())
            }
        };
        self.providers.defaults.get(key, declare).await
    }

    fn check_default_allowed(&self, package: &str) -> Result<()> {
        let Some(setting) = self.run.config.get(DISABLED_DEFAULTS).filter(|_| package != "pulumi") else {
            return Ok(());
        };
        let list = match setting.reveal() {
            Value::String(text) => plumb_core::json::parse_exact(text).unwrap_or_default(),
            other => other.clone(),
        };
        let names = list
            .as_list()
            .ok_or_else(|| failure!("`{DISABLED_DEFAULTS}` must be a list of package names"))?;
        if names.iter().filter_map(Value::as_str).any(|name| name == "*" || name == package) {
            return Err(failure!(
                "the default provider for `{package}` is disabled by `{DISABLED_DEFAULTS}`"
            )
            .with_hint("give the resource or the call an explicit provider"));
        }
        Ok(())
    }

    pub(super) async fn declare_provider(self: &Arc<Self>, declaration: &Declaration) -> Result<Settled> {
        let stored = self.stored_entry(declaration).await?;
        let old = stored.as_ref().map(|(_, old)| old);
        let mut checked = self.check_config(declaration, old).await?;
        let unstored = declaration.wanted.role() == Role::Scaffolding;
        let options = &declaration.goal.options;
        let decision = match old {
            None => None,
            Some(_) if unstored => Some(Decision::Same),
            Some(old) => Some(match self.forced_replacement(declaration, old).await? {
                Some(reason) => Decision::Replace(reason),
                None => decide(old, &mut checked.diff, &options.replace_on_changes),
            }),
        };
        let (action, reason) = match decision {
            None => (Action::Create, Reason::NotInState),
            Some(Decision::Same) => (Action::Same, Reason::Unchanged),
            Some(Decision::Update(reason)) => (Action::Update, reason),
            Some(Decision::Replace(reason)) => (Action::Replace, reason),
        };
        let kept = old.filter(|_| action != Action::Replace);
        let mut new = kept.map_or_else(|| declaration.fresh(), |old| declaration.continuing(old));
        new.id = new.id.or_else(|| (!self.run.preview).then(new_id));
        new.inputs = if unstored { checked.package.written_to(Map::new()) } else { checked.inputs.clone() };
        new.outputs = new
            .inputs
            .iter()
            .filter(|(key, _)| &***key != plumb_core::INTERNAL_KEY)
            .map(|(k, v)| (k.clone(), v.clone()))
            .collect();
        if let Some(version) = checked.version.take() {
            new.outputs.insert("version", version);
        }
        self.note_release(old.map(|old| &**old), &new, &checked.package);
        self.mark_secrets(&mut new, plumb_core::Traits::default());
        if !unstored {
            self.judge(&new, options.delete_before_replace).await?;
        }
        let new = Arc::new(new);

        if let Some((slot, old)) = &stored {
            if action == Action::Replace {
                if new.protect {
                    self.check_unprotected(old, Removal::Replaced)?;
                }
                if options.delete_before_replace.unwrap_or(checked.diff.delete_first) {
                    self.delete_ahead(*slot, old, &reason).await?;
                }
            }
            self.rename(declaration, *slot, old, &declaration.renamed(old));
        }
        let step = Step { diff: checked.diff.clone(), ..declaration.step(Op::Same, &reason, old, &new) };
        self.configure(&new, checked, unstored).await?;
        match stored.as_ref().filter(|_| kept.is_some()) {
            Some((slot, _)) => self.ledger.lock().put(*slot, new.clone()),
            None => self.ledger.lock().store_new(&new),
        }
        let ops: &[Op] = match action {
            Action::Create => &[Op::Create],
            Action::Update => &[Op::Update],
            Action::Replace => &[Op::CreateReplacement, Op::Replace],
            _ => &[Op::Same],
        };
        let step = self.explained(step);
        ops.iter().for_each(|op| self.pass(Step { op: *op, ..step.clone() }));
        Ok(Settled::new(action, reason))
    }

    /// Configures a provider for this run alone, as a destroy or a refresh that runs the program does.
    pub(super) async fn declare_passing_provider(&self, declaration: &Declaration) -> Result<Settled> {
        let old = self.stored_entry(declaration).await?.map(|(_, old)| old);
        let checked = self.check_config(declaration, old.as_ref()).await?;
        let unstored = declaration.wanted.role() == Role::Scaffolding;
        // The stored objects are where the stored configuration says, not where an incompatible one does.
        let id = old.as_ref().filter(|_| unstored || !checked.diff.replaces()).and_then(|old| old.id.clone());
        let id = Some(id.unwrap_or_else(new_id));
        let new = Arc::new(Resource { id, outputs: checked.inputs.clone(), ..declaration.wanted.clone() });
        self.configure(&new, checked, unstored).await?;
        if let Some(old) = old.filter(|old| old.urn != new.urn && old.id == new.id)
            && let (Some(reference), Some(instance)) =
                (old.as_provider(), new.as_provider().and_then(|r| self.providers.instance(&r)))
        {
            self.providers.install(reference, instance);
            let _ = self.providers.declared(&old.urn).set(true);
        }
        Ok(Settled { answer: Some(new), ..Settled::new(Action::Same, Reason::Unchanged) })
    }

    async fn check_config(&self, declaration: &Declaration, old: Option<&Arc<Resource>>) -> Result<Checked> {
        let old = old.filter(|_| declaration.wanted.role() != Role::Scaffolding);
        let mut inputs = declaration.wanted.inputs.clone();
        for path in declaration.goal.options.ignore_changes.iter().filter(|_| old.is_some()) {
            inputs = path.keep_old(&old.map(|old| old.inputs.clone()).unwrap_or_default(), &inputs)?;
        }
        let package = match &declaration.goal.provider.package {
            Some(package) if package.terraform_source.is_some() => package.clone(),
            _ => PackageSpec::of_provider(declaration.wanted.ty(), &inputs)?,
        };
        let same_plugin = |old: &&Arc<Resource>| {
            PackageSpec::of_provider(old.ty(), &old.inputs).is_ok_and(|p| p == package)
        };
        let running = old.filter(same_plugin).and_then(|old| self.providers.instance(&old.as_provider()?));
        // One that could not be configured as it was stored may be what the program is here to put right.
        let running = running.filter(|instance| matches!(instance.provider.peek(), Some(Ok(_))));
        let process = running.ok_or_else(|| self.providers.start(package.clone()));
        let coming = process.as_ref().map_or_else(Clone::clone, |instance| instance.provider.clone());
        let provider = self.unless_stopped(coming).await?;
        let planned =
            self.look(provider.plan_config(declaration.urn(), old.map(|old| &**old), &inputs)).await?;
        let inputs = match package.terraform_source {
            Some(_) => planned.inputs.marked_like(&inputs),
            None => package.written_to(planned.inputs.marked_like(&inputs)),
        };
        self.events.learn_all(&inputs);
        let version = planned.outputs.get("version").filter(|_| package.terraform_source.is_some()).cloned();
        Ok(Checked { inputs, diff: planned.diff, package, version, process })
    }

    async fn configure(&self, provider: &Resource, checked: Checked, wait: bool) -> Result<()> {
        let reference =
            provider.as_provider().ok_or_else(|| failure!("`{}` is not a provider", provider.urn))?;
        let instance = match checked.process {
            Ok(instance) if instance.inputs.same_as(&checked.inputs) => instance,
            Ok(_) => Instance::configure(self.providers.start(checked.package), &reference, &checked.inputs),
            Err(started) => Instance::configure(started, &reference, &checked.inputs),
        };
        if wait {
            self.unless_stopped(instance.provider.clone()).await?;
        }
        self.providers.install(reference, instance);
        Ok(())
    }
}

fn new_id() -> Text {
    uuid::Uuid::new_v4().to_string().into()
}

/// Pulumi's name for a default provider, which stored states have in their URNs.
fn default_name(spec: &PackageSpec) -> String {
    let mut name = "default".to_owned();
    if let Some(version) = spec.package_version() {
        name = format!("{name}_{}", version.replace(['.', '-', '+'], "_"));
    }
    if let Some(url) = &spec.download_url {
        let allowed = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
        let parts = url.split('/').filter(|part| !part.is_empty());
        let parts: Vec<String> = parts.map(|part| part.replace(|c| !allowed(c), "_")).collect();
        name = format!("{name}_{}", parts.join("/"));
    }
    name
}
