//! `import`, and the code that it prints.

use crate::harness::Sandbox;

const AWKWARD: &str = "\"quoted\" ${not.a.reference} $$ \\ # naïve\n\ttrue\u{2028}\u{7f}\n";
const SECRET: &str = "swordfish-1234";
const LISTING: &str = r#"{"resources": [
    {"type": "plumb:index:File", "name": "notes", "logicalName": "my notes", "id": "notes.txt"},
    {"type": "plumb:index:File", "name": "class", "id": "key.txt", "parent": "notes"}
]}"#;

fn project(template: &str) -> Sandbox {
    let sandbox = Sandbox::new(&[("notes.txt", AWKWARD), ("key.txt", SECRET), ("import.json", LISTING)]);
    sandbox.ok(&format!("new {template} --generate-only --name demo"));
    sandbox.ok("stack init dev");
    sandbox.ok(&format!("config set --secret token {SECRET}"));
    sandbox
}

/// Imports the files, with the code in place of `program`, and gives the secret that the code reads.
fn pasted_code_previews_no_change(sandbox: &Sandbox, program: &str) {
    let run = sandbox.run(&format!("import --yes --file import.json --out {program}"));
    assert!(run.stderr.contains("plumb config set --secret classContent"), "{run}");
    run.success();
    assert!(!sandbox.read(program).contains(SECRET));
    if program == "Main.yaml" {
        sandbox.write(&[("Pulumi.yaml", "name: demo\nruntime: yaml\n")]);
    }
    sandbox.ok(&format!("config set --secret classContent {SECRET}"));
    sandbox.ok("preview --expect-no-changes");
    sandbox.ok("up --yes --skip-preview");
    assert!(sandbox.run("destroy --yes").to_string().contains("protected"));
}

#[test]
fn pasted_yaml_previews_no_change() {
    pasted_code_previews_no_change(&project("yaml"), "Main.yaml");
}

#[test]
fn pasted_typescript_previews_no_change() {
    let sandbox = project("typescript");
    let Some(()) = sandbox.link_node_modules() else { return };
    sandbox.ok("package gen-sdk plumb --language nodejs");
    sandbox.write(&[("package.json", r#"{"main": "app/index.ts"}"#), ("app/node_modules/@pulumi/.keep", "")]);
    sandbox.link(&sandbox.path("sdk/nodejs"), &sandbox.path("app/node_modules/@pulumi/plumb"));
    pasted_code_previews_no_change(&sandbox, "app/index.ts");
}

#[test]
fn pasted_python_previews_no_change() {
    let sandbox = project("python");
    let Some(_) = sandbox.link_python() else { return };
    sandbox.ok("package gen-sdk plumb --language python");
    sandbox.link(&sandbox.path("sdk/python/pulumi_plumb"), &sandbox.path("pulumi_plumb"));
    pasted_code_previews_no_change(&sandbox, "__main__.py");
}

#[test]
fn pasted_go_previews_no_change() {
    let Some(_) = plumb_testkit::require("go") else { return };
    let sandbox = project("go");
    sandbox.ok("install");
    pasted_code_previews_no_change(&sandbox, "main.go");
}

#[test]
fn a_terraform_providers_object_is_imported_by_the_projects_package() {
    let mut sandbox = Sandbox::with_stack(&[("Pulumi.yaml", "name: demo\nruntime: yaml\n")]);
    let Some(config) = plumb_testkit::terraform_cli_config() else { return };
    sandbox.set("TF_CLI_CONFIG_FILE", config);
    sandbox.ok("package add terraform-provider hashicorp/random");
    let previewed = sandbox.ok("import --preview-only random:index/integer:Integer roll 5,1,6");
    assert!(
        previewed.ends_with("      max: 6\n      min: 1\n    options:\n      protect: true\n"),
        "{previewed}"
    );

    sandbox.ok("import --yes random:index/password:Password database tr0ub4dor-and-3 --out Main.yaml");
    assert!(!sandbox.read("Main.yaml").contains("tr0ub4dor"));
    sandbox.ok("preview --expect-no-changes");
}

#[test]
fn code_can_be_turned_off_and_converters_are_refused() {
    let sandbox = project("yaml");
    assert!(
        !sandbox
            .ok("import --yes --generate-code=false plumb:index:File a notes.txt")
            .contains("properties:")
    );
    assert!(sandbox.run("import --yes --from terraform -- state.json").stderr.contains("`--from terraform`"));
    assert_eq!(sandbox.run("import --yes plumb:index:File b").code, Some(2));
}

#[test]
fn a_terraform_folder_is_given_its_blocks() {
    let sandbox = Sandbox::with_stack(&[("main.tf", "")]);
    let refusal = sandbox.run("import aws_s3_bucket.logs my-logs").stderr;
    for line in ["to = aws_s3_bucket.logs", "id = \"my-logs\"", "resource \"aws_s3_bucket\" \"logs\" {"] {
        assert!(refusal.contains(line), "{refusal}");
    }
}
