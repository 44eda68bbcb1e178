//! Checking, comparing and applying a provider's configuration.

use std::collections::BTreeMap;

use futures::FutureExt;
use plumb_core::{Config, Diff, INTERNAL_KEY, Map, Planned, Resource, Result, Urn, Value, package_of};
use plumb_pulumi_proto as pb;
use tonic::{Code, Response, Status};

use super::{Adapter, Configured, Plugin, diff};
use crate::{
    plugins::Dynamic,
    wire::{self, Dialect},
};

/// Under a provider's internal inputs: for each of the user's variables, the name that the plugin sees.
pub(crate) const ENVIRONMENT_MAPPINGS: &str = "envVarMappings";

impl Adapter {
    pub(super) async fn check_config(
        &self,
        urn: &Urn,
        old: Option<&Resource>,
        inputs: &Map,
    ) -> Result<Planned> {
        self.map_environment(inputs).await?;
        let plugin = self.plugin();
        // Until it is configured, a provider has not said whether it understands secrets.
        let plain = Dialect::default();
        let request = pb::CheckRequest {
            urn: urn.to_string(),
            name: urn.name().to_owned(),
            r#type: urn.ty().to_owned(),
            old_inputs: plain.encode(&old.map(|old| settings(&old.inputs)).unwrap_or_default()),
            inputs: plain.encode(&settings(inputs)),
            ..Default::default()
        };
        let mut checked =
            match plugin.optional(self.excuse(plugin.client().check_config(request).await)).await? {
                Some(reply) => wire::accept(&reply.failures)
                    .and_then(|()| wire::decode(reply.inputs))?
                    .marked_like(inputs),
                None => inputs.clone(),
            };
        // These choose the plugin, and are not the plugin's to change.
        for (key, value) in inputs.iter().filter(|(key, _)| matches!(&***key, "version" | INTERNAL_KEY)) {
            checked.insert(key.clone(), value.clone());
        }
        let diff = match old {
            Some(old) => self.diff_config(urn, old, &settings(&checked)).await?,
            None => Diff::default(),
        };
        Ok(Planned { inputs: checked, diff, ..Planned::default() })
    }

    async fn diff_config(&self, urn: &Urn, old: &Resource, new: &Map) -> Result<Diff> {
        let (plugin, plain) = (self.plugin(), Dialect::default());
        let old_inputs = settings(&old.inputs);
        let old_outputs = if old.outputs.is_empty() { old_inputs.clone() } else { settings(&old.outputs) };
        let request = pb::DiffRequest {
            id: wire::optional_string(old.id.as_ref()),
            urn: urn.to_string(),
            name: urn.name().to_owned(),
            r#type: urn.ty().to_owned(),
            old_outputs: plain.encode(&old_outputs),
            old_inputs: plain.encode(&old_inputs),
            inputs: plain.encode(new),
            ignore_changes: Vec::new(),
        };
        let reply = plugin.optional(self.excuse(plugin.client().diff_config(request).await)).await?;
        Ok(diff::decode(reply.unwrap_or_default(), &old_inputs, new))
    }

    /// Some published providers say in their own ways that they cannot check or compare a configuration.
    fn excuse<T>(&self, answer: tonic::Result<Response<T>>) -> tonic::Result<Response<T>> {
        answer.map_err(|status| {
            let excused = match &*self.spec.name {
                "pulumi-nodejs" => status.code() == Code::Internal && !wire::is_broken(&status),
                "kubernetes" => ["Unimplemented", "cannot unmarshal string into Go value of type struct"]
                    .iter()
                    .any(|words| status.message().contains(words)),
                _ => false,
            };
            if excused { Status::unimplemented("") } else { status }
        })
    }

    async fn map_environment(&self, inputs: &Map) -> Result<()> {
        let mappings =
            inputs.get(INTERNAL_KEY).and_then(|internal| internal.get(ENVIRONMENT_MAPPINGS)?.as_map());
        let variables: BTreeMap<_, _> = (mappings.into_iter().flat_map(Map::iter))
            .filter_map(|(from, to)| Some((to.as_str()?.to_owned(), std::env::var(&**from).ok()?)))
            .collect();
        if !variables.is_empty() && self.configured.get().is_none() {
            self.restarted.get_or_try_init(|| self.host.plugin_with(&self.spec, &variables)).await?;
            self.started.stop().await;
        }
        Ok(())
    }

    pub(super) async fn begin_configuring(&self, urn: &Urn, id: &str, inputs: &Map) -> Result<()> {
        self.map_environment(inputs).await?;
        let arguments = match Dynamic::named(&self.spec.name) {
            Some(_) => with_whole_config(settings(inputs), &self.host.settings.config),
            None => settings(inputs),
        };
        let named = arguments.iter().filter(|(key, _)| &***key != "version");
        let request = pb::ConfigureRequest {
            variables: named
                .map(|(key, value)| {
                    (format!("{}:config:{key}", package_of(urn.ty())), Config::reveal_text(value))
                })
                .collect(),
            arguments: Dialect::MODERN.encode(&arguments),
            accepts_secrets: true,
            accepts_references: true,
            sends_old_inputs: true,
            sends_old_inputs_to_delete: true,
            id: Some(id.to_owned()),
            urn: Some(urn.to_string()),
            name: Some(urn.name().to_owned()),
            r#type: Some(urn.ty().to_owned()),
        };
        let (plugin, name, known) =
            (self.plugin().clone(), self.spec.to_string(), !arguments.contains_unknown());
        let configuring = tokio::spawn(async move {
            if !known {
                return Ok(None);
            }
            let configured = configure(plugin, request).await;
            configured
                .map(Some)
                .map_err(|failure| failure.within(format!("could not configure the provider `{name}`")))
        });
        self.configured.get_or_init(|| async { configuring.await? }.boxed().shared());
        Ok(())
    }
}

async fn configure(plugin: Plugin, request: pb::ConfigureRequest) -> Result<Configured> {
    let reply = plugin.settle(plugin.client().configure(request).await).await?;
    let said = plugin.handshake.unwrap_or(pb::HandshakeResponse {
        accepts_secrets: reply.accepts_secrets,
        accepts_references: reply.accepts_references,
        accepts_outputs: reply.accepts_outputs,
        supports_autonaming: reply.supports_autonaming,
    });
    Ok(Configured {
        dialect: Dialect {
            secrets: said.accepts_secrets,
            references: said.accepts_references,
            ..Dialect::default()
        },
        accepts_outputs: said.accepts_outputs,
        // Every provider that has a handshake can preview.
        previews: reply.supports_preview || plugin.handshake.is_some(),
        autonaming: said.supports_autonaming,
        plugin,
    })
}

/// A provider's inputs, without the engine's own.
fn settings(inputs: &Map) -> Map {
    let mut settings = inputs.clone();
    settings.remove(INTERNAL_KEY);
    settings
}

/// A dynamic provider is the program's own code, and may read any setting.
fn with_whole_config(inputs: Map, config: &Config) -> Map {
    let all = config.0.iter().map(|(key, value)| {
        let text = Value::from(Config::reveal_text(value));
        (key.clone(), if value.contains_secret() { text.into_secret() } else { text })
    });
    inputs.into_iter().filter(|(key, _)| config.get(key).is_none()).chain(all).collect()
}
