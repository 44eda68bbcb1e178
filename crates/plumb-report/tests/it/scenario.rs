//! Runs for the tests to look at.

use std::{sync::Arc, time::Duration};

use plumb_core::{
    Cause, Diagnostic, Diff, Event, Map, Op, PackName, Prelude, PropertyPath, Reason, Remediation, Resource,
    Step, Summary, Urn, Value, Violation, json,
};
use plumb_report::{Detail, EventLog, Format, Properties, Run};
use serde_json::json;

pub const FORMATS: [Format; 4] = [Format::Text, Format::Markdown, Format::Html, Format::Json];
pub const PASSWORD: &str = "hunter2-hunter2";

/// Properties from JSON, in which `"?"` is unknown and a string that starts with `secret:` is secret.
pub fn properties(plain: serde_json::Value) -> Map {
    serde_json::from_value::<Map>(plain).unwrap().rewrite(|value| match value.as_str()? {
        "?" => Some(Value::UNKNOWN),
        text => Some(Value::from(text.strip_prefix("secret:")?).into_secret()),
    })
}

pub fn root() -> Urn {
    Urn::root("prod", "shop")
}

pub fn resource(ty: &str, name: &str, inputs: serde_json::Value) -> Resource {
    Resource {
        custom: true,
        id: Some(format!("{name}-1").into()),
        inputs: properties(inputs),
        parent: Some(root()),
        ..Resource::new(Urn::from_parts("prod", "shop", ty, name))
    }
}

pub fn thing(name: &str, inputs: serde_json::Value) -> Resource {
    resource("lab:index:Thing", name, inputs)
}

pub fn step(op: Op, resource: Resource) -> Step {
    let (urn, resource) = (resource.urn.clone(), Arc::new(resource));
    let old = (op != Op::Create).then(|| resource.clone());
    let reason = (op == Op::Delete).then_some(Reason::LeftProgram);
    Step { reason, ..Step::new(op, urn, old, (op != Op::Delete).then_some(resource)) }
}

/// An update that sets these inputs.
pub fn update(old: Resource, changed: serde_json::Value) -> Step {
    let inputs = old.inputs.clone().into_iter().chain(properties(changed)).collect();
    let new = Resource { inputs, ..old.clone() };
    let diff = Diff::between(&old.inputs, &new.inputs);
    let paths = diff.changes.iter().map(|change| change.path.clone()).collect();
    let step = Step::new(Op::Update, old.urn.clone(), Some(old.into()), Some(new.into()));
    Step { diff, reason: Some(Reason::Changed { paths }), ..step }
}

/// A replacement that `key` forces.
pub fn replace(old: Resource, changed: serde_json::Value, key: &str) -> Step {
    let mut step = update(old, changed);
    step.diff.changes.iter_mut().for_each(|change| change.replaces = change.path == PropertyPath::key(key));
    let certain = !step.new.as_ref().unwrap().inputs.get(key).unwrap().contains_unknown();
    Step {
        op: Op::Replace,
        certain,
        reason: Some(Reason::Immutable { paths: vec![PropertyPath::key(key)] }),
        ..step
    }
}

pub fn caused(step: Step, property: &str, by: &Urn) -> Step {
    Step { causes: vec![Cause { property: property.into(), urn: by.clone() }], ..step }
}

pub fn stack(old: serde_json::Value, new: serde_json::Value) -> Step {
    let side = |outputs| Some(Arc::new(Resource { outputs: properties(outputs), ..Resource::new(root()) }));
    Step::new(Op::Same, root(), side(old), side(new))
}

/// A whole run in which each step starts and ends, followed by `more`.
pub fn events(preview: bool, steps: Vec<Step>, more: Vec<Event>) -> Vec<Event> {
    let mut summary = Summary { preview, duration: Duration::from_secs(75), ..Summary::default() };
    let mut events = vec![Event::Prelude(Prelude {
        project: "shop".into(),
        stack: "prod".into(),
        preview,
        ..Prelude::default()
    })];
    for step in steps.into_iter().map(Arc::new) {
        if step.op.is_logical() && !step.quiet {
            *summary.changes.entry(step.op).or_default() += 1;
        }
        events.extend([Event::StepStarted(step.clone()), Event::StepDone(step)]);
    }
    events.into_iter().chain(more).chain([Event::Summary(summary)]).collect()
}

pub fn preview(steps: Vec<Step>) -> Vec<Event> {
    events(true, steps, Vec::new())
}

pub fn render(events: &[Event], format: Format) -> String {
    plumb_report::render(&Run::from_iter(events.iter().cloned()), format, Detail::default(), false).unwrap()
}

pub fn log(events: &[Event]) -> String {
    let mut bytes = Vec::new();
    let mut log = EventLog::new(&mut bytes);
    events.iter().for_each(|event| log.write(event).unwrap());
    log.end().unwrap();
    String::from_utf8(bytes).unwrap()
}

pub fn show(saved: impl AsRef<[u8]>, format: Format) -> String {
    let run = plumb_report::read(saved.as_ref(), Properties::needed_by(format, Detail::default())).unwrap();
    plumb_report::render(&run, format, Detail::default(), false).unwrap()
}

/// The log that Pulumi would have written: this one, without the fields that plumb adds.
pub fn as_pulumi_writes(log: &str) -> String {
    let added =
        ["project", "stack", "kind", "isPreview", "reason", "why", "causes", "certain", "dependencies"];
    let strip = |value: &Value| -> Value {
        fn without(value: &Value, added: &[&str]) -> Value {
            let Some(map) = value.as_map() else { return value.clone() };
            let kept = map.iter().filter(|(key, _)| !added.contains(&&***key));
            kept.map(|(key, item)| (key.clone(), without(item, added))).collect::<Map>().into()
        }
        without(value, &added)
    };
    let line = |line| {
        json::to_string(&strip(&serde_json::from_str(line).unwrap()), json::Secrets::Masked).unwrap() + "\n"
    };
    log.lines().map(line).collect()
}

pub fn violation(urn: &Urn, mandatory: bool) -> Event {
    let message = "Buckets should keep old versions of their objects.".to_owned();
    Event::Violation(Violation {
        pack: pack(),
        policy: "bucket-versioning".into(),
        urn: Some(urn.clone()),
        message,
        mandatory,
    })
}

pub fn remediation(urn: &Urn) -> Event {
    let (before, after) = (properties(json!({"acl": "public-read"})), properties(json!({"acl": "private"})));
    Event::Remediation(Remediation {
        pack: pack(),
        policy: "no-public-acl".into(),
        urn: urn.clone(),
        before,
        after,
    })
}

fn pack() -> PackName {
    PackName { name: "baseline".into(), version: "1.2.0".into(), path: None }
}

pub fn shop() -> Vec<Event> {
    preview(shop_steps())
}

/// The shop, with all that can be said beside its steps.
pub fn shop_with_notices() -> Vec<Event> {
    let bucket = resource("aws:s3:Bucket", "uploads", json!({})).urn;
    let warning = Diagnostic::warning("`acl` is deprecated").about(&bucket).with_hint("use a bucket policy");
    let more = vec![violation(&bucket, false), remediation(&bucket), Event::Diagnostic(warning)];
    events(true, shop_steps(), more)
}

/// A subnet's range changes, and takes a database with it.
fn shop_steps() -> Vec<Step> {
    let group = |name| Resource { custom: false, id: None, ..resource("shop:index:Tier", name, json!({})) };
    let (network, backend) = (group("network"), group("backend"));
    let within = |parent: &Resource, uses: &[&Resource], resource| Resource {
        parent: Some(parent.urn.clone()),
        dependencies: uses.iter().map(|used| used.urn.clone()).collect(),
        ..resource
    };
    let vpc = within(&network, &[], resource("aws:ec2:Vpc", "vpc", json!({})));
    let public = within(&network, &[&vpc], resource("aws:ec2:Subnet", "public", json!({})));
    let private =
        within(&network, &[&vpc], resource("aws:ec2:Subnet", "private", json!({"cidrBlock": "10.0.1.0/24"})));
    let balancer = within(&network, &[&public], resource("aws:lb:LoadBalancer", "edge", json!({})));
    let inputs = json!({"subnetId": "private-1", "password": format!("secret:{PASSWORD}")});
    let database = within(&backend, &[&private], resource("aws:rds:Instance", "orders-db", inputs));
    let policy =
        |actions: &[&str]| json!({"Statement": [{"Effect": "Allow", "Action": actions}]}).to_string();
    let role = within(
        &backend,
        &[],
        resource("aws:iam:Role", "api-role", json!({"policy": policy(&["s3:GetObject", "s3:ListBucket"])})),
    );
    let template = |size| {
        format!("Resources:\n  Group:\n    Properties:\n      Image: !Ref Image\n      MaxSize: {size}\n")
    };
    let nodes = within(
        &backend,
        &[&private, &role],
        resource("aws:cloudformation:Stack", "api-nodes", json!({"templateBody": template(2)})),
    );
    let service =
        within(&backend, &[&database, &nodes, &balancer], resource("aws:ecs:Service", "api", json!({})));
    let alarm = within(
        &backend,
        &[&database],
        resource("aws:cloudwatch:MetricAlarm", "orders-db-cpu", json!({"threshold": 80})),
    );
    let bucket = |name: &str| resource("aws:s3:Bucket", name, json!({"bucket": "shop-uploads"}));
    vec![
        stack(
            json!({"endpoint": "orders.db.internal", "url": "https://shop.example"}),
            json!({"endpoint": "?", "url": "https://shop.example"}),
        ),
        step(Op::Same, network),
        step(Op::Same, vpc),
        step(Op::Same, public),
        replace(private.clone(), json!({"cidrBlock": "10.0.8.0/22"}), "cidrBlock"),
        step(Op::Same, balancer),
        step(Op::Same, backend),
        caused(replace(database, json!({"subnetId": "?"}), "subnetId"), "subnetId", &private.urn),
        update(role, json!({"policy": policy(&["s3:GetObject", "s3:PutObject", "s3:ListBucket"])})),
        update(nodes, json!({"templateBody": template(3)})),
        step(Op::Same, service),
        step(Op::Same, alarm),
        step(Op::Create, bucket("uploads")),
        step(Op::Delete, bucket("images")),
    ]
}

pub const HOSTILE: &str = "</script><img src=x onerror=alert(1)>```|@team\u{1b}[2J\u{202e}\"\\\n# x";

/// A run in which every piece of users' text is `HOSTILE`.
pub fn hostile() -> Vec<Event> {
    let old = resource(&format!("lab:{HOSTILE}"), HOSTILE, json!({HOSTILE: "a", "script": "one\ntwo"}));
    let changed =
        replace(old.clone(), json!({HOSTILE: HOSTILE, "script": format!("one\n```\n{HOSTILE}")}), HOSTILE);
    let user = Resource { dependencies: vec![old.urn.clone()], ..thing("user", json!({})) };
    let steps = vec![stack(json!({}), json!({HOSTILE: HOSTILE})), changed, step(Op::Same, user)];
    events(true, steps, vec![Event::Diagnostic(Diagnostic::warning(HOSTILE).about(&old.urn))])
}
