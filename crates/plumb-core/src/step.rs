use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Cause, Diff, Reason, Resource, Urn};

/// One thing that the engine does to one resource, and why.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub op: Op,
    pub urn: Urn,
    pub old: Option<Arc<Resource>>,
    /// When the step starts, its outputs are the planned ones, which may be none.
    pub new: Option<Arc<Resource>>,
    pub diff: Diff,
    /// `None` in a log that another tool wrote.
    pub reason: Option<Reason>,
    /// The changes to other resources that led to this one.
    pub causes: Vec<Cause>,
    /// False if the step rests on a value that is not known yet, and so may turn out to be needless.
    pub certain: bool,
    /// Bookkeeping, such as a default provider: logged, but neither counted nor shown.
    pub quiet: bool,
}

impl Step {
    pub fn new(op: Op, urn: Urn, old: Option<Arc<Resource>>, new: Option<Arc<Resource>>) -> Self {
        Self {
            op,
            urn,
            old,
            new,
            diff: Diff::default(),
            reason: None,
            causes: Vec::new(),
            certain: true,
            quiet: false,
        }
    }

    /// The resource as it will be, or else as it was.
    pub fn resource(&self) -> Option<&Arc<Resource>> {
        self.new.as_ref().or(self.old.as_ref())
    }
}

/// The kinds of step, under Pulumi's names.
///
/// A replacement is three steps: `CreateReplacement`, `Replace` and `DeleteReplaced`, in that order or
/// the reverse. Only `Replace` is counted. A refresh starts as `Refresh`, and ends as `Same`, `Update`
/// or `Delete` by what it found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Op {
    Same,
    Create,
    Update,
    Delete,
    Replace,
    CreateReplacement,
    DeleteReplaced,
    Read,
    ReadReplacement,
    Refresh,
    /// An external resource leaves the state.
    Discard,
    DiscardReplaced,
    RemovePendingReplace,
    Import,
    ImportReplacement,
}

impl Op {
    /// Whether the step stands for a whole change, and not for one half of a replacement.
    pub fn is_logical(self) -> bool {
        !matches!(
            self,
            Self::CreateReplacement
                | Self::DeleteReplaced
                | Self::ReadReplacement
                | Self::DiscardReplaced
                | Self::RemovePendingReplace
                | Self::ImportReplacement
        )
    }
}

impl std::fmt::Display for Op {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
