//! Lines that stay, with a frame below them that is redrawn in place.

use std::io::{self, BufWriter, Write};

use crate::{Line, line::paint};

const ERASE_BELOW: &str = "\r\x1b[J";
const ERASE_LINE: &str = "\x1b[2K";
const WRAP_OFF: &str = "\x1b[?7l";
const WRAP_ON: &str = "\x1b[?7h";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Size {
    pub(crate) rows: usize,
    pub(crate) columns: usize,
}

/// Between draws the cursor rests at the frame's first line. So erasing it needs no count of its lines,
/// which a resized terminal may have wrapped afresh.
pub(crate) struct Screen {
    out: BufWriter<Box<dyn Write + Send>>,
    colour: bool,
    live: bool,
    shown: Option<(Size, Vec<Line>)>,
}

impl Screen {
    pub(crate) fn new(out: Box<dyn Write + Send>, colour: bool, live: bool) -> Self {
        Self { out: BufWriter::with_capacity(1 << 16, out), colour, live, shown: None }
    }

    pub(crate) fn is_live(&self) -> bool {
        self.live
    }

    pub(crate) fn print(&mut self, lines: &[Line]) -> io::Result<()> {
        if self.shown.take().is_some() {
            self.out.write_all(ERASE_BELOW.as_bytes())?;
        }
        self.out.write_all(paint(lines, self.colour).as_bytes())
    }

    /// Draws the frame for the terminal's present size. It must be shorter and narrower than that.
    pub(crate) fn draw(&mut self, frame: impl FnOnce(Size) -> Vec<Line>) -> io::Result<()> {
        let (rows, columns) = console::Term::stdout().size();
        let size = Size { rows: rows.into(), columns: columns.into() };
        let next = (size, frame(size));
        if self.shown.as_ref() == Some(&next) || next.1.is_empty() {
            return Ok(());
        }
        let mut text = format!("\r{WRAP_OFF}");
        for line in &next.1 {
            text.push_str(ERASE_LINE);
            line.paint(self.colour, &mut text);
            text.push_str("\r\n");
        }
        write!(self.out, "{text}{ERASE_BELOW}{WRAP_ON}\x1b[{}A", next.1.len())?;
        self.shown = Some(next);
        Ok(())
    }

    pub(crate) fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}
