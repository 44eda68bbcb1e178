//! `login` and `logout`.

use plumb_core::{Result, failure};
use plumb_state::masked_url;

use crate::{
    app::App,
    session::{self, HOME_BACKEND},
    terminal,
};

#[derive(clap::Args)]
#[group(multiple = false)]
struct Location {
    /// file://, s3://, gs://, azblob:// or postgres://
    url: Option<String>,
    #[arg(short, long, hide = true)]
    cloud_url: Option<String>,
    /// The backend in your home folder, file://~
    #[arg(short, long)]
    local: bool,
}

impl Location {
    fn url(self) -> Option<String> {
        self.url.or(self.cloud_url).or_else(|| self.local.then(|| HOME_BACKEND.to_owned()))
    }
}

/// Choose where stacks are kept
///
/// PULUMI_BACKEND_URL, and then a project's `backend.url`, take precedence over a login.
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  plumb login --local\n  plumb login 's3://team-state?region=eu-west-1'\n  \
    plumb login postgres://plumb@db.example.com/state"
)]
pub struct Login {
    #[command(flatten)]
    location: Location,
}

impl Login {
    pub async fn run(self, app: &App) -> Result<()> {
        let project = app.find_project()?;
        let url = match self.location.url() {
            Some(url) => url,
            None => session::current_backend(app, project.as_ref())?,
        };
        session::open_backend(app, &url).await?;
        app.home.log_in(&url)?;
        terminal::note(format!("Logged in to {}", masked_url(&url)));
        if let Some(other) = session::configured_backend(app, project.as_ref())?.filter(|other| *other != url)
        {
            let other = masked_url(&other);
            terminal::warn(format!(
                "{other} is still used here, as PULUMI_BACKEND_URL or the project names it"
            ));
        }
        Ok(())
    }
}

/// Forget a login; the stacks stay where they are
#[derive(clap::Args)]
#[command(after_help = "Example:\n  plumb logout")]
pub struct Logout {
    #[command(flatten)]
    location: Location,
    /// Forget every login
    #[arg(long, conflicts_with_all = ["url", "cloud_url", "local"])]
    all: bool,
}

impl Logout {
    pub fn run(self, app: &App) -> Result<()> {
        let url = match self.all {
            true => None,
            false => Some(self.location.url().or(app.home.login()?).ok_or_else(|| {
                failure!("you are not logged in")
                    .with_hint("`plumb whoami --verbose` shows the backend in use")
            })?),
        };
        app.home.log_out(url.as_deref())?;
        terminal::note(format!(
            "Logged out of {}",
            url.map_or_else(|| "every backend".into(), |url| masked_url(&url))
        ));
        Ok(())
    }
}
