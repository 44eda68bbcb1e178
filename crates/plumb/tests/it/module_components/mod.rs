//! Terraform modules as components of programs in other languages, on real providers.

mod lifecycle;

use serde_json::{Value, json};

use crate::harness::Sandbox;

const TYPESCRIPT: &str = r#"
import * as pulumi from "@pulumi/pulumi";
import * as site from "@pulumi/site";

const edition = new pulumi.Config().getNumber("edition");
const blog = new site.Module("blog", { folder: "blog", edition, pages: { home: { pageTitle: "Home" } } });
new site.Module("the shop", { folder: "shop", pages: { home: { pageTitle: blog.id_, extra_text: "?" } } });

export const name = blog.id_;
export const texts = blog.page_texts;
export const password = blog.password;
"#;

const PYTHON: &str = r#"
import pulumi
import pulumi_site as site

edition = pulumi.Config().get_int("edition")
blog = site.Module("blog", folder="blog", edition=edition, pages={"home": {"pageTitle": "Home"}})
site.Module("the shop", folder="shop", pages={"home": {"pageTitle": blog.id_, "extra_text": "?"}})

pulumi.export("name", blog.id_)
pulumi.export("texts", blog.page_texts)
pulumi.export("password", blog.password)
"#;

const YAML: &str = r#"
config:
  edition: {type: integer, default: 1}
resources:
  blog:
    type: site:Module
    properties: {folder: blog, edition: "${edition}", pages: {home: {pageTitle: Home}}}
  shop:
    type: site:Module
    name: the shop
    properties: {folder: shop, pages: {home: {pageTitle: "${blog.id_}", extra_text: "?"}}}
outputs:
  name: ${blog.id_}
  texts: ${blog.page_texts}
  password: ${blog.password}
"#;

fn project(runtime: &str, files: &[(&str, &str)]) -> Option<Sandbox> {
    let mut sandbox = Sandbox::new(files);
    sandbox.write(&[("Pulumi.yaml", &format!("name: demo\nruntime: {runtime}\n"))]);
    sandbox.set("TF_CLI_CONFIG_FILE", plumb_testkit::terraform_cli_config()?);
    sandbox.ok("stack init dev");
    Some(sandbox)
}

fn with_site(runtime: &str, files: &[(&str, &str)]) -> Option<Sandbox> {
    let sandbox = project(runtime, files)?;
    sandbox
        .write(&[("site/main.tf", include_str!("site.tf")), ("site/page/main.tf", include_str!("page.tf"))]);
    Some(sandbox)
}

fn yaml_site() -> Option<Sandbox> {
    let sandbox = with_site("yaml", &[("Main.yaml", YAML), ("notes/.keep", "")])?;
    sandbox.ok("-C notes package add terraform-module ../site site");
    Some(sandbox)
}

fn names(sandbox: &Sandbox) -> Vec<String> {
    let state = sandbox.json("stack export");
    let resources = state["deployment"]["resources"].as_array().into_iter().flatten();
    resources.filter_map(|one| Some(one["urn"].as_str()?.rsplit("::").next()?.to_owned())).collect()
}

#[track_caller]
fn fails(sandbox: &Sandbox, line: &str, words: &str) {
    let run = sandbox.run(line);
    assert!(run.code != Some(0) && run.to_string().contains(words), "{run}");
}

fn live_a_whole_life(sandbox: &Sandbox) {
    let up = |flags: &str| -> Value {
        sandbox.ok(&format!("up --yes {flags}"));
        let outputs = sandbox.json("stack output --json --show-secrets");
        let name = outputs["name"].as_str().unwrap();
        assert_eq!(sandbox.read("blog/home.txt"), format!("{name}: Home!"));
        assert_eq!(outputs["texts"], json!({"home": format!("{name}: Home!")}));
        assert!(sandbox.read("shop/home.txt").ends_with(&format!(": {name}?")));
        outputs
    };
    let first = up("");
    assert!(!sandbox.stores(first["password"].as_str().unwrap()));
    sandbox.ok("preview --refresh --expect-no-changes");

    let second = up("--skip-preview -c edition=2");
    assert!(second["name"] != first["name"] && second["password"] == first["password"]);

    std::fs::remove_dir_all(sandbox.path("site")).unwrap();
    sandbox.ok("destroy --yes");
    assert!(!sandbox.path("blog/home.txt").exists() && names(sandbox).is_empty());
}

#[test]
fn a_module_lives_a_whole_life_in_yaml() {
    let Some(sandbox) = yaml_site() else { return };
    assert!(sandbox.read("Pulumi.yaml").contains("./site"));
    std::fs::remove_dir_all(sandbox.path("sdks")).unwrap();
    sandbox.ok("install");
    live_a_whole_life(&sandbox);
}

#[test]
fn a_module_lives_a_whole_life_in_typescript() {
    let files = [("app/index.ts", TYPESCRIPT), ("package.json", r#"{"main": "app/index.ts"}"#)];
    let Some(sandbox) = with_site("nodejs", &files) else { return };
    let Some(()) = sandbox.link_node_modules() else { return };
    sandbox.ok("package add --no-dependencies terraform-module ./site site");
    std::fs::create_dir_all(sandbox.path("app/node_modules/@pulumi")).unwrap();
    sandbox.link(&sandbox.path("sdks/site"), &sandbox.path("app/node_modules/@pulumi/site"));
    live_a_whole_life(&sandbox);
}

#[test]
fn a_module_lives_a_whole_life_in_python() {
    let runtime = "{name: python, options: {virtualenv: .venv}}";
    let Some(sandbox) = with_site(runtime, &[("__main__.py", PYTHON)]) else { return };
    let Some(_) = sandbox.link_python() else { return };
    sandbox.ok("package add --no-dependencies terraform-module ./site site");
    sandbox.link(&sandbox.path("sdks/site/pulumi_site"), &sandbox.path("pulumi_site"));
    live_a_whole_life(&sandbox);
}

#[test]
fn a_modules_resources_are_targeted_and_protected_one_by_one() {
    let Some(sandbox) = yaml_site() else { return };
    sandbox.ok("up --yes --target module.blog.random_pet.name");
    assert!(
        names(&sandbox).contains(&"module.blog.random_pet.name".into()) && !sandbox.path("blog").exists()
    );
    sandbox.ok("up --yes");

    let shop = sandbox.read("shop/home.txt");
    sandbox.ok("up --yes -c edition=2 --target module.blog");
    assert_eq!(sandbox.read("shop/home.txt"), shop);

    sandbox.ok("state protect --yes module.blog.random_password.admin");
    fails(&sandbox, "destroy --yes", "`module.blog.random_password.admin`");
    sandbox.write(&[(
        "Main.yaml",
        &YAML.replace("    name: the shop\n", "    name: the shop\n    options: {protect: true}\n"),
    )]);
    sandbox.ok("up --yes");
    fails(&sandbox, "up --yes -c edition=3", "protected");
}

#[test]
fn a_policy_stops_a_modules_resource() {
    let pack = "from pulumi_policy import *\n\n\
        def long(args, report):\n    \
            if args.resource_type == 'random:resource:random_password' and args.props['length'] < 30:\n        \
                report('it is too short')\n\n\
        PolicyPack('house', [ResourceValidationPolicy('long', 'Long', long, EnforcementLevel.MANDATORY)])\n";
    let requirements = [plumb_testkit::PYTHON_SDK, "pulumi-policy"];
    let Some(environment) = plumb_testkit::python_environment(&requirements) else { return };
    let Some(sandbox) = yaml_site() else { return };
    let manifest = format!("runtime: {{name: python, options: {{virtualenv: '{}'}}}}", environment.display());
    sandbox.write(&[("pack/PulumiPolicy.yaml", &manifest), ("pack/__main__.py", pack)]);
    fails(&sandbox, "up --yes --skip-preview --policy-pack pack", "it is too short");
    assert!(!names(&sandbox).iter().any(|name| name.contains("random_password")));
}

#[test]
fn a_remediation_of_the_component_reaches_the_module() {
    let pack = "from pulumi_policy import *\n\n\
        def small(args):\n    \
            if args.resource_type == 'disk:index:Module':\n        \
                return {'size': 5}\n\n\
        PolicyPack('house', [ResourceValidationPolicy('small', 'Small', remediate=small, \
        enforcement_level=EnforcementLevel.REMEDIATE)])\n";
    let module = "variable \"size\" { type = number }\noutput \"size\" { value = var.size }\n";
    let program =
        "resources:\n  a: {type: 'disk:Module', properties: {size: 99}}\noutputs:\n  size: ${a.size}\n";
    let requirements = [plumb_testkit::PYTHON_SDK, "pulumi-policy"];
    let Some(environment) = plumb_testkit::python_environment(&requirements) else { return };
    let Some(sandbox) = project("yaml", &[("Main.yaml", program), ("disk/main.tf", module)]) else { return };
    let manifest = format!("runtime: {{name: python, options: {{virtualenv: '{}'}}}}", environment.display());
    sandbox.write(&[("pack/PulumiPolicy.yaml", &manifest), ("pack/__main__.py", pack)]);
    sandbox.ok("package add terraform-module ./disk disk");
    sandbox.ok("up --yes --policy-pack pack");
    assert_eq!(sandbox.ok("stack output size"), "5\n");
}

#[test]
fn a_module_takes_the_programs_providers_in_each_way() {
    let module = r#"
        terraform {
          required_providers {
            tls = { source = "hashicorp/tls", configuration_aliases = [tls.other] }
          }
        }
        resource "tls_private_key" "a" { algorithm = "ED25519" }
        resource "tls_private_key" "b" {
          provider  = tls.other
          algorithm = "ED25519"
        }"#;
    let program = r#"
import pulumi
import pulumi_keys as keys
import pulumi_tls as tls

def proxy(name: str) -> tls.Provider:
    url = pulumi.Output.from_input(f"http://127.0.0.1/{name}")
    return tls.Provider(name, proxies=[{"url": url, "username": "u", "password": pulumi.Output.secret("hush" + "-hush")}])

direct, passed = proxy("direct"), proxy("passed").terraform_config().result
only_alias = keys.Provider("only-alias", tls_other={"proxy": {"url": "http://127.0.0.1/written"}})
keys.Module("one", opts=pulumi.ResourceOptions(providers=[direct, only_alias]))
keys.Module("two", opts=pulumi.ResourceOptions(provider=keys.Provider("both", tls=passed, tls_other=passed)))
keys.Module("three", opts=pulumi.ResourceOptions(provider=only_alias))
"#;
    let runtime = "{name: python, options: {virtualenv: .venv}}";
    let Some(sandbox) = project(runtime, &[("keys/main.tf", module), ("__main__.py", program)]) else {
        return;
    };
    let Some(_) = sandbox.link_python() else { return };
    for (name, source) in
        [("keys", "terraform-module ./keys keys"), ("tls", "terraform-provider hashicorp/tls")]
    {
        sandbox.ok(&format!("package add --no-dependencies {source}"));
        sandbox.link(
            &sandbox.path(&format!("sdks/{name}/pulumi_{name}")),
            &sandbox.path(&format!("pulumi_{name}")),
        );
    }
    sandbox.ok(r#"config set tls:proxies '[{"url": "http://127.0.0.1/setting"}]'"#);
    sandbox.ok("up --yes");

    let state = sandbox.json("stack export --show-secrets");
    let settings_of = |component: &str, alias: &str| {
        let name = format!("::module.{component}.provider[\"hashicorp/tls\"]{alias}");
        let mut resources = state["deployment"]["resources"].as_array().unwrap().iter();
        resources.find(|one| one["urn"].as_str().unwrap().ends_with(&name)).unwrap()["inputs"].to_string()
    };
    for (component, alias, path) in [
        ("one", "", "/direct"),
        ("one", ".other", "/written"),
        ("two", "", "/passed"),
        ("three", "", "/setting"),
    ] {
        assert!(settings_of(component, alias).contains(path), "{component}{alias}: {state}");
    }
    assert!(settings_of("one", "").contains("hush-hush") && !sandbox.stores("hush-hush"));
    sandbox.ok("preview --expect-no-changes");
    sandbox.ok("destroy --yes");
}

#[test]
fn a_wrong_request_or_input_is_named() {
    let Some(sandbox) = yaml_site() else { return };
    fails(&sandbox, "package add terraform-module ./site", "takes a source");
    fails(&sandbox, "package add terraform-module ./absent absent", "no folder `absent`");
    fails(&sandbox, "package add terraform-module ./site 1.0.0 site", "a local module has no `version`");
    sandbox.write(&[("Main.yaml", &YAML.replace("folder: blog", "fodder: blog"))]);
    fails(&sandbox, "preview", "fodder");
}
