use plumb_core::{Failure, Problem, Result, RunKind, Severity};
use plumb_cty::Type;
use plumb_hcl_lang::evaluate_as;

use super::{At, Gravity, all};
use crate::config::Condition;

impl At<'_> {
    /// Reports each condition that does not hold. One that is not known yet is left to the update.
    pub fn assert(&self, conditions: &[Condition], gravity: Gravity) -> Result<()> {
        all(conditions.iter().map(|condition| self.assert_one(condition, gravity, None)))
    }

    /// A resource's or an output's conditions. They must not stand in the way of a destroy or a refresh.
    pub fn require(&self, conditions: &[Condition], subject: impl Fn() -> String) -> Result<()> {
        match self.facts.kind {
            RunKind::Destroy => Ok(()),
            kind => {
                let gravity = if kind == RunKind::Update { Gravity::Error } else { Gravity::Warning };
                all(conditions.iter().map(|condition| self.assert_one(condition, gravity, Some(&subject))))
            }
        }
    }

    pub fn assert_one(
        &self,
        condition: &Condition,
        gravity: Gravity,
        subject: Option<&dyn Fn() -> String>,
    ) -> Result<()> {
        let severity = if gravity == Gravity::Error { Severity::Error } else { Severity::Warning };
        let test = self.evaluate_as(&condition.test, &Type::Bool)?;
        if test.is_null() {
            return Err(self.refuse(
                &condition.test,
                Problem::error("the condition is null, and must be true or false"),
            ));
        }
        if test.as_bool() != Some(false) || self.frame.is_none() {
            return Ok(());
        }
        let message = evaluate_as(&condition.message, &Type::String, self)
            .map_err(|problems| self.facts.reject(problems))?;
        let mut text = match message.as_str() {
            _ if !message.marks().is_empty() => {
                "the condition does not hold; its message is hidden, since it holds a sensitive value"
            }
            text => text.map_or("the condition does not hold", str::trim),
        }
        .to_owned();
        if let Some(subject) = subject {
            text = format!("`{}`: {text}", subject());
        }
        self.refuse(&condition.test, Problem { severity, ..Problem::error(text) });
        if gravity == Gravity::Error { Err(Failure::reported()) } else { Ok(()) }
    }
}
