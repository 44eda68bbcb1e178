//! The `local-exec` provisioner.

use std::{
    collections::VecDeque,
    process::Stdio,
    sync::{Arc, LazyLock},
    time::Duration,
};

use itertools::Itertools;
use parking_lot::Mutex;
use plumb_core::{Context, Diagnostic, Events, Failure, Problem, Result, Urn, failure};
use plumb_cty::{Attribute, Block, Type, TypeExt, Value};
use plumb_hcl_lang::{check_body, decode_body};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, BufReader},
    process::Command,
};

use crate::{
    config::{Module, Provisioner},
    problem_at,
    reference::{Referent, referent},
    walk::At,
};

/// How many of a failed command's last lines its error repeats.
const LINES_QUOTED: usize = 10;
/// A command may leave a process behind that holds its output open.
const LAST_OUTPUT_WAIT: Duration = Duration::from_secs(1);

pub(crate) static SCHEMA: LazyLock<Block> = LazyLock::new(|| {
    let attributes = [
        ("command", Attribute::required(Type::String)),
        ("interpreter", Attribute::optional(Type::list(Type::String))),
        ("working_dir", Attribute::optional(Type::String)),
        ("environment", Attribute::optional(Type::map(Type::String))),
        ("quiet", Attribute::optional(Type::Bool)),
    ];
    Block {
        attributes: attributes.into_iter().map(|(name, attribute)| (name.into(), attribute)).collect(),
        ..Block::default()
    }
});

/// The faults that show without evaluating. What runs on deletion cannot count on anything else being there.
pub(crate) fn check(provisioner: &Provisioner, module: &Module) -> Vec<Problem> {
    let mut problems = check_body(&provisioner.body, &SCHEMA);
    for reference in provisioner.body.references().into_iter().filter(|_| provisioner.on_destroy) {
        let problem = match referent(module, &reference) {
            Ok((Referent::Item(_) | Referent::EachValue, _)) => Problem::error(
                "a provisioner with `when = destroy` can use only `self`, `count.index` and `each.key`",
            )
            .with_hint("keep the value in one of the resource's own attributes"),
            Ok(_) => continue,
            Err(problem) => problem,
        };
        problems.push(problem.at(reference.place));
    }
    problems
}

pub(crate) async fn run(provisioner: &Provisioner, at: At<'_>, urn: &Urn) -> Result<()> {
    let config =
        decode_body(&provisioner.body, &SCHEMA, &at).map_err(|problems| at.facts.reject(problems))?;
    match execute(&config, at, urn).await {
        Err(failure) if provisioner.may_fail && !at.facts.stop.is_cancelled() => {
            at.facts
                .events
                .report(Diagnostic::warning(format!("{failure}\ngoing on, as `on_failure` says")).about(urn));
            Ok(())
        }
        result => result.map_err(|failure| Failure::from(problem_at(failure, &provisioner.place))),
    }
}

async fn execute(config: &Value, at: At<'_>, urn: &Urn) -> Result<()> {
    let facts = at.facts;
    let script = config.get("command").and_then(Value::as_str).filter(|script| !script.is_empty());
    let script = script.ok_or_else(|| failure!("the provisioner's `command` is empty"))?;
    let is_secret = !config.deep_marks().is_empty();
    let say = |text: String| facts.events.report(Diagnostic::info(text).about(urn));
    if is_secret {
        say("local-exec: the command and its output are hidden, since it is given a sensitive value".into());
    } else if config.get("quiet").and_then(Value::as_bool) != Some(true) {
        say(format!("local-exec: {}", script.trim_end()));
    }
    let mut command = command(config, script);
    command.current_dir(
        facts.environment.root.join(config.get("working_dir").and_then(Value::as_str).unwrap_or(".")),
    );
    let mut child = command.spawn().context("could not start the provisioner's command")?;
    let relay =
        Relay { events: (!is_secret).then(|| facts.events.clone()), urn: urn.clone(), last: Arc::default() };
    let relays = [
        child.stdout.take().map(|pipe| relay.start(pipe)),
        child.stderr.take().map(|pipe| relay.start(pipe)),
    ];
    let status = facts.stop.run_until_cancelled(child.wait()).await;
    let status = status.ok_or_else(|| failure!("the provisioner's command was interrupted"))??;
    let _ =
        tokio::time::timeout(LAST_OUTPUT_WAIT, futures::future::join_all(relays.into_iter().flatten())).await;
    if status.success() {
        return Ok(());
    }
    let last = relay.last.lock().iter().map(|line| format!("\n  {line}")).join("");
    Err(failure!("the provisioner's command failed ({status}){last}"))
}

fn command(config: &Value, script: &str) -> Command {
    let interpreter = config
        .get("interpreter")
        .into_iter()
        .flat_map(Value::members)
        .filter_map(Value::as_str)
        .collect_vec();
    let mut command = match interpreter.split_first() {
        Some((program, arguments)) => {
            let mut command = Command::new(program);
            command.args(arguments).arg(script);
            command
        }
        None if config.marks().is_empty()
            && config.get("command").is_some_and(|it| it.marks().is_empty()) =>
        {
            plumb_os::shell_command(script).into()
        }
        None => plumb_os::private_shell_command(script).into(),
    };
    let environment = config.get("environment").and_then(Value::as_entries).into_iter().flatten();
    command.envs(environment.filter_map(|(name, value)| Some((&**name, value.as_str()?))));
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    command
}

/// Passes a command's output on, a line at a time. With no `events` it only drains it.
#[derive(Clone)]
struct Relay {
    events: Option<Events>,
    urn: Urn,
    last: Arc<Mutex<VecDeque<String>>>,
}

impl Relay {
    fn start(&self, pipe: impl AsyncRead + Send + Unpin + 'static) -> tokio::task::JoinHandle<()> {
        let (relay, mut lines) = (self.clone(), BufReader::new(pipe).split(b'\n'));
        tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_segment().await {
                let Some(events) = &relay.events else { continue };
                let line = String::from_utf8_lossy(&line).trim_end().to_owned();
                events.report(Diagnostic::info(line.clone()).about(&relay.urn));
                let mut last = relay.last.lock();
                last.push_back(line);
                if last.len() > LINES_QUOTED {
                    last.pop_front();
                }
            }
        })
    }
}
