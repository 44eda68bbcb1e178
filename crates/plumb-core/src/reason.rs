use std::fmt;

use serde::{Deserialize, Serialize};

use crate::{PropertyPath, Text, Urn};

/// Why a step is taken. It displays as a clause that can follow "because".
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Reason {
    Unchanged,
    NotTargeted,
    NotInState,
    /// It was in the state, but a refresh did not find it.
    Gone,
    Changed {
        paths: Vec<PropertyPath>,
    },
    /// The provider cannot change these in place.
    Immutable {
        paths: Vec<PropertyPath>,
    },
    ReplaceOnChanges {
        paths: Vec<PropertyPath>,
    },
    /// `--replace`.
    Requested,
    Tainted,
    TriggerChanged,
    /// The front end asked for it, because `by` changed.
    Triggered {
        by: Text,
    },
    ReplacedWith {
        urn: Urn,
    },
    ProviderChanged {
        provider: Urn,
    },
    /// It must go before `urn` can, which is to be deleted and then replaced.
    DependencyReplaced {
        urn: Urn,
    },
    /// An earlier run deleted it and did not create its replacement.
    AwaitingReplacement,
    /// An earlier run left it not ready.
    Incomplete,
    /// An earlier run was cut off while changing it.
    Interrupted,
    /// The stack used to read it, and now manages one of its own.
    NowManaged,
    /// The stack used to manage it, and now reads another.
    NowExternal,
    Imported {
        id: Text,
    },
    Read,
    /// A query that has to wait for the update.
    Deferred,
    Refreshed,
    /// A refresh found that it was changed outside the stack.
    Drifted {
        paths: Vec<PropertyPath>,
    },
    LeftProgram,
    Destroying,
    /// Its replacement exists.
    Superseded,
}

/// A change to another resource that feeds one of this resource's changed properties.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cause {
    pub property: Text,
    pub urn: Urn,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unchanged => f.write_str("nothing changed"),
            Self::NotTargeted => f.write_str("it is not targeted"),
            Self::NotInState => f.write_str("it is new"),
            Self::Gone => f.write_str("it no longer exists"),
            Self::Changed { paths } if paths.is_empty() => f.write_str("its provider reports a change"),
            Self::Changed { paths } => write!(f, "{} changed", listed(paths)),
            Self::Immutable { paths } => write!(f, "{} cannot change in place", listed(paths)),
            Self::ReplaceOnChanges { paths } => write!(f, "`replaceOnChanges` covers {}", listed(paths)),
            Self::Requested => f.write_str("`--replace` names it"),
            Self::Tainted => f.write_str("it is tainted"),
            Self::TriggerChanged => f.write_str("its replacement trigger changed"),
            Self::Triggered { by } => write!(f, "a change to `{by}` triggers it"),
            Self::ReplacedWith { urn } => write!(f, "it is replaced with `{}`", urn.name()),
            Self::ProviderChanged { provider } => {
                write!(f, "its provider `{}` cannot manage the old object", provider.name())
            }
            Self::DependencyReplaced { urn } => write!(f, "it uses `{}`, which is deleted first", urn.name()),
            Self::AwaitingReplacement => f.write_str("an earlier run deleted it and did not create it again"),
            Self::Incomplete => f.write_str("an earlier run left it not ready"),
            Self::Interrupted => f.write_str("an earlier run was cut off while changing it"),
            Self::NowManaged => f.write_str("it was read and is now managed"),
            Self::NowExternal => f.write_str("it was managed and is now read"),
            Self::Imported { id } => write!(f, "it is imported from `{id}`"),
            Self::Read => f.write_str("the program reads it"),
            Self::Deferred => f.write_str("it depends on changes that are still to be made"),
            Self::Refreshed => f.write_str("the stack is being refreshed"),
            Self::Drifted { paths } if paths.is_empty() => f.write_str("it changed outside the stack"),
            Self::Drifted { paths } => write!(f, "{} changed outside the stack", listed(paths)),
            Self::LeftProgram => f.write_str("the program no longer declares it"),
            Self::Destroying => f.write_str("the stack is being destroyed"),
            Self::Superseded => f.write_str("it has been replaced"),
        }
    }
}

fn listed(paths: &[PropertyPath]) -> String {
    const SHOWN: usize = 3;
    let mut names: Vec<String> = paths.iter().take(SHOWN).map(|path| format!("`{path}`")).collect();
    if paths.len() > SHOWN {
        names.push(format!("{} more", paths.len() - SHOWN));
    }
    match names.split_last() {
        Some((last, [])) => last.clone(),
        Some((last, others)) => format!("{} and {last}", others.join(", ")),
        None => "a property".to_owned(),
    }
}
