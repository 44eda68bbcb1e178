use std::path::{Path, PathBuf};

use aws_lc_rs::digest;
use plumb_core::{Context, Result, text};
use serde_json::{Map, Value, json};

use crate::{Project, file};

/// What is kept for one user: their login, and the stack that they selected in each project.
#[derive(Clone, Debug)]
pub struct Home {
    /// `PULUMI_HOME`, by default `~/.pulumi`.
    pub folder: PathBuf,
    /// The folder of `credentials.json`.
    pub credentials_folder: PathBuf,
}

impl Home {
    /// The URL of the backend that the user is logged in to.
    pub fn login(&self) -> Result<Option<String>> {
        Ok(non_empty(read(&self.credentials_path())?.get("current")))
    }

    pub fn log_in(&self, url: &str) -> Result<()> {
        edit(&self.credentials_path(), |credentials| {
            credentials.insert("current".into(), url.into());
            section(credentials, "accessTokens", |tokens| _ = tokens.entry(url).or_insert(json!("")));
        })
    }

    /// Forgets one backend, or with `None` all of them.
    pub fn log_out(&self, url: Option<&str>) -> Result<()> {
        edit(&self.credentials_path(), |credentials| {
            let is_forgotten = |known: &str| url.is_none_or(|url| url == known);
            credentials.retain(|key, value| key != "current" || !value.as_str().is_some_and(is_forgotten));
            for name in ["accessTokens", "accounts"] {
                section(credentials, name, |entries| entries.retain(|known, _| !is_forgotten(known)));
            }
        })
    }

    /// The stack that is selected for a project on a backend.
    pub fn selected_stack(&self, project: &Project, backend: &str) -> Result<Option<String>> {
        let settings = read(&self.workspace_path(project))?;
        let for_backend = non_empty(settings.get("stacks").and_then(|stacks| stacks.get(backend)));
        Ok(for_backend.or_else(|| non_empty(settings.get("stack"))))
    }

    pub fn select_stack(&self, project: &Project, backend: &str, stack: Option<&str>) -> Result<()> {
        let put = |map: &mut Map<String, Value>, key: &str| match stack {
            Some(stack) => drop(map.insert(key.into(), stack.into())),
            None => drop(map.remove(key)),
        };
        edit(&self.workspace_path(project), |settings| {
            // Older releases of Pulumi read only this field, and newer ones prefer the other.
            put(settings, "stack");
            section(settings, "stacks", |stacks| put(stacks, backend));
        })
    }

    fn credentials_path(&self) -> PathBuf {
        self.credentials_folder.join("credentials.json")
    }

    fn workspace_path(&self, project: &Project) -> PathBuf {
        let hash =
            digest::digest(&digest::SHA1_FOR_LEGACY_USE_ONLY, project.path().as_os_str().as_encoded_bytes());
        self.folder.join("workspaces").join(format!("{}-{}-workspace.json", project.name, hex::encode(hash)))
    }
}

fn non_empty(value: Option<&Value>) -> Option<String> {
    value?.as_str().filter(|text| !text.is_empty()).map(str::to_owned)
}

fn section(parent: &mut Map<String, Value>, name: &str, change: impl FnOnce(&mut Map<String, Value>)) {
    let mut entries = parent.get(name).and_then(Value::as_object).cloned().unwrap_or_default();
    change(&mut entries);
    if entries.is_empty() {
        parent.remove(name)
    } else {
        parent.insert(name.into(), entries.into())
    };
}

fn read(path: &Path) -> Result<Map<String, Value>> {
    let Some(bytes) = file::read_if_present(path)? else { return Ok(Map::new()) };
    (text::decode(&bytes).and_then(|text| Ok(serde_json::from_str(&text)?)))
        .with_context(|| format!("cannot read `{}`", path.display()))
        .hint("repair or delete the file")
}

fn edit(path: &Path, change: impl FnOnce(&mut Map<String, Value>)) -> Result<()> {
    let old = read(path)?;
    let mut new = old.clone();
    change(&mut new);
    if new != old {
        file::make_folder_for(path)?;
        plumb_os::write_private(path, &serde_json::to_vec_pretty(&new)?)?;
    }
    Ok(())
}
