//! Times the rendering of a large event log beside `serde_json` parsing it, and prints JSON.
//!
//! Usage: `large-log [MEGABYTES [FOLDER]]`. The log has 100 resources for each megabyte, a tenth of which
//! change. With a folder, the log and its HTML report are left there.

use std::{hint::black_box, path::PathBuf, sync::Arc, time::Instant};

use plumb_core::{Diff, Event, Map, Op, Prelude, Resource, Result, Step, Summary, Urn, Value};
use plumb_report::{Detail, EventLog, Format, Properties};
use serde_json::json;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const RESOURCES_PER_MEGABYTE: usize = 100;
const GROUP: usize = 50;
const ROUNDS: usize = 3;

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let megabytes = arguments.next().map_or(Ok(100), |text| text.parse())?;
    let log = log(megabytes * RESOURCES_PER_MEGABYTE)?;
    let lines = || log.split(|byte| *byte == b'\n').filter(|line| !line.is_empty());
    let parsing = fastest(|| {
        lines()
            .try_for_each(|line| Ok(black_box(serde_json::from_slice::<serde_json::Value>(line)).map(drop)?))
    })?;
    let render = |format| {
        let run = plumb_report::read(&log, Properties::needed_by(format, Detail::default()))?;
        plumb_report::render(&run, format, Detail::default(), false)
    };
    let mut results = json!({"bytes": log.len(), "parseSeconds": parsing});
    for name in ["text", "markdown", "html", "json"] {
        let seconds = fastest(|| render(name.parse()?).map(|report| drop(black_box(report))))?;
        results[name] = json!({"seconds": seconds, "ratio": seconds / parsing});
    }
    println!("{results:#}");
    if let Some(folder) = arguments.next().map(PathBuf::from) {
        fs_err::write(folder.join("large.jsonl"), &log)?;
        fs_err::write(folder.join("large.html"), render(Format::Html)?)?;
    }
    Ok(())
}

fn fastest(mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    (0..ROUNDS).try_fold(f64::INFINITY, |best, _| {
        let start = Instant::now();
        work()?;
        Ok(best.min(start.elapsed().as_secs_f64()))
    })
}

fn log(resources: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut log = EventLog::new(&mut bytes);
    let mut summary = Summary { preview: true, ..Summary::default() };
    log.write(&Event::Prelude(Prelude {
        project: "large".into(),
        stack: "prod".into(),
        preview: true,
        ..Prelude::default()
    }))?;
    for index in 0..resources {
        let op = if index % 10 == 1 { Op::Update } else { Op::Same };
        let (old, new) = (resource(index, 2), resource(index, if op == Op::Same { 2 } else { 3 }));
        let diff = Diff::between(&old.inputs, &new.inputs);
        let step = Arc::new(Step { diff, ..Step::new(op, urn(index), Some(old), Some(new)) });
        log.write(&Event::StepStarted(step.clone()))?;
        log.write(&Event::StepDone(step))?;
        *summary.changes.entry(op).or_default() += 1;
    }
    log.write(&Event::Summary(summary))?;
    log.end()?;
    Ok(bytes)
}

fn urn(index: usize) -> Urn {
    Urn::from_parts("prod", "large", "cloud:compute:Service", &format!("service-{index}"))
}

fn resource(index: usize, replicas: i32) -> Arc<Resource> {
    let rule = |port: i32| {
        Map::from([("cidr", Value::from("10.0.0.0/16")), ("port", port.into()), ("protocol", "tcp".into())])
    };
    let inputs = Map::from([
        ("name", Value::from(format!("service-{index}"))),
        ("rules", Value::list((8000..8012).map(|port| rule(port).into()))),
        (
            "tags",
            (0..12).map(|tag| (format!("tag{tag}"), format!("value-{index}-{tag}"))).collect::<Map>().into(),
        ),
        (
            "template",
            format!("kind: Deployment\nspec:\n  replicas: {replicas}\n  image: registry/app:{index}\n")
                .into(),
        ),
    ]);
    Arc::new(Resource {
        custom: true,
        id: Some(format!("svc-{index:08}").into()),
        parent: (!index.is_multiple_of(GROUP)).then(|| urn(index / GROUP * GROUP)),
        dependencies: (index > 0).then(|| urn(index / 2)).into_iter().collect(),
        outputs: inputs
            .clone()
            .with("arn", format!("arn:cloud:compute:eu-west-1:000000000000:service/{index}")),
        inputs,
        ..Resource::new(urn(index))
    })
}
