//! What users' scripts and the files that they ask for need.

use std::{io, path::Path, process::Command};

/// A command that runs `script` in the system's shell.
#[cfg(unix)]
pub fn shell_command(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", "--", script]);
    command
}

/// A command that runs `script` in the system's shell.
#[cfg(windows)]
pub fn shell_command(script: &str) -> Command {
    use std::os::windows::process::CommandExt;
    let mut command = Command::new("cmd");
    command.arg("/C").raw_arg(script);
    command
}

/// [`shell_command`] for a script that holds a secret. Every user can read a process's arguments, and only
/// its owner its environment.
#[cfg(unix)]
pub fn private_shell_command(script: &str) -> Command {
    let mut command = shell_command(r#"eval "unset PLUMB_SCRIPT; $PLUMB_SCRIPT""#);
    command.env("PLUMB_SCRIPT", script);
    command
}

/// Windows keeps a process's arguments from other users as it does its environment.
#[cfg(windows)]
pub fn private_shell_command(script: &str) -> Command {
    shell_command(script)
}

/// Sets a file's permissions to Unix's `mode`.
#[cfg(unix)]
pub fn set_mode(path: &Path, mode: u32) -> io::Result<()> {
    std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(mode))
}

/// Windows has no modes: a file keeps the access that its folder gives it.
#[cfg(windows)]
pub fn set_mode(_path: &Path, _mode: u32) -> io::Result<()> {
    Ok(())
}
