use plumb_core::Result;
use plumb_state::masked_url;
use serde_json::json;

use crate::{
    app::App,
    session::Workspace,
    terminal::{self, Format},
};

/// Print the user's name, and with --verbose the backend
#[derive(clap::Args)]
#[command(after_help = "Example:\n  plumb whoami --verbose")]
pub struct Arguments {
    #[command(flatten)]
    format: Format,
}

impl Arguments {
    pub async fn run(self, app: &App) -> Result<()> {
        let (user, url) = (user(), masked_url(&Workspace::open(app).await?.url));
        match app.flags.verbose {
            _ if self.format.is_json() => terminal::print_json(&json!({ "user": user, "url": url })),
            Some(_) => terminal::print(format!("User: {user}\nBackend URL: {url}")),
            None => terminal::print(user),
        }
    }
}

/// A container may run as a user that has no name.
pub fn user() -> String {
    whoami::username().unwrap_or_else(|_| "unknown".into())
}
