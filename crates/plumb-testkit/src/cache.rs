use std::{
    env,
    fs::{self, File},
    path::{Path, PathBuf},
    process::Command,
};

use crate::{run, skip};

/// Where test tools are kept between runs: `PLUMB_TEST_CACHE`, or `~/.cache/plumb-tests`.
pub fn cache_folder() -> PathBuf {
    let default = || env::home_dir().unwrap_or_else(env::temp_dir).join(".cache/plumb-tests");
    env::var_os("PLUMB_TEST_CACHE").map_or_else(default, PathBuf::from)
}

/// The folder of the tool `name`, which `install` fills the first time. Other tests, in this process or
/// another, wait for it. The name must change when the content should.
pub fn tool(name: &str, install: impl FnOnce(&Path) -> Result<(), String>) -> Option<PathBuf> {
    let name = name.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
    let folder = cache_folder().join(&name);
    match install_once(&folder, install) {
        Ok(()) => Some(folder),
        Err(error) => skip(&format!("could not install {name}: {error}")),
    }
}

/// A conda environment that holds these conda-forge packages, such as `opentofu=1.11.5`.
pub fn conda(packages: &[&str]) -> Option<PathBuf> {
    let folder = tool(&format!("conda-{}", packages.join("-")), |folder| {
        let mut create = Command::new("micromamba");
        run(create
            .args(["create", "-q", "-y", "-c", "conda-forge", "-p"])
            .arg(folder.join("env"))
            .args(packages))
    })?;
    Some(folder.join("env"))
}

fn install_once(folder: &Path, install: impl FnOnce(&Path) -> Result<(), String>) -> Result<(), String> {
    let text = |error: std::io::Error| error.to_string();
    fs::create_dir_all(cache_folder()).map_err(text)?;
    let lock = File::create(folder.with_added_extension("lock")).map_err(text)?;
    lock.lock().map_err(text)?;
    let done = folder.join(".installed");
    if done.exists() {
        return Ok(());
    }
    if folder.exists() {
        fs::remove_dir_all(folder).map_err(text)?;
    }
    fs::create_dir(folder).map_err(text)?;
    install(folder)?;
    fs::write(done, "").map_err(text)
}
