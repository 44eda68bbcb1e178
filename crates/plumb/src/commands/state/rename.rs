use std::sync::Arc;

use plumb_core::{Change, Resource, Result, Snapshot, Urn, bail, failure};
use plumb_state::StackName;
use plumb_tfstate::{Layout, Move};

use super::{
    edit::{Edit, EditFlags},
    pick::pick,
};
use crate::app::App;

/// Give a resource another name or address, without touching the real object
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  plumb state rename 'urn:pulumi:dev::web::aws:s3/bucket:Bucket::logs' archive\n  \
    plumb state rename aws_vpc.main module.network.aws_vpc.main"
)]
pub struct Arguments {
    /// A URN, or the Terraform address of a resource or module
    resource: String,
    /// The new name, or the new address
    new: String,
    #[command(flatten)]
    flags: EditFlags,
}

impl Arguments {
    pub async fn run(self, app: &App) -> Result<()> {
        self.flags.apply(app, "state rename", |snapshot, stack| self.edit(snapshot, stack)).await
    }

    fn edit(&self, snapshot: &Snapshot, stack: &StackName) -> Result<Edit> {
        let slots = pick(snapshot, std::slice::from_ref(&self.resource))?;
        let entry = slots.first().map(|slot| &snapshot.resources[*slot]);
        let Ok(urn) = self.resource.parse::<Urn>() else {
            return self.by_address(snapshot, stack, &self.resource);
        };
        if let Some(address) = entry.and_then(|entry| entry.address()) {
            return self.by_address(snapshot, stack, address);
        }
        let new = self.new_urn(snapshot, &urn)?;
        let renamed = |entry: &Resource| Arc::new(Resource { urn: new.clone(), ..entry.clone() });
        let changes =
            slots.iter().map(|&slot| Change::Put { slot, resource: renamed(&snapshot.resources[slot]) });
        let mut edit = Edit::of_changes(snapshot, changes, vec![format!("rename {urn} to {}", self.new)]);
        for operation in edit.snapshot.pending.iter_mut().filter(|operation| operation.resource.urn == urn) {
            operation.resource = renamed(&operation.resource);
        }
        Ok(edit)
    }

    fn new_urn(&self, snapshot: &Snapshot, old: &Urn) -> Result<Urn> {
        if !snapshot.resources.iter().any(|entry| entry.urn == *old) {
            return Err(failure!("`{old}` is a pattern, and only one resource can be renamed at a time")
                .with_hint("give its whole URN; `plumb state ls` lists them"));
        }
        if old.is_root() {
            return Err(failure!("`{old}` is the stack itself").with_hint("use `plumb stack rename`"));
        }
        if self.new.is_empty() || self.new.starts_with("urn:pulumi:") {
            bail!("the new name must be the last part of a URN, such as `{}-old`", old.name());
        }
        let new = Urn::from_parts(old.stack(), old.project(), old.qualified_type(), &self.new);
        if snapshot.resources.iter().any(|entry| entry.urn == new) {
            return Err(failure!("the stack already has `{new}`")
                .with_hint("choose another name, or rename that resource first"));
        }
        Ok(new)
    }

    fn by_address(&self, snapshot: &Snapshot, stack: &StackName, address: &str) -> Result<Edit> {
        let layout = Layout::of_stack(stack.stack(), stack.project());
        let change = Move::new(address.parse()?, self.new.parse()?)?;
        let (snapshot, _) = plumb_tfstate::rename(snapshot, &layout, &change)?;
        Ok(Edit { snapshot, lines: vec![format!("rename {address} to {}", self.new)] })
    }
}
