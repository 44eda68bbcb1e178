//! `state protect`, `unprotect`, `taint` and `untaint`.

use std::sync::Arc;

use plumb_core::{Resource, Result, Role, Snapshot, failure};

use super::{
    edit::{Edit, EditFlags},
    pick::{pick, slots},
};
use crate::app::App;

#[derive(clap::Args)]
pub struct Arguments {
    /// URNs or Terraform addresses
    #[arg(required_unless_present = "all", conflicts_with = "all")]
    resources: Vec<String>,
    /// Every resource of the stack
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    flags: EditFlags,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mark {
    Protect,
    Unprotect,
    Taint,
    Untaint,
}

impl Arguments {
    pub async fn run(self, app: &App, mark: Mark) -> Result<()> {
        self.flags
            .apply(app, &format!("state {}", mark.verb()), |snapshot, _| self.edit(snapshot, mark))
            .await
    }

    fn edit(&self, snapshot: &Snapshot, mark: Mark) -> Result<Edit> {
        let mut chosen = if self.all { slots(snapshot, |_| true) } else { pick(snapshot, &self.resources)? };
        chosen.retain(|slot| mark.suits(&snapshot.resources[*slot]));
        if chosen.is_empty() && !self.all {
            return Err(failure!("cannot {} that: it is not a live, managed object", mark.verb())
                .with_hint("choose one that `plumb state ls` lists, and that is not only read"));
        }
        let mut edit = Edit { snapshot: snapshot.clone(), lines: Vec::new() };
        for slot in chosen {
            let entry = Arc::make_mut(&mut edit.snapshot.resources[slot]);
            if mark.put_on(entry) {
                edit.lines.push(format!("{} {}", mark.verb(), entry.selector()));
            }
        }
        Ok(edit)
    }
}

impl Mark {
    fn verb(self) -> &'static str {
        match self {
            Self::Protect => "protect",
            Self::Unprotect => "unprotect",
            Self::Taint => "taint",
            Self::Untaint => "untaint",
        }
    }

    fn suits(self, entry: &Resource) -> bool {
        let is_live = !entry.condemned && entry.role() == Role::Managed;
        match self {
            Self::Protect => is_live,
            Self::Taint => is_live && entry.custom && !entry.external && !entry.urn.is_provider(),
            Self::Unprotect | Self::Untaint => true,
        }
    }

    /// Says whether that changed the entry.
    fn put_on(self, entry: &mut Resource) -> bool {
        let (flag, wanted) = match self {
            Self::Protect | Self::Unprotect => (&mut entry.protect, self == Self::Protect),
            Self::Taint | Self::Untaint => (&mut entry.taint, self == Self::Taint),
        };
        std::mem::replace(flag, wanted) != wanted
    }
}
