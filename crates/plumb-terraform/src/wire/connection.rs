use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use http::uri::PathAndQuery;
use parking_lot::Mutex;
use plumb_core::{Failure, Result, failure};
use plumb_plugin::Process;
use plumb_terraform_proto::Empty;
use prost::Message;
use tempfile::TempDir;
use tonic::{Code, Request, Status, client::Grpc, transport::Channel};
use tonic_prost::ProstCodec;

/// As in go-plugin, which leaves the limit to the provider.
const LARGEST_MESSAGE: usize = i32::MAX as usize;
/// How long a provider has to exit once it is asked to.
const GRACE: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    Five,
    Six,
}

/// A call, by its paths in protocols 5 and 6.
#[derive(Clone, Copy)]
pub struct Method(&'static str, &'static str);

macro_rules! methods {
    ($($name:ident = $five:literal $(or $six:literal)?;)*) => {
        impl Method {
            $(pub const $name: Self = methods!(@paths $five $($six)?);)*
        }
    };
    (@paths $both:literal) => { methods!(@paths $both $both) };
    (@paths $five:literal $six:literal) => {
        Self(concat!("/tfplugin5.Provider/", $five), concat!("/tfplugin6.Provider/", $six))
    };
}

methods! {
    SCHEMA = "GetSchema" or "GetProviderSchema";
    IDENTITY_SCHEMAS = "GetResourceIdentitySchemas";
    VALIDATE_CONFIGURATION = "PrepareProviderConfig" or "ValidateProviderConfig";
    VALIDATE_RESOURCE = "ValidateResourceTypeConfig" or "ValidateResourceConfig";
    VALIDATE_DATA_SOURCE = "ValidateDataSourceConfig" or "ValidateDataResourceConfig";
    VALIDATE_EPHEMERAL = "ValidateEphemeralResourceConfig";
    CONFIGURE = "Configure" or "ConfigureProvider";
    UPGRADE = "UpgradeResourceState";
    UPGRADE_IDENTITY = "UpgradeResourceIdentity";
    MOVE = "MoveResourceState";
    READ = "ReadResource";
    PLAN = "PlanResourceChange";
    APPLY = "ApplyResourceChange";
    IMPORT = "ImportResourceState";
    QUERY = "ReadDataSource";
    FUNCTION = "CallFunction";
    OPEN = "OpenEphemeralResource";
    RENEW = "RenewEphemeralResource";
    CLOSE = "CloseEphemeralResource";
    STOP = "Stop" or "StopProvider";
}

/// One running provider. Dropping it kills the process.
pub struct Connection {
    process: Process,
    client: Grpc<Channel>,
    pub protocol: Protocol,
    crash_report: Arc<Mutex<Vec<String>>>,
    stopped: AtomicBool,
    _sockets: TempDir,
}

impl Connection {
    pub(super) fn new(
        process: Process,
        channel: Channel,
        protocol: Protocol,
        crash_report: Arc<Mutex<Vec<String>>>,
        sockets: TempDir,
    ) -> Self {
        let client = Grpc::new(channel).max_decoding_message_size(LARGEST_MESSAGE);
        tokio::spawn(drain_printed_output(client.clone()));
        Self { process, client, protocol, crash_report, stopped: false.into(), _sockets: sockets }
    }

    /// A failure means that no answer came, not that the provider refused.
    pub async fn call<Reply: Message + Default + 'static>(
        &self,
        method: Method,
        request: impl Message + 'static,
    ) -> Result<Reply> {
        let reply = self.call_if_known(method, request).await?;
        reply.ok_or_else(|| failure!("{} does not implement {}", self.process.name(), self.path(method)))
    }

    /// `None` if the provider is older than the call.
    pub async fn call_if_known<Reply: Message + Default + 'static>(
        &self,
        method: Method,
        request: impl Message + 'static,
    ) -> Result<Option<Reply>> {
        match self.send(self.path(method), request).await {
            Ok(reply) => Ok(Some(reply)),
            Err(status) if status.code() == Code::Unimplemented => Ok(None),
            Err(status) => Err(self.explain(&status).await),
        }
    }

    pub fn has_exited(&self) -> bool {
        self.process.has_exited()
    }

    /// Whether it can take on new work.
    pub fn is_usable(&self) -> bool {
        !self.has_exited() && !self.stopped.load(Ordering::SeqCst)
    }

    /// Asks the calls in flight to end early. Providers ignore signals.
    pub async fn stop(&self) {
        self.stopped.store(true, Ordering::SeqCst);
        let _ = self.send::<Empty>(self.path(Method::STOP), Empty {}).await;
    }

    pub async fn shut_down(&self) {
        self.stopped.store(true, Ordering::SeqCst);
        let leave = async {
            // A provider may exit before it answers.
            let _ = self.send::<Empty>("/plugin.GRPCController/Shutdown", Empty {}).await;
            self.process.wait().await
        };
        let _ = tokio::time::timeout(GRACE, leave).await;
        self.process.kill().await;
    }

    fn path(&self, method: Method) -> &'static str {
        if self.protocol == Protocol::Five { method.0 } else { method.1 }
    }

    async fn send<Reply: Message + Default + 'static>(
        &self,
        path: &'static str,
        request: impl Message + 'static,
    ) -> Result<Reply, Status> {
        let mut client = self.client.clone();
        client.ready().await.map_err(|error| Status::unavailable(error.to_string()))?;
        let reply = client
            .unary(Request::new(request), PathAndQuery::from_static(path), ProstCodec::default())
            .await?;
        Ok(reply.into_inner())
    }

    async fn explain(&self, status: &Status) -> Failure {
        let name = self.process.name();
        let Some(crash) = self.process.crash().await else {
            return failure!("a call to {name} failed: {}", status.message());
        };
        match self.crash_report.lock().join("\n").trim() {
            "" => crash,
            report => failure!("{name} crashed:\n{report}")
                .with_hint("this is a bug in the provider; report it to its authors"),
        }
    }
}

/// What a provider's own code prints comes through a stream, and blocks the provider if nobody reads it.
async fn drain_printed_output(mut client: Grpc<Channel>) -> Option<()> {
    client.ready().await.ok()?;
    let path = PathAndQuery::from_static("/plugin.GRPCStdio/StreamStdio");
    let codec = ProstCodec::<Empty, Empty>::default();
    let mut stream = client.server_streaming(Request::new(Empty {}), path, codec).await.ok()?.into_inner();
    while stream.message().await.ok()?.is_some() {}
    Some(())
}
