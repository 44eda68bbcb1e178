use std::collections::BTreeMap;

use crate::{Failure, Resource, Result, Text, async_trait};

/// The note on a resource that may be deleted only with its program's hooks there to be asked.
pub const GUARDED_NOTE: &str = "guarded";

/// What a front end does around the engine's operations. Each method is called for every resource,
/// declared in this run or not, and in previews too.
#[async_trait]
pub trait Hooks: Send + Sync {
    /// Asked before an object's deletion is decided, and before either half of a replacement.
    /// A failure is a veto.
    async fn on_removal(&self, _old: &Resource, _why: Removal) -> Result<Verdict> {
        Ok(Verdict::Delete)
    }

    /// Whether an entry that the program did not declare is to stay, because the run passed over it.
    fn spares(&self, _old: &Resource) -> bool {
        false
    }

    /// The address that the program has moved an entry to, though it declares nothing there.
    fn moved_to(&self, _old: &Resource) -> Option<Text> {
        None
    }

    /// Runs before the provider is called. A failure stops the operation.
    async fn before(&self, _moment: Moment<'_>) -> Result<()> {
        Ok(())
    }

    /// Runs on a new object whose goal is `provisioned`, never in a preview. A failure leaves it tainted.
    async fn provision(&self, _new: &Resource) -> Result<()> {
        Ok(())
    }

    /// Runs once the result is stored. A failure fails the run and leaves the object as it is.
    async fn after(&self, _moment: Moment<'_>) -> Result<()> {
        Ok(())
    }

    /// Runs when the provider fails, with the failures so far, newest first. `true` tries again.
    async fn should_retry(&self, _moment: Moment<'_>, _failures: &[Failure]) -> Result<bool> {
        Ok(false)
    }
}

/// The operation that a hook runs around.
#[derive(Clone, Copy, Debug)]
pub struct Moment<'a> {
    pub verb: Verb,
    pub old: Option<&'a Resource>,
    pub new: Option<&'a Resource>,
    pub preview: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Create,
    Update,
    Delete,
}

/// Why an object is to go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Removal {
    /// The program no longer declares it, or the stack is being destroyed.
    Undeclared,
    /// Another is to take its place.
    Replaced,
    /// Another has already taken its place.
    Condemned,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Delete,
    /// Drop it from the state and leave the real object alone.
    Forget,
}

/// The names of a program's hooks that a resource is bound to, by Pulumi's name for the moment:
/// `BeforeCreate`, `AfterCreate`, `BeforeUpdate`, `AfterUpdate`, `BeforeDelete`, `AfterDelete`, `OnError`.
pub type HookNames = BTreeMap<Text, Vec<Text>>;
