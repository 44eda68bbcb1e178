//! Groups of processes that cannot outlive plumb.

pub use self::platform::{ProcessGroup, is_executable};

#[cfg(unix)]
mod platform {
    use std::{
        io,
        os::unix::{fs::PermissionsExt, process::CommandExt},
        path::Path,
        process::{Child, Command, Stdio},
    };

    use rustix::process::{Pid, Signal, kill_process_group};

    /// Processes that are signalled together, and killed when this is dropped or plumb dies.
    ///
    /// The group's leader is a shell that waits on a pipe from plumb. However plumb ends, the pipe closes
    /// and the shell kills its own group. It also keeps the group's ID from being reused.
    pub struct ProcessGroup {
        guardian: Child,
    }

    impl ProcessGroup {
        pub fn new() -> io::Result<Self> {
            let mut shell = Command::new("/bin/sh");
            shell.args(["-c", "trap '' INT TERM HUP; read _; kill -s KILL 0"]).env_clear().process_group(0);
            Ok(Self {
                guardian: shell.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?,
            })
        }

        /// Makes the command start in this group.
        pub fn admit(&self, command: &mut Command) {
            command.process_group(self.leader().as_raw_nonzero().get());
        }

        pub fn interrupt(&self) {
            let _ = kill_process_group(self.leader(), Signal::INT);
        }

        pub fn kill(&self) {
            let _ = kill_process_group(self.leader(), Signal::KILL);
        }

        fn leader(&self) -> Pid {
            Pid::from_child(&self.guardian)
        }
    }

    impl Drop for ProcessGroup {
        fn drop(&mut self) {
            self.kill();
            let _ = self.guardian.wait();
        }
    }

    /// Whether this is a file that can be run.
    pub fn is_executable(path: &Path) -> bool {
        path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    }
}

#[cfg(not(unix))]
mod platform {
    use std::{io, path::Path, process::Command};

    /// Stands in for a group on systems that have none: each child ends only when its handle is dropped.
    pub struct ProcessGroup;

    impl ProcessGroup {
        pub fn new() -> io::Result<Self> {
            Ok(Self)
        }

        pub fn admit(&self, _command: &mut Command) {}

        pub fn interrupt(&self) {}

        pub fn kill(&self) {}
    }

    /// Whether this is a file that can be run.
    pub fn is_executable(path: &Path) -> bool {
        path.is_file()
    }
}
