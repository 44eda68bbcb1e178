use super::*;

const PROGRAM: &str = "
a = Part('a', value=pulumi.Output.secret('hush-hush'), size=1)
Part('b', value=a.mood)
a.mood.apply(lambda mood: Part('late', value=mood))
";

#[test]
fn a_program_passes_its_own_plan_and_no_other() {
    let Some(sandbox) = python(PROGRAM) else { return };
    sandbox.ok("preview --save-plan plan.json");
    assert!(!sandbox.read("plan.json").contains("hush-hush"));
    let up = "up --yes --skip-preview --plan plan.json";
    rewrite(&sandbox, &PROGRAM.replace("size=1", "size=2").replace("'b'", "'c'"));
    fails(&sandbox, up, &["`size` of `a` is 2, where the plan has 1", "`c` is not in the plan"]);
    rewrite(&sandbox, &PROGRAM.replace("hush-hush", "hush-other"));
    assert!(!fails(&sandbox, up, &["`value` of `a`"]).contains("hush-"));
    assert!(names(&sandbox).is_empty());
    rewrite(&sandbox, PROGRAM);
    sandbox.ok(up);
    sandbox.ok("preview --save-plan plan.json");
    rewrite(&sandbox, &PROGRAM.replace("Part('b', value=a.mood)", ""));
    fails(&sandbox, up, &["the plan does not delete `b`"]);
    assert_eq!(names(&sandbox), ["a", "b", "late"]);
}

#[test]
fn a_replacement_cannot_delete_first_unless_it_was_planned_so() {
    let Some(sandbox) = python("Part('a', size=1)") else { return };
    sandbox.ok("up --yes -f");
    rewrite(&sandbox, "Part('a', Options(replace_on_changes=['size']), size=2)");
    sandbox.ok("preview --save-plan plan.json");
    rewrite(&sandbox, "Part('a', Options(replace_on_changes=['size'], delete_before_replace=True), size=2)");
    fails(&sandbox, "up --yes --plan plan.json", &["the plan does not delete `a` before its replacement"]);
}

#[test]
fn a_configuration_keeps_the_time_of_its_plan() {
    let configuration = r#"
        resource "terraform_data" "stamp" { input = plantimestamp() }
        output "stamp" { value = terraform_data.stamp.output }
    "#;
    let sandbox = Sandbox::with_stack(&[("main.tf", configuration)]);
    sandbox.ok("preview --save-plan plan.json");
    std::thread::sleep(std::time::Duration::from_secs(1));
    sandbox.ok("up --yes --plan plan.json");
    assert!(sandbox.read("plan.json").contains(sandbox.ok("stack output stamp").trim()));
    sandbox.ok("stack init other");
    fails(&sandbox, "up --yes --plan plan.json", &["/dev`, not `"]);
}

#[test]
fn an_automatic_name_is_the_one_that_was_planned() {
    let Some(sandbox) = python("pulumi.export('name', Part('a').value)") else { return };
    sandbox.ok("config set --path pulumi:autonaming.pattern '${stack}-${name}-${hex(8)}'");
    let previewed = sandbox.ok("preview --diff --save-plan plan.json");
    sandbox.ok("up --yes --plan plan.json");
    let name = sandbox.ok("stack output name");
    assert!(name.starts_with("dev-a-") && name.trim().len() == 14, "{name}");
    assert!(previewed.contains(name.trim()), "{name} is not in {previewed}");
}

#[test]
fn a_plan_binds_options() {
    let program = |options: &str| {
        let resource =
            format!("{{type: plumb:File, properties: {{path: a, content: a}}, options: {{{options}}}}}");
        format!("name: demo\nruntime: yaml\nresources:\n  a: {resource}\n")
    };
    let sandbox = Sandbox::with_stack(&[("Pulumi.yaml", &program("protect: true"))]);
    sandbox.ok("preview --save-plan plan.json");
    let up = "up --yes --plan plan.json";
    for (options, complaint) in [
        ("", "the option `protect` of `a` is unset, where the plan has it true"),
        (
            "protect: true, retainOnDelete: true",
            "`retainOnDelete` of `a` is true, where the plan has it unset",
        ),
        ("protect: true, ignoreChanges: [content]", "the option `ignoreChanges` of `a`"),
    ] {
        sandbox.write(&[("Pulumi.yaml", &program(options))]);
        fails(&sandbox, up, &[complaint]);
    }
    assert!(names(&sandbox).is_empty());
    sandbox.write(&[("Pulumi.yaml", &program("protect: true"))]);
    sandbox.ok(up);
}

#[test]
fn a_plan_binds_a_terraform_providers_settings_apart_from_sensitive_ones() {
    let configuration = r#"
        variable "proxy" {}
        variable "password" { sensitive = true }
        provider "tls" {
          proxy {
            url      = "http://127.0.0.1/${var.proxy}"
            username = "user"
            password = var.password
          }
        }
        resource "tls_private_key" "key" { algorithm = "ED25519" }
    "#;
    let Some(mirror) = plumb_testkit::terraform_cli_config() else { return };
    let mut sandbox = Sandbox::with_stack(&[("main.tf", configuration)]);
    sandbox.set("TF_CLI_CONFIG_FILE", mirror);
    sandbox.ok("preview --save-plan plan.json -var proxy=approved -var password=reader");
    assert!(!sandbox.read("plan.json").contains("approved"));
    fails(&sandbox, "up --yes --plan plan.json -var proxy=other -var password=reader", &["`proxy` of"]);
    sandbox.ok("up --yes --plan plan.json -var proxy=approved -var password=writer");
}

#[test]
fn a_provider_whose_settings_are_read_afresh_passes_its_own_plan() {
    let configuration = r#"
        data "local_file" "token" { filename = "token" }
        provider "tls" {
          proxy { url = "http://127.0.0.1/${data.local_file.token.content}" }
        }
        resource "tls_private_key" "key" { algorithm = "ED25519" }
    "#;
    let Some(mirror) = plumb_testkit::terraform_cli_config() else { return };
    let mut sandbox = Sandbox::with_stack(&[("main.tf", configuration), ("token", "first")]);
    sandbox.set("TF_CLI_CONFIG_FILE", mirror);
    sandbox.ok("preview --save-plan plan.json");
    sandbox.write(&[("token", "second")]);
    sandbox.ok("up --yes --plan plan.json");
}
