//! Starting programs, and plugins that run from source, in their languages.

mod child;
pub(crate) mod dependencies;
mod discovery;
mod go;
mod hosted;
mod launchers;
mod node;
mod plugin;
mod python;

use std::{
    io::{PipeWriter, Write},
    sync::Arc,
};

use parking_lot::Mutex;
use plumb_core::{Failure, Map, Monitor, PackageSpec, Program, Result, Value, async_trait, bail, failure};
use tokio::{process::Command, sync::OnceCell};
use tokio_util::task::AbortOnDropHandle;

pub use self::plugin::{install_pack_or_plugin, is_pack_or_plugin};
use self::{child::Child, hosted::LanguageHost, node::Node};
pub(crate) use self::{plugin::*, python::Python};
use crate::{
    host::{self, Host},
    monitor::Session,
};

/// A program that runs in another process.
pub(crate) struct Launched {
    host: Arc<Host>,
    language: Arc<Language>,
    packages: Arc<OnceCell<Vec<PackageSpec>>>,
    early: Mutex<Option<AbortOnDropHandle<Result<Waiting>>>>,
}

/// An interpreter that has loaded the SDK, and runs none of the project's code until it is sent its settings.
struct Waiting {
    child: Child,
    settings: PipeWriter,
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
            _ if host.settings.language_host.is_some()
                || plumb_os::env::switch("PLUMB_USE_LANGUAGE_HOST") =>
            {
                return Ok(Self::new(host, Language::Hosted(LanguageHost::default())));
            }
            "python" => (Language::Python, &python::OPTIONS),
            "nodejs" => (Language::Node(Node::new(&host.folder, &runtime.options)?), &node::OPTIONS),
            "go" => (Language::Go(OnceCell::new()), &go::OPTIONS),
            _ => return Ok(Self::new(host, Language::Hosted(LanguageHost::default()))),
        };
        if let Some(option) = runtime.options.keys().find(|option| !known.contains(&&***option)) {
            return Err(failure!("the runtime `{}` has no option `{option}`", runtime.name)
                .with_hint(format!("remove it from the project file; the options are {}", known.join(", ")))
                .suggesting(option, known.iter().copied()));
        }
        Ok(Self::new(host, language))
    }

    pub fn of_client(host: Arc<Host>, address: &str) -> Self {
        Self::new(host, Language::Hosted(LanguageHost::of_client(address)))
    }

    fn new(host: Arc<Host>, language: Language) -> Self {
        Self { host, language: Arc::new(language), packages: Arc::default(), early: Mutex::default() }
    }

    /// Lets Python load while the stack's key is derived and its state is read.
    pub fn start_early(&self) {
        if !matches!(*self.language, Language::Python) {
            return;
        }
        let (host, language, packages) = (self.host.clone(), self.language.clone(), self.packages.clone());
        let waiting = async move {
            let launcher = Python::of_project(&host).await?.launcher(&host, None)?;
            let (input, settings) = std::io::pipe()?;
            let child = Child::start_reading(input.into(), launcher, &host)?;
            // The run searches again if this fails, and reports why.
            let _ = packages.get_or_try_init(|| language.packages(&host)).await;
            Ok(Waiting { child, settings })
        };
        *self.early.lock() = Some(AbortOnDropHandle::new(tokio::spawn(waiting)));
    }

    async fn start_python(&self, session: &Session) -> Result<Child> {
        let host = &*self.host;
        let early = self.early.lock().take();
        let waiting = match early {
            Some(early) => Some(early.await??),
            None => None,
        };
        let python = Python::of_project(host).await?;
        let settings = python.settings(host, session).await?;
        let Some(mut waiting) = waiting else {
            return Child::start(python.launcher(host, Some(settings))?, host);
        };
        // If the interpreter has died, its exit says more than this failure would.
        let _ = waiting.settings.write_all(settings.to_string().as_bytes());
        Ok(waiting.child)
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
                Language::Python => self.start_python(session).await.map(Some),
                Language::Node(node) => Child::start(node.program(host, session).await?, host).map(Some),
                Language::Go(built) => Child::start(go::program(host, session, built).await?, host).map(Some),
                Language::Hosted(language) => language.run(host, session).await.map(|()| None),
            }
        };
        let child = tokio::select! {
            child = prepare => child?,
            () = session.stopped() => return Err(Failure::reported()),
        };
        match child {
            Some(child) => child.supervise(host, session).await,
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
    let path = which::which(name).map_err(|_| {
        failure!("`{name}` is needed {purpose}, and is not on PATH")
            .with_hint("install it, or add its folder to PATH")
    })?;
    Ok(Command::new(path))
}
