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

        /// Starts the command in this group.
        pub fn spawn(&self, command: &mut tokio::process::Command) -> io::Result<tokio::process::Child> {
            command.process_group(self.leader().as_raw_nonzero().get()).kill_on_drop(true).spawn()
        }

        /// [`ProcessGroup::spawn`] outside a runtime.
        pub fn spawn_std(&self, command: &mut Command) -> io::Result<Child> {
            command.process_group(self.leader().as_raw_nonzero().get()).spawn()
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

#[cfg(windows)]
mod platform {
    use std::{
        io,
        os::windows::{
            io::{AsRawHandle, RawHandle},
            process::CommandExt,
        },
        path::Path,
        sync::Mutex,
    };

    use tokio::process::{Child, Command};
    use win32job::{ExtendedLimitInfo, Job};

    /// Keeps the console's Ctrl-C from reaching a process.
    const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;

    /// Processes that are killed together: when this is dropped, or plumb dies.
    ///
    /// They are in a job object, which Windows empties once its only handle is closed.
    pub struct ProcessGroup(Mutex<Option<Job>>);

    impl ProcessGroup {
        pub fn new() -> io::Result<Self> {
            let job = Job::create_with_limit_info(ExtendedLimitInfo::new().limit_kill_on_job_close())?;
            Ok(Self(Mutex::new(Some(job))))
        }

        /// Starts the command in this group. What it starts in the instant before it joins stays outside.
        pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
            let child = command.creation_flags(CREATE_NEW_PROCESS_GROUP).kill_on_drop(true).spawn()?;
            child.raw_handle().map_or(Ok(()), |handle| self.admit(handle)).map(|()| child)
        }

        /// [`ProcessGroup::spawn`] outside a runtime.
        pub fn spawn_std(&self, command: &mut std::process::Command) -> io::Result<std::process::Child> {
            let child = command.creation_flags(CREATE_NEW_PROCESS_GROUP).spawn()?;
            self.admit(child.as_raw_handle()).map(|()| child)
        }

        fn admit(&self, process: RawHandle) -> io::Result<()> {
            match self.0.lock().as_deref() {
                Ok(Some(job)) => Ok(job.assign_process(process as isize)?),
                _ => Err(io::Error::other("its group has been killed")),
            }
        }

        /// A job cannot be interrupted, only killed.
        pub fn interrupt(&self) {}

        pub fn kill(&self) {
            drop(self.0.lock().map(|mut job| job.take()));
        }
    }

    /// Whether this is a file that can be run.
    pub fn is_executable(path: &Path) -> bool {
        path.is_file()
    }
}
