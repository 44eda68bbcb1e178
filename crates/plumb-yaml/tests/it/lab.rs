//! A provider whose outputs are its inputs and its region.

use std::{
    path::Path,
    sync::{Arc, OnceLock},
};

use plumb_builtin::Builtins;
use plumb_core::{
    Applied, Diff, Events, Goal, Kind, Map, Monitor, Object, Operation, PackageSpec, PlanRequest, Planned,
    Provider, ProviderHost, ReadRequest, Reference, Registered, Resource, Result, Returned, StackReader,
    Subject, Text, Traits, Urn, Value, async_trait, bail,
};
use tokio::sync::Barrier;

pub struct Host(Builtins);

impl Host {
    pub fn new(root: &Path, events: &Events) -> Self {
        Self(Builtins::new(root, events.clone(), Arc::new(OtherStacks)))
    }
}

struct OtherStacks;

#[async_trait]
impl StackReader for OtherStacks {
    async fn outputs(&self, name: &str) -> Result<Map> {
        Ok(Map::from([("from", name)]))
    }
}

#[async_trait]
impl ProviderHost for Host {
    async fn start(&self, package: &PackageSpec) -> Result<Arc<dyn Provider>> {
        if Builtins::serves(package) {
            return self.0.start(package).await;
        }
        Ok(Arc::new(Lab { region: OnceLock::new(), meeting: Barrier::new(3) }))
    }

    async fn schema(&self, package: &PackageSpec) -> Result<Text> {
        match &**package.package() {
            "lab" => Ok(include_str!("lab.json").into()),
            _ if Builtins::serves(package) => self.0.schema(package).await,
            _ => bail!("no such plugin"),
        }
    }
}

struct Lab {
    region: OnceLock<Value>,
    /// A `Meeting` is created only when three are being created at once.
    meeting: Barrier,
}

impl Lab {
    fn echo(&self, inputs: &Map) -> Map {
        inputs.clone().with("region", self.region.get().cloned())
    }
}

#[async_trait]
impl Provider for Lab {
    fn traits(&self) -> Traits {
        Traits::default()
    }

    async fn plan_config(&self, _: &Urn, _: Option<&Resource>, inputs: &Map) -> Result<Planned> {
        Ok(Planned { inputs: inputs.clone(), ..Planned::default() })
    }

    async fn configure(&self, _: &Urn, _: &str, inputs: &Map) -> Result<()> {
        self.region.get_or_init(|| inputs.get("region").cloned().into());
        Ok(())
    }

    async fn read(&self, request: ReadRequest<'_>) -> Result<Option<Object>> {
        let Subject::Existing { id, known } = request.subject else { bail!("only `get` is expected") };
        Ok(Some(Object {
            id: Some(id.into()),
            outputs: self.echo(known).with("value", id),
            ..Object::default()
        }))
    }

    async fn plan(&self, request: PlanRequest<'_>) -> Result<Planned> {
        let diff = request.old.map(|old| Diff::between(&old.inputs, request.inputs)).unwrap_or_default();
        Ok(Planned { inputs: request.inputs.clone(), diff, ..Planned::default() })
    }

    async fn apply(&self, operation: Operation<'_>) -> Applied {
        if operation.urn().ty() == "lab:index:Meeting" {
            self.meeting.wait().await;
        }
        Applied::Done(operation.planned().map(|planned| Object {
            id: Some(format!("id-{}", operation.urn().name()).into()),
            outputs: self.echo(&planned.inputs),
            ..Object::default()
        }))
    }

    async fn invoke(&self, _: &str, arguments: &Map, _: bool) -> Result<Returned> {
        assert!(!arguments.contains_unknown());
        Ok(Returned { values: self.echo(&arguments.reveal_all()), ..Returned::default() })
    }

    async fn construct(&self, goal: &Goal, monitor: Arc<dyn Monitor>) -> Result<Registered> {
        let group = monitor.register(Goal { kind: Kind::Component, ..goal.clone() }).await?;
        let member = Goal {
            parent: Some(group.urn.clone()),
            inputs: Map::from([("label", "inner")]),
            ..Goal::new(Kind::Custom, "lab:net/thing:Thing", "member")
        };
        let member = monitor.register(member).await?;
        let reference = Reference { urn: member.urn, id: member.id.into(), package_version: "".into() };
        Ok(Registered { outputs: Map::from([("member", Value::Reference(reference.into()))]), ..group })
    }
}
