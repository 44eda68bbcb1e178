//! What a user may ask of a run, outside its program, that plumb cannot honour.

use plumb_core::{FailureKind, Problem, Result, failure};
use plumb_os::env;
use plumb_project::Project;

use super::operation::Operation;

/// Each makes `pulumi` compare or preview resources in an older way.
const LEGACY_SWITCHES: [&str; 4] = [
    "PULUMI_ENABLE_LEGACY_DIFF",
    "PULUMI_DISABLE_PROVIDER_PREVIEW",
    "PULUMI_DISABLE_RESOURCE_REFERENCES",
    "PULUMI_DISABLE_OUTPUT_VALUES",
];

/// Each adds options, such as `-var-file`, to Terraform's command line.
const TERRAFORM_ARGUMENTS: [&str; 5] =
    ["TF_CLI_ARGS", "TF_CLI_ARGS_plan", "TF_CLI_ARGS_apply", "TF_CLI_ARGS_destroy", "TF_CLI_ARGS_refresh"];

pub fn refuse(operation: &Operation, project: &Project) -> Result<()> {
    if operation.flags.view.suppress_permalink == Some(false) {
        return Err(failure!("plumb does not support `--suppress-permalink=false`: a run has no permalink")
            .with_hint("`--report FILE.html` writes a page that you can share")
            .of_kind(FailureKind::Usage));
    }
    in_project(operation, project)?;
    in_environment(project)
}

fn in_project(operation: &Operation, project: &Project) -> Result<(), Problem> {
    let document = &project.document;
    if let Some(range) = &project.required_pulumi_version {
        plumb_pulumi::require_version(range).map_err(|failure| Problem {
            hint: failure.hint,
            ..document.problem(&["requiredPulumiVersion"], failure.message)
        })?;
    }
    if let Some(option) = project.runtime_options.keys().next().filter(|_| project.is_hcl()) {
        let message = format!("the runtime `hcl` has no option `{option}`");
        return Err(document.problem(&["runtime", "options", option], message).with_hint("remove it"));
    }
    if !operation.policies.policy_pack.is_empty() && project.plugins.iter().any(|one| one.kind == "analyzer")
    {
        let message = "plumb starts policy packs itself, and cannot use `analyzers`";
        return Err(document.problem(&["plugins", "analyzers"], message).with_hint("remove the section"));
    }
    Ok(())
}

fn in_environment(project: &Project) -> Result<()> {
    let (name, hint) = if project.is_hcl() {
        let name = TERRAFORM_ARGUMENTS.into_iter().find(|name| env::variable(name).is_some());
        (name, "unset it, and give its options as flags, or as in `PULUMI_OPTION_VAR_FILE=prod.tfvars`")
    } else {
        (LEGACY_SWITCHES.into_iter().find(|name| env::switch(name)), "unset it, and check the preview")
    };
    let refusal =
        |name| failure!("plumb does not support `{name}`").with_hint(hint).of_kind(FailureKind::Usage);
    name.map(refusal).map_or(Ok(()), Err)
}
