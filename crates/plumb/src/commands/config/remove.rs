use plumb_core::Result;
use plumb_project::ConfigKey;

use crate::session::Session;

#[derive(clap::Args)]
#[command(after_help = "Examples:\n  plumb config rm size zone\n  plumb config rm --path 'zones[0]'")]
pub struct Arguments {
    #[arg(required = true)]
    keys: Vec<String>,
    /// Read the keys as paths into maps and lists
    #[arg(long)]
    path: bool,
}

impl Arguments {
    pub fn run(self, mut session: Session) -> Result<()> {
        for key in &self.keys {
            session.settings.remove(&ConfigKey::parse_as(self.path, key, &session.project.name)?)?;
        }
        session.settings.save()
    }
}
