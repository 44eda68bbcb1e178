//! The live tree, in a real pseudo-terminal.

use std::{
    fs::File,
    io::Read,
    process::Child,
    sync::{Arc, Mutex},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use rustix::{
    pty::{self, OpenptFlags},
    termios::{Winsize, tcsetwinsize},
};

use crate::harness::Sandbox;

/// Only a test that is failing waits this long.
const PATIENCE: Duration = Duration::from_secs(60);

/// plumb, with a terminal emulator on its standard output.
struct Window {
    child: Child,
    controller: File,
    emulator: Arc<Mutex<vt100::Parser>>,
    reader: Option<JoinHandle<()>>,
}

impl Window {
    fn open(sandbox: &Sandbox, line: &str, rows: u16, columns: u16) -> Self {
        let controller = File::from(pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap());
        rustix::io::fcntl_setfd(&controller, rustix::io::FdFlags::CLOEXEC).unwrap();
        pty::grantpt(&controller).and_then(|()| pty::unlockpt(&controller)).unwrap();
        let name = pty::ptsname(&controller, Vec::new()).unwrap();
        let terminal = File::options().write(true).open(name.to_str().unwrap()).unwrap();
        tcsetwinsize(&controller, size(rows, columns)).unwrap();
        let mut command = sandbox.command(line);
        let child = command
            .env("TERM", "xterm")
            .stdout(terminal.try_clone().unwrap())
            .stderr(terminal)
            .spawn()
            .unwrap();
        let emulator = Arc::new(Mutex::new(vt100::Parser::new(rows, columns, 0)));
        let (mut output, shared) = (controller.try_clone().unwrap(), emulator.clone());
        let reader = thread::spawn(move || {
            let mut bytes = vec![0; 1 << 16];
            while let Ok(count @ 1..) = output.read(&mut bytes) {
                shared.lock().unwrap().process(&bytes[..count]);
            }
        });
        Self { child, controller, emulator, reader: Some(reader) }
    }

    fn resize(&self, rows: u16, columns: u16) {
        self.emulator.lock().unwrap().screen_mut().set_size(rows, columns);
        tcsetwinsize(&self.controller, size(rows, columns)).unwrap();
    }

    /// What is on the screen, with times and spinners masked.
    fn text(&self) -> String {
        let contents = self.emulator.lock().unwrap().screen().contents();
        let spun = contents.replace(|c| ('\u{2800}'..='\u{28ff}').contains(&c), "*");
        regex::Regex::new(r"\b(\d+m)?[\d.]+s\b").unwrap().replace_all(&spun, "TIME").into_owned()
    }

    #[track_caller]
    fn wait_for(&self, wanted: impl Fn(&str) -> bool) -> String {
        let start = Instant::now();
        loop {
            let text = self.text();
            if wanted(&text) {
                return text;
            }
            assert!(start.elapsed() < PATIENCE, "{text}");
            thread::sleep(Duration::from_millis(20));
        }
    }

    fn has_colour(&self) -> bool {
        let emulator = self.emulator.lock().unwrap();
        let (rows, columns) = emulator.screen().size();
        let mut cells = (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column)));
        cells.any(|(row, column)| {
            emulator.screen().cell(row, column).unwrap().fgcolor() != vt100::Color::Default
        })
    }

    /// The last screen.
    fn finish(&mut self) -> String {
        self.child.wait().unwrap();
        self.reader.take().unwrap().join().unwrap();
        self.text()
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn size(rows: u16, columns: u16) -> Winsize {
    Winsize { ws_row: rows, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 }
}

/// A stack of commands, of which `slow` runs until the file `go` exists.
fn gated(more: &str) -> Sandbox {
    let program = format!(
        "name: demo
runtime: yaml
resources:
  quick: {{type: 'plumb:index:Command', properties: {{create: 'true'}}}}
  slow:
    type: plumb:index:Command
    properties: {{create: 'until [ -e go ]; do sleep 0.05; done'}}
    options: {{parent: '${{quick}}'}}
{more}"
    );
    let mut sandbox = Sandbox::with_stack(&[("Pulumi.yaml", &program)]);
    sandbox.set("NO_COLOR", "");
    sandbox
}

#[test]
fn the_tree_survives_a_resize_and_leaves_a_clean_summary() {
    let sandbox = gated("outputs: {greeting: hello}");
    let mut window = Window::open(&sandbox, "up --yes --skip-preview", 24, 100);
    let wide = window.wait_for(|text| {
        text.contains("* creating") && text.contains("✓ created") && text.contains("2 done, 1 running")
    });
    insta::assert_snapshot!(wide, @r"
    Update of demo/dev
    + demo-dev  pulumi:pulumi:Stack    
    + └─ quick  plumb:index:Command    ✓ created TIME
    +    └─ slow  plumb:index:Command  * creating TIME
    * 2 done, 1 running  TIME
    ");
    assert!(window.has_colour());

    window.resize(10, 36);
    let narrow = window.wait_for(|text| !text.contains("plumb:index") && text.contains("1 running"));
    insta::assert_snapshot!(narrow, @r"
    Update of demo/dev
    + demo-dev    
    + └─ quick    ✓ created TIME
    +    └─ slow  * creating TIME
    * 2 done, 1 running  TIME
    ");

    window.resize(24, 100);
    sandbox.write(&[("go", "")]);
    insta::assert_snapshot!(window.finish(), @r#"
    Update of demo/dev

    + created demo-dev  pulumi:pulumi:Stack
    + created quick  plumb:index:Command
    + created slow  plumb:index:Command

    Outputs:
      + greeting: "hello"

    Update: 3 created (TIME)
    "#);
}

#[test]
fn a_failure_stays_in_view_when_the_stack_outgrows_the_window() {
    let filler = (0..200).map(|index| {
        format!("  secret{index}: {{type: 'plumb:index:RandomSecret', properties: {{length: 8}}}}\n")
    });
    let broken = "  broken: {type: 'plumb:index:Command', properties: {create: 'exit 3'}}\n";
    let mut sandbox = gated(&(broken.to_owned() + &filler.collect::<String>()));
    sandbox.set("NO_COLOR", "1");
    let mut window = Window::open(&sandbox, "up --yes --skip-preview --continue-on-error", 12, 80);
    let frame = window.wait_for(|text| text.contains("202 done, 1 running, 1 failed"));
    assert!(frame.starts_with("Update of demo/dev\n"), "{frame}");
    assert!(frame.contains("create failed") && frame.contains("slow") && frame.contains("more\n"), "{frame}");
    assert!(!window.has_colour());

    sandbox.write(&[("go", "")]);
    let last = window.finish();
    assert!(
        last.contains("error: broken: ") && last.contains("Update failed: 1 failed, 203 created"),
        "{last}"
    );
}
