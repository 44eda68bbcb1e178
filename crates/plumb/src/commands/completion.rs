use clap::CommandFactory;
use plumb_core::Result;

use super::version::invoked_name;
use crate::{arguments::Invocation, terminal};

/// Print a script that makes a shell complete commands and flags
#[derive(clap::Args)]
#[command(after_help = "Example:\n  source <(plumb completion bash)")]
pub struct Arguments {
    shell: clap_complete::Shell,
}

impl Arguments {
    pub fn run(self) -> Result<()> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Invocation::command(), invoked_name(), &mut script);
        terminal::print(String::from_utf8(script)?.trim_end())
    }
}
