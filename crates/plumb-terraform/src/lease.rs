//! Ephemeral resources, which are renewed for as long as they are open.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use bytes::Bytes;
use plumb_core::{Context, Lease, Map, Result, Urn, async_trait};
use plumb_cty::{Marks, SchemaKind, Value};
use plumb_terraform_proto::{LeaseRequest, OpenReply, RenewReply, Verdict};
use prost_types::Timestamp;
use tokio::{sync::Mutex, task::JoinHandle};
use tokio_util::sync::{CancellationToken, DropGuard};

use crate::{
    dialect::Form,
    session::{Session, Topic},
    wire::Method,
};

/// Keeps a provider that asks for renewal in the past from being called without pause.
const SHORTEST_WAIT: Duration = Duration::from_millis(100);

struct Open {
    values: Map,
    /// Dropping the guard closes the resource. The task then gives the result.
    keeper: Mutex<Option<(DropGuard, JoinHandle<Result<()>>)>>,
}

struct Keeper {
    session: Arc<Session>,
    urn: Urn,
    form: Arc<dyn Form>,
    private: Option<Bytes>,
    renew_at: Option<Timestamp>,
}

pub async fn open(
    session: Arc<Session>,
    urn: &Urn,
    form: Arc<dyn Form>,
    config: &Value,
) -> Result<Box<dyn Lease>> {
    let topic = Topic { urn: Some(urn), form: &*form };
    session.validate(SchemaKind::Ephemeral, topic, config).await?;
    let reply: OpenReply = session.connection.call(Method::OPEN, topic.block_request(config)?).await?;
    session.hear(topic, &reply.diagnostics)?;
    let closing = CancellationToken::new();
    let keeper = Keeper {
        session: session.clone(),
        urn: urn.clone(),
        form: form.clone(),
        private: reply.private,
        renew_at: reply.renew_at,
    };
    let keeper = (closing.clone().drop_guard(), tokio::spawn(keeper.keep_until(closing)));
    let values =
        form.outputs(&topic.mark(&topic.decode(reply.result.as_ref())?, config).marked(Marks::EPHEMERAL));
    Ok(Box::new(Open { values, keeper: Some(keeper).into() }))
}

impl Keeper {
    async fn keep_until(mut self, closing: CancellationToken) -> Result<()> {
        let mut renewed = Ok(());
        while let Some(at) = self.renew_at.take().and_then(|at| SystemTime::try_from(at).ok()) {
            let wait = at.duration_since(SystemTime::now()).unwrap_or_default().max(SHORTEST_WAIT);
            if closing.run_until_cancelled(tokio::time::sleep(wait)).await.is_some() {
                renewed = self.renew().await.context("could not renew it");
            }
        }
        closing.cancelled().await;
        let reply: Verdict = self.session.connection.call(Method::CLOSE, self.request()).await?;
        self.session.hear(self.topic(), &reply.diagnostics).and(renewed)
    }

    async fn renew(&mut self) -> Result<()> {
        let reply: RenewReply = self.session.connection.call(Method::RENEW, self.request()).await?;
        self.session.hear(self.topic(), &reply.diagnostics)?;
        (self.private, self.renew_at) = (reply.private, reply.renew_at);
        Ok(())
    }

    fn topic(&self) -> Topic<'_> {
        Topic { urn: Some(&self.urn), form: &*self.form }
    }

    fn request(&self) -> LeaseRequest {
        LeaseRequest { type_name: self.topic().type_name(), private: self.private.clone() }
    }
}

#[async_trait]
impl Lease for Open {
    fn values(&self) -> &Map {
        &self.values
    }

    async fn close(&self) -> Result<()> {
        let Some((guard, task)) = self.keeper.lock().await.take() else { return Ok(()) };
        drop(guard);
        task.await?
    }
}
