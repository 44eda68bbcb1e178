//! One provider process, and the connection to it.

use std::{collections::BTreeMap, sync::Arc};

use plumb_core::{Failure, PackageSpec, Result, Text};
use plumb_plugin::Process;
use plumb_pulumi_proto::{
    self as pb, parameterize_request::Parameters, resource_provider_client::ResourceProviderClient,
};
use tonic::{Code, Response, Status, transport::Channel};

use crate::{host::Host, language, plugins::Location, rpc, wire};

#[derive(Clone)]
pub(crate) struct Plugin {
    name: String,
    channel: Channel,
    /// `None` for a provider that the user started.
    process: Option<Arc<Process>>,
    /// Older providers have no handshake.
    pub handshake: Option<pb::HandshakeResponse>,
}

impl Plugin {
    pub async fn start(
        host: &Host,
        spec: &PackageSpec,
        location: &Location,
        variables: &BTreeMap<String, String>,
    ) -> Result<Self> {
        let name = format!("the provider `{spec}`");
        let engine_address = host.engine_address().await?.to_owned();
        let (process, address) = match location {
            Location::Running(port) => (None, format!("127.0.0.1:{port}")),
            _ => {
                let mut command = language::plugin_command(host, location, &engine_address).await?;
                command
                    .current_dir(&host.folder)
                    .envs(variables)
                    .env("PULUMI_PROJECT", &*host.settings.project);
                let (process, address) = host.start_server(name.clone(), command).await?;
                (Some(process), address)
            }
        };
        let mut plugin = Self { name, channel: rpc::connect(&address)?, process, handshake: None };
        plugin.greet(engine_address, location).await?;
        if let Some(parameter) = &spec.parameter {
            let (name, version) = (parameter.name.to_string(), parameter.version.to_string());
            let value = pb::Parameterization { name, version, value: parameter.value.clone() };
            plugin.parameterize(Parameters::Value(value)).await?;
        }
        Ok(plugin)
    }

    async fn greet(&mut self, engine_address: String, location: &Location) -> Result<()> {
        let folder = location.folder().map(|folder| folder.display().to_string());
        let request = pb::HandshakeRequest {
            engine_address: engine_address.clone(),
            root_directory: folder.clone(),
            program_directory: folder,
            configure_with_urn: true,
            supports_refresh_before_update: true,
            invoke_with_preview: true,
        };
        let mut client = self.client();
        let answer = tokio::time::timeout(plumb_plugin::handshake_limit()?, client.handshake(request)).await;
        let answer = answer
            .map_err(|_| plumb_core::failure!("{} printed a port, but does not answer on it", self.name))?;
        self.handshake = self.optional(answer).await?;
        if self.process.is_none() {
            self.optional(client.attach(pb::AttachRequest { engine_address }).await).await?;
        }
        Ok(())
    }

    async fn parameterize(&self, parameters: Parameters) -> Result<pb::ParameterizeResponse> {
        let request = pb::ParameterizeRequest { parameters: Some(parameters) };
        let answer = self.settle(self.client().parameterize(request).await).await;
        answer.map_err(|failure| failure.within(format!("{} refused its parameters", self.name)))
    }

    pub fn client(&self) -> ResourceProviderClient<Channel> {
        ResourceProviderClient::new(self.channel.clone()).max_decoding_message_size(pb::LARGEST_MESSAGE)
    }

    pub async fn schema(&self, spec: &PackageSpec) -> Result<Text> {
        let package = spec
            .parameter
            .as_ref()
            .map(|parameter| (parameter.name.to_string(), parameter.version.to_string()));
        self.schema_of(package.unwrap_or_default()).await
    }

    pub async fn schema_with_arguments(&self, arguments: &[String]) -> Result<Text> {
        let package =
            self.parameterize(Parameters::Arguments(pb::Arguments { arguments: arguments.to_vec() })).await?;
        self.schema_of((package.name, package.version)).await
    }

    async fn schema_of(&self, (subpackage_name, subpackage_version): (String, String)) -> Result<Text> {
        let answer =
            self.client().get_schema(pb::GetSchemaRequest { subpackage_name, subpackage_version }).await;
        let answer = self.settle(answer).await;
        Ok(answer
            .map_err(|failure| failure.within(format!("could not get the schema of {}", self.name)))?
            .schema
            .into())
    }

    /// The answer to a call, or why there is none.
    pub async fn settle<T>(&self, answer: tonic::Result<Response<T>>) -> Result<T> {
        match answer {
            Ok(response) => Ok(response.into_inner()),
            Err(status) => Err(self.explain(&status).await),
        }
    }

    /// [`Plugin::settle`] for a method that a provider need not have.
    pub async fn optional<T>(&self, answer: tonic::Result<Response<T>>) -> Result<Option<T>> {
        self.settle(wire::unless_unimplemented(answer).map(Response::new)).await
    }

    pub async fn explain(&self, status: &Status) -> Failure {
        self.disconnection(status).await.unwrap_or_else(|| wire::describe(status))
    }

    /// The failure to report if the call was cut off, so that its result is not known.
    pub async fn disconnection(&self, status: &Status) -> Option<Failure> {
        let broken = wire::is_broken(status);
        let crash = match &self.process {
            // A server that is going down answers its last calls like this.
            Some(process) if broken || matches!(status.code(), Code::Unavailable | Code::Cancelled) => {
                process.crash().await
            }
            _ => None,
        };
        crash.or_else(|| {
            broken.then(|| wire::describe(status).within(format!("lost the connection to {}", self.name)))
        })
    }

    pub async fn stop(&self) {
        if let Some(process) = &self.process {
            process.kill().await;
        }
    }
}
