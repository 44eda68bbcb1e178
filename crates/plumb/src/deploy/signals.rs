//! Ctrl-C, once and twice.

use std::sync::Arc;

use plumb_core::{Diagnostic, Events};
use plumb_engine::CancellationToken;
use plumb_report::Reporter;

/// Pulumi's exit code for a cancelled run.
const CANCELLED: i32 = 8;

/// Gives a token that the first request to stop cancels. The second ends the process at once: the journal
/// already names the calls in flight, and plugins do not outlive plumb.
pub fn watch(events: &Events, reporter: &Arc<Reporter>) -> CancellationToken {
    let token = CancellationToken::new();
    let (interrupt, events, reporter) = (token.clone(), events.clone(), reporter.clone());
    let mut requests = match plumb_os::StopRequests::listen() {
        Ok(requests) => requests,
        Err(error) => {
            events.report(Diagnostic::warning(format!("Ctrl-C will end plumb at once: {error}")));
            return token;
        }
    };
    tokio::spawn(async move {
        requests.next().await;
        interrupt.cancel();
        let notice = Diagnostic::warning("stopping once the calls in flight have returned");
        events.report(notice.with_hint("press Ctrl-C again to stop at once and leave them in doubt"));
        requests.next().await;
        events.report(Diagnostic::warning("stopped; the next run looks into the calls that were in flight"));
        let _ = tokio::task::block_in_place(|| reporter.close());
        std::process::exit(CANCELLED);
    });
    token
}
