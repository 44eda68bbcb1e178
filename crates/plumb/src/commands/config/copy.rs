use plumb_core::{Result, failure};
use plumb_project::ConfigKey;

use crate::session::Session;

/// Copy one setting, or all, to another stack, encrypting secrets with its key
#[derive(clap::Args)]
#[command(after_help = "Example:\n  plumb config cp --stack dev --dest prod")]
pub struct Arguments {
    key: Option<String>,
    /// The stack to copy to
    #[arg(short, long, value_name = "STACK")]
    dest: String,
    /// Read the key as a path into a map or a list
    #[arg(long)]
    path: bool,
}

impl Arguments {
    pub async fn run(self, mut source: Session) -> Result<()> {
        let stack = source.workspace.stack(Some(&self.dest)).await?;
        if stack.name() == source.stack.name() {
            return Err(failure!("`{}` is both the source and the destination", self.dest)
                .with_hint("name another stack with `--dest` or `--stack`"));
        }
        let mut destination = Session::of(source.workspace.clone(), stack, None)?;
        let key =
            self.key.map(|key| ConfigKey::parse_as(self.path, &key, &source.project.name)).transpose()?;
        destination.copy_settings(&mut source, key).await?;
        destination.settings.save()
    }
}
