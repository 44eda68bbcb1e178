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
