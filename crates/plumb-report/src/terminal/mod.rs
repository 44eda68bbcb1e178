//! The display of a run while it happens.

mod frame;
mod screen;

use std::{io, time::Duration};

use plumb_core::{Diagnostic, Event, Op, Severity, Step};

pub(crate) use self::screen::Screen;
use crate::{
    Detail, Line, Run, Tone,
    review::{self, Review},
    run::Status,
    text::{self, Listing},
    words::{self, verb},
};

/// How long a piped update may be silent before it says what it is waiting for.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);

pub(crate) struct Terminal {
    screen: Screen,
    detail: Detail,
    running: bool,
    started: Duration,
    last_spoke: Duration,
    /// Whether a preview has shown the diffs, so that the update need not.
    previewed: bool,
    /// Warnings and errors that wait for the summary, where they cannot scroll away.
    held: Vec<Diagnostic>,
}

impl Terminal {
    pub(crate) fn new(screen: Screen, detail: Detail) -> Self {
        let zero = Duration::ZERO;
        Self {
            screen,
            detail,
            running: false,
            started: zero,
            last_spoke: zero,
            previewed: false,
            held: Vec::new(),
        }
    }

    /// Shows an event that `run` has already taken in.
    pub(crate) fn show(&mut self, run: &Run, event: &Event, now: Duration) -> io::Result<()> {
        let narrates = !run.prelude.preview && !self.screen.is_live();
        let lines = match event {
            Event::Prelude(_) => {
                (self.running, self.started) = (true, now);
                let gap = self.previewed.then(Line::default);
                gap.into_iter().chain([Line::of(Tone::Strong, review::title(run))]).collect()
            }
            Event::StepStarted(step) if narrates => self.progress(run, step, Status::Running, now),
            Event::StepDone(step) if narrates => self.progress(run, step, Status::Done, now),
            Event::StepFailed(step) if narrates => self.progress(run, step, Status::Failed, now),
            Event::Diagnostic(diagnostic) => self.diagnostic(run, diagnostic, narrates),
            Event::Summary(_) => return self.conclude(run),
            _ => Vec::new(),
        };
        self.say(&lines, now)
    }

    fn say(&mut self, lines: &[Line], now: Duration) -> io::Result<()> {
        if lines.is_empty() {
            return Ok(());
        }
        self.last_spoke = now;
        self.screen.print(lines)
    }

    fn diagnostic(&mut self, run: &Run, diagnostic: &Diagnostic, narrates: bool) -> Vec<Line> {
        let in_tree = self.running && self.screen.is_live() && diagnostic.urn.is_some();
        if !review::is_wanted(diagnostic, self.detail) || (diagnostic.transient && in_tree) {
            return Vec::new();
        }
        // A warning about the run as a whole, such as that it is being cancelled, cannot wait.
        let can_wait = diagnostic.severity == Severity::Error
            || (diagnostic.severity == Severity::Warning && diagnostic.urn.is_some());
        if self.running && !narrates && can_wait && !diagnostic.transient {
            self.held.push(diagnostic.clone());
            return Vec::new();
        }
        review::diagnostic_lines(run, diagnostic)
    }

    fn progress(&self, run: &Run, step: &Step, status: Status, now: Duration) -> Vec<Line> {
        let Some(entry) = run.entry(&step.urn) else { return Vec::new() };
        let is_refresh = entry.step().op == Op::Refresh;
        let wanted = match step.op {
            _ if status == Status::Failed => true,
            _ if step.quiet || is_refresh => false,
            Op::Same => self.detail.sames && status == Status::Running,
            Op::Read => self.detail.reads,
            // Its two halves are told.
            Op::Replace => self.detail.replacement_steps && status == Status::Done,
            _ => entry.is_custom() || status == Status::Running,
        };
        if !wanted {
            return Vec::new();
        }
        let verb = verb(step.op);
        let lead = match status {
            Status::Failed => Line::of(Tone::Danger, format!("! {} failed ", verb.plan)),
            Status::Running if step.op != Op::Same => {
                Line::of(verb.tone, format!("{} {:<8} ", verb.sign, verb.doing))
            }
            _ => Line::of(verb.tone, format!("{} {:<8} ", verb.sign, verb.done)),
        };
        let attempt =
            entry.attempts.iter().find(|attempt| attempt.step.op == step.op && status != Status::Running);
        let time =
            attempt.map(|attempt| format!(" ({})", words::duration(now.saturating_sub(attempt.started))));
        vec![lead.then(review::identity(entry)).and(Tone::Faint, time.unwrap_or_default())]
    }

    /// Prints the end of a run, if one is under way.
    pub(crate) fn conclude(&mut self, run: &Run) -> io::Result<()> {
        if !std::mem::take(&mut self.running) {
            return Ok(());
        }
        let unseen =
            !self.previewed && (self.detail.diff || run.prelude.kind == plumb_core::RunKind::Refresh);
        let listing = match () {
            () if run.prelude.preview || unseen => Listing::Everything,
            () if self.screen.is_live() => Listing::Headings,
            () => Listing::Nothing,
        };
        self.previewed |= run.prelude.preview;
        let held = std::mem::take(&mut self.held);
        self.screen.print(&text::body(&Review::new(run, self.detail), listing, held.iter()))
    }

    /// Brings the screen up to date. Called several times a second.
    pub(crate) fn tick(&mut self, run: &Run, now: Duration) -> io::Result<()> {
        if self.running && self.screen.is_live() {
            let (detail, started) = (self.detail, self.started);
            self.screen.draw(|size| frame::frame(run, detail, size, started, now))?;
        } else if self.running && now.saturating_sub(self.last_spoke) > LONGEST_SILENCE {
            self.last_spoke = now;
            self.say(&Vec::from_iter(frame::waiting(run, now)), now)?;
        }
        self.screen.flush()
    }

    /// Takes the tree off the screen, so that something else can write there.
    pub(crate) fn settle(&mut self) -> io::Result<()> {
        self.screen.print(&[])?;
        self.screen.flush()
    }
}
