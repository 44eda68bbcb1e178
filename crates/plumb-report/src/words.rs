//! What operations and times are called.

use std::time::Duration;

use plumb_core::Op;

use crate::Tone;

pub(crate) struct Verb {
    pub(crate) sign: &'static str,
    pub(crate) tone: Tone,
    pub(crate) plan: &'static str,
    pub(crate) doing: &'static str,
    pub(crate) done: &'static str,
    /// Lower is more dangerous.
    pub(crate) rank: u8,
}

pub(crate) fn verb(op: Op) -> Verb {
    let (rank, sign, tone, plan, doing, done) = match op {
        Op::Delete => (0, "-", Tone::Danger, "delete", "deleting", "deleted"),
        Op::DeleteReplaced => (0, "-", Tone::Danger, "delete old", "deleting old", "deleted old"),
        Op::Replace => (1, "±", Tone::Replaced, "replace", "replacing", "replaced"),
        Op::CreateReplacement => (1, "+", Tone::Replaced, "create new", "creating new", "created new"),
        Op::ImportReplacement => (1, "=", Tone::Replaced, "import new", "importing new", "imported new"),
        Op::ReadReplacement => (1, ">", Tone::Replaced, "read new", "reading new", "read new"),
        Op::Update => (2, "~", Tone::Changed, "update", "updating", "updated"),
        Op::Create => (3, "+", Tone::Added, "create", "creating", "created"),
        Op::Import => (4, "=", Tone::Note, "import", "importing", "imported"),
        Op::Discard | Op::DiscardReplaced | Op::RemovePendingReplace => {
            (5, "<", Tone::Note, "forget", "forgetting", "forgotten")
        }
        Op::Read => (6, ">", Tone::Note, "read", "reading", "read"),
        Op::Refresh => (7, ">", Tone::Faint, "refresh", "refreshing", "refreshed"),
        Op::Same => (8, " ", Tone::Faint, "unchanged", "checking", "unchanged"),
    };
    Verb { sign, tone, plan, doing, done, rank }
}

/// "0.4s", "12s", "8m22s", "1h05m".
pub(crate) fn duration(time: Duration) -> String {
    match time.as_secs() {
        0..10 if time.subsec_nanos() > 0 => format!("{:.1}s", time.as_secs_f64()),
        seconds @ 0..60 => format!("{seconds}s"),
        seconds @ 60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}
