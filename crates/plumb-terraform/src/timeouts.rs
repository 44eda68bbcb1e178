//! Pulumi's `customTimeouts`. The protocol has no such thing, but most slow types have a `timeouts` block.

use std::time::Duration;

use bytes::Bytes;
use plumb_core::{Operation, Result, Type, failure};
use plumb_cty::{Step, TypeExt, Value};

use crate::{
    dialect::Instance,
    session::{Change, Outcome, Session, Topic},
};

const BLOCK: &str = "timeouts";
/// Providers on the older SDK copy the block to this key of their private data when they plan, in
/// nanoseconds, and apply by the copy.
const PRIVATE_KEY: &str = "e2bfb730-ecaa-11e6-8f88-34363bc7c4c0";

/// Applies a change within the operation's timeout, if it has one. The stored `timeouts` stay the program's.
pub async fn apply(
    session: &Session,
    topic: Topic<'_>,
    change: &Change,
    operation: Operation<'_>,
) -> Result<Outcome> {
    let (verb, seconds) = match operation {
        Operation::Create { timeout, .. } => ("create", timeout),
        Operation::Update { timeout, .. } => ("update", timeout),
        Operation::Delete { timeout, .. } => ("delete", timeout),
    };
    let Some(limited) = limit(seconds).and_then(|limit| told(change, verb, limit)) else {
        let answer = within(seconds, session.apply(topic, change)).await;
        return answer.unwrap_or_else(|late| Ok(Outcome::InDoubt(late)));
    };
    let mut outcome = session.apply(topic, &limited).await?;
    if let (Outcome::Answered { object: Some(object), .. }, Some(own)) =
        (&mut outcome, described(change).get(BLOCK))
    {
        object.attributes = with_block(&object.attributes, &own.unknown_as_null());
    }
    Ok(outcome)
}

/// Gives up on a call after so many seconds, unless they are zero. That cancels it in the provider.
pub async fn within<T>(seconds: f64, call: impl Future<Output = T>) -> Result<T> {
    let Some(limit) = limit(seconds) else { return Ok(call.await) };
    tokio::time::timeout(limit, call).await.map_err(|_| {
        failure!("the provider did not answer within {seconds} seconds").with_hint("raise `customTimeouts`")
    })
}

fn limit(seconds: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(seconds).ok().filter(|limit| !limit.is_zero())
}

/// The object from which the provider reads its timeouts: the planned one, or the one to be deleted.
fn described(change: &Change) -> &Value {
    let planned = &change.planned.attributes;
    if planned.is_null() { &change.prior.attributes } else { planned }
}

/// The change as if the program had set `timeouts.VERB`. `None` if the type has no such setting.
fn told(change: &Change, verb: &str, limit: Duration) -> Option<Change> {
    let own = described(change).get(BLOCK)?;
    let Type::Object(settings) = own.ty() else { return None };
    own.ty().attribute(verb).filter(|ty| **ty == Type::String)?;
    let block = Value::object(settings.attributes.iter().map(|(name, ty)| {
        let given = own.get(name).cloned().unwrap_or_else(|| Value::null(ty.clone()));
        let wanted = Value::string(format!("{}s", limit.as_secs_f64()));
        (name.clone(), if &**name == verb { wanted } else { given })
    }));
    let mut prior = change.prior.clone();
    if change.planned.attributes.is_null() {
        prior.attributes = with_block(&prior.attributes, &block);
    }
    let planned = Instance {
        attributes: with_block(&change.planned.attributes, &block),
        private: told_in_private(&change.planned.private, verb, limit)
            .unwrap_or_else(|| change.planned.private.clone()),
        identity: change.planned.identity.clone(),
    };
    Some(Change { prior, config: with_block(&change.config, &block), planned, differences: Vec::new() })
}

fn told_in_private(private: &[u8], verb: &str, limit: Duration) -> Option<Bytes> {
    let mut private: serde_json::Value = serde_json::from_slice(private).ok()?;
    let nanoseconds = i64::try_from(limit.as_nanos()).ok()?;
    private.get_mut(PRIVATE_KEY)?.as_object_mut()?.insert(verb.into(), nanoseconds.into());
    Some(private.to_string().into())
}

fn with_block(object: &Value, block: &Value) -> Value {
    object.map_members(|step, member| match step {
        Step::Attribute(name) if &*name == BLOCK => block.clone(),
        _ => member.clone(),
    })
}
