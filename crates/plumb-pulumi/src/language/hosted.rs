//! Programs that another process runs on plumb's behalf: a `pulumi-language-*` host, or the caller of the
//! Automation API.

use std::sync::Arc;

use plumb_core::{Failure, PackageSpec, Result, failure};
use plumb_plugin::Process;
use plumb_pulumi_proto::{self as pb, language_runtime_client::LanguageRuntimeClient};
use tokio::{process::Command, sync::OnceCell};
use tonic::{Status, transport::Channel};

use crate::{
    host::Host,
    monitor::Session,
    plugins::{self, Location},
    rpc,
    wire::{self, Dialect, PlainConfig},
};

#[derive(Default)]
pub(super) struct LanguageHost {
    client_address: Option<String>,
    connection: OnceCell<Connection>,
}

struct Connection {
    client: LanguageRuntimeClient<Channel>,
    process: Option<Arc<Process>>,
}

impl LanguageHost {
    pub fn of_client(address: &str) -> Self {
        Self { client_address: Some(address.to_owned()), ..Self::default() }
    }

    pub async fn run(&self, host: &Host, session: &Session) -> Result<()> {
        let connection = self.connect(host).await?;
        let run = session.monitor.run();
        let config = PlainConfig::of(&run.config);
        // A client was not started by plumb, and learns of the engine this way.
        let arguments = if connection.process.is_none() {
            vec![host.engine_address().await?.to_owned()]
        } else {
            Vec::new()
        };
        let request = pb::RunRequest {
            organization: run.organization.to_string(),
            project: run.project.to_string(),
            stack: run.stack.to_string(),
            directory: host.folder.display().to_string(),
            entry_point: host.entry.clone(),
            arguments,
            config: config.values,
            secret_config_keys: config.secret_keys,
            preview: run.preview,
            parallel: wire::parallel(run),
            monitor_address: session.address().to_owned(),
            info: Some(program_info(host)),
        };
        match connection.client.clone().run(request).await.map(tonic::Response::into_inner) {
            Err(status) => Err(connection.explain(&status).await),
            Ok(reply) if reply.already_reported => Err(Failure::reported()),
            Ok(reply) if reply.error.is_empty() => Ok(()),
            Ok(reply) => Err(failure!("an unhandled error occurred: {}", reply.error.trim_end())),
        }
    }

    pub async fn packages(&self, host: &Host) -> Result<Vec<PackageSpec>> {
        let connection = self.connect(host).await?;
        let (mut client, info) = (connection.client.clone(), Some(program_info(host)));
        let ask = async {
            let newer =
                client.get_required_packages(pb::RequiredPackagesRequest { info: info.clone() }).await;
            if let Some(found) = wire::unless_unimplemented(newer)? {
                return Ok(Some(found));
            }
            let (project, directory) = (host.settings.project.to_string(), host.folder.display().to_string());
            let request =
                pb::RequiredPluginsRequest { project, directory, entry_point: host.entry.clone(), info };
            wire::unless_unimplemented(client.get_required_plugins(request).await)
        };
        let required = match ask.await {
            Ok(required) => required.unwrap_or_default().plugins,
            Err(status) => {
                return Err(connection.explain(&status).await.within("could not find the program's plugins"));
            }
        };
        let spec = |plugin: pb::Requirement| {
            let spec =
                wire::decode_package(&plugin.name, &plugin.version, &plugin.download_url, &plugin.checksums)?;
            Ok(PackageSpec { parameter: plugin.parameterization.map(wire::decode_parameter), ..spec })
        };
        required.into_iter().filter(|plugin| plugin.kind == "resource").map(spec).collect()
    }

    async fn connect(&self, host: &Host) -> Result<&Connection> {
        let open = || async {
            match &self.client_address {
                Some(address) => Connection::to(address, None),
                None => Connection::start(host).await,
            }
        };
        self.connection.get_or_try_init(open).await
    }
}

impl Connection {
    fn to(address: &str, process: Option<Arc<Process>>) -> Result<Self> {
        let client =
            LanguageRuntimeClient::new(rpc::connect(address)?).max_decoding_message_size(pb::LARGEST_MESSAGE);
        Ok(Self { client, process })
    }

    async fn start(host: &Host) -> Result<Self> {
        let runtime = &host.settings.runtime.name;
        let found = match &host.settings.language_host {
            Some(folder) => Location::in_folder(folder, "language", runtime),
            None => {
                plugins::find_installed(&host.settings.home, "language", &PackageSpec::named(runtime.clone()))
            }
        };
        let Some(Location::Executable(path) | Location::OnPath(path)) = found else {
            return Err(failure!(
                "the runtime `{runtime}` needs `pulumi-language-{runtime}`, which is not installed"
            )
            .with_hint("put it on PATH; plumb runs nodejs, python, go, yaml and hcl by itself"));
        };
        let engine_address = host.engine_address().await?.to_owned();
        let mut command = Command::new(&path);
        command.arg(&engine_address).current_dir(&host.folder);
        let (process, address) = host.start_server(format!("the language host `{runtime}`"), command).await?;
        let connection = Self::to(&address, Some(process))?;
        let folder = path.parent().map(|folder| folder.display().to_string());
        let introduction =
            pb::Introduction { engine_address, root_directory: folder.clone(), program_directory: folder };
        match wire::unless_unimplemented(connection.client.clone().handshake(introduction).await) {
            Ok(_) => Ok(connection),
            Err(status) => Err(connection.explain(&status).await),
        }
    }

    async fn explain(&self, status: &Status) -> Failure {
        match &self.process {
            _ if !wire::is_broken(status) => wire::describe(status),
            Some(process) if let Some(crash) = process.crash().await => crash,
            _ => wire::describe(status).within("lost the connection to the program"),
        }
    }
}

fn program_info(host: &Host) -> pb::ProgramInfo {
    pb::ProgramInfo {
        root_directory: host.settings.root.display().to_string(),
        program_directory: host.folder.display().to_string(),
        entry_point: host.entry.clone(),
        options: Dialect::default().encode(&host.settings.runtime.options),
    }
}
