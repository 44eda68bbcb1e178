//! What the commands do differently for a Terraform configuration.

mod flags;
mod guard;
mod state;

use std::sync::Arc;

use plumb_core::Program;
use plumb_hcl::{Hcl, Options};

pub use self::{flags::*, state::*};
use crate::{deploy::Hosts, session::Session};

/// The project's configuration, behind the checks that keep it from running on the wrong state.
pub fn program(
    session: &Session,
    hosts: &Hosts,
    flags: &TerraformFlags,
    target_dependents: bool,
    planned_at: jiff::Timestamp,
) -> Arc<dyn Program> {
    let folder = session.project.program_folder();
    let options = Options {
        schemas: vec![hosts.builtins.clone(), Arc::new(hosts.terraform.clone())],
        assignments: flags.variables.0.clone(),
        target_dependents,
        upgrades_modules: flags.upgrade,
    };
    if flags.upgrade {
        hosts.terraform.upgrade_providers();
    }
    let configuration = Hcl::new(&folder, options).planned_at(planned_at);
    Arc::new(guard::Guarded::new(configuration, folder, session.stack.clone(), flags.fresh))
}
