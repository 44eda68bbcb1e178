use plumb_core::{Failure, Problem, Result, RunKind, Severity};
use plumb_cty::Type;
use plumb_hcl_lang::evaluate_as;

use super::{At, Gravity, all, verdicts::Verdict};
use crate::{blueprint::NodeId, config::Condition};

impl At<'_> {
    /// Finds the errors in conditions that have no instance to hold for.
    pub fn look_over(&self, conditions: &[Condition]) -> Result<()> {
        all(conditions.iter().map(|condition| self.test(condition).map(drop)))
    }

    /// A resource's or an output's conditions. They must not stand in the way of a destroy or a refresh.
    pub fn require(
        &self,
        node: NodeId,
        conditions: &[Condition],
        subject: impl Fn() -> String,
    ) -> Result<()> {
        match self.facts.kind {
            RunKind::Destroy => Ok(()),
            RunKind::Update => self.assert(node, conditions, Gravity::Error, subject),
            _ => self.assert(node, conditions, Gravity::Warning, subject),
        }
    }

    /// Reports each condition that does not hold for `subject`, an instance of `node`. One that is not known
    /// yet is left to the update.
    pub fn assert(
        &self,
        node: NodeId,
        conditions: &[Condition],
        gravity: Gravity,
        subject: impl Fn() -> String,
    ) -> Result<()> {
        let severity = if gravity == Gravity::Error { Severity::Error } else { Severity::Warning };
        all(conditions.iter().map(|condition| {
            let subject = subject();
            let verdict = match self.test(condition)? {
                Some(true) => Verdict::Holds,
                None => Verdict::NotKnown,
                Some(false) => {
                    let message = self.message(condition)?;
                    let problem = Problem::error(format!("`{subject}`: {message}"));
                    self.refuse(&condition.test, Problem { severity, ..problem });
                    Verdict::Fails(message)
                }
            };
            let stops = gravity == Gravity::Error && matches!(verdict, Verdict::Fails(_));
            self.facts.verdicts.record(node, &subject, verdict);
            if stops { Err(Failure::reported()) } else { Ok(()) }
        }))
    }

    fn test(&self, condition: &Condition) -> Result<Option<bool>> {
        let test = self.evaluate_as(&condition.test, &Type::Bool)?;
        if test.is_null() {
            return Err(self.refuse(
                &condition.test,
                Problem::error("the condition is null, and must be true or false"),
            ));
        }
        Ok(test.as_bool())
    }

    fn message(&self, condition: &Condition) -> Result<String> {
        let message = evaluate_as(&condition.message, &Type::String, self)
            .map_err(|problems| self.facts.reject(problems))?;
        let text = match message.as_str() {
            _ if !message.marks().is_empty() => {
                "the condition does not hold; its message is hidden, since it holds a sensitive value"
            }
            text => text.map_or("the condition does not hold", str::trim),
        };
        Ok(text.to_owned())
    }
}
