//! Putting resources, and the whole stack, before the policy packs.

use std::sync::Arc;

use plumb_core::{Event, Map, PolicySubject, Resource, Result, Role, Violation, failure, text::count};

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
                remediation.after = remediation.after.marked_like(&corrected.inputs);
                corrected.inputs = remediation.after.clone();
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
