//! The sink that a command gives the engine. It renders on a thread of its own.

use std::{
    io::{self, BufWriter, Write},
    path::{Path, PathBuf},
    sync::{
        OnceLock,
        mpsc::{self, Receiver, RecvTimeoutError, Sender},
    },
    time::{Duration, Instant},
};

use plumb_core::{Context, Event, Failure, Result, Sink, failure};

use crate::{
    Detail, EventLog, Format, Run, render,
    terminal::{Screen, Terminal},
};

const TICK: Duration = Duration::from_millis(80);

type Writer = Box<dyn Write + Send>;

#[derive(Default)]
pub struct Options {
    pub display: Display,
    pub colour: bool,
    pub detail: Detail,
    /// Where Pulumi's event log goes. Every write holds whole lines, and the writer is dropped on close.
    pub event_log: Option<Writer>,
    /// Files to write when each preview or update ends, in the formats that their names ask for.
    pub reports: Vec<PathBuf>,
    /// Where the display goes, if not to standard output.
    pub out: Option<Writer>,
}

/// What goes to standard output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Display {
    #[default]
    Plain,
    /// A tree that is redrawn in place. Standard output must be a terminal.
    Live,
    /// `preview --json`: one document, on close.
    JsonDocument,
    /// `up --json`: the event log.
    JsonEvents,
    /// `--output json`: one line, on close.
    JsonSummary,
}

impl Display {
    /// The tree if standard output can show it, and otherwise plain lines.
    pub fn for_stdout() -> Self {
        let dumb = std::env::var_os("TERM").is_some_and(|name| name == "dumb");
        if console::Term::stdout().is_term() && !dumb { Self::Live } else { Self::Plain }
    }
}

/// Creates the file for [`Options::event_log`].
pub fn event_log_file(path: &Path) -> Result<Writer> {
    Ok(Box::new(fs_err::File::create(path).context("cannot write the event log")?))
}

/// Shows, logs and reports the events of one command: a preview, an update, or one and then the other.
pub struct Reporter {
    messages: Sender<Message>,
    /// The last word on [`Reporter::outputs_changed`], once the worker has ended.
    outputs_changed: OnceLock<bool>,
}

enum Message {
    Event(Event, Instant),
    Settle(Sender<bool>),
    Close(Sender<(bool, Result<()>)>),
}

impl Reporter {
    /// Fails if a report could not be written, so that no run is wasted.
    pub fn start(options: Options) -> Result<Self> {
        let worker = Worker::new(options)?;
        let (messages, inbox) = mpsc::channel();
        std::thread::Builder::new().name("report".into()).spawn(move || worker.serve(&inbox))?;
        Ok(Self { messages, outputs_changed: OnceLock::new() })
    }

    /// Blocks until all that was sent has been printed, as before a prompt.
    pub fn flush(&self) {
        self.ask(Message::Settle);
    }

    /// Whether the latest preview or update changes the stack's outputs.
    pub fn outputs_changed(&self) -> bool {
        self.ask(Message::Settle).or(self.outputs_changed.get().copied()).unwrap_or(false)
    }

    /// Prints what is left and ends the log. Later events are dropped. The error is the first write that
    /// failed: none stops a run, which must go on recording what it does.
    pub fn close(&self) -> Result<()> {
        let Some((outputs_changed, closed)) = self.ask(Message::Close) else { return Ok(()) };
        self.outputs_changed.get_or_init(|| outputs_changed);
        closed
    }

    fn ask<T>(&self, message: fn(Sender<T>) -> Message) -> Option<T> {
        let (reply, answer) = mpsc::channel();
        self.messages.send(message(reply)).ok()?;
        answer.recv().ok()
    }
}

impl Sink for Reporter {
    fn event(&self, event: Event) {
        let _ = self.messages.send(Message::Event(event, Instant::now()));
    }
}

impl Drop for Reporter {
    fn drop(&mut self) {
        let _ = self.close();
    }
}

struct Worker {
    run: Run,
    detail: Detail,
    epoch: Instant,
    terminal: Option<Terminal>,
    document: Option<(Writer, Display)>,
    logs: Vec<EventLog<BufWriter<Writer>>>,
    reports: Vec<(PathBuf, Format)>,
    /// Whether the reports lack something that has happened.
    stale: bool,
    failure: Option<Failure>,
}

impl Worker {
    fn new(options: Options) -> Result<Self> {
        let Options { display, colour, detail, event_log, reports, out } = options;
        let prepare = |path: PathBuf| {
            let format = Format::of_file(&path)?;
            fs_err::File::create(&path).context("cannot write the report")?;
            Ok((path, format))
        };
        let reports = reports.into_iter().map(prepare).collect::<Result<_>>()?;
        let out = out.unwrap_or_else(|| Box::new(io::stdout()));
        let (mut terminal, mut document, mut logs) = (None, None, Vec::from_iter(event_log));
        match display {
            Display::Plain | Display::Live => {
                terminal = Some(Terminal::new(Screen::new(out, colour, display == Display::Live), detail));
            }
            Display::JsonDocument | Display::JsonSummary => document = Some((out, display)),
            Display::JsonEvents => logs.push(out),
        }
        let logs =
            logs.into_iter().map(|log| EventLog::new(BufWriter::with_capacity(1 << 16, log))).collect();
        let (run, epoch) = (Run::default(), Instant::now());
        Ok(Self { run, detail, epoch, terminal, document, logs, reports, stale: true, failure: None })
    }

    fn serve(mut self, inbox: &Receiver<Message>) {
        let mut due = Instant::now() + TICK;
        loop {
            match inbox.recv_timeout(due.saturating_duration_since(Instant::now())) {
                Ok(Message::Event(event, at)) => self.take(event, at.saturating_duration_since(self.epoch)),
                Ok(Message::Settle(reply)) => {
                    self.on_terminal(|terminal, _| terminal.settle());
                    self.on_logs(EventLog::flush);
                    let _ = reply.send(self.run.outputs_changed());
                }
                Ok(Message::Close(reply)) => {
                    let _ = reply.send((self.run.outputs_changed(), self.close()));
                    return;
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return,
            }
            if Instant::now() >= due {
                let now = self.epoch.elapsed();
                self.on_terminal(|terminal, run| terminal.tick(run, now));
                self.on_logs(EventLog::flush);
                due = Instant::now() + TICK;
            }
        }
    }

    fn take(&mut self, event: Event, at: Duration) {
        if !matches!(&event, Event::Diagnostic(it) if !crate::review::is_wanted(it, self.detail)) {
            self.on_logs(|log| log.write(&event));
        }
        self.run.apply(event.clone(), at);
        self.stale = true;
        self.on_terminal(|terminal, run| terminal.show(run, &event, at));
        if matches!(event, Event::Summary(_)) {
            self.write_reports();
        }
    }

    fn close(mut self) -> Result<()> {
        self.on_terminal(|terminal, run| terminal.conclude(run).and_then(|()| terminal.settle()));
        self.on_logs(EventLog::end);
        self.write_reports();
        if let Some((mut out, display)) = self.document.take() {
            let document = match display {
                Display::JsonSummary => crate::wire::summary(&self.run, self.detail),
                _ => render(&self.run, Format::Json, self.detail, false)?,
            };
            self.check(
                "cannot write to standard output",
                out.write_all(document.as_bytes()).and_then(|()| out.flush()),
            );
        }
        self.failure.map_or(Ok(()), Err)
    }

    fn write_reports(&mut self) {
        if !std::mem::take(&mut self.stale) {
            return;
        }
        for (path, format) in &self.reports {
            let report = render(&self.run, *format, Detail { secrets: false, ..self.detail }, false);
            if let Err(failure) =
                report.and_then(|text| fs_err::write(path, text).context("cannot write the report"))
            {
                self.failure.get_or_insert(failure);
            }
        }
    }

    fn on_terminal(&mut self, act: impl FnOnce(&mut Terminal, &Run) -> io::Result<()>) {
        let outcome = self.terminal.as_mut().map_or(Ok(()), |terminal| act(terminal, &self.run));
        self.check("cannot write to standard output", outcome);
    }

    fn on_logs(&mut self, act: impl FnMut(&mut EventLog<BufWriter<Writer>>) -> io::Result<()>) {
        let outcome = self.logs.iter_mut().map(act).fold(Ok(()), io::Result::and);
        self.check("cannot write the event log", outcome);
    }

    /// A reader that has gone away, as `head` does, is no failure.
    fn check(&mut self, attempt: &str, outcome: io::Result<()>) {
        if let Some(error) = outcome.err().filter(|error| error.kind() != io::ErrorKind::BrokenPipe) {
            self.failure.get_or_insert(failure!("{attempt}: {error}"));
        }
    }
}
