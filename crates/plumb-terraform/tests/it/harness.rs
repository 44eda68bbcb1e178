//! Drives one provider as the engine would.

use std::{path::PathBuf, process::Command, sync::Arc};

use parking_lot::Mutex;
use plumb_core::{
    Applied, Diagnostic, Event, Events, Map, Object, Operation, PackageSpec, PlanRequest, Planned,
    PropertyPath, Provider, ProviderHost, Purpose, ReadRequest, Resource, Result, Subject, Urn, json,
};
use plumb_registry::{CliConfig, Installer};
use plumb_terraform::Terraform;
use tempfile::TempDir;

const LAB_SOURCES: [(&str, &str); 4] = [
    ("go.mod", include_str!("../provider/go.mod")),
    ("go.sum", include_str!("../provider/go.sum")),
    ("main.go", include_str!("../provider/main.go")),
    ("server.go", include_str!("../provider/server.go")),
];

pub struct Bench {
    pub folder: TempDir,
    pub host: Terraform,
    pub spec: PackageSpec,
    pub provider: Arc<dyn Provider>,
    pub diagnostics: Arc<Mutex<Vec<Diagnostic>>>,
}

impl Bench {
    /// One of HashiCorp's providers, or `lab`, by Terraform's names.
    pub async fn native(name: &str) -> Option<Self> {
        Self::start(name, false).await
    }

    pub async fn bridged(name: &str) -> Option<Self> {
        Self::start(name, true).await
    }

    async fn start(name: &str, is_bridged: bool) -> Option<Self> {
        let config = match name {
            "lab" => format!(
                "provider_installation {{\n dev_overrides {{ \"hashicorp/lab\" = {:?} }}\n}}",
                lab_provider()?
            ),
            _ => std::fs::read_to_string(plumb_testkit::terraform_cli_config()?).unwrap(),
        };
        let (folder, diagnostics) = (TempDir::new().unwrap(), Arc::new(Mutex::new(Vec::new())));
        let heard = diagnostics.clone();
        let events = Events::new(Arc::new(move |event| {
            if let Event::Diagnostic(diagnostic) = event {
                heard.lock().push(diagnostic);
            }
        }));
        let cache = folder.path().join("cache");
        let installer = Installer::new(
            folder.path(),
            cache.clone(),
            CliConfig::parse(&config).unwrap(),
            Events::discarded(),
        );
        let host = Terraform::with_installer(folder.path(), events, installer, cache);
        let source = format!("registry.opentofu.org/hashicorp/{name}");
        let spec = match is_bridged {
            true => host.parameterize(&[source]).await.unwrap(),
            false => PackageSpec { terraform_source: Some(source.into()), ..PackageSpec::named(name) },
        };
        let provider = host.start(&spec).await.unwrap();
        provider.configure(&urn("pulumi:providers:any"), "id", &Map::new()).await.unwrap();
        Some(Self { folder, host, spec, provider, diagnostics })
    }

    /// Begins another run of the same command.
    pub async fn reconfigure(&mut self, settings: Map) -> Result<()> {
        self.provider.close().await;
        self.provider = self.host.start(&self.spec).await?;
        self.provider.configure(&urn("pulumi:providers:any"), "id", &settings).await
    }

    pub async fn plan_with(
        &self,
        urn: &Urn,
        old: Option<&Resource>,
        inputs: &Map,
        ignored: &[&str],
    ) -> Result<Planned> {
        let ignored: Vec<PropertyPath> = ignored.iter().map(|path| path.parse().unwrap()).collect();
        let purpose = Purpose::Update;
        let request = PlanRequest {
            urn,
            old,
            inputs,
            attempted: None,
            ignore_changes: &ignored,
            seed: &[7; 32],
            naming: None,
            purpose,
        };
        self.provider.plan(request).await
    }

    /// Each change as `Kind path`, with `!` after one that replaces.
    pub async fn diff(&self, old: &Resource, inputs: &Map, ignored: &[&str]) -> Vec<String> {
        let changes = self.plan_with(&old.urn, Some(old), inputs, ignored).await.unwrap().diff.changes;
        changes
            .iter()
            .map(|one| format!("{:?} {}{}", one.kind, one.path, if one.replaces { "!" } else { "" }))
            .collect()
    }

    pub async fn try_create(&self, token: &str, inputs: &Map) -> (Planned, Applied) {
        let urn = urn(token);
        let planned = self.plan_with(&urn, None, inputs, &[]).await.unwrap();
        let applied =
            self.provider.apply(Operation::Create { urn: &urn, planned: &planned, timeout: 0.0 }).await;
        (planned, applied)
    }

    pub async fn create(&self, token: &str, inputs: &Map) -> Resource {
        let (planned, applied) = self.try_create(token, inputs).await;
        Resource { inputs: planned.inputs, ..resource(token, done(applied).unwrap()) }
    }

    pub async fn update(&self, old: &Resource, inputs: &Map) -> Resource {
        let planned = self.plan_with(&old.urn, Some(old), inputs, &[]).await.unwrap();
        let update =
            Operation::Update { urn: &old.urn, old, planned: &planned, ignore_changes: &[], timeout: 0.0 };
        let object = done(self.provider.apply(update).await).unwrap();
        Resource { inputs: planned.inputs, ..resource(old.ty(), object) }
    }

    pub async fn delete(&self, old: &Resource) {
        assert_eq!(done(self.provider.apply(Operation::Delete { old, timeout: 0.0 }).await), None);
    }

    pub async fn read(&self, token: &str, subject: Subject<'_>) -> Option<Object> {
        self.provider.read(ReadRequest { urn: &urn(token), subject, timeout: 0.0 }).await.unwrap()
    }

    pub async fn wait_for(&self, call: &str) {
        let log = self.folder.path().join("calls.log");
        let seen = async {
            while !std::fs::read_to_string(&log).unwrap_or_default().contains(call) {
                tokio::time::sleep(std::time::Duration::from_millis(10)).await;
            }
        };
        tokio::time::timeout(std::time::Duration::from_secs(30), seen).await.unwrap();
        self.calls();
    }

    /// What the provider `lab` has been asked since the last look.
    pub fn calls(&self) -> Vec<String> {
        let log = self.folder.path().join("calls.log");
        let text = std::fs::read_to_string(&log).unwrap_or_default();
        std::fs::write(log, "").unwrap();
        text.lines().map(str::to_owned).collect()
    }
}

fn done(applied: Applied) -> Option<Object> {
    match applied {
        Applied::Done(object) => object,
        other => panic!("{other:?}"),
    }
}

pub fn urn(token: &str) -> Urn {
    Urn::from_parts("dev", "demo", token, "main")
}

pub fn resource(token: &str, object: Object) -> Resource {
    Resource {
        custom: true,
        id: object.id,
        outputs: object.outputs,
        provider_data: object.data,
        ..Resource::new(urn(token))
    }
}

pub fn map(text: &str) -> Map {
    json::parse_exact(text).unwrap().as_map().unwrap().clone()
}

/// The folder that holds the provider in `tests/provider`, built.
fn lab_provider() -> Option<PathBuf> {
    let go = plumb_testkit::require("go")?;
    let sources =
        aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, format!("{LAB_SOURCES:?}").as_bytes());
    plumb_testkit::tool(
        &format!("terraform-provider-lab-{}", hex::encode(&sources.as_ref()[..6])),
        |folder| {
            plumb_testkit::write_files(folder, &LAB_SOURCES);
            plumb_testkit::run(
                Command::new(go).args(["build", "-o", "terraform-provider-lab"]).current_dir(folder),
            )
        },
    )
}
