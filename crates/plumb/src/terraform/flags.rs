use std::{ffi::OsString, fmt, path::PathBuf};

use clap::{Arg, ArgAction, ArgMatches, Command, error::ErrorKind};
use itertools::Itertools;
use plumb_core::{Config, FailureKind, Result, failure};
use plumb_hcl::{Assignment, Question};

use crate::{session::Session, terminal};

/// The options that Terraform's users write with one dash.
const ONE_DASH: [&str; 8] =
    ["-var", "-var-file", "-target", "-replace", "-exclude", "-refresh", "-json", "-upgrade"];

/// Terraform's other options, each with the way round. Left to the parser, they would be bundles of letters.
const FOREIGN: [(&str, &str); 12] = [
    ("-auto-approve", "use `--yes`"),
    ("-chdir", "use `-C FOLDER`"),
    ("-destroy", "run `plumb destroy`"),
    ("-detailed-exitcode", "use `--expect-no-changes`, which exits with 7"),
    ("-input", "use `--non-interactive`"),
    ("-lock", "leave it out: a preview takes no lock, and a change always does"),
    ("-no-color", "use `--color never`"),
    ("-out", "use `--save-plan FILE`"),
    ("-parallelism", "use `--parallel N`"),
    ("-raw", "leave it out: `plumb stack output NAME` prints text as it is"),
    ("-refresh-only", "run `plumb refresh`"),
    ("-state", "adopt the file with `plumb stack import --file FILE`"),
];

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Terraform configurations")]
pub struct TerraformFlags {
    #[command(flatten)]
    pub variables: Variables,
    /// Start from an empty stack, though the folder has a Terraform state or backend
    #[arg(long)]
    pub fresh: bool,
    /// Move providers and modules to the newest versions allowed, and rewrite the lock file
    #[arg(long)]
    pub upgrade: bool,
}

/// `--var` and `--var-file`, in the order in which they were given.
#[derive(Clone, Default)]
pub struct Variables(pub Vec<Assignment>);

impl TerraformFlags {
    /// Asks for each variable that has no value. Check first that there is a person to ask.
    pub fn ask_for_missing(&mut self, session: &Session, config: &Config) -> Result<()> {
        let project = &session.project;
        let questions =
            plumb_hcl::questions(&project.program_folder(), (&*project.name, config), &self.variables.0)?;
        for Question { name, description, is_secret } in questions {
            description.into_iter().for_each(terminal::note);
            let ask = if is_secret { terminal::ask_secret } else { terminal::ask };
            let value = ask(&format!("var.{name}"))?;
            self.variables.0.push(Assignment::Text { name: name.to_string(), value });
        }
        Ok(())
    }

    /// One of these flags, if any was given.
    pub fn given(&self) -> Option<&'static str> {
        let variable = self
            .variables
            .0
            .first()
            .map(|one| if let Assignment::File(_) = one { "-var-file" } else { "-var" });
        variable.or(self.fresh.then_some("--fresh")).or(self.upgrade.then_some("--upgrade"))
    }
}

/// The arguments, with a second dash on each of Terraform's options that has one.
pub fn with_two_dashes(arguments: impl Iterator<Item = OsString>) -> impl Iterator<Item = OsString> {
    let mut is_past_options = false;
    arguments.map(move |argument| {
        is_past_options |= argument == "--";
        let option =
            argument.to_str().filter(|text| ONE_DASH.contains(&text.split('=').next().unwrap_or_default()));
        option.filter(|_| !is_past_options).map(|text| format!("-{text}").into()).unwrap_or(argument)
    })
}

/// Fails on an option of Terraform's that plumb has in another form.
pub fn refuse_foreign_options(arguments: &[OsString]) -> Result<()> {
    let options = arguments.iter().take_while(|word| *word != "--");
    let mut names = options.filter_map(|word| word.to_str()?.split('=').next());
    match names.find_map(|name| FOREIGN.iter().find(|(foreign, _)| *foreign == name)) {
        Some((name, hint)) => {
            Err(failure!("plumb has no option `{name}`").with_hint(*hint).of_kind(FailureKind::Usage))
        }
        None => Ok(()),
    }
}

impl clap::Args for Variables {
    fn augment_args(command: Command) -> Command {
        let repeated = |name| Arg::new(name).long(name).action(ArgAction::Append);
        let file = repeated("var-file").value_name("FILE").value_parser(clap::value_parser!(PathBuf));
        command
            .arg(
                repeated("var").value_name("NAME=VALUE").help("Give a variable a value; also written `-var`"),
            )
            .arg(file.help("Read variables from a file; also written `-var-file`"))
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl clap::FromArgMatches for Variables {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        let positions = |name| matches.indices_of(name).into_iter().flatten();
        let files =
            matches.get_many::<PathBuf>("var-file").into_iter().flatten().cloned().map(Assignment::File);
        let mut given = positions("var-file").zip(files).collect_vec();
        for (position, pair) in positions("var").zip(matches.get_many::<String>("var").into_iter().flatten())
        {
            // The text is not quoted, since it may be a secret.
            let invalid = || clap::Error::raw(ErrorKind::InvalidValue, "`-var` takes NAME=VALUE\n");
            let (name, value) = pair.split_once('=').ok_or_else(invalid)?;
            given
                .push((position, Assignment::Text { name: name.trim().to_owned(), value: value.to_owned() }));
        }
        Ok(Self(given.into_iter().sorted_by_key(|(position, _)| *position).map(|(_, one)| one).collect()))
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|parsed| *self = parsed)
    }
}

/// Shows no value.
impl fmt::Debug for Variables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} variables", self.0.len())
    }
}
