//! Starting programs, and plugins that run from source, in their languages.

pub(crate) mod dependencies;
mod discovery;
mod go;
mod hosted;
mod launchers;
mod node;
mod plugin;
mod python;

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use plumb_core::{
    Diagnostic, Failure, Map, Monitor, PackageSpec, Program, Result, Value, async_trait, bail, failure,
};
use plumb_plugin::Process;
use tokio::{process::Command, sync::OnceCell};

use self::{hosted::LanguageHost, node::Node};
pub(crate) use self::{plugin::*, python::Python};
use crate::{
    host::{self, Host},
    monitor::Session,
    plugins::is_set,
    wire::PlainConfig,
};

/// The exit code of a program that has already logged why it failed.
const ALREADY_REPORTED: i32 = 32;
/// How long a program may take to end once it is interrupted.
const GRACE: Duration = Duration::from_secs(5);

/// A program that runs in another process.
pub(crate) struct Launched {
    host: Arc<Host>,
    language: Arc<Language>,
    packages: Arc<OnceCell<Vec<PackageSpec>>>,
}

enum Language {
    Python,
    Node(Node),
    /// Holds the executable, once it is built.
    Go(OnceCell<std::path::PathBuf>),
    Hosted(LanguageHost),
}

impl Launched {
    pub fn of_project(host: Arc<Host>) -> Result<Self> {
        let runtime = &host.settings.runtime;
        if !host.folder.is_dir() {
            return Err(failure!("the program `{}` does not exist", host.folder.display())
                .with_hint("check `main` in the project file"));
        }
        let (language, known): (_, &[&str]) = match &*runtime.name {
            _ if host.settings.language_host.is_some() || is_set("PLUMB_USE_LANGUAGE_HOST") => {
                return Ok(Self::new(host, Language::Hosted(LanguageHost::default())));
            }
            "python" => (Language::Python, &python::OPTIONS),
            "nodejs" => (Language::Node(Node::new(&host.folder, &runtime.options)?), &node::OPTIONS),
            "go" => (Language::Go(OnceCell::new()), &go::OPTIONS),
            _ => return Ok(Self::new(host, Language::Hosted(LanguageHost::default()))),
        };
        for option in runtime.options.keys().filter(|option| !known.contains(&&***option)) {
            let warning =
                Diagnostic::warning(format!("the runtime `{}` has no option `{option}`", runtime.name));
            host.warn_once(warning.with_hint(format!("its options are {}", known.join(", "))));
        }
        Ok(Self::new(host, language))
    }

    pub fn of_client(host: Arc<Host>, address: &str) -> Self {
        Self::new(host, Language::Hosted(LanguageHost::of_client(address)))
    }

    fn new(host: Arc<Host>, language: Language) -> Self {
        Self { host, language: Arc::new(language), packages: Arc::default() }
    }

    /// The plugins that the program's installed dependencies ask for.
    pub async fn packages(&self) -> Result<Vec<PackageSpec>> {
        self.language.packages(&self.host).await
    }

    /// The search goes on while the program loads.
    fn discover_packages(&self, session: &Session) {
        let (host, language, packages) = (self.host.clone(), self.language.clone(), self.packages.clone());
        let stored: Vec<_> =
            host::stored_packages(session.monitor.prior()).filter(|spec| spec.version.is_some()).collect();
        session.packages.discover(async move {
            let found = packages.get_or_try_init(|| language.packages(&host)).await?;
            // A program whose dependencies name no plugin stays on the versions that it last ran with.
            Ok(if found.is_empty() { stored } else { found.clone() })
        });
    }

    async fn run_in(&self, session: &Session) -> Result<()> {
        let host = &*self.host;
        let prepare = async {
            match &*self.language {
                Language::Python => Python::of_project(host).await?.program(host, session).await.map(Some),
                Language::Node(node) => node.program(host, session).await.map(Some),
                Language::Go(built) => go::program(host, session, built).await.map(Some),
                Language::Hosted(language) => language.run(host, session).await.map(|()| None),
            }
        };
        let command = tokio::select! {
            command = prepare => command?,
            () = session.stopped() => return Err(Failure::reported()),
        };
        match command {
            Some(command) => supervise(command, host, session).await,
            None => Ok(()),
        }
    }
}

#[async_trait]
impl Program for Launched {
    async fn run(&self, monitor: Arc<dyn Monitor>) -> Result<()> {
        let session = self.host.session(monitor).await?;
        self.discover_packages(&session);
        self.host.start_likely_providers(session.monitor.prior());
        let result = self.run_in(&session).await;
        self.host.end_session(&session).await;
        if session.was_refused() { Err(Failure::reported()) } else { result }
    }
}

impl Language {
    async fn packages(&self, host: &Host) -> Result<Vec<PackageSpec>> {
        match self {
            Self::Python => Python::of_project(host).await?.packages(&host.folder).await,
            Self::Node(_) => {
                let folder = host.folder.clone();
                tokio::task::spawn_blocking(move || discovery::node_packages(&folder)).await?
            }
            Self::Go(_) => go::packages(host).await,
            Self::Hosted(language) => language.packages(host).await,
        }
    }
}

/// Runs the program to its end, or until the run stops.
async fn supervise(mut command: Command, host: &Host, session: &Session) -> Result<()> {
    let run = session.monitor.run();
    command.current_dir(&host.folder).envs(PlainConfig::of(&run.config).variables()?);
    let interrupted = Arc::new(AtomicBool::new(false));
    let (muted, relay) = (interrupted.clone(), host.relay());
    let process = Process::spawn("the program", command, move |stream, line| {
        if !muted.load(Ordering::SeqCst) {
            relay(stream, line);
        }
    })?;
    let status = tokio::select! {
        status = process.wait() => status,
        () = session.stopped() => {
            // What it prints from here on is only about being interrupted.
            interrupted.store(true, Ordering::SeqCst);
            process.stop(GRACE).await;
            return Err(Failure::reported());
        }
    };
    let verdict = judge(status, &process, session);
    // It may have left a tunnel or a proxy running, which the deletions still need.
    host.keep_until_next_run(process);
    verdict
}

fn judge(status: std::process::ExitStatus, process: &Process, session: &Session) -> Result<()> {
    match status.code() {
        Some(0) if session.has_outputs() => Ok(()),
        Some(0 | ALREADY_REPORTED) if session.monitor.events().errors() > 0 => Err(Failure::reported()),
        Some(0) => Err(failure!("the program exited before it reached its end, so nothing was deleted")
            .with_hint("look for an early exit, or an `await` on a promise that never settles")),
        _ if process.last_output().contains("JavaScript heap out of memory") => {
            Err(failure!("the program ran out of memory")
                .with_hint("raise the limit with the runtime option `nodeargs: --max-old-space-size=8192`"))
        }
        Some(code) => bail!("the program exited with non-zero exit code: {code}"),
        None => bail!("the program was killed ({status})"),
    }
}

/// A runtime option that must be a string.
fn text_option<'a>(options: &'a Map, name: &str) -> Result<Option<&'a str>> {
    match options.get(name) {
        None | Some(Value::Null) => Ok(None),
        Some(Value::String(text)) => Ok(Some(&**text).filter(|text| !text.is_empty())),
        Some(other) => bail!("the runtime option `{name}` must be a string, not {other}"),
    }
}

/// A tool on `PATH`.
fn tool(name: &str, purpose: &str) -> Result<Command> {
    let path =
        which::which(name).map_err(|_| failure!("`{name}` is needed {purpose}, and is not on PATH"))?;
    Ok(Command::new(path))
}
