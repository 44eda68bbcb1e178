//! The command line: parse, wire up, print.

mod app;
mod arguments;
mod commands;
mod deploy;
mod session;
mod terminal;
mod terraform;

use std::process::ExitCode;

use plumb_core::{Context, Failure, FailureKind, Result};

use crate::{app::App, arguments::Invocation};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Values and expressions are walked recursively, to a depth that their readers limit. A stack's
/// pages cost nothing until they are touched.
const STACK_BYTES: usize = 64 << 20;

const INTERNAL_ERROR: u8 = 255;

fn main() -> ExitCode {
    let invocation = arguments::parse();
    let thread = std::thread::Builder::new().name("plumb".into()).stack_size(STACK_BYTES);
    let outcome = match thread.spawn(|| run(invocation?)).map(std::thread::JoinHandle::join) {
        Ok(Ok(outcome)) => outcome,
        Ok(Err(_panic)) => {
            let hint =
                "report it, with the output of `plumb about`; the next run recovers what this one had done";
            terminal::print_failure(&Failure::new("this is a bug in plumb").with_hint(hint));
            return ExitCode::from(INTERNAL_ERROR);
        }
        Err(error) => Err(error.into()),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            terminal::print_failure(&failure);
            ExitCode::from(exit_code(&failure))
        }
    }
}

fn run(Invocation { flags, command }: Invocation) -> Result<()> {
    if let Some(folder) = &flags.cwd {
        std::env::set_current_dir(folder).with_context(|| format!("cannot enter `{}`", folder.display()))?;
    }
    let app = App::new(flags)?;
    let runtime =
        tokio::runtime::Builder::new_multi_thread().enable_all().thread_stack_size(STACK_BYTES).build()?;
    let outcome = runtime.block_on(command.run(&app));
    // A prompt that was interrupted, or a key that was never needed, must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

/// The codes are Pulumi's, since scripts test for them.
fn exit_code(failure: &Failure) -> u8 {
    match failure.kind {
        FailureKind::General | FailureKind::Reported => 1,
        FailureKind::Usage => 2,
        FailureKind::NoStack => 6,
        FailureKind::UnexpectedChanges => 7,
        FailureKind::Cancelled => 8,
    }
}
