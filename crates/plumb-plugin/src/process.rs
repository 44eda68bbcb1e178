use std::{
    collections::VecDeque,
    process::{ExitStatus, Stdio},
    sync::Arc,
    time::Duration,
};

use parking_lot::Mutex;
use plumb_core::{Context, Failure, Result, failure};
use plumb_os::ProcessGroup;
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, BufReader},
    process::{Child, Command},
    sync::{oneshot, watch},
    task::JoinHandle,
    time::timeout,
};

/// How many of the last lines are kept to explain a crash.
const LINES_KEPT: usize = 40;
/// A longer line is passed on in pieces.
const LONGEST_LINE: u64 = 4 << 20;
/// How long output is awaited after an exit. A grandchild may hold the pipes open for ever.
const DRAIN: Duration = Duration::from_millis(250);

/// A running plugin or program. It and all that it starts end when this is dropped, or when plumb dies.
/// It has a process group of its own, so Ctrl-C at the terminal does not reach it.
pub struct Process {
    name: String,
    group: ProcessGroup,
    recent: Arc<Mutex<VecDeque<String>>>,
    exit: watch::Receiver<Option<ExitStatus>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

type Listener = Arc<dyn Fn(Stream, &str) + Send + Sync>;

impl Process {
    /// Starts a program, with no standard input. `name` is what messages call it, such as
    /// ``the provider `aws` ``. `listener` is given each line that it prints, without the line ending.
    pub fn spawn(
        name: impl Into<String>,
        command: Command,
        listener: impl Fn(Stream, &str) + Send + Sync + 'static,
    ) -> Result<Self> {
        Self::spawn_reading(Stdio::null(), name, command, listener)
    }

    /// [`Process::spawn`] with a standard input.
    pub fn spawn_reading(
        input: Stdio,
        name: impl Into<String>,
        command: Command,
        listener: impl Fn(Stream, &str) + Send + Sync + 'static,
    ) -> Result<Self> {
        Self::start(name.into(), command, input, Arc::new(listener), None)
    }

    /// Starts a plugin, and waits for its handshake: the first line of its standard output, which
    /// `listener` is not given. It waits for [`handshake_limit`].
    pub async fn spawn_server(
        name: impl Into<String>,
        command: Command,
        listener: impl Fn(Stream, &str) + Send + Sync + 'static,
    ) -> Result<(Self, String)> {
        Self::spawn_server_within(handshake_limit()?, name, command, listener).await
    }

    /// [`Process::spawn_server`] with a limit of the caller's.
    pub async fn spawn_server_within(
        limit: Duration,
        name: impl Into<String>,
        command: Command,
        listener: impl Fn(Stream, &str) + Send + Sync + 'static,
    ) -> Result<(Self, String)> {
        let (sender, receiver) = oneshot::channel();
        let process = Self::start(name.into(), command, Stdio::null(), Arc::new(listener), Some(sender))?;
        let answer = async {
            match receiver.await {
                Ok(line) => Ok(line),
                Err(_) => Err(process.wait().await),
            }
        };
        match timeout(limit, answer).await {
            Ok(Ok(line)) => Ok((process, line)),
            Ok(Err(status)) => Err(process.failure(&format!("ended before its handshake ({status})"))),
            Err(_) => Err(process
                .failure(&format!("did not answer its handshake within {} s", limit.as_secs_f32()))
                .with_hint("if it is only slow, set PLUMB_PLUGIN_TIMEOUT to a longer wait, in seconds")),
        }
    }

    fn start(
        name: String,
        mut command: Command,
        input: Stdio,
        listener: Listener,
        handshake: Option<oneshot::Sender<String>>,
    ) -> Result<Self> {
        let group = ProcessGroup::new().with_context(|| format!("could not start {name}"))?;
        command.stdin(input).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = group.spawn(&mut command).with_context(|| {
            format!("could not start {name} with `{}`", command.as_std().get_program().display())
        })?;
        let recent = Arc::default();
        let relay = |stream| Relay { stream, listener: listener.clone(), recent: Arc::clone(&recent) };
        let stdout = child.stdout.take().map(|pipe| tokio::spawn(relay(Stream::Stdout).run(pipe, handshake)));
        let stderr = child.stderr.take().map(|pipe| tokio::spawn(relay(Stream::Stderr).run(pipe, None)));
        let (sender, exit) = watch::channel(None);
        tokio::spawn(watch_over(child, [stdout, stderr], sender));
        Ok(Self { name, group, recent, exit })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Waits until it has exited and its output has been passed on.
    pub async fn wait(&self) -> ExitStatus {
        let mut exit = self.exit.clone();
        let status = exit.wait_for(Option::is_some).await.ok().and_then(|status| *status);
        // Only a runtime that is shutting down leaves no status, and that must not read as success.
        match status {
            Some(status) => status,
            None => std::future::pending().await,
        }
    }

    pub fn has_exited(&self) -> bool {
        self.exit.borrow().is_some()
    }

    /// Ends it and all that it started, at once.
    pub async fn kill(&self) {
        self.group.kill();
        let _ = timeout(Duration::from_secs(2), self.wait()).await;
    }

    /// Interrupts it as Ctrl-C would, and kills it if it is still there after `grace`.
    pub async fn stop(&self, grace: Duration) {
        self.group.interrupt();
        let _ = timeout(grace, self.wait()).await;
        self.kill().await;
    }

    /// The last lines of both streams.
    pub fn last_output(&self) -> String {
        self.recent.lock().make_contiguous().join("\n")
    }

    /// A failure that names the process, says what it did, and quotes its last output.
    pub fn failure(&self, what: &str) -> Failure {
        match self.last_output().trim() {
            "" => failure!("{} {what}, and printed nothing", self.name),
            output => failure!("{} {what}; its last output was:\n{output}", self.name),
        }
    }

    /// After a broken connection: the failure that tells of its death, if it has died or does so shortly.
    pub async fn crash(&self) -> Option<Failure> {
        let status = timeout(Duration::from_secs(1), self.wait()).await.ok()?;
        Some(self.failure(&format!("ended unexpectedly ({status})")))
    }
}

/// How long a plugin may take to start: a minute, or `PLUMB_PLUGIN_TIMEOUT` seconds.
pub fn handshake_limit() -> Result<Duration> {
    let Ok(text) = std::env::var("PLUMB_PLUGIN_TIMEOUT") else {
        return Ok(Duration::from_secs(60));
    };
    let limit = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    limit.ok_or_else(|| failure!("PLUMB_PLUGIN_TIMEOUT is `{text}`, which is not a number of seconds"))
}

async fn watch_over(
    mut child: Child,
    relays: [Option<JoinHandle<()>>; 2],
    exit: watch::Sender<Option<ExitStatus>>,
) {
    let status = tokio::select! {
        status = child.wait() => status,
        () = exit.closed() => return,
    };
    let drained = async {
        for relay in relays.into_iter().flatten() {
            let _ = relay.await;
        }
    };
    let _ = timeout(DRAIN, drained).await;
    exit.send_replace(status.ok());
}

/// Passes on the lines of one stream.
struct Relay {
    stream: Stream,
    listener: Listener,
    recent: Arc<Mutex<VecDeque<String>>>,
}

impl Relay {
    async fn run(self, pipe: impl AsyncRead + Unpin, mut handshake: Option<oneshot::Sender<String>>) {
        let mut reader = BufReader::new(pipe);
        let mut bytes = Vec::new();
        while (&mut reader).take(LONGEST_LINE).read_until(b'\n', &mut bytes).await.is_ok_and(|read| read > 0)
        {
            let line = String::from_utf8_lossy(&bytes).trim_end_matches(['\r', '\n']).to_owned();
            bytes.clear();
            if let Some(handshake) = handshake.take() {
                let _ = handshake.send(line);
                continue;
            }
            (self.listener)(self.stream, &line);
            let mut recent = self.recent.lock();
            if recent.len() == LINES_KEPT {
                recent.pop_front();
            }
            recent.push_back(line);
        }
    }
}
