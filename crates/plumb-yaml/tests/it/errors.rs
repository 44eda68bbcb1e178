use crate::Stack;

#[tokio::test]
async fn every_error_is_told_at_once_and_nothing_runs() {
    let program = r#"
config:
  zone: {type: string}
variables:
  a: {fn::jion: ["", []]}
  b: ${thng.label}
  c: ${thing.lable}
  d: ${thing.rules[0].prot}
  e: {fn::readFile: /nowhere/at/all}
  f: {fn::invoke: {function: lab:echo, arguments: {text: x}, return: txet}}
  g: "${open"
resources:
  fine: {type: plumb:File, properties: {path: made, content: x}}
  thing:
    type: lab:net:Thing
    properties:
      labl: x
      tier: glod
      old: ${fine.sha256}
      rules:
        - port: many
        - next: {port: "${fine.sha256}"}
    options:
      protct: true
      dependsOn: [fine]
      customTimeouts: {create: soon}
  typo: {type: lab:net:Thign}
  lost: {type: nowhere:Thing}
  bare: {properties: {}}
  twin: {type: lab:net:Thing, name: thing, options: {provider: "${fine}"}}"#;
    let mut stack = Stack::new();
    insta::assert_snapshot!(stack.refused(program).await, @r"
    2: the stack has no setting `demo:zone` (run `plumb config set demo:zone`)
    4: there is no function `fn::jion` (did you mean `fn::join`?)
    5: there is no resource, variable or setting `thng` (did you mean `thing`?)
    6: `lab:net/thing:Thing` has no property `lable` (did you mean `label`?)
    7: this object has no property `prot` (did you mean `port`?)
    8: `fn::readFile`: failed to open file `/nowhere/at/all`: No such file or directory (os error 2)
    9: this object has no property `txet` (did you mean `text`?)
    10: a `${` is never closed (to write `${` as it is, double the dollar sign: `$${`)
    16: `lab:net/thing:Thing` has no property `labl` (did you mean `label`?)
    17: `tier` must be one of: gold, silver (did you mean `gold`?)
    18: `old` is deprecated: Use label.
    20: `rules[0].port` must be a whole number, not text
    21: `lab:net/Rule:Rule` needs `port`
    21: `rules[1].next.port` must be a whole number, not text
    23: `protct` is not part of `options` (did you mean `protect`?)
    24: `dependsOn`: expected a resource, found text (refer to a resource as `${name}`)
    25: `customTimeouts`: `create` must be a duration, such as `1h30m` or `45s`
    26: the package `lab` has no resource type `lab:net:Thign` (did you mean `lab:net:Thing`?)
    27: cannot load the package `nowhere`: no such plugin
    28: `bare` has no `type`
    29: another `lab:net/thing:Thing` with the same parent is also named `thing`
    29: `provider`: `fine` is not a provider
    ");
    assert!(!stack.folder.path().join("made").exists());
}

#[tokio::test]
async fn a_cycle_is_shown_as_its_path() {
    let program = r#"
variables: {v: "${a.label}", behind: "${b}"}
resources:
  a: {type: lab:net:Thing, options: {dependsOn: ["${b}"]}}
  b: {type: lab:net:Thing, properties: {label: "${v}"}}"#;
    assert_eq!(
        Stack::new().refused(program).await,
        "1: these depend on each other: v -> a -> b -> v (remove one of the references)"
    );
}

#[tokio::test]
async fn a_misspelt_section_or_main_does_not_delete_the_stack() {
    let mut stack = Stack::new();
    stack.up("resources: {a: {type: lab:net:Thing}}").await;
    assert!(
        stack.refused("resource: {a: {type: lab:net:Thing}}").await.contains("did you mean `resources`?")
    );
    assert!(stack.refused("main: gone").await.contains("no such file"));
}

#[tokio::test]
async fn what_plumb_cannot_honour_is_refused_by_name() {
    let program = r#"
components: {}
pulumi: {requiredVersion: "<1"}
resources:
  p: {type: lab:net:Thing, options: {envVarMappings: {A: B}}}"#;
    insta::assert_snapshot!(Stack::new().refused(program).await, @r"
    1: `components` belong to a plugin, and a program cannot have them
    2: not in `<1`
    4: `envVarMappings`: only a provider can have it
    ");
}

#[tokio::test]
async fn variables_that_double_or_nest_without_end_are_refused() {
    for (link, count) in [("['${P}', '${P}']", 12), ("'${P}${P}'", 12), ("['${P}']", 150)] {
        let links = (1..count)
            .map(|index| format!("  v{index}: {}\n", link.replace('P', &format!("v{}", index - 1))));
        let program = format!("variables:\n  v0: {}\n{}", "x".repeat(1 << 20), links.collect::<String>());
        assert!(Stack::new().refused(&program).await.contains("at most 256 MiB"), "{link}");
    }
}

#[tokio::test]
async fn a_fault_that_shows_only_live_keeps_what_was_made() {
    let mut stack = Stack::new();
    let program = r#"
resources:
  a: {type: lab:net:Thing, properties: {rules: []}}
  b: {type: lab:net:Thing, properties: {value: "${a.rules[0]}"}}"#;
    assert_eq!(stack.run(program, false).await.said, ["3: there is no item 0 in a list of 0 items"]);
    assert_eq!(stack.resource("a").id.as_deref(), Some("id-a"));
}

#[tokio::test]
async fn text_does_not_lose_a_leading_zero() {
    let program = "resources: {a: {type: lab:net:Thing, properties: {label: 0644, rules: [{port: 0644}]}}}";
    let said = Stack::new().refused(program).await;
    assert_eq!(
        said,
        "1: `label` is text, so it would lose the leading zero and read `420` (write `\"0644\"`)"
    );
}
