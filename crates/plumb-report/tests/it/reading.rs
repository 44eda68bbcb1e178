use std::sync::Arc;

use insta::assert_snapshot;
use plumb_core::{Event, Op};
use plumb_report::{Format, Properties};
use serde_json::json;

use crate::scenario::*;

#[test]
fn a_saved_log_renders_as_the_run_did() {
    let events = shop_with_notices();
    for format in [Format::Text, Format::Markdown, Format::Html] {
        assert_eq!(show(log(&events), format), render(&events, format), "{format:?}");
    }
}

#[test]
fn a_json_preview_renders_as_the_run_did() {
    let events = shop_with_notices();
    assert_eq!(show(render(&events, Format::Json), Format::Text), render(&events, Format::Text));
}

#[test]
fn layout_and_encoding_make_no_difference() {
    let clean = log(&shop());
    let pretty = |line| format!("{:#}\n", serde_json::from_str::<serde_json::Value>(line).unwrap());
    let variants = [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into_bytes(),
        clean.lines().map(pretty).collect::<String>().into_bytes(),
        clean.lines().map(|line| format!("2027-01-03T10:00:00Z {line}\n")).collect::<String>().into_bytes(),
        clean.lines().map(|line| format!("[job {{1}}] {line}\n")).collect::<String>().into_bytes(),
        clean.replace('\n', "").into_bytes(),
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for variant in variants {
        assert_eq!(show(variant, Format::Text), show(&clean, Format::Text));
    }
}

#[test]
fn events_may_come_in_lists() {
    let clean = log(&shop());
    let events: Vec<serde_json::Value> =
        clean.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let pages: String = events
        .chunks(5)
        .map(|page| format!("{:#}\n", json!({"events": page, "continuationToken": "a"})))
        .collect();
    for wrapped in [json!({"events": events}).to_string(), pages] {
        assert_eq!(show(wrapped, Format::Text), show(&clean, Format::Text));
    }
    let damaged = json!({"events": ([&events[..], &[json!({"resourcePreEvent": 3})]].concat())});
    let shown = show(format!("{damaged}\n{}", json!({"events": [{"name": "push"}, 1]})), Format::Text);
    for expected in ["2 to replace", "skipped 1 event that could not be read", "skipped 1 line of other JSON"]
    {
        assert!(shown.contains(expected), "{shown}");
    }
}

#[test]
fn what_is_skipped_is_counted() {
    let noise = "|\n{not json}\n{\"level\":\"info\"}\n{\"sequence\":7,\"weatherEvent\":{}}\n{\"sequence\":8,\"resourcePreEvent\":{\"metadata\":3}}\n";
    let shown = show(format!("{noise}{}", log(&preview(vec![]))), Format::Text);
    assert_snapshot!(shown, @r"
    Preview of shop/prod

    note: skipped 2 lines of other text
    note: skipped 1 line of other JSON
    note: skipped 1 event of an unknown kind
    note: skipped 1 event that could not be read

    Preview: no resources
    ");
}

#[test]
fn other_json_in_a_log_is_not_taken_for_a_preview() {
    let shown =
        show(format!("{{\"steps\":[\"build\"]}}\n{}{{\"diagnostics\":[]}}\n", log(&shop())), Format::Text);
    assert!(shown.contains("2 to replace") && shown.contains("skipped 2 lines of other JSON"), "{shown}");
}

#[test]
fn a_log_cut_anywhere_shows_what_it_has_and_says_so() {
    let whole = log(&hostile());
    for end in (whole.find('\n').unwrap()..whole.find("summaryEvent").unwrap()).step_by(7) {
        let shown = show(&whole.as_bytes()[..end], Format::Text);
        assert!(shown.contains("cut off") && shown.contains("Preview incomplete"), "{shown}");
    }
    let shop = log(&shop());
    let shown = show(&shop[..shop.find("api-role").unwrap()], Format::Text);
    assert!(shown.contains("Preview incomplete: 2 to replace, 6 unchanged"), "{shown}");
}

#[test]
fn a_log_that_lost_a_change_says_so() {
    let whole = log(&shop());
    let rest: Vec<_> = whole.lines().filter(|line| !line.contains("::images")).collect();
    let shown = show(rest.join("\n"), Format::Text);
    assert!(shown.contains("note: the log lacks 1 change that its summary counts"), "{shown}");
}

#[test]
fn a_file_with_no_events_is_an_error() {
    let document = render(&shop(), Format::Json);
    let cases = [
        ("", "no events"),
        ("{\"version\": 4}", "no events"),
        (&document[..document.len() / 2], "cut off"),
        ("{\"planned_values\": NaN}", "line 1 column 20"),
    ];
    for (text, cause) in cases {
        let failure = plumb_report::read(text.as_bytes(), Properties::All).unwrap_err();
        assert!(failure.message.contains(cause), "{failure}");
    }
}

#[test]
fn a_step_announced_twice_is_one_change_and_absent_outputs_are_not_removed() {
    let change = update(thing("a", json!({"size": 2})), json!({"size": 3}));
    let mut events = preview(vec![change.clone()]);
    events.insert(1, Event::StepStarted(Arc::new(stack(json!({"certificate": "MIIC5z"}), json!({})))));
    events.splice(2..2, [Event::StepStarted(change.clone().into()), Event::StepDone(change.into())]);
    assert_snapshot!(show(as_pulumi_writes(&log(&events)), Format::Text), @r"
    Preview of shop/prod

    ~ update  a  lab:index:Thing
        ~ size: 2 → 3

    Preview: 1 to update
    ");
}

#[test]
fn a_step_that_never_ended_is_not_called_done() {
    let stuck = Event::StepStarted(step(Op::Create, thing("stuck", json!({}))).into());
    let events = events(false, vec![step(Op::Create, thing("made", json!({})))], vec![stuck]);
    assert_snapshot!(show(log(&events), Format::Text), @r"
    Update of shop/prod

    ! create unfinished stuck  lab:index:Thing
    + created made  lab:index:Thing

    Update incomplete: 1 unfinished, 1 created (1m15s)
    ");
}

#[test]
fn pulumis_colour_directives_are_dropped() {
    let event = json!({"sequence": 1, "diagnosticEvent": {"message": "<{%reset%}>no quota<{%reset%}>\n", "severity": "error"}});
    assert!(show(event.to_string(), Format::Text).contains("\nerror: no quota\n"));
}
