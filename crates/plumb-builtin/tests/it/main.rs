//! Drives the built-in providers as the engine does, on a real folder and a real shell.

mod local;
mod pulumi;
mod terraform;

use std::sync::Arc;

use plumb_builtin::Builtins;
use plumb_core::{
    Applied, Events, Map, Object, Operation, PackageSpec, PlanRequest, Planned, Provider, ProviderHost,
    Purpose, ReadRequest, Resource, Result, StackReader, Subject, Urn, Value, async_trait, bail, json,
    package_of,
};

struct OneStack;

#[async_trait]
impl StackReader for OneStack {
    async fn outputs(&self, name: &str) -> Result<Map> {
        if name != "base" {
            bail!("no stack named `{name}`");
        }
        Ok(Map::from([("port", Value::from(80)), ("token", Value::from("hush").into_secret())]))
    }
}

/// One resource of one type, in a folder of its own.
struct Bench {
    folder: tempfile::TempDir,
    provider: Arc<dyn Provider>,
    urn: Urn,
}

impl Bench {
    async fn new(ty: &str) -> Self {
        Self::of_package(PackageSpec::named(package_of(ty)), ty).await
    }

    async fn of_package(package: PackageSpec, ty: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let host = Builtins::new(folder.path(), Events::discarded(), Arc::new(OneStack));
        let provider = host.start(&package).await.unwrap();
        Self { folder, provider, urn: Urn::new("dev", "demo", None, ty, "it") }
    }

    async fn plan(&self, old: Option<&Resource>, inputs: &Map) -> Result<Planned> {
        let request = PlanRequest {
            urn: &self.urn,
            old,
            inputs,
            attempted: None,
            ignore_changes: &[],
            seed: &[0; 32],
            naming: None,
            purpose: Purpose::Update,
        };
        self.provider.plan(request).await
    }

    async fn apply(&self, old: Option<&Resource>, inputs: &Map) -> Result<Resource> {
        let (urn, planned) = (&self.urn, &self.plan(old, inputs).await?);
        let operation = match old {
            None => Operation::Create { urn, planned, timeout: 0.0 },
            Some(old) => Operation::Update { urn, old, planned, ignore_changes: &[], timeout: 0.0 },
        };
        match self.provider.apply(operation).await {
            Applied::Done(Some(Object { id, outputs, data, .. })) => {
                let inputs = planned.inputs.clone();
                Ok(Resource { id, inputs, outputs, provider_data: data, ..Resource::new(urn.clone()) })
            }
            Applied::Failed { failure, .. } => Err(failure),
            other => panic!("{other:?}"),
        }
    }

    async fn read(&self, subject: Subject<'_>) -> Result<Option<Object>> {
        self.provider.read(ReadRequest { urn: &self.urn, subject, timeout: 0.0 }).await
    }

    async fn delete(&self, old: &Resource) {
        assert!(matches!(
            self.provider.apply(Operation::Delete { old, timeout: 0.0 }).await,
            Applied::Done(None)
        ));
    }

    fn text(&self, path: &str) -> Option<String> {
        std::fs::read_to_string(self.folder.path().join(path)).ok()
    }
}

fn inputs(text: &str) -> Map {
    json::parse_exact(text).unwrap().as_map().unwrap().clone()
}
