//! The resource monitor: the server to which a program, and its components' providers, declare resources.

mod callbacks;
mod hooks;
mod packages;
mod register;
mod service;

use std::{
    path::PathBuf,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering},
    },
};

use parking_lot::Mutex;
use plumb_core::{Diagnostic, Failure, FailureKind, Monitor, Result, Urn};
use plumb_pulumi_proto::{LARGEST_MESSAGE, resource_monitor_server::ResourceMonitorServer};
use tokio::sync::RwLock;
use tokio_util::sync::CancellationToken;
use tonic::{Status, service::Routes};

use self::{callbacks::Callbacks, hooks::ProgramHooks, packages::Packages, service::MonitorService};
use crate::{
    host::Host,
    rpc::{self, Served},
};

/// What a program is told when the run has failed.
pub(crate) const SHUT_DOWN: &str = "resource monitor shut down";

/// One run, as the monitor sees it.
pub(crate) struct Session {
    pub monitor: Arc<dyn Monitor>,
    pub packages: Arc<Packages>,
    folder: PathBuf,
    root_urn: Arc<Mutex<String>>,
    callbacks: Callbacks,
    hooks: Arc<ProgramHooks>,
    server: OnceLock<Served>,
    /// Cancelled when a declaration fails. The program cannot then reach its end, whatever its exit code.
    refused: CancellationToken,
    has_outputs: AtomicBool,
    /// Each step in flight holds it for reading.
    steps: RwLock<()>,
}

impl Session {
    pub async fn start(host: &Host, monitor: Arc<dyn Monitor>) -> Result<Arc<Self>> {
        let hooks = Arc::new(ProgramHooks::new(monitor.events().clone()));
        monitor.add_hooks(hooks.clone());
        let session = Arc::new(Self {
            monitor,
            packages: Arc::default(),
            folder: host.folder.clone(),
            root_urn: host.root_urn.clone(),
            callbacks: Callbacks::default(),
            hooks,
            server: OnceLock::new(),
            refused: CancellationToken::new(),
            has_outputs: AtomicBool::new(false),
            steps: RwLock::new(()),
        });
        let service = ResourceMonitorServer::new(MonitorService(Arc::downgrade(&session)));
        let server = rpc::serve(Routes::new(service.max_decoding_message_size(LARGEST_MESSAGE))).await?;
        session.server.get_or_init(|| server);
        Ok(session)
    }

    pub fn address(&self) -> &str {
        self.server.get().map_or("", |server| &server.address)
    }

    /// Whether the stack's outputs have arrived, which every SDK sends when the program's main code ends.
    pub fn has_outputs(&self) -> bool {
        self.has_outputs.load(Ordering::SeqCst)
    }

    pub fn was_refused(&self) -> bool {
        self.refused.is_cancelled()
    }

    /// Resolves when the program is of no more use.
    pub async fn stopped(&self) {
        tokio::select! {
            () = self.monitor.stopped() => {}
            () = self.refused.cancelled() => {}
        }
        self.let_hooks_finish().await;
    }

    /// Steps in flight may yet call the program's hooks, so it must not learn of a failure before they end.
    async fn let_hooks_finish(&self) {
        if self.hooks.any() {
            drop(self.steps.write().await);
        }
    }

    /// Fails the run, and gives the answer that makes the program end.
    async fn refuse(&self, urn: Option<&Urn>, failure: Failure) -> Status {
        if !matches!(failure.kind, FailureKind::Reported | FailureKind::Cancelled) {
            self.monitor.events().report(Diagnostic { urn: urn.cloned(), ..failure.into() });
        }
        self.refused.cancel();
        self.let_hooks_finish().await;
        Status::unavailable(SHUT_DOWN)
    }

    /// Holds a program that has ended well until the deletions are over, if they may call its hooks.
    async fn wait_for_shutdown(&self) -> Result<()> {
        let succeeded = self.has_outputs() && !self.was_refused() && self.monitor.events().errors() == 0;
        if succeeded && self.hooks.any() && hooks::concern_deletions(self.monitor.prior()) {
            self.monitor.finish().await?;
        }
        Ok(())
    }
}
