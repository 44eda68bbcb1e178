//! Which front end runs the project.

use std::sync::Arc;

use plumb_core::{Program, Result, failure};
use plumb_yaml::Yaml;

use super::{
    Hosts,
    operation::{Operation, Source},
    plan_file,
};
use crate::session::Session;

pub fn choose(
    operation: &Operation,
    session: &Session,
    hosts: &Arc<Hosts>,
) -> Result<Option<Arc<dyn Program>>> {
    let project = &session.project;
    super::unsupported::refuse(operation, project)?;
    let terraform = &operation.flags.terraform;
    if let Some(flag) = terraform.given().filter(|_| !project.is_hcl()) {
        return Err(failure!("`{flag}` is only for Terraform configurations")
            .with_hint("give this project its settings with `--config` or `plumb config set`"));
    }
    match &operation.source {
        Source::Given(program) => return Ok(Some(program.clone())),
        Source::State if !project.is_hcl() => return Ok(None),
        Source::State | Source::Program => {}
    }
    if let Some(address) = &operation.flags.client {
        return Ok(Some(hosts.pulumi.client_program(address)));
    }
    Ok(Some(match &*project.runtime {
        "" => {
            return Err(failure!("`{}` names no `runtime`", plumb_project::shown(project.path())).with_hint(
                "add a line such as `runtime: nodejs`; the others built in are python, go, yaml and hcl",
            ));
        }
        plumb_yaml::RUNTIME => {
            Arc::new(Yaml::new(project.clone(), hosts.clone(), plumb_pulumi::require_version))
        }
        _ if project.is_hcl() => {
            let settings = &operation.settings;
            let time =
                plan_file::time(operation.plan_file.as_deref().filter(|_| settings.saved_plan.is_some()))?;
            crate::terraform::program(session, hosts, terraform, settings.target_dependents, time)
        }
        _ => hosts.pulumi.program()?,
    }))
}
