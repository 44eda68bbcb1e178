//! What the parts of one command share: its settings, servers and processes.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    path::{Path, PathBuf},
    sync::{Arc, Weak},
};

use parking_lot::Mutex;
use plumb_core::{Diagnostic, Monitor, PackageSpec, Result, Severity, Snapshot, failure};
use plumb_plugin::{Process, Stream};
use plumb_pulumi_proto::{LARGEST_MESSAGE, engine_server::EngineServer};
use tokio::{process::Command, sync::OnceCell};
use tokio_util::task::AbortOnDropHandle;
use tonic::service::Routes;

use crate::{
    Settings,
    engine_service::EngineService,
    language::Python,
    monitor::Session,
    plugins::{self, Location},
    provider::Plugin,
    rpc::{self, Served},
};

pub(crate) struct Host {
    pub settings: Settings,
    /// The working directory of the program and of its plugins.
    pub folder: PathBuf,
    /// The program's file in `folder`, or `.`.
    pub entry: String,
    pub root_urn: Arc<Mutex<String>>,
    /// The project's interpreter, which its program and its dynamic provider share.
    pub python: OnceCell<Python>,
    engine: OnceCell<Served>,
    sessions: tokio::sync::Mutex<Vec<Arc<Session>>>,
    /// Plugins that have been started ahead of need, and are not configured.
    spares: Mutex<HashMap<PackageSpec, AbortOnDropHandle<Result<Plugin>>>>,
    /// What a preview needed, so that the update can start it early.
    used: Mutex<HashSet<PackageSpec>>,
    processes: Mutex<Vec<Weak<Process>>>,
    /// The last program to have run, for the sake of what it started.
    ended: Mutex<Option<Process>>,
    warnings: Mutex<HashSet<String>>,
}

impl Host {
    pub fn new(settings: Settings) -> Self {
        let main: PathBuf =
            settings.root.join(settings.main.as_deref().unwrap_or_default()).components().collect();
        let (folder, entry) = match (main.parent(), main.file_name()) {
            (Some(folder), Some(file)) if main.is_file() => (folder.to_owned(), file.display().to_string()),
            _ => (main, ".".to_owned()),
        };
        Self {
            settings,
            folder,
            entry,
            root_urn: Arc::default(),
            python: OnceCell::new(),
            engine: OnceCell::new(),
            sessions: Default::default(),
            spares: Mutex::default(),
            used: Mutex::default(),
            processes: Mutex::default(),
            ended: Mutex::default(),
            warnings: Mutex::default(),
        }
    }

    pub async fn engine_address(&self) -> Result<&str> {
        let start = || {
            let Settings { events, debug, .. } = &self.settings;
            let service =
                EngineService { events: events.clone(), debug: *debug, root: self.root_urn.clone() };
            rpc::serve(Routes::new(EngineServer::new(service).max_decoding_message_size(LARGEST_MESSAGE)))
        };
        Ok(&self.engine.get_or_try_init(start).await?.address)
    }

    /// The session of the run that `monitor` belongs to. A program and its components' providers share it.
    pub async fn session(&self, monitor: Arc<dyn Monitor>) -> Result<Arc<Session>> {
        let mut sessions = self.sessions.lock().await;
        if let Some(found) =
            sessions.iter().find(|session| std::ptr::eq(session.monitor.run(), monitor.run()))
        {
            return Ok(found.clone());
        }
        self.root_urn.lock().clear();
        self.ended.lock().take();
        let session = Session::start(self, monitor).await?;
        sessions.push(session.clone());
        Ok(session)
    }

    pub async fn end_session(&self, session: &Arc<Session>) {
        self.sessions.lock().await.retain(|other| !Arc::ptr_eq(other, session));
    }

    /// A running plugin that is not configured yet, installed first if need be.
    pub async fn plugin(self: &Arc<Self>, spec: &PackageSpec) -> Result<Plugin> {
        self.used.lock().insert(spec.clone());
        let spare = self.spares.lock().remove(spec);
        match spare {
            Some(spare) => spare.await?,
            None => self.plugin_with(spec, &BTreeMap::new()).await,
        }
    }

    pub async fn plugin_with(
        &self,
        spec: &PackageSpec,
        variables: &BTreeMap<String, String>,
    ) -> Result<Plugin> {
        let location = plugins::find_or_install(&self.settings, spec).await?;
        if let Location::OnPath(path) = &location {
            self.warn_once(Diagnostic::warning(format!("using `{}` from PATH", path.display())));
        }
        Plugin::start(self, spec, &location, variables).await
    }

    pub fn keep_spare(&self, spec: &PackageSpec, plugin: Plugin) {
        self.spares.lock().insert(spec.clone(), AbortOnDropHandle::new(tokio::spawn(async { Ok(plugin) })));
    }

    /// Starts the installed providers that the last run used, so that they load while the program does.
    pub fn start_likely_providers(self: &Arc<Self>, prior: &Snapshot) {
        let mut likely = self.used.lock().clone();
        likely.extend(stored_packages(prior));
        for spec in likely {
            if plugins::find(&self.settings, &spec).is_ok_and(|found| found.is_some()) {
                let host = self.clone();
                self.spares.lock().entry(spec.clone()).or_insert_with(|| {
                    AbortOnDropHandle::new(tokio::spawn(async move {
                        host.plugin_with(&spec, &BTreeMap::new()).await
                    }))
                });
            }
        }
    }

    /// Starts a process that prints its port and serves gRPC, and gives its address.
    pub async fn start_server(&self, name: String, command: Command) -> Result<(Arc<Process>, String)> {
        let (process, line) = Process::spawn_server(name, command, self.relay()).await?;
        let port: u16 = line.trim().parse().map_err(|_| {
            failure!("{} printed `{line}` in place of its port", process.name())
                .with_hint("a plugin must print nothing to standard output before its port")
        })?;
        let process = Arc::new(process);
        self.processes.lock().push(Arc::downgrade(&process));
        Ok((process, format!("127.0.0.1:{port}")))
    }

    /// Turns what a process prints into events.
    pub fn relay(&self) -> impl Fn(Stream, &str) + Send + Sync + 'static {
        let events = self.settings.events.clone();
        move |stream, line| {
            let severity = if stream == Stream::Stdout { Severity::Info } else { Severity::Stderr };
            if !line.trim().is_empty() {
                events.report(Diagnostic::new(severity, line));
            }
        }
    }

    /// Runs a tool to its end. Its output is shown only if it fails.
    pub async fn run_tool(name: &str, mut command: Command, folder: &Path) -> Result<String> {
        let printed = Arc::new(Mutex::new(String::new()));
        let sink = printed.clone();
        command.current_dir(folder);
        let process = Process::spawn(name, command, move |stream, line| {
            if stream == Stream::Stdout {
                sink.lock().extend([line, "\n"]);
            }
        })?;
        match process.wait().await {
            status if status.success() => Ok(std::mem::take(&mut printed.lock())),
            status => Err(process.failure(&format!("failed ({status})"))),
        }
    }

    pub fn keep_until_next_run(&self, program: Process) {
        *self.ended.lock() = Some(program);
    }

    pub fn warn_once(&self, warning: Diagnostic) {
        if self.warnings.lock().insert(warning.message.clone()) {
            self.settings.events.report(warning);
        }
    }

    pub async fn shut_down(&self) {
        self.spares.lock().clear();
        self.ended.lock().take();
        self.sessions.lock().await.clear();
        let processes: Vec<_> =
            self.processes.lock().drain(..).filter_map(|process| process.upgrade()).collect();
        futures::future::join_all(processes.iter().map(|process| process.kill())).await;
    }
}

/// The plugins behind a state's providers, apart from Terraform's.
pub(crate) fn stored_packages(state: &Snapshot) -> impl Iterator<Item = PackageSpec> {
    let providers = state.resources.iter().filter(|resource| resource.urn.is_provider());
    providers.filter_map(|provider| PackageSpec::of_provider(provider.ty(), &provider.inputs).ok()).filter(
        |spec| {
            spec.terraform_source.is_none()
                && !["terraform-provider", "terraform-module"].contains(&&*spec.name)
        },
    )
}
