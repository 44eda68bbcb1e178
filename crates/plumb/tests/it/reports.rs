//! `show`, `--report` and `stack graph`, on real runs.

use crate::harness::Sandbox;

fn program(path: &str) -> String {
    format!(
        "name: demo
runtime: yaml
resources:
  token: {{type: 'plumb:index:RandomSecret', properties: {{length: 24}}}}
  settings: {{type: 'plumb:index:File', properties: {{path: {path}, content: '${{token.value}}'}}}}
  backup: {{type: 'plumb:index:File', properties: {{path: '${{settings.path}}.bak', content: none}}}}
outputs: {{token: '${{token.value}}'}}"
    )
}

fn deployed() -> Sandbox {
    let sandbox = Sandbox::with_stack(&[("Pulumi.yaml", &program("a.txt"))]);
    sandbox.ok("up --yes");
    sandbox
}

#[test]
fn a_change_to_an_output_alone_is_shown_and_fails_only_the_flag_for_outputs() {
    let program = |size: u8| format!("name: demo\nruntime: yaml\noutputs: {{size: {size}}}");
    let sandbox = Sandbox::with_stack(&[("Pulumi.yaml", &program(1))]);
    sandbox.ok("up --yes");
    sandbox.ok("preview --expect-no-output-changes");
    sandbox.write(&[("Pulumi.yaml", &program(2))]);
    assert!(sandbox.ok("preview --expect-no-changes").contains("~ size: 1 → 2"));
    for command in ["preview", "preview --json", "up --yes", "up --yes --skip-preview"] {
        assert_eq!(sandbox.run(&format!("{command} --expect-no-output-changes")).code, Some(7), "{command}");
    }
}

#[test]
fn a_preview_its_log_its_document_and_its_reports_agree() {
    let sandbox = deployed();
    sandbox.write(&[("Pulumi.yaml", &program("b.txt"))]);
    let live = sandbox.ok("preview --event-log events.jsonl --report report.md --report report.html");
    insta::assert_snapshot!(live, @r#"
    Preview of demo/dev

    ± replace settings  plumb:index:File
        because `path` cannot change in place
        the old object is deleted before the new one is created
        ~ path: "a.txt" → "b.txt"  (forces replacement)

    ± replace backup  plumb:index:File
        because it uses `settings`, which is deleted first
        ↳ it follows settings, replaced because `path` cannot change in place (first cause)
        the old object is deleted before the new one is created
        ~ path: "a.txt.bak" → "b.txt.bak"

    Preview: 2 to replace, 2 unchanged
    ! replaces: settings, backup
    "#);
    assert_eq!(sandbox.ok("show events.jsonl"), live);
    assert_eq!(sandbox.finish(&mut sandbox.command("show -"), &sandbox.ok("preview --json")).success(), live);
    assert_eq!(sandbox.ok("show events.jsonl --format markdown"), sandbox.read("report.md"));
    assert!(sandbox.ok("show events.jsonl --format html") == sandbox.read("report.html"));
    for file in ["events.jsonl", "report.md", "report.html"] {
        assert!(!sandbox.read(file).contains(&sandbox.read("a.txt")), "{file}");
    }
    assert!(sandbox.ok("show events.jsonl --color always").contains("\u{1b}["));
}

#[test]
fn show_names_the_file_that_it_cannot_read() {
    let sandbox = Sandbox::new(&[("notes.txt", "no events here\n")]);
    insta::assert_snapshot!(sandbox.run("show notes.txt"), @r"
    exit 1
    [stderr]
    error: cannot show `notes.txt`: it holds no events and no plan
    hint: give an event log (`--event-log`), or the output of `preview --json` or `tofu show -json PLAN`
    ");
}

#[test]
fn a_graph_takes_its_format_from_its_file() {
    let sandbox = deployed();
    sandbox.ok("stack graph stack.mmd --ignore-parent-edges --short-node-name");
    let mermaid = sandbox.read("stack.mmd");
    assert!(mermaid.starts_with("flowchart LR\n") && mermaid.contains("[\"settings\"]"), "{mermaid}");
    assert_eq!(mermaid.matches(" --> ").count(), 2);
    assert_eq!(sandbox.ok("stack graph").matches(" -> ").count(), 5);
    let html = sandbox.ok("stack graph --format html");
    assert!(html.contains("Resources of demo/dev") && !html.contains(&sandbox.read("a.txt")));
    assert_eq!(sandbox.run("stack graph --format html --short-node-name").code, Some(2));
}

#[test]
fn the_graph_of_a_terraform_state_is_named_for_its_file() {
    let state = r#"{"version": 4, "terraform_version": "1.11.5", "serial": 1, "lineage": "a", "resources": [{
        "mode": "managed", "type": "terraform_data", "name": "one",
        "provider": "provider[\"terraform.io/builtin/terraform\"]",
        "instances": [{"schema_version": 0, "attributes": {"id": "1"}}]}]}"#;
    let sandbox = Sandbox::with_stack(&[("Pulumi.yaml", &program("a.txt")), ("shop.tfstate", state)]);
    assert!(
        sandbox.ok("stack graph --file shop.tfstate --format html").contains("Resources of shop.tfstate")
    );
    let dot = sandbox.ok("stack graph --file shop.tfstate");
    assert!(dot.contains("terraform_data.one") && !dot.contains("file"), "{dot}");
}

#[test]
fn a_json_summary_is_all_that_is_printed_and_says_why_a_run_failed() {
    let program = |create: &str| {
        let resource = format!("{{type: plumb:Command, properties: {{create: '{create}'}}}}");
        format!("name: demo\nruntime: yaml\nresources:\n  job: {resource}\n")
    };
    let sandbox = Sandbox::with_stack(&[("Pulumi.yaml", &program("exit 3"))]);
    let failed: serde_json::Value =
        serde_json::from_str(&sandbox.run("up --yes --output json").stdout).unwrap();
    assert_eq!(failed["result"], "failed");
    assert!(failed["errors"][0]["urn"].as_str().unwrap().ends_with("::job"), "{failed}");

    sandbox.write(&[("Pulumi.yaml", &program("true"))]);
    let summary = sandbox.json("up --yes --output json");
    assert_eq!((&summary["result"], &summary["summary"]["create"]), (&"succeeded".into(), &1.into()));
    let [job] = &summary["resources"].as_array().unwrap()[..] else { panic!("{summary}") };
    assert_eq!((&job["name"], &job["op"]), (&"job".into(), &"create".into()));
}
