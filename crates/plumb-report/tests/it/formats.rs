use insta::assert_snapshot;
use plumb_core::{Event, Op};
use plumb_report::{Format, GraphOptions, Run, markdown::COMMENT_LIMIT};
use serde_json::json;

use crate::scenario::*;

#[test]
fn markdown_reads_as_a_review() {
    assert_snapshot!(render(&shop_with_notices(), Format::Markdown));
}

#[test]
fn markdown_keeps_the_dangerous_and_says_what_it_left_out() {
    let many = |op, count| {
        (0..count)
            .map(move |index| step(op, thing(&format!("{op}-{index}"), json!({"index": index, "op": op}))))
    };
    let database = replace(thing("database", json!({"zone": "a"})), json!({"zone": "b"}), "zone");
    let markdown =
        render(&preview(many(Op::Create, 5_000).chain([database.clone()]).collect()), Format::Markdown);
    assert!(markdown.len() <= COMMENT_LIMIT && markdown.len() > COMMENT_LIMIT - 3_000, "{}", markdown.len());
    assert!(markdown.contains("! zone: \"a\" → \"b\""));
    let left_out = 5_000 - markdown.matches("- **create**").count();
    assert!(
        markdown.contains(&format!("{left_out} resources marked “create”")),
        "{}",
        markdown.lines().last().unwrap()
    );

    let markdown = render(&preview(many(Op::Delete, 5_000).chain([database]).collect()), Format::Markdown);
    assert!(markdown.len() <= COMMENT_LIMIT && markdown.contains("> **replaces** `database`"));
}

#[test]
fn no_format_shows_a_secret() {
    let secret = format!("secret:{PASSWORD}");
    let events = preview(vec![
        stack(json!({"token": "secret:old"}), json!({"token": secret})),
        update(thing("a", json!({"keys": ["secret:old"]})), json!({"keys": [secret]})),
        step(Op::Create, thing("b", json!({"nested": {"password": secret}}))),
    ]);
    for text in FORMATS.map(|format| render(&events, format)).into_iter().chain([log(&events)]) {
        assert!(text.contains("[secret]") && !text.contains(PASSWORD), "{text}");
    }
}

#[test]
fn a_changed_secret_still_shows_as_changed_in_a_saved_log() {
    let events = preview(vec![
        stack(
            json!({"same": "secret:a", "token": "secret:old"}),
            json!({"same": "secret:a", "token": "secret:new"}),
        ),
        update(thing("a", json!({"password": "secret:old"})), json!({"password": "secret:new"})),
    ]);
    let live = render(&events, Format::Text);
    assert!(
        live.contains("~ password: [secret] → [secret]") && live.contains("~ token: [secret] → [secret]"),
        "{live}"
    );
    assert_eq!(show(log(&events), Format::Text), live);
    assert_eq!(show(render(&events, Format::Json), Format::Text), live);
}

#[test]
fn every_format_shows_policies() {
    let mut events = shop_with_notices();
    events.insert(1, violation(&root(), true));
    for text in FORMATS.map(|format| show(log(&events), format)) {
        for expected in
            ["bucket-versioning", "mandatory", "advisory", "no-public-acl", "public-read", "failed"]
        {
            assert!(text.contains(expected), "no {expected} in {text}");
        }
    }
}

#[test]
fn hostile_text_cannot_steer_a_terminal_or_leave_its_code_span() {
    for format in FORMATS {
        assert!(!render(&hostile(), format).contains('\u{1b}'), "{format:?}");
    }
    assert_snapshot!(render(&hostile(), Format::Markdown));
}

#[test]
fn the_log_and_the_document_carry_reasons_beside_pulumis_fields() {
    let document: serde_json::Value = serde_json::from_str(&render(&shop(), Format::Json)).unwrap();
    let is_database =
        |step: &&serde_json::Value| step["urn"].as_str().is_some_and(|urn| urn.ends_with("orders-db"));
    let in_document = document["steps"].as_array().unwrap().iter().find(is_database).unwrap();
    let logged: Vec<serde_json::Value> =
        log(&shop()).lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let in_log = logged.iter().map(|event| &event["resourcePreEvent"]["metadata"]).find(is_database).unwrap();
    for (step, keys, kind) in [(in_document, "replaceReasons", "kind"), (in_log, "keys", "diffKind")] {
        assert_eq!(step[keys], json!(["subnetId"]));
        assert_eq!(step["detailedDiff"], json!({"subnetId": {kind: "update-replace", "inputDiff": true}}));
        assert_eq!(step["reason"], json!({"kind": "immutable", "paths": ["subnetId"]}));
        assert_eq!((&step["certain"], &step["causes"][0]["property"]), (&json!(false), &json!("subnetId")));
    }
    assert_eq!(
        document["changeSummary"],
        json!({"same": 8, "create": 1, "update": 2, "delete": 1, "replace": 2})
    );
    assert_eq!(document["outputChanges"]["endpoint"]["old"], "orders.db.internal");
    assert!(logged.last().unwrap().get("cancelEvent").is_some());
}

#[test]
fn graphs_escape_their_labels() {
    let resources: Vec<_> = hostile()
        .into_iter()
        .filter_map(|event| if let Event::StepDone(step) = event { step.new.clone() } else { None })
        .collect();
    let (run, options) = (
        Run::standing("shop", "prod", &resources),
        GraphOptions { short_names: true, ..GraphOptions::default() },
    );
    assert_snapshot!(plumb_report::dot(&run, &options) + &plumb_report::mermaid(&run, &options), @r##"
    digraph stack {
        rankdir=LR;
        node [shape=box, style=rounded];
        n0 [label="shop-prod"];
        n1 [label="</script><img src=x onerror=alert(1)>```|@team\\u{1b}[2J\\u{202e}\"\\\\n# x"];
        n2 [label="user"];
        n1 -> n2 [color="#246c60", style=solid];
        n0 -> n1 [color="#999999", style=dashed];
        n0 -> n2 [color="#999999", style=dashed];
    }
    flowchart LR
        n0["shop-prod"]
        n1["#60;/script#62;#60;img src#61;x onerror#61;alert#40;1#41;#62;#96;#96;#96;#124;#64;team#92;u#123;1b#125;#91;2J#92;u#123;202e#125;#34;#92;#92;n#35; x"]
        n2["user"]
        n1 --> n2
        n0 -.-> n1
        n0 -.-> n2
    "##);
}

#[test]
fn graphs_hold_nothing_that_their_renderers_would_misread() {
    let resources =
        ["style:;", "fa:fa-car $$", &"x".repeat(20_000)].map(|name| thing(name, json!({})).into());
    let (run, options) = (Run::standing("shop", "prod", &resources), GraphOptions::default());
    assert!(plumb_report::dot(&run, &options).contains(&format!("\"{}…\\n", "x".repeat(999))));
    let mermaid = plumb_report::mermaid(&run, &options);
    for label in ["\"style#58;#59;<br>lab#58;", "\"fa#58;#8288;fa-car #36;#8288;#36;#8288;<br>"] {
        assert!(mermaid.contains(label), "{mermaid}");
    }
}
