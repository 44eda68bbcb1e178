use plumb_core::{Op, PackageSpec, Parameter, Value};

use crate::Stack;

#[tokio::test]
async fn functions_give_what_pulumi_gives() {
    let mut stack = Stack::new();
    stack.write("note.txt", "\u{feff}héllo");
    let program = r#"
variables:
  words: {fn::split: [",", "a,b,c"]}
  shared: &shared {x: 1}
  note: {fn::readFile: note.txt}
outputs:
  base64: {fn::fromBase64: {fn::toBase64: "${note}"}}
  context: ${pulumi.project}/${pulumi.stack} $${kept}
  joined: {fn::join: ["-", "${words}"]}
  json: {fn::toJSON: {b: "<&>", a: [1.5, null], big: 9007199254740993}}
  keys: {"${words[0]}": 1, <<: *shared}
  length: {fn::length: "e\u0301!"}
  lone: {fn::singleOrNone: []}
  picked: {fn::select: [1, [{fn::secret: x}, open]]}
  secret: {fn::join: ["", [{fn::secret: hush}, "!"]]}
  sha1: {fn::sha1: abc}
  shown: {fn::unsecret: {fn::secret: shown}}
  stack: {fn::stackReference: [base, from]}"#;
    insta::assert_snapshot!(stack.up(program).await.outputs(), @r#"
    base64: "héllo"
    context: "demo/dev ${kept}"
    joined: "a-b-c"
    json: "{\"a\":[1.5,null],\"b\":\"\\u003c\\u0026\\u003e\",\"big\":9007199254740993}"
    keys: {"a":1,"x":1}
    length: 2
    lone: null
    picked: "open"
    secret: "[secret]"
    sha1: "a9993e364706816aba3e25717850c26c9cd0d89d"
    shown: "shown"
    stack: "base"
    "#);
}

#[tokio::test]
async fn settings_get_their_types_and_keep_their_secrecy() {
    let mut stack = Stack::new();
    stack.set("demo:count", "3");
    stack.set("demo:ports", "[80, 443]");
    stack.set("demo:token", Value::from("hush").into_secret());
    stack.set("lab:region", "north");
    let program = r#"
config:
  count: {type: integer}
  ports: {type: List<Number>}
  debug: false
configuration:
  label: {default: "n${count}"}
outputs:
  all: ["${count}", "${ports[1]}", "${debug}", "${label}", "${demo:token}", "${lab:region}"]"#;
    assert_eq!(stack.up(program).await.outputs(), "all: [3,443,false,\"n3\",\"[secret]\",\"north\"]\n");
}

#[tokio::test]
async fn dependencies_follow_values_and_no_further() {
    let mut stack = Stack::new();
    let program = r#"
variables:
  both: {linked: "x-${a.label}", free: 1}
  echoed: {fn::lab:echo: {text: "${both.linked}"}}
resources:
  c: {type: lab:net:Thing, properties: {label: "${echoed.text}", value: "${both.free}"}}
  b: {type: lab:net:Thing, properties: {label: "${both.free}", password: hush}}
  a: {type: lab:net:Thing, properties: {label: one}}
  d: {type: lab:net:Thing, properties: {label: "${a}"}}
outputs:
  label: ${c.label}"#;
    assert_eq!(stack.run(program, true).await.outputs(), "label: \"[unknown]\"\n");
    assert_eq!(stack.up(program).await.outputs(), "label: \"x-one\"\n");
    let a = stack.resource("a").urn.clone();
    assert_eq!(stack.resource("c").property_dependencies.get("label"), Some(&vec![a]));
    assert_eq!(stack.resource("b").dependencies, []);
    assert_eq!(
        format!("{:?}", stack.resource("b").inputs),
        r#"{"kind":"thing","label":"1","password":"[secret]"}"#
    );
    assert_eq!(stack.resource("d").inputs.get_str("label"), Some("id-a"));
    assert!(!stack.run(program, true).await.outcome.summary.has_changes());
}

#[tokio::test]
async fn independent_resources_are_made_at_the_same_time() {
    let program = "resources: {a: {type: lab:Meeting}, b: {type: lab:Meeting}, c: {type: lab:Meeting}}";
    assert_eq!(Stack::new().up(program).await.count(Op::Create), 4);
}

#[tokio::test]
async fn options_reach_the_engine() {
    let mut stack = Stack::new();
    stack.up("resources: {before: {type: lab:net:Thing}}").await;
    let program = r#"
resources:
  after:
    type: lab:net:Thing
    options: {aliases: [{name: before}], retainOnDelete: true}
  child:
    type: lab:net:Thing
    name: the child
    options:
      parent: ${after}
      dependsOn: ["${found}"]
      protect: true
      ignoreChanges: ["rules[*].port"]
      customTimeouts: {create: 1h30m}
  found: {type: lab:net:Thing, get: {id: i-7}}
outputs:
  found: ${found.value}
  name: {fn::pulumiResourceName: "${child}"}"#;
    let ran = stack.up(program).await;
    assert_eq!(ran.outputs(), "found: \"i-7\"\nname: \"the child\"\n");
    assert_eq!((ran.count(Op::Create), ran.count(Op::Delete)), (1, 0));
    let child = stack.resource("the child");
    assert!(child.protect && stack.resource("after").retain_on_delete && stack.resource("found").external);
    assert_eq!((child.parent.as_ref().unwrap().name(), child.dependencies[0].name()), ("after", "found"));
    assert_eq!((child.settings().timeouts.create, child.settings().ignore_changes.len()), (5400.0, 1));
}

#[tokio::test]
async fn a_default_provider_serves_those_that_name_no_other() {
    let program = r#"
resources:
  a: {type: lab:net:Thing}
  b: {type: lab:net:Thing, options: {provider: "${south}"}}
  north: {type: pulumi:providers:lab, defaultProvider: true, properties: {region: north}}
  south: {type: pulumi:providers:lab, properties: {region: south}}
outputs:
  regions: ["${a.region}", "${b.region}", {fn::invoke: {function: lab:echo, arguments: {text: x}, return: region}}]"#;
    assert_eq!(Stack::new().up(program).await.outputs(), "regions: [\"north\",\"south\",\"north\"]\n");
}

#[tokio::test]
async fn a_reference_leads_into_a_components_child() {
    let program = "resources: {group: {type: lab:Group}}\noutputs: {label: '${group.member.label}'}";
    assert_eq!(Stack::new().up(program).await.outputs(), "label: \"inner\"\n");
}

#[tokio::test]
async fn an_edited_asset_updates_its_resource() {
    let mut stack = Stack::new();
    let program = "resources: {a: {type: lab:net:Thing, properties: {value: {fn::assetArchive: {f: {fn::fileAsset: f}}}}}}";
    for (content, updates) in [("one", 0), ("one", 0), ("two", 1)] {
        stack.write("f", content);
        assert_eq!(stack.up(program).await.count(Op::Update), updates);
    }
}

#[tokio::test]
async fn a_declared_package_chooses_the_plugin() {
    let mut stack = Stack::new();
    let program = "packages: {lab: base}\nresources: {a: {type: lab:net:Thing}}";
    assert!(stack.refused(program).await.contains("plumb install"));
    let parameter = Parameter { name: "lab".into(), version: "1.0.0".into(), value: b"{}".to_vec() };
    let spec = PackageSpec {
        version: Some("0.1.0".into()),
        parameter: Some(parameter),
        ..PackageSpec::named("base")
    };
    plumb_yaml::write_declaration(&spec, &stack.folder.path().join("sdks/lab")).unwrap();
    stack.up(program).await;
    let provider = stack.state.resources.iter().find(|resource| resource.urn.is_provider()).unwrap();
    assert_eq!(PackageSpec::of_provider(provider.ty(), &provider.inputs).unwrap(), spec);
}

#[tokio::test]
async fn a_long_chain_needs_no_deep_stack() {
    let links = (1..20_000).map(|index| format!("  v{index}: ${{v{}}}\n", index - 1));
    let program =
        format!("outputs: {{last: '${{v19999}}'}}\nvariables:\n  v0: end\n{}", links.collect::<String>());
    assert_eq!(Stack::new().up(&program).await.outputs(), "last: \"end\"\n");
}

#[tokio::test]
async fn environment_mappings_are_stored_where_plugins_find_them() {
    let mut stack = Stack::new();
    stack.up("resources: {p: {type: pulumi:providers:lab, options: {envVarMappings: {MINE: ITS}}}}").await;
    let internal = stack.resource("p").inputs.get(plumb_core::INTERNAL_KEY).unwrap();
    assert_eq!(internal.to_string(), r#"{"envVarMappings":{"MINE":"ITS"}}"#);
}
