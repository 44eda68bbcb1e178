//! The provider of a module's package. It manages no object itself.

use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use parking_lot::Mutex;
use plumb_core::{
    Applied, Diff, Failure, Goal, INTERNAL_KEY, Map, Monitor, Object, Operation, PackageSpec, PlanRequest,
    Planned, Provider, ReadRequest, Registered, Resource, Result, Traits, Urn, Value, async_trait, bail,
    failure, json,
};
use plumb_hcl::{Construction, Families};

use crate::{Modules, supply::Supply};

/// Inputs that the engine and the SDKs give to every provider.
const COMMON_INPUTS: [&str; 3] = ["version", "pluginDownloadURL", INTERNAL_KEY];

pub struct ModuleProvider {
    host: Modules,
    package: PackageSpec,
    /// By the name of each provider configuration that the module uses.
    settings: Mutex<Map>,
    families: OnceLock<Families>,
}

impl ModuleProvider {
    pub fn new(host: Modules, package: PackageSpec) -> Self {
        Self { host, package, settings: Mutex::default(), families: OnceLock::new() }
    }

    fn only_components(urn: &Urn) -> Failure {
        failure!("`{}` is not a component, so it comes from Pulumi's own `terraform-module` plugin", urn.name())
            .with_hint("plumb cannot take over that plugin's state; run the module as a new component, and import its objects")
    }
}

#[async_trait]
impl Provider for ModuleProvider {
    fn traits(&self) -> Traits {
        Traits::default()
    }

    async fn plan_config(&self, _: &Urn, old: Option<&Resource>, inputs: &Map) -> Result<Planned> {
        let checked = inputs.iter().map(|(key, value)| {
            Ok((
                key.clone(),
                if COMMON_INPUTS.contains(&&**key) { value.clone() } else { parsed(key, value)? },
            ))
        });
        let inputs: Map = checked.collect::<Result<_>>()?;
        let diff = old.map(|old| Diff::between(&old.inputs, &inputs)).unwrap_or_default();
        Ok(Planned { inputs, diff, ..Planned::default() })
    }

    async fn configure(&self, _: &Urn, _: &str, inputs: &Map) -> Result<()> {
        let own = inputs
            .clone()
            .into_iter()
            .filter(|(key, value)| !COMMON_INPUTS.contains(&&**key) && !value.is_null());
        *self.settings.lock() = own.collect();
        Ok(())
    }

    async fn read(&self, request: ReadRequest<'_>) -> Result<Option<Object>> {
        Err(Self::only_components(request.urn))
    }

    async fn plan(&self, request: PlanRequest<'_>) -> Result<Planned> {
        Err(Self::only_components(request.urn))
    }

    async fn apply(&self, operation: Operation<'_>) -> Applied {
        Self::only_components(operation.urn()).into()
    }

    async fn construct(&self, goal: &Goal, monitor: Arc<dyn Monitor>) -> Result<Registered> {
        if *goal.ty != format!("{}:index:Module", self.package.package()) {
            bail!("`{}` has no component `{}`", self.package, goal.ty);
        }
        let (callee, given) = (self.host.callee(&self.package).await?, self.settings.lock().clone());
        if let Some(stray) = given.keys().find(|name| !callee.providers.contains(&***name)) {
            let used = callee.providers.iter().map(|name| format!("`{name}`")).join(", ");
            return Err(failure!("the module `{}` uses no provider `{stray}`", self.package.package())
                .with_hint(format!("it uses {}", if used.is_empty() { "none" } else { &used })));
        }
        let supplier = Arc::new(Supply {
            host: self.host.clone(),
            monitor: monitor.clone(),
            given,
            providers: goal.options.providers.clone(),
        });
        let families = self.families.get_or_init(|| Families::new(monitor.prior()));
        callee.construct(Construction { goal, monitor, families, supplier }).await
    }
}

/// SDKs and a stack's settings give a provider its objects as JSON text, whose keys are in no fixed order.
fn parsed(name: &str, value: &Value) -> Result<Value> {
    let Some(text) = value.reveal().as_str() else { return Ok(value.clone()) };
    let parsed =
        json::parse_exact(text).map_err(|_| failure!("the settings of `{name}` must be an object"))?;
    Ok(if value.is_secret() { parsed.into_secret() } else { parsed })
}
