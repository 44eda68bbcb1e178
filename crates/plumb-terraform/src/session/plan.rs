use plumb_core::{PropertyPath, Result};
use plumb_cty::{Path, Value};
use plumb_terraform_proto::{PlanReply, PlanRequest};

use super::{ABILITIES, Session, Topic, fingerprint, provider_bug};
use crate::{
    change::{Difference, check_plan, differences, ignore_changes, propose},
    dialect::Instance,
    wire::{Method, decode_path},
};

/// A planned creation, update or deletion.
pub struct Change {
    pub prior: Instance,
    /// With `ignore_changes` applied. It holds write-only values, so it is never stored as it is.
    pub config: Value,
    pub planned: Instance,
    /// Those of the values alone, whatever their marks. Empty for a creation.
    pub differences: Vec<Difference>,
}

impl Session {
    pub async fn plan(
        &self,
        topic: Topic<'_>,
        prior: Instance,
        config: &Value,
        ignored: &[PropertyPath],
    ) -> Result<Change> {
        let schema = topic.form.schema();
        let config = ignore_changes(Some(&schema.block), &prior.attributes, config, ignored);
        let (before, wanted) = (prior.attributes.unmarked_deep(), config.unmarked_deep());
        let proposed = propose(&schema.block, &before, &wanted);
        let request = self.plan_request(topic, &prior, &wanted, &proposed)?;
        let key = fingerprint(u8::MAX, &request);
        if self.uneventful.lock().contains(&key) {
            let planned = Instance { attributes: topic.mark(&before, &config), ..prior.clone() };
            return Ok(Change { prior, config, planned, differences: Vec::new() });
        }
        let reply: PlanReply = self.connection.call(Method::PLAN, request).await?;
        self.hear(topic, &reply.diagnostics)?;
        let mut after = topic.decode(reply.planned.as_ref())?;
        if after.as_entries().is_none() {
            return Err(provider_bug("planned no object"));
        }
        if reply.legacy_type_system {
            // Such providers rewrite values as they please, ignored ones too.
            after = schema.block.without_write_only(&ignore_changes(None, &before, &after, ignored));
        } else {
            let checked = check_plan(&schema.block, &before, &wanted, &after);
            checked.map_err(|mismatch| topic.blame("made an invalid plan", mismatch, &config))?;
        }
        let attributes = topic.mark(&after, &config);
        let candidates: Vec<Path> = reply.requires_replace.iter().map(decode_path).collect();
        let mut found = Vec::new();
        if !before.is_null() {
            found = differences(&schema.block, schema.ty(), &prior.attributes, &attributes, &candidates);
            if found.is_empty() && reply.diagnostics.is_empty() {
                self.uneventful.lock().insert(key);
            }
        }
        let planned = Instance {
            attributes,
            private: reply.private,
            identity: topic.decode_identity(reply.identity.as_ref())?,
        };
        Ok(Change { prior, config, planned, differences: found })
    }

    pub async fn plan_deletion(&self, topic: Topic<'_>, prior: Instance) -> Result<Change> {
        let nothing = Value::null(topic.form.schema().ty().clone());
        let mut planned = Instance { attributes: nothing.clone(), ..prior.clone() };
        if self.catalog.abilities().plans_deletions {
            let request = self.plan_request(topic, &prior, &nothing, &nothing)?;
            let reply: PlanReply = self.connection.call(Method::PLAN, request).await?;
            self.hear(topic, &reply.diagnostics)?;
            if !topic.decode(reply.planned.as_ref())?.is_null() {
                return Err(provider_bug("planned to keep an object that is to be deleted"));
            }
            planned.private = reply.private;
        }
        Ok(Change { prior, config: nothing, planned, differences: Vec::new() })
    }

    fn plan_request(
        &self,
        topic: Topic<'_>,
        prior: &Instance,
        config: &Value,
        proposed: &Value,
    ) -> Result<PlanRequest> {
        Ok(PlanRequest {
            type_name: topic.type_name(),
            prior: topic.encode(&prior.attributes)?,
            proposed: topic.encode(proposed)?,
            config: topic.encode(config)?,
            private: prior.private.clone(),
            provider_meta: self.module_meta(topic)?,
            abilities: ABILITIES,
            identity: topic.encode_identity(&prior.identity)?,
        })
    }
}
