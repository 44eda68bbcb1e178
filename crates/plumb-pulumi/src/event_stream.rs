//! An event log that goes to an Automation API over gRPC, in place of a file.

use std::{io, sync::mpsc, time::Duration};

use plumb_core::{Context, Result};
use plumb_pulumi_proto::{EventText, events_client::EventsClient};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tonic::transport::Endpoint;

/// How long a listener may take over the last events, before plumb exits without its answer.
const PATIENCE: Duration = Duration::from_secs(60);

/// Sends each line that is written as one event. Every write must hold whole lines.
///
/// Dropping it blocks until the listener has them all, so that must not happen on an async thread.
pub struct EventStream {
    events: Option<UnboundedSender<EventText>>,
    ended: mpsc::Receiver<()>,
}

impl EventStream {
    pub async fn connect(address: &str) -> Result<Self> {
        let connect = async { Endpoint::from_shared(format!("http://{address}"))?.connect().await };
        let channel = connect.await.with_context(|| format!("cannot send events to `{address}`"))?;
        let (events, mut queue) = unbounded_channel();
        let (running, ended) = mpsc::channel();
        tokio::spawn(async move {
            let stream = futures::stream::poll_fn(move |context| queue.poll_recv(context));
            // A failure closes the queue, and so shows in the next write.
            let _ = EventsClient::new(channel).stream_events(stream).await;
            drop(running);
        });
        Ok(Self { events: Some(events), ended })
    }
}

impl io::Write for EventStream {
    fn write(&mut self, lines: &[u8]) -> io::Result<usize> {
        for line in String::from_utf8_lossy(lines).lines() {
            let sent =
                self.events.as_ref().and_then(|events| events.send(EventText { json: line.to_owned() }).ok());
            sent.ok_or_else(|| io::Error::other("the listener has gone"))?;
        }
        Ok(lines.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for EventStream {
    fn drop(&mut self) {
        self.events = None;
        let _ = self.ended.recv_timeout(PATIENCE);
    }
}
