use std::sync::Arc;

use insta::assert_snapshot;
use plumb_core::{Op, Placement, ProviderRef, Reason, Resource, Step};
use plumb_report::Format;
use serde_json::json;

use crate::scenario::*;

fn text(steps: Vec<Step>) -> String {
    render(&preview(steps), Format::Text)
}

fn placed(address: &str, after: &[&str], inputs: serde_json::Value) -> Resource {
    let after = after.iter().map(|block| (*block).into()).collect();
    let placement =
        Placement { address: address.into(), block: address.into(), after, ..Placement::default() };
    Resource { placement: Some(Arc::new(placement)), ..thing(address, inputs) }
}

#[test]
fn the_dangerous_comes_first_and_says_why() {
    assert_snapshot!(render(&shop_with_notices(), Format::Text), @r#"
    Preview of shop/prod

    - delete  images  aws:s3:Bucket
        because the program no longer declares it

    ± replace private  aws:ec2:Subnet
        because `cidrBlock` cannot change in place
        ~ cidrBlock: "10.0.1.0/24" → "10.0.8.0/22"  (forces replacement)

    ± may replace orders-db  aws:rds:Instance
        because `subnetId` cannot change in place
        ↳ `subnetId` comes from private, replaced because `cidrBlock` cannot change in place (first cause)
        not certain: it rests on a value that is not known yet
        ~ subnetId: "private-1" → [unknown]  (forces replacement)

    ~ update  api-role  aws:iam:Role
        ~ policy (JSON)
            + Statement[0].Action[1]: "s3:PutObject"

    ~ update  api-nodes  aws:cloudformation:Stack
        ~ templateBody (YAML)
            ~ Resources.Group.Properties.MaxSize: 2 → 3

    + create  uploads  aws:s3:Bucket

    Outputs:
      ~ endpoint: "orders.db.internal" → [unknown]

    hint: uploads looks like images, renamed. To keep the object, add this to its options:
        aliases: ["urn:pulumi:prod::shop::aws:s3:Bucket::images"]

    policy violation (advisory): uploads: bucket-versioning (baseline 1.2.0)
        Buckets should keep old versions of their objects.
    policy remediation: uploads: no-public-acl (baseline 1.2.0)
        ~ acl: "public-read" → "private"

    warning: uploads: `acl` is deprecated
    hint: use a bucket policy

    Preview: 1 to delete, 2 to replace, 2 to update, 1 to create, 8 unchanged
    ! deletes: images
    ! replaces: private
    ! may replace: orders-db
    "#);
}

#[test]
fn a_long_chain_skips_to_its_first_cause() {
    let link = |index: usize| thing(&format!("r{index}"), json!({"source": "x"}));
    let mut steps = vec![replace(link(0), json!({"source": "y"}), "source")];
    steps.extend((1..2_000).map(|index| {
        caused(replace(link(index), json!({"source": "?"}), "source"), "source", &link(index - 1).urn)
    }));
    assert!(text(steps).contains(
        "↳ 1996 more steps back: r0, replaced because `source` cannot change in place (first cause)"
    ));
}

#[test]
fn a_cycle_of_causes_ends() {
    let (a, b) = (thing("a", json!({"p": 1})), thing("b", json!({"p": 1})));
    let steps =
        [(&a, &b), (&b, &a)].map(|(it, by)| caused(replace(it.clone(), json!({"p": 2}), "p"), "p", &by.urn));
    assert!(text(steps.to_vec()).lines().count() < 20);
}

#[test]
fn a_default_provider_can_be_the_first_cause() {
    let provider = resource("pulumi:providers:aws", "default", json!({"region": "eu-west-1"}));
    let reference = ProviderRef { urn: provider.urn.clone(), id: "1".into() };
    let reason = Some(Reason::ProviderChanged { provider: provider.urn.clone() });
    let events = preview(vec![
        Step { quiet: true, ..replace(provider, json!({"region": "us-east-1"}), "region") },
        Step { reason, ..step(Op::Replace, Resource { provider: Some(reference), ..thing("a", json!({})) }) },
    ]);
    assert_snapshot!(show(log(&events), Format::Text), @r"
    Preview of shop/prod

    ± replace a  lab:index:Thing
        because its provider `default` cannot manage the old object
        ↳ it follows default, replaced because `region` cannot change in place (first cause)

    Preview: 1 to replace
    ! replaces: a
    ");
}

#[test]
fn causes_are_inferred_for_pulumis_own_log() {
    let shown = show(as_pulumi_writes(&log(&shop())), Format::Text);
    assert!(shown.contains("may replace orders-db"), "{shown}");
    assert!(
        shown.contains("`subnetId` seems to come from private, replaced because `cidrBlock` cannot"),
        "{shown}"
    );
}

#[test]
fn blocks_are_traced_by_value_and_only_along_dependencies() {
    let user = |address, after| {
        replace(placed(address, after, json!({"net": "lab.net-1"})), json!({"net": "?"}), "net")
    };
    let shown = text(vec![
        replace(placed("lab.net", &[], json!({"zone": "a"})), json!({"zone": "b"}), "zone"),
        user("lab.user", &["lab.net"]),
        user("lab.stranger", &[]),
    ]);
    assert_eq!(shown.matches("`net` comes from lab.net, replaced because `zone`").count(), 1, "{shown}");
}

#[test]
fn terraforms_dynamic_values_are_shown_without_their_types() {
    let slot = |zone| json!({"input": {"type": ["object", {"zone": "string"}], "value": {"zone": zone}}});
    let side = |zone| {
        Some(Arc::new(Resource { outputs: properties(slot(zone)), ..placed("lab.a", &[], slot(zone)) }))
    };
    let shown = text(vec![Step {
        old: side("a"),
        new: side("b"),
        ..step(Op::Update, placed("lab.a", &[], json!({})))
    }]);
    assert!(shown.contains("~ input.zone: \"a\" → \"b\""), "{shown}");
}

#[test]
fn a_rename_gets_the_line_to_paste() {
    let renamed = |old, new| text(vec![step(Op::Create, new), step(Op::Delete, old)]);
    let blocks =
        renamed(placed("lab.old", &[], json!({"size": 1})), placed("lab.new", &[], json!({"size": 1})));
    assert!(blocks.contains("    moved {\n      from = lab.old\n      to   = lab.new\n    }\n"), "{blocks}");

    let python = Resource {
        source_position: Some("project:///__main__.py#4".into()),
        ..thing("new", json!({"name": "new-7654321", "size": 1}))
    };
    let shown = renamed(thing("old", json!({"name": "old-1a2b3c4", "size": 1})), python);
    assert!(shown.contains(r#"aliases=["urn:pulumi:prod::shop::lab:index:Thing::old"]"#), "{shown}");
}

#[test]
fn a_doubtful_rename_is_not_suggested() {
    let sized = |op, name, size| step(op, thing(name, json!({"size": size})));
    assert!(!text(vec![sized(Op::Create, "new", 1), sized(Op::Delete, "old", 2)]).contains("aliases"));
    let rivals = vec![sized(Op::Create, "new", 1), sized(Op::Delete, "a", 1), sized(Op::Delete, "b", 1)];
    assert!(!text(rivals).contains("aliases"));
}

#[test]
fn deleting_first_and_leftovers_are_spelt_out() {
    let whole = replace(thing("a", json!({"p": 1})), json!({"p": 2}), "p");
    let half = |op| Step { op, ..whole.clone() };
    let leftover = Resource { condemned: true, id: Some("b-0".into()), ..thing("b", json!({})) };
    let steps = vec![
        Step { new: None, ..half(Op::DeleteReplaced) },
        whole.clone(),
        half(Op::CreateReplacement),
        step(Op::Same, thing("b", json!({}))),
        Step { reason: Some(Reason::Superseded), ..step(Op::Delete, leftover) },
    ];
    assert_snapshot!(text(steps), @r"
    Preview of shop/prod

    - delete  b  lab:index:Thing
        because it has been replaced

    ± replace a  lab:index:Thing
        because `p` cannot change in place
        the old object is deleted before the new one is created
        ~ p: 1 → 2  (forces replacement)

    Preview: 1 to delete, 1 to replace, 1 unchanged
    ! deletes: b
    ! replaces: a
    ");
}
