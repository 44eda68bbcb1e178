//! Policy packs written with Pulumi's policy SDKs.

mod config;
mod schema;

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use plumb_core::{
    Context, Diagnostic, Events, Map, PackName, PolicyPack, PolicySubject, Remediation, Resource, Result,
    Run, Violation, async_trait,
};
use plumb_plugin::Process;
use plumb_pulumi_proto::{self as pb, Enforcement, analyzer_client::AnalyzerClient};
use tonic::{Response, transport::Channel};

use crate::{
    host::Host,
    language, rpc,
    wire::{self, Dialect, PlainConfig},
};

/// The policy SDKs predate resource references.
const DIALECT: Dialect = Dialect { references: false, ..Dialect::MODERN };

/// A policy pack that the user has asked for.
#[derive(Clone, Debug)]
pub struct PolicyChoice {
    /// Holds `PulumiPolicy.yaml`.
    pub folder: PathBuf,
    /// A JSON file of enforcement levels and settings, by policy.
    pub config: Option<PathBuf>,
}

pub(crate) struct Pack {
    name: PackName,
    client: AnalyzerClient<Channel>,
    process: Arc<Process>,
    events: Events,
}

impl Pack {
    pub async fn start(host: &Host, choice: &PolicyChoice, run: &Run) -> Result<Self> {
        let given = choice.config.as_deref().map(config::read).transpose()?.unwrap_or_default();
        let folder = std::path::absolute(&choice.folder)?;
        let (mut command, version) = language::policy_command(host, &folder).await?;
        command.current_dir(&folder).envs(PlainConfig::of(&run.config).variables()?);
        let preview = run.preview.to_string();
        let facts = [
            ("ORGANIZATION", &*run.organization),
            ("PROJECT", &run.project),
            ("STACK", &run.stack),
            ("DRY_RUN", &preview),
        ];
        for (name, value) in facts {
            command.env(format!("PULUMI_{name}"), value).env(format!("PULUMI_NODEJS_{name}"), value);
        }
        let (process, address) =
            host.start_server(format!("the policy pack `{}`", choice.folder.display()), command).await?;
        let client =
            AnalyzerClient::new(rpc::connect(&address)?).max_decoding_message_size(pb::LARGEST_MESSAGE);
        let mut pack =
            Self { name: PackName::default(), client, process, events: host.settings.events.clone() };
        pack.introduce(host, &folder, run).await?;
        let info = pack.settle(pack.client.clone().get_analyzer_info(()).await).await?;
        pack.name = PackName {
            name: info.name.as_str().into(),
            version: version.unwrap_or_else(|| info.version.as_str().into()),
            path: Some(choice.folder.display().to_string().into()),
        };
        let policies = config::reconcile(&info, &given);
        let policies = policies
            .with_context(|| format!("the configuration of the policy pack `{}` is not valid", info.name))?;
        if info.supports_config {
            pack.settle(pack.client.clone().configure(pb::PackConfig { policies }).await).await?;
        }
        Ok(pack)
    }

    /// Newer packs are told of the stack by these calls. Older ones read the environment.
    async fn introduce(&self, host: &Host, folder: &Path, run: &Run) -> Result<()> {
        let (engine_address, folder) =
            (host.engine_address().await?.to_owned(), Some(folder.display().to_string()));
        let introduction =
            pb::Introduction { engine_address, root_directory: folder.clone(), program_directory: folder };
        self.optional(self.client.clone().handshake(introduction).await).await?;
        let config = PlainConfig::of(&run.config);
        let stack = pb::PolicyStack {
            organization: run.organization.to_string(),
            project: run.project.to_string(),
            stack: run.stack.to_string(),
            preview: run.preview,
            config: config.values,
            secret_config_keys: config.secret_keys,
            tags: Default::default(),
        };
        self.optional(self.client.clone().configure_stack(stack).await).await
    }

    async fn settle<T>(&self, answer: tonic::Result<Response<T>>) -> Result<T> {
        match answer {
            Ok(response) => Ok(response.into_inner()),
            Err(status)
                if wire::is_broken(&status)
                    && let Some(crash) = self.process.crash().await =>
            {
                Err(crash)
            }
            Err(status) => Err(wire::describe(&status).within(format!("{} failed", self.process.name()))),
        }
    }

    async fn optional<T: Default>(&self, answer: tonic::Result<Response<T>>) -> Result<T> {
        self.settle(wire::unless_unimplemented(answer).map(|reply| Response::new(reply.unwrap_or_default())))
            .await
    }

    fn violations(&self, reply: pb::Findings, subject: Option<&Resource>) -> Vec<Violation> {
        let findings =
            reply.findings.into_iter().filter(|finding| finding.enforcement() != Enforcement::Disabled);
        let violation = |finding: pb::Finding| Violation {
            pack: self.name.clone(),
            // What a remediation has left uncorrected is not allowed either.
            mandatory: finding.enforcement() != Enforcement::Advisory,
            urn: finding.urn.parse().ok().or_else(|| subject.map(|subject| subject.urn.clone())),
            policy: finding.policy.into(),
            message: finding.message.trim_end().to_owned(),
        };
        findings.map(violation).collect()
    }
}

#[async_trait]
impl PolicyPack for Pack {
    fn name(&self) -> PackName {
        self.name.clone()
    }

    async fn remediate(&self, subject: PolicySubject<'_>) -> Result<Vec<Remediation>> {
        let reply = self
            .optional(self.client.clone().remediate(encode(subject, &subject.resource.inputs)).await)
            .await?;
        // The wire rounds large numbers, and has no sets or references. None of that is the policy's doing.
        let mut inputs = wire::decode(DIALECT.encode(&subject.resource.inputs))?;
        let (urn, mut remediations) = (&subject.resource.urn, Vec::new());
        for remedy in reply.remedies {
            if !remedy.warning.is_empty() {
                self.events.report(Diagnostic::warning(remedy.warning).about(urn));
            } else if remedy.properties.is_some() {
                let after = wire::decode(remedy.properties)?;
                let before = std::mem::replace(&mut inputs, after.clone());
                remediations.push(Remediation {
                    pack: self.name(),
                    policy: remedy.policy.into(),
                    urn: urn.clone(),
                    before,
                    after,
                });
            }
        }
        Ok(remediations)
    }

    async fn analyze(&self, subject: PolicySubject<'_>) -> Result<Vec<Violation>> {
        let request = encode(subject, &without_internals(&subject.resource.inputs));
        Ok(self.violations(
            self.settle(self.client.clone().analyze(request).await).await?,
            Some(subject.resource),
        ))
    }

    async fn analyze_stack(&self, resources: &[Arc<Resource>]) -> Result<Vec<Violation>> {
        let providers: std::collections::HashMap<_, _> = resources
            .iter()
            .filter(|resource| resource.urn.is_provider())
            .map(|provider| (&provider.urn, &**provider))
            .collect();
        let describe = |resource: &Arc<Resource>| {
            let provider =
                resource.provider.as_ref().and_then(|reference| providers.get(&reference.urn).copied());
            encode(
                PolicySubject { resource, provider, delete_before_replace: None },
                &without_internals(&resource.outputs),
            )
        };
        let request = pb::PolicyResources { resources: resources.iter().map(describe).collect() };
        Ok(self.violations(self.optional(self.client.clone().analyze_stack(request).await).await?, None))
    }
}

fn without_internals(properties: &Map) -> Map {
    properties.clone().into_iter().filter(|(key, _)| !key.starts_with("__")).collect()
}

fn identify(resource: &Resource, properties: &Map) -> pb::PolicyResource {
    pb::PolicyResource {
        r#type: resource.ty().to_owned(),
        urn: resource.urn.to_string(),
        name: resource.urn.name().to_owned(),
        properties: DIALECT.encode(properties),
        ..Default::default()
    }
}

fn encode(subject: PolicySubject<'_>, properties: &Map) -> pb::PolicyResource {
    let (resource, settings) = (subject.resource, subject.resource.settings());
    let plumb_core::Timeouts { create, update, delete, read } = settings.timeouts;
    let parent = wire::optional_string(resource.parent.as_ref());
    pb::PolicyResource {
        options: Some(pb::PolicyOptions {
            protect: resource.protect,
            ignore_changes: wire::strings(&settings.ignore_changes),
            delete_before_replace: subject.delete_before_replace.unwrap_or_default(),
            delete_before_replace_defined: subject.delete_before_replace.is_some(),
            additional_secret_outputs: wire::strings(&settings.additional_secret_outputs),
            aliases: wire::strings(&settings.aliases),
            timeouts: Some(pb::PolicyTimeouts { create, update, delete, read }),
            parent: parent.clone(),
        }),
        provider: subject
            .provider
            .map(|provider| Box::new(identify(provider, &without_internals(&provider.inputs)))),
        parent,
        dependencies: wire::strings(&resource.dependencies),
        property_dependencies: wire::encode_dependencies(resource.property_dependencies.iter()),
        ..identify(resource, properties)
    }
}
