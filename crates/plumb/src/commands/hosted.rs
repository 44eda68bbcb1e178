//! Pulumi's and Terraform's commands that plumb does not have, refused by name.

use plumb_core::{Failure, FailureKind, Result, failure};

#[derive(clap::Subcommand)]
pub enum Command {
    Env(Anything),
    Org(Anything),
    Deployment(Anything),
    Api(Anything),
    Neo(Anything),
    Ai(Anything),
    Console(Anything),
    Insights(Anything),
    Template(Anything),
    Convert(Anything),
    Watch(Anything),
    Logs(Anything),
    Do(Anything),
    Init(Anything),
    Plan(Anything),
    Apply(Anything),
    Policy(Anything),
    Validate(Anything),
    Fmt(Anything),
    Test(Anything),
    Output(Anything),
    Workspace(Anything),
    Graph(Anything),
    Taint(Anything),
    Untaint(Anything),
    ForceUnlock(Anything),
}

/// Takes any arguments, so that the refusal is about the command.
#[derive(clap::Args)]
#[command(hide = true, disable_help_flag = true)]
pub struct Anything {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    rest: Vec<String>,
}

impl Command {
    pub fn run(self) -> Result<()> {
        Err(match self {
            Self::Env(_) => refusal("env"),
            Self::Org(_) => refusal("org"),
            Self::Deployment(_) => refusal("deployment"),
            Self::Api(_) => refusal("api"),
            Self::Neo(_) => refusal("neo"),
            Self::Ai(_) => refusal("ai"),
            Self::Console(_) => refusal("console"),
            Self::Insights(_) => refusal("insights"),
            Self::Template(_) => refusal("template"),
            Self::Convert(_) => {
                absent("convert", "plumb runs Terraform files as they are: try `plumb preview`")
            }
            Self::Watch(_) => absent("watch", "run `plumb up --yes` from a file watcher"),
            Self::Logs(_) => absent("logs", "use your cloud's own log viewer"),
            Self::Do(_) => absent("do", "declare the resource in a YAML program: `plumb new yaml`"),
            Self::Init(_) => absent(
                "init",
                "providers and modules are fetched when needed; `plumb stack init dev` makes a stack",
            ),
            Self::Plan(_) => absent("plan", "run `plumb preview`"),
            Self::Apply(_) => absent("apply", "run `plumb up`"),
            Self::Policy(_) => {
                absent("policy", "keep the pack in a folder, and run `plumb up --policy-pack FOLDER`")
            }
            Self::Validate(_) => {
                absent("validate", "`plumb preview` reports every error, and changes nothing")
            }
            Self::Fmt(_) => absent("fmt", "`tofu fmt` needs no state, and still works here"),
            Self::Test(_) => absent("test", "`tofu test` needs no state, and still works here"),
            Self::Output(_) => absent("output", "run `plumb stack output`"),
            Self::Workspace(_) => absent("workspace", "each workspace is a stack: see `plumb stack --help`"),
            Self::Graph(_) => absent("graph", "run `plumb stack graph`"),
            Self::Taint(_) => absent("taint", "run `plumb state taint`"),
            Self::Untaint(_) => absent("untaint", "run `plumb state untaint`"),
            Self::ForceUnlock(_) => absent("force-unlock", "run `plumb cancel`"),
        })
    }
}

/// Refuses a command or flag that only works with the hosted service.
pub fn refusal(name: &str) -> Failure {
    failure!("`{name}` belongs to Pulumi's hosted service, which plumb does not use")
        .with_hint("plumb keeps stacks on disk, in a bucket or in PostgreSQL: see `plumb login --help`")
}

fn absent(name: &str, hint: &str) -> Failure {
    failure!("plumb has no `{name}` command").with_hint(hint).of_kind(FailureKind::Usage)
}
