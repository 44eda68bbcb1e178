use std::{io, sync::Arc};

use insta::assert_snapshot;
use parking_lot::Mutex;
use plumb_core::{Diagnostic, Event, Op, Sink, failure};
use plumb_report::{Detail, Display, Format, Options, Reporter};
use serde_json::json;

use crate::scenario::*;

#[derive(Clone, Default)]
struct Pipe(Arc<Mutex<Vec<u8>>>);

impl io::Write for Pipe {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.lock().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Pipe {
    fn text(&self) -> String {
        String::from_utf8(self.0.lock().clone()).unwrap()
    }
}

fn play(options: Options, events: Vec<Event>) -> (Reporter, Pipe) {
    let out = Pipe::default();
    let reporter = Reporter::start(Options { out: Some(Box::new(out.clone())), ..options }).unwrap();
    events.into_iter().for_each(|event| reporter.event(event));
    (reporter, out)
}

#[test]
fn a_piped_up_shows_its_diffs_before_the_prompt_and_then_its_progress() {
    let steps = vec![
        stack(json!({"url": "a"}), json!({"url": "a"})),
        update(thing("a", json!({"size": 1})), json!({"size": 2})),
    ];
    let (reporter, out) = play(Options::default(), preview(steps.clone()));
    reporter.flush();
    assert!(out.text().ends_with("Preview: 1 to update, 1 unchanged\n"));

    let doomed = Arc::new(step(Op::Create, thing("b", json!({}))));
    let error = Event::Diagnostic(Diagnostic::from(failure!("quota exceeded")).about(&doomed.urn));
    events(false, steps, vec![Event::StepStarted(doomed.clone()), Event::StepFailed(doomed), error])
        .into_iter()
        .for_each(|event| reporter.event(event));
    reporter.close().unwrap();
    insta::with_settings!({filters => vec![(r"\([\d.]+s\)", "(TIME)")]}, { assert_snapshot!(out.text(), @r#"
    Preview of shop/prod

    ~ update  a  lab:index:Thing
        ~ size: 1 → 2

    Preview: 1 to update, 1 unchanged

    Update of shop/prod
    ~ updating a  lab:index:Thing
    ~ updated  a  lab:index:Thing (TIME)
    + creating b  lab:index:Thing
    ! create failed b  lab:index:Thing (TIME)
    error: b: quota exceeded

    Outputs:
        url: "a"

    Update failed: 1 failed, 1 updated, 1 unchanged (1m15s)
    "#); });
}

#[test]
fn an_error_is_not_lost_when_no_summary_comes() {
    let mut events = preview(vec![]);
    events[1] = Event::Diagnostic(failure!("the program crashed").into());
    for display in [Display::Plain, Display::Live, Display::JsonDocument, Display::JsonEvents] {
        let (reporter, out) = play(Options { display, ..Options::default() }, events.clone());
        reporter.close().unwrap();
        assert!(out.text().contains("the program crashed"), "{display:?}");
    }
}

#[test]
fn show_secrets_reaches_the_terminal_alone() {
    let (folder, log) = (tempfile::tempdir().unwrap(), Pipe::default());
    let reports = ["a.md", "a.html", "a.json", "a.txt"].map(|name| folder.path().join(name));
    let options = Options {
        detail: Detail { secrets: true, ..Detail::default() },
        event_log: Some(Box::new(log.clone())),
        reports: reports.to_vec(),
        ..Options::default()
    };
    let (reporter, out) =
        play(options, preview(vec![stack(json!({}), json!({"token": format!("secret:{PASSWORD}")}))]));
    assert!(reporter.outputs_changed());
    reporter.close().unwrap();
    assert!(out.text().contains(PASSWORD));
    for text in reports.map(|path| std::fs::read_to_string(path).unwrap()).into_iter().chain([log.text()]) {
        assert!(text.contains("[secret]") && !text.contains(PASSWORD), "{text}");
    }
}

#[test]
fn a_report_that_cannot_be_written_is_refused_at_the_start() {
    let folder = tempfile::tempdir().unwrap();
    for (name, cause) in
        [("report.pdf", "cannot tell the format"), ("missing/report.md", "cannot write the report")]
    {
        let failure =
            Reporter::start(Options { reports: vec![folder.path().join(name)], ..Options::default() })
                .err()
                .unwrap();
        assert!(failure.message.contains(cause), "{failure}");
    }
}

#[test]
fn a_secret_setting_that_lost_its_mark_is_masked_with_a_warning() {
    use base64::Engine;
    let inputs = |password: &str| {
        let script = base64::engine::general_purpose::STANDARD.encode(format!("login {password}\n"));
        json!({"url": format!("db://app:{password}@host"), "script": script, "code": "one-time-code"})
    };
    let mut run = preview(vec![update(thing("a", inputs("hunter2-former")), inputs(PASSWORD))]);
    let Event::Prelude(prelude) = &mut run[0] else { panic!("a run starts with its prelude") };
    prelude.config.0.insert("shop:password".into(), plumb_core::Value::from(PASSWORD).into_secret());

    let seen = Arc::new(Mutex::new(Vec::new()));
    let sink = seen.clone();
    let events = plumb_core::Events::new(Arc::new(move |event: Event| sink.lock().push(event)));
    events
        .learn(&plumb_core::Value::Ephemeral(plumb_core::Value::from("one-time-code").into_secret().into()));
    run.into_iter().for_each(|event| events.emit(event));

    let seen = seen.lock();
    for shown in FORMATS.map(|format| render(&seen, format)).into_iter().chain([log(&seen)]) {
        assert!(["hunter2", "bG9naW4g", "one-time"].iter().all(|text| !shown.contains(text)), "{shown}");
    }
    let text = render(&seen, Format::Text);
    assert!(text.contains("~ url: [secret] → [secret]"), "{text}");
    assert!(
        text.contains("warning: a: the input `url` holds a secret, and is stored as plain text"),
        "{text}"
    );
}
