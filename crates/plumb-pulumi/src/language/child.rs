//! A program's process, from its start to the verdict on how it ended.

use std::{
    process::Stdio,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use plumb_core::{Failure, Result, bail, failure};
use plumb_plugin::Process;
use tokio::process::Command;

use crate::{host::Host, monitor::Session, wire::PlainConfig};

/// The exit code of a program that has already logged why it failed.
const ALREADY_REPORTED: i32 = 32;
/// How long a program may take to end once it is interrupted.
const GRACE: Duration = Duration::from_secs(5);

pub(super) struct Child {
    process: Process,
    interrupted: Arc<AtomicBool>,
}

impl Child {
    pub fn start(command: Command, host: &Host) -> Result<Self> {
        Self::start_reading(Stdio::null(), command, host)
    }

    pub fn start_reading(input: Stdio, mut command: Command, host: &Host) -> Result<Self> {
        command.current_dir(&host.folder).envs(PlainConfig::of(&host.settings.config).variables()?);
        let interrupted = Arc::new(AtomicBool::new(false));
        let (muted, relay) = (interrupted.clone(), host.relay());
        let process = Process::spawn_reading(input, "the program", command, move |stream, line| {
            if !muted.load(Ordering::SeqCst) {
                relay(stream, line);
            }
        })?;
        Ok(Self { process, interrupted })
    }

    /// Lets the program run to its end, or until the run stops.
    pub async fn supervise(self, host: &Host, session: &Session) -> Result<()> {
        let Self { process, interrupted } = self;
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
