//! A damaged program is refused with a reason, or previews.

use plumb_project::Project;
use plumb_testkit::fuzz_text;

use crate::Stack;

const PROGRAM: &str = r#"
config:
  ports: {type: List<Number>, default: [80, 443]}
variables:
  words: &words {fn::split: [",", "a,é"]}
  text: {fn::join: ["-", ["${words[1]}", {fn::toBase64: "$${x}"}, {fn::toJSON: *words}]]}
  pack: {fn::assetArchive: {a: {fn::stringAsset: x}}}
  echoed: {fn::invoke: {function: "lab:index:echo", arguments: {text: "${a.label}"}, return: text}}
resources:
  p: {type: "pulumi:providers:lab", properties: {region: north}}
  a:
    type: lab:net:Thing
    properties: {label: "${text}", tier: gold, rules: [{port: "${ports[0]}", next: {port: "2"}}], value: "${pack}"}
    options: {provider: "${p}", aliases: [{name: old}], ignoreChanges: ["rules[*].port"], customTimeouts: {create: 5m}}
  b: {type: lab:net:Thing, name: é, properties: {value: {fn::secret: "${echoed}"}}, options: {parent: "${a}", dependsOn: ["${p}"]}}
outputs:
  picked: {fn::select: [0, '${a["rules"]}']}"#;

#[test]
fn programs() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    fuzz_text(200, &[PROGRAM], |text| {
        let mut stack = Stack::new();
        stack.write("Pulumi.yaml", &format!("{text}\nname: demo\nruntime: yaml\n"));
        if Project::load(&stack.folder.path().join("Pulumi.yaml")).is_err() {
            return false;
        }
        let ran = runtime.block_on(stack.run(text, true));
        assert!(!ran.outcome.summary.failed || !ran.said.is_empty(), "it failed and said nothing");
        assert!(!ran.said.iter().any(|said| said.contains("panic")), "{:?}", ran.said);
        !ran.outcome.summary.failed
    });
}
