//! Which backend is in use, and opening it.

use std::{path::Path, sync::Arc};

use plumb_core::{Failure, Result, failure};
use plumb_os::env;
use plumb_project::Project;
use plumb_state::{Ask, Backend, Keyring, Options, Prompt, masked_url};

use crate::{app::App, terminal};

/// The backend of `login --local`.
pub const HOME_BACKEND: &str = "file://~";
/// Exists in the Pulumi home once the user has been told of the default backend.
const TOLD_MARKER: &str = ".plumb-default-backend";

/// The URL that the environment, the project or the login gives, in that order.
pub fn configured_backend(app: &App, project: Option<&Project>) -> Result<Option<String>> {
    let of_project =
        || project.and_then(|project| Some(anchored(project.backend_url.as_ref()?, &project.root)));
    env::variable("PULUMI_BACKEND_URL")
        .or_else(of_project)
        .map_or_else(|| app.home.login(), |url| Ok(Some(url)))
}

/// The configured backend, or else one under the user's home.
pub fn current_backend(app: &App, project: Option<&Project>) -> Result<String> {
    if let Some(url) = configured_backend(app, project)? {
        return Ok(url);
    }
    if env::variable("PULUMI_ACCESS_TOKEN").is_some() {
        return Err(hosted("`PULUMI_ACCESS_TOKEN` is set and no backend is, which selects"));
    }
    let url =
        env::variable("PULUMI_HOME").map_or_else(|| HOME_BACKEND.to_owned(), |_| file_url(&app.home.folder));
    let marker = app.home.folder.join(TOLD_MARKER);
    if !marker.exists() {
        fs_err::create_dir_all(&app.home.folder)?;
        fs_err::write(marker, "")?;
        let folder = &url["file://".len()..];
        terminal::note(format!(
            "State is kept on this machine, in {folder}/.pulumi. To share it, see `plumb login --help`."
        ));
    }
    Ok(url)
}

pub async fn open_backend(app: &App, url: &str) -> Result<Backend> {
    open(app, url, true).await
}

/// A backend that will also save an inconsistent state.
pub async fn open_backend_unchecked(app: &App, url: &str) -> Result<Backend> {
    open(app, url, false).await
}

async fn open(app: &App, url: &str, check_integrity: bool) -> Result<Backend> {
    if url.starts_with("https://") || url.starts_with("http://") {
        return Err(hosted(&format!("the backend `{}` is", masked_url(url))));
    }
    let (keyring, notify) = (keyring(app), Arc::new(terminal::print_diagnostic));
    Backend::open(url, Options { keyring, notify, check_integrity, ..Options::from_environment()? }).await
}

pub fn keyring(app: &App) -> Keyring {
    Keyring::new(app.terminal.interactive.then(|| Arc::new(ask_for_passphrase) as Prompt))
}

pub fn ask_for_passphrase(ask: Ask) -> Result<String> {
    match ask {
        Ask::Existing => terminal::ask_secret("Passphrase for this stack's secrets"),
        Ask::Again => terminal::ask_secret("Incorrect; passphrase"),
        Ask::New => {
            let passphrase = terminal::ask_secret("New passphrase to protect this stack's secrets")?;
            let is_repeated = terminal::ask_secret("The same again")? == passphrase;
            if is_repeated { Ok(passphrase) } else { Err(failure!("the two passphrases differ")) }
        }
    }
}

fn hosted(cause: &str) -> Failure {
    failure!("{cause} Pulumi's hosted service, which plumb does not use").with_hint(
        "to bring a stack over, run `pulumi stack change-secrets-provider passphrase` and \
         `pulumi stack export --file state.json`, then `plumb login URL`, `plumb stack init NAME` and \
         `plumb stack import --file state.json`",
    )
}

/// A project's relative `file://` URL means the same folder from anywhere in the project.
fn anchored(url: &str, root: &Path) -> String {
    match url
        .strip_prefix("file://")
        .filter(|path| !path.starts_with(['/', '~']) && Path::new(path).is_relative())
    {
        Some(path) => format!("{}/{path}", file_url(root)),
        None => url.to_owned(),
    }
}

fn file_url(folder: &Path) -> String {
    format!("file://{}", folder.to_string_lossy().replace('%', "%25").replace('?', "%3F"))
}
