//! The last resort for an update's result that the store would not take.

use std::path::PathBuf;

use jiff::Timestamp;
use plumb_core::{Change, Failure, text::shell_quote};

use crate::{Deployment, Stack, journal::describe};

/// Saves `deployment` on this machine if the store lacks part of it, and says what to do next.
pub fn rescue(
    stack: &Stack,
    cause: Failure,
    deployment: &Deployment,
    unsaved: &[Change],
    superseded: bool,
) -> Failure {
    let failure = cause.within("cannot save the state");
    // A call is made only once its `Begin` is durable, so one that is not never happened.
    if unsaved.iter().all(|change| matches!(change, Change::Begin { .. })) {
        return failure
            .with_hint("nothing is lost: the journal holds all that was done, and the next run folds it in");
    }
    let objects = describe(unsaved);
    let lacking =
        if objects.is_empty() { objects } else { format!("\nThe store does not know of these:{objects}") };
    let hint = match save(stack, deployment) {
        None => {
            "no local file could be written either: keep this message, and use it to settle the operations \
                 that the next run names as in flight"
                .to_owned()
        }
        Some(path) if superseded => format!(
            "this run's view of the stack is in `{}`; another run may have changed the stack since, so adopt \
             what is missing with `plumb import` instead of pushing the file",
            path.display()
        ),
        Some(path) => format!(
            "the whole state is saved on this machine; once the store works, and before any other update, push \
             it with `plumb stack import --stack {} --file {}`",
            stack.name(),
            shell_quote(&path.to_string_lossy())
        ),
    };
    Failure::new(failure.message + &lacking).with_hint(hint)
}

fn save(stack: &Stack, deployment: &Deployment) -> Option<PathBuf> {
    let json = deployment.to_json().ok()?;
    let time = Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ");
    let name = format!("plumb-rescue-{}-{time}.json", stack.name().stack());
    let mut paths = stack.options().rescue_folders.iter().map(|folder| folder.join(&name));
    paths.find(|path| plumb_os::write_private(path, json.as_bytes()).is_ok())
}
