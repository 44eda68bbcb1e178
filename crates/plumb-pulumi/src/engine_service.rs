//! The `Engine` service, to which programs and plugins send their logs.

use std::sync::Arc;

use parking_lot::Mutex;
use plumb_core::{Diagnostic, Events, Severity, async_trait};
use plumb_pulumi_proto::{self as pb, LogSeverity};
use tonic::{Request, Response, Status};

use crate::monitor::SHUT_DOWN;

/// How SDKs say that the monitor has refused them.
const ECHOES: [&str; 3] = [SHUT_DOWN, "Resource monitor has terminated", "Resource monitor is terminating"];

pub(crate) struct EngineService {
    pub events: Events,
    pub debug: bool,
    /// The URN of the current run's root resource, which old SDKs share through the engine.
    pub root: Arc<Mutex<String>>,
}

#[async_trait]
impl pb::engine_server::Engine for EngineService {
    async fn log(&self, request: Request<pb::LogRequest>) -> tonic::Result<Response<()>> {
        let request = request.into_inner();
        let severity = match request.severity() {
            LogSeverity::Debug if !self.debug => return Ok(().into()),
            // The program only repeats that the run has failed. The cause has been shown.
            LogSeverity::Error if ECHOES.iter().any(|echo| request.message.contains(echo)) => {
                return Ok(().into());
            }
            LogSeverity::Debug => Severity::Debug,
            LogSeverity::Info => Severity::Info,
            LogSeverity::Warning => Severity::Warning,
            LogSeverity::Error => Severity::Error,
        };
        self.events.report(Diagnostic {
            urn: request.urn.parse().ok(),
            transient: request.transient,
            ..Diagnostic::new(severity, request.message.trim_end_matches(['\r', '\n']))
        });
        Ok(().into())
    }

    async fn get_root_resource(&self, _: Request<()>) -> tonic::Result<Response<pb::RootResource>> {
        Ok(pb::RootResource { urn: self.root.lock().clone() }.into())
    }

    async fn set_root_resource(&self, request: Request<pb::RootResource>) -> tonic::Result<Response<()>> {
        *self.root.lock() = request.into_inner().urn;
        Ok(().into())
    }

    async fn require_pulumi_version(
        &self,
        request: Request<pb::VersionRange>,
    ) -> tonic::Result<Response<()>> {
        let checked = crate::require_version(&request.get_ref().range);
        checked.map(Response::new).map_err(|failure| Status::failed_precondition(failure.message))
    }
}
