//! Putting resources, and the whole stack, before the policy packs.

use std::sync::Arc;

use plumb_core::{
    Diagnostic, Event, Map, PolicySubject, Resource, Result, Role, Value, Violation, failure, text::count,
};

use crate::engine::Engine;

impl Engine {
    /// Judges a resource by its inputs. Gives the corrected inputs if a policy changed them.
    pub(super) async fn judge(
        &self,
        resource: &Resource,
        delete_before_replace: Option<bool>,
    ) -> Result<Option<Map>> {
        if self.policies.is_empty() || resource.role() == Role::Scaffolding {
            return Ok(None);
        }
        let provider = resource.provider.as_ref().and_then(|provider| self.ledger.lock().provider(provider));
        let provider = provider.as_deref();
        let mut corrected = resource.clone();
        for pack in &self.policies {
            let subject = PolicySubject { resource: &corrected, provider, delete_before_replace };
            for mut remediation in self.unless_stopped(pack.remediate(subject)).await? {
                remediation.before = remediation.before.marked_like(&corrected.inputs);
                remediation.after = remediation.after.marked_like(&corrected.inputs);
                let inputs = with_edits(&corrected.inputs, &remediation.before, &remediation.after);
                if inputs == corrected.inputs {
                    continue;
                }
                if resource.urn.is_provider() {
                    let warning = format!("the policy `{}` cannot correct a provider", remediation.policy);
                    let warning = Diagnostic::warning(warning).with_hint("make the change in the program");
                    self.events.report(warning.about(&resource.urn));
                    continue;
                }
                corrected.inputs = inputs;
                self.events.emit(Event::Remediation(remediation));
            }
        }
        let mut violations = Vec::new();
        for pack in &self.policies {
            let subject = PolicySubject { resource: &corrected, provider, delete_before_replace };
            violations.extend(self.unless_stopped(pack.analyze(subject)).await?);
        }
        match self.tell_of(violations) {
            // A preview goes on, so that one run shows every violation.
            Err(failure) if self.run.preview => drop(self.report(Some(&resource.urn), failure)),
            verdict => verdict?,
        }
        Ok((corrected.inputs != resource.inputs).then_some(corrected.inputs))
    }

    pub async fn judge_stack(&self) {
        if self.policies.is_empty() {
            return;
        }
        let entries = self.ledger.lock().fold().ordered().into_iter().map(|(_, resource)| resource);
        let resources: Vec<Arc<Resource>> = entries.filter(|resource| !resource.condemned).collect();
        for pack in &self.policies {
            let violations = self.unless_stopped(pack.analyze_stack(&resources)).await;
            if let Err(failure) = violations.and_then(|violations| self.tell_of(violations)) {
                self.report(None, failure);
            }
        }
    }

    fn tell_of(&self, violations: Vec<Violation>) -> Result<()> {
        let mandatory = violations.iter().filter(|violation| violation.mandatory).count();
        violations.into_iter().for_each(|violation| self.events.emit(Event::Violation(violation)));
        if mandatory > 0 {
            Err(failure!("stopped by {}", count(mandatory, "mandatory policy violation")))
        } else {
            Ok(())
        }
    }
}

/// Makes in `whole` the edits that turn `seen` into `edited`. A policy sees less than the program gave,
/// such as no write-only values, and what it leaves alone must stay as it was given.
pub(super) fn with_edits(whole: &Map, seen: &Map, edited: &Map) -> Map {
    let mut result = whole.clone();
    for (key, before, after) in seen.join(edited) {
        match (before.unwrap_or(&Value::Null), after) {
            (before, after) if before == after.unwrap_or(&Value::Null) => {}
            (before, Some(after)) => {
                result.insert(key.clone(), edit(whole.get(key).unwrap_or(&Value::Null), before, after));
            }
            (_, None) => drop(result.remove(key)),
        }
    }
    result
}

fn edit(whole: &Value, seen: &Value, edited: &Value) -> Value {
    match (whole, seen, edited) {
        _ if seen == edited => whole.clone(),
        (Value::Map(whole), Value::Map(seen), Value::Map(edited)) => with_edits(whole, seen, edited).into(),
        (Value::List(whole), Value::List(seen), Value::List(edited))
            if whole.len() == seen.len() && seen.len() == edited.len() =>
        {
            Value::list((0..whole.len()).map(|at| edit(&whole[at], &seen[at], &edited[at])))
        }
        _ => edited.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_policy_did_not_see_survives_its_edits() {
        let map = |text| plumb_core::json::parse_exact(text).unwrap().as_map().unwrap().clone();
        let whole = map(r#"{"public": true, "users": [{"password": "hush", "size": 1}]}"#);
        let seen = map(r#"{"public": true, "users": [{"password": null, "size": 1}]}"#);
        let edited = map(r#"{"team": "red", "users": [{"size": 2}]}"#);
        let expected = map(r#"{"team": "red", "users": [{"password": "hush", "size": 2}]}"#);
        assert_eq!(with_edits(&whole, &seen, &edited), expected);
    }
}
