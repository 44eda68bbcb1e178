use plumb_core::{Failure, Result, failure};
use plumb_cty::Value;
use plumb_terraform_proto::{ApplyReply, ApplyRequest};

use super::{Change, Session, Topic, provider_bug};
use crate::{change::check_result, dialect::Instance, wire::Method};

/// What came of an apply. An object and a failure can come together.
pub enum Outcome {
    Answered {
        object: Option<Instance>,
        verdict: Result<()>,
    },
    /// The request went out, and no answer that can be read came back.
    InDoubt(Failure),
}

impl Session {
    /// Fails only if nothing was asked of the provider.
    pub async fn apply(&self, topic: Topic<'_>, change: &Change) -> Result<Outcome> {
        let Change { prior, config, planned, .. } = change;
        if !config.is_wholly_known() {
            return Err(failure!("the configuration still holds a value that is not known"));
        }
        if self.connection.has_exited() {
            return Err(failure!("the provider's process has ended"));
        }
        let request = ApplyRequest {
            type_name: topic.type_name(),
            prior: topic.encode(&prior.attributes)?,
            planned: topic.encode(&planned.attributes)?,
            config: topic.encode(config)?,
            private: planned.private.clone(),
            provider_meta: self.module_meta(topic)?,
            identity: topic.encode_identity(&planned.identity)?,
        };
        let answered = self
            .connection
            .call(Method::APPLY, request)
            .await
            .and_then(|reply| self.judge(topic, change, reply));
        Ok(answered.unwrap_or_else(Outcome::InDoubt))
    }

    fn judge(&self, topic: Topic<'_>, change: &Change, reply: ApplyReply) -> Result<Outcome> {
        let result = topic.decode_state(reply.state.as_ref())?;
        let verdict = self
            .hear(topic, &reply.diagnostics)
            .and_then(|()| check(topic, change, &result, reply.legacy_type_system));
        if result.is_null() {
            return Ok(Outcome::Answered { object: None, verdict });
        }
        let mut attributes = topic.mark(&result.unknown_as_null(), &change.config);
        if verdict.is_err() {
            // The old values may still be there.
            attributes = attributes.marked_like(&change.prior.attributes);
        }
        // An identity that cannot be read is no reason to lose the object.
        let identity = topic.decode_identity(reply.identity.as_ref()).unwrap_or_default().unknown_as_null();
        Ok(Outcome::Answered {
            object: Some(Instance { attributes, private: reply.private, identity }),
            verdict,
        })
    }
}

fn check(topic: Topic<'_>, change: &Change, result: &Value, is_legacy: bool) -> Result<()> {
    let planned = &change.planned.attributes;
    match (planned.is_null(), result.is_null()) {
        (true, true) => Ok(()),
        (true, false) => Err(provider_bug("reported no error, but did not delete the object")),
        (false, true) => Err(provider_bug("reported no error, but returned no object")),
        _ if !result.is_wholly_known() => Err(provider_bug("left a value unknown after applying")),
        _ if is_legacy => Ok(()),
        _ => check_result(&planned.unmarked_deep(), result)
            .map_err(|mismatch| topic.blame("departed from its plan", mismatch, planned)),
    }
}
