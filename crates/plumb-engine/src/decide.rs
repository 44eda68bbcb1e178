//! What to do with one resource, and why. Facts in, a decision out: nothing here waits or changes anything.

use plumb_core::{Diff, Options, PropertyChange, PropertyPath, Reason, Resource, Urn, Value};

use crate::recover::INTERRUPTED;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Decision {
    Same,
    Update(Reason),
    Replace(Reason),
}

/// What is known of a stored resource before its provider is asked.
pub(crate) struct Circumstances<'a> {
    pub old: &'a Resource,
    pub options: &'a Options,
    /// `--replace` names it.
    pub requested: bool,
    /// The provider that it is to move to, if that one cannot manage the old object.
    pub foreign_provider: Option<&'a Urn>,
    /// A resource that it is replaced or deleted with, and that this run replaces.
    pub replaced_partner: Option<&'a Urn>,
}

/// A reason to replace a resource whatever its inputs are.
pub(crate) fn forced_replacement(facts: &Circumstances<'_>) -> Option<Reason> {
    let Circumstances { old, options, .. } = facts;
    let (before, now) = (&old.settings().replacement_trigger, &options.replacement_trigger);
    // Adding or removing a trigger is not a change of it.
    let triggered = !before.is_null() && !now.is_null() && !before.same_as(now);
    [
        old.external.then_some(Reason::NowManaged),
        old.taint.then_some(Reason::Tainted),
        facts.requested.then_some(Reason::Requested),
        facts.foreign_provider.map(|provider| Reason::ProviderChanged { provider: provider.clone() }),
        options.replace_because.clone().map(|by| Reason::Triggered { by }),
        triggered.then_some(Reason::TriggerChanged),
        facts.replaced_partner.map(|urn| Reason::ReplacedWith { urn: urn.clone() }),
    ]
    .into_iter()
    .flatten()
    .next()
}

/// Decides by the provider's diff, in which it marks the changes that `replace_on_changes` covers.
pub(crate) fn decide(old: &Resource, diff: &mut Diff, replace_on_changes: &[PropertyPath]) -> Decision {
    let immutable: Vec<PropertyPath> = diff.replacing_paths().cloned().collect();
    let covered =
        |change: &&mut PropertyChange| replace_on_changes.iter().any(|path| path.overlaps(&change.path));
    let covered: Vec<PropertyPath> = (diff.changes.iter_mut().filter(covered))
        .map(|change| {
            change.replaces = true;
            change.path.clone()
        })
        .collect();
    let retry = PropertyPath::key("initerror");
    if old.pending_replacement {
        Decision::Replace(Reason::AwaitingReplacement)
    } else if diff.differs && !immutable.is_empty() {
        Decision::Replace(Reason::Immutable { paths: immutable })
    } else if diff.differs && !covered.is_empty() {
        Decision::Replace(Reason::ReplaceOnChanges { paths: covered })
    } else if !old.init_errors.is_empty() && replace_on_changes.iter().any(|path| path.contains(&retry)) {
        Decision::Replace(Reason::Incomplete)
    } else if diff.differs {
        Decision::Update(Reason::Changed {
            paths: diff.changes.iter().map(|change| change.path.clone()).collect(),
        })
    } else if old.init_errors.iter().any(|error| error == INTERRUPTED) {
        Decision::Update(Reason::Interrupted)
    } else if !old.init_errors.is_empty() {
        Decision::Update(Reason::Incomplete)
    } else {
        Decision::Same
    }
}

/// Whether a change will be needed whatever the unknowns among `new`'s properties turn out to be.
pub(crate) fn is_certain(reason: &Reason, new: &Resource) -> bool {
    let known = |path: &PropertyPath| {
        !path
            .get(&new.inputs)
            .or_else(|| path.get(&new.outputs))
            .as_ref()
            .is_some_and(Value::contains_unknown)
    };
    match reason {
        Reason::Changed { paths } | Reason::Immutable { paths } | Reason::ReplaceOnChanges { paths } => {
            if paths.is_empty() {
                !new.inputs.contains_unknown()
            } else {
                paths.iter().any(known)
            }
        }
        Reason::TriggerChanged => !new.settings().replacement_trigger.contains_unknown(),
        _ => true,
    }
}
