use std::{path::PathBuf, process::Command};

use crate::{run, tool};

/// The published Python SDK that tests use, unless they need another.
pub const PYTHON_SDK: &str = "pulumi==3.272.0";
/// The published Node SDK that tests use, unless they need another. It is the last for Node 20.
pub const NODE_SDK: &str = "@pulumi/pulumi@3.248.0";

/// A virtual environment that holds these requirements. Its interpreter is `bin/python`.
pub fn python_environment(requirements: &[&str]) -> Option<PathBuf> {
    tool(&format!("python-{}", requirements.join("-")), |folder| {
        run(Command::new("python3").args(["-m", "venv"]).arg(folder))?;
        let mut pip = Command::new(folder.join("bin/python"));
        run(pip.args(["-m", "pip", "install", "-q", "--disable-pip-version-check"]).args(requirements))
    })
}

/// A `node_modules` folder that holds these packages, such as `typescript@5.9.3`. A project can link to it.
pub fn node_modules(packages: &[&str]) -> Option<PathBuf> {
    let folder = tool(&format!("node-{}", packages.join("-")), |folder| {
        std::fs::write(folder.join("package.json"), "{}").map_err(|error| error.to_string())?;
        let mut npm = Command::new("npm");
        npm.args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"]);
        run(npm.args(packages).current_dir(folder))
    })?;
    Some(folder.join("node_modules"))
}
