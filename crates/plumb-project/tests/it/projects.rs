//! Finding a project, and what its files mean.

use plumb_core::{Config, Result, Value};
use plumb_project::{ConfigKey, Project, StackSettings};
use tempfile::TempDir;

fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}

fn config(project: &str, stack: &str) -> Result<Config> {
    let folder =
        folder(&[("Pulumi.yaml", &format!("name: web\nconfig:\n{project}")), ("Pulumi.dev.yaml", stack)]);
    let project = Project::find(folder.path())?.unwrap();
    let config =
        project.with_defaults(StackSettings::load(&project.settings_path("dev"), "web")?.config(None)?)?;
    project.check_config(&config, "dev").map(|()| config)
}

#[test]
fn a_terraform_folder_never_takes_on_the_project_above_it() {
    let folder =
        folder(&[("Pulumi.yaml", "name: web"), ("src/a.ts", ""), ("a/infra/a.tf", ""), ("b/infra/a.tf", "")]);
    let find = |path: &str| Project::find(&folder.path().join(path)).unwrap().map(|project| project.name);
    assert_eq!(find("src").as_deref(), Some("web"));
    assert_eq!(find("a/infra"), None);
    for path in ["a/infra", "b/infra"] {
        assert!(Project::identify(&folder.path().join(path)).unwrap().is_hcl());
    }
    assert!(find("a/infra").unwrap().starts_with("infra-"));
    assert_ne!(find("a/infra"), find("b/infra"));
}

#[test]
fn the_stack_overrides_the_projects_defaults() {
    let project = "  size: {type: integer, default: 3}\n  zone: a\n  aws:tags: {value: {team: x}}\n";
    let config = config(project, "config:\n  size: 5\n  aws:config:region: west\n").unwrap();
    insta::assert_debug_snapshot!(config.0, @r#"
    {
        "aws:region": "west",
        "aws:tags": {"team":"x"},
        "web:size": "5",
        "web:zone": "a",
    }
    "#);
}

#[test]
fn declarations_are_enforced() {
    let refusal = |project, stack| config(project, stack).unwrap_err().message;
    assert!(refusal("  a: {type: string}\n  b: {}\n", "").ends_with("`web:a`, `web:b`"));
    assert!(refusal("  a: {type: integer}\n", "config: {a: x}").ends_with("of type integer"));
    assert!(refusal("  a: {secret: true}\n", "config: {a: x}").contains("must be encrypted"));
    assert!(refusal("  a: {default: 1, value: 2}\n", "").contains("Pulumi.yaml:3:3"));
    assert!(refusal("  a: 1\n", "environment: [shared]").contains("hosted service"));
    assert!(refusal("  a: 1\n", "config: {a: 1, \"web:a\": 2}").contains("the same setting"));
}

#[test]
fn a_byte_order_mark_is_kept_and_an_old_spelling_is_edited_in_place() {
    let folder = folder(&[("s.yaml", "\u{feff}config:\n  size: 1\n")]);
    let path = folder.path().join("s.yaml");
    let mut settings = StackSettings::load(&path, "web").unwrap();
    settings.set(&ConfigKey::parse("web:size", "web").unwrap(), Value::from(2)).unwrap();
    settings.save().unwrap();
    assert_eq!(std::fs::read_to_string(path).unwrap(), "\u{feff}config:\n  size: 2\n");
}

#[test]
fn a_colon_inside_a_path_is_no_namespace() {
    let shown = |text| ConfigKey::parse_path(text, "web").unwrap().to_string();
    assert_eq!(shown("tags[\"a:b\"]"), "web:tags[\"a:b\"]");
    assert_eq!(shown("aws:tags.a[0]"), "aws:tags.a[0]");
    assert_eq!(shown("[\"a.b\"].c"), "web:a.b.c");
    assert!(ConfigKey::parse("a:b:c", "web").is_err());
}

#[test]
fn a_key_that_would_be_passed_over_is_refused() {
    let load = |file, more| Project::find(folder(&[(file, &format!("name: web\n{more}"))]).path());
    for (more, words) in [
        ("backend: s3://team", "`backend` must be a map"),
        ("backend: {ulr: 's3://team'}", "`backend.ulr`"),
        ("backends: {url: 's3://team'}", "looks like `backend`"),
        ("runtime: {name: python, virtualenv: venv}", "`runtime.virtualenv`"),
    ] {
        assert!(load("Pulumi.yaml", more).unwrap_err().message.contains(words), "{more}");
    }
    assert!(load("Pulumi.yaml", "format: 2\ndomain: a\noutputs: {}").is_ok());
    assert!(load("Pulumi.yaml", "x-options: 1\n_backend: 1\nlocations: []\nactions: []").is_ok());
    assert!(load("Pulumi.yaml", "Backend: {}").unwrap_err().message.contains("looks like `backend`"));
    assert!(load("plumb.yaml", "format: 2").unwrap_err().message.contains("`format`"));
}

#[test]
fn a_setting_outside_config_is_refused() {
    let refusal = |stack| config("", stack).unwrap_err().message;
    assert!(refusal("config:\naws:region: west\n").contains("`aws:region` is outside `config`"));
    assert!(refusal("confg:\n  size: 1\n").contains("looks like `config`"));
    assert!(config("", "shared: &shared 1\nconfig:\n  size: *shared\n").is_ok());
}
