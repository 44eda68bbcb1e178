use std::{path::Path, process::Stdio};

use plumb_core::{Context, Result, bail, failure};
use reqwest::Url;

/// Checks out the URL's `ref`, or else its default branch, into the empty `folder`.
pub async fn check_out(source: &Url, folder: &Path) -> Result<()> {
    let mut reference = "HEAD".to_owned();
    for (name, value) in source.query_pairs() {
        match &*name {
            "ref" if value.starts_with('-') || value.contains(':') => {
                bail!("`{value}` is not a git reference")
            }
            "ref" => reference = value.into_owned(),
            // Only one commit is fetched in any case.
            "depth" => {}
            other => {
                return Err(failure!("plumb does not support `{other}` in a git source")
                    .with_hint("give credentials through git's own configuration or an SSH agent"));
            }
        }
    }
    let mut url = source.clone();
    url.set_query(None);
    let git = async |arguments| run(folder, ("source", &url), arguments).await.map(drop);
    git(vec!["init", "--quiet"]).await?;
    let commit = match git(vec!["fetch", "--quiet", "--depth=1", "source", &reference]).await {
        Ok(()) => "FETCH_HEAD",
        // A server cannot be asked for an abbreviated commit.
        Err(_) if reference.chars().all(|c| c.is_ascii_hexdigit()) => {
            git(vec!["fetch", "--quiet", "--tags", "source", "+refs/heads/*:refs/remotes/source/*"]).await?;
            &reference
        }
        Err(failure) => return Err(failure),
    };
    git(vec!["checkout", "--quiet", "--detach", commit]).await?;
    if folder.join(".gitmodules").exists() {
        // A relative submodule starts from `origin`. Its URL goes on a command line, so it gets no credentials.
        let mut origin = url.clone();
        let _ = origin.set_password(None);
        if origin.scheme() != "ssh" {
            let _ = origin.set_username("");
        }
        run(folder, ("origin", &origin), vec!["submodule", "init", "--quiet"]).await?;
        git(vec!["submodule", "update", "--quiet", "--init", "--recursive"]).await?;
    }
    Ok(fs_err::remove_dir_all(folder.join(".git"))?)
}

/// The commit and the name of the repository's `HEAD` and of each of its tags.
pub async fn head_and_tags(url: &Url) -> Result<Vec<(String, String)>> {
    let listed =
        run(&std::env::temp_dir(), ("source", url), vec!["ls-remote", "source", "HEAD", "refs/tags/*"])
            .await?;
    let pairs = listed.lines().filter_map(|line| line.split_once('\t'));
    Ok(pairs.map(|(commit, name)| (commit.to_owned(), name.to_owned())).collect())
}

/// The URL may hold a password, so it goes in the environment, after any settings that are there already.
async fn run(folder: &Path, (remote, url): (&str, &Url), arguments: Vec<&str>) -> Result<String> {
    let settings: usize =
        std::env::var("GIT_CONFIG_COUNT").ok().and_then(|count| count.parse().ok()).unwrap_or(0);
    let output = tokio::process::Command::new("git")
        .args(arguments)
        .current_dir(folder)
        .env("GIT_CONFIG_COUNT", (settings + 1).to_string())
        .env(format!("GIT_CONFIG_KEY_{settings}"), format!("remote.{remote}.url"))
        .env(format!("GIT_CONFIG_VALUE_{settings}"), url.as_str())
        .env("GIT_ALLOW_PROTOCOL", "file:git:http:https:ssh")
        // Inside a git hook, these would point every command at the user's own repository.
        .env_remove("GIT_DIR")
        .env_remove("GIT_WORK_TREE")
        .env_remove("GIT_INDEX_FILE")
        .stdin(Stdio::null())
        .kill_on_drop(true)
        .output()
        .await
        .context("cannot run `git`")
        .hint("install git, or use an archive as the source")?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let said = String::from_utf8_lossy(&output.stderr);
    bail!("git failed: {}", said.replace(url.as_str(), url.path()).trim())
}
