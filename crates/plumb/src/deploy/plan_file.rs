//! A preview's plan, as a file that can be approved now and applied later.

use std::{collections::BTreeMap, path::Path, sync::LazyLock};

use jiff::Timestamp;
use plumb_core::{
    Action, Context, Deletion, Events, Intent, Map, Plan, Reason, Result, Run, Seed, Urn, Value, failure,
    json::{self, Cipher, Encoded, Secrets, literal},
    limits::LARGEST_RECORD,
    text,
};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

const FORMAT: u32 = 1;

/// The time of whatever this command plans afresh.
static NOW: LazyLock<Timestamp> = LazyLock::new(Timestamp::now);

/// What a plan of any format has.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Header {
    plumb_plan: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct File<Inputs> {
    plumb_plan: u32,
    stack: String,
    time: Timestamp,
    resources: BTreeMap<Urn, Entry<Inputs>>,
    deletions: Vec<Urn>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Entry<Inputs> {
    action: Action,
    reason: Reason,
    certain: bool,
    delete_first: bool,
    /// Hexadecimal. With it, a provider makes up the same names again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    seed: Option<String>,
    inputs: Inputs,
    options: Option<Inputs>,
}

fn stack_of(run: &Run) -> String {
    format!("{}/{}", run.project, run.stack)
}

pub fn write(path: &Path, plan: &Plan, run: &Run, events: &Events, key: &dyn Cipher) -> Result<()> {
    let stored = |intent: &Intent| {
        let concealed = events.conceal(&intent.inputs, &Map::default());
        literal::escape(concealed.as_ref().map_or(&intent.inputs, |[inputs, _]| inputs))
    };
    let stored: Vec<Map> = plan.intents.values().map(stored).collect();
    let resources = plan.intents.iter().zip(&stored).map(|((urn, intent), inputs)| {
        let (reason, seed) = (intent.reason.clone(), intent.seed.map(hex::encode));
        let encoded = |values| Encoded(values, Secrets::Encrypted(key));
        let (inputs, options) = (encoded(inputs), intent.options.as_ref().map(encoded));
        let Intent { action, certain, delete_first, .. } = *intent;
        (urn.clone(), Entry { action, reason, certain, delete_first, seed, inputs, options })
    });
    let mut deletions: Vec<Urn> = plan.deletions.iter().map(|deletion| deletion.urn.clone()).collect();
    deletions.sort();
    let file = File {
        plumb_plan: FORMAT,
        stack: stack_of(run),
        time: *NOW,
        resources: resources.collect(),
        deletions,
    };
    Ok(plumb_os::write_private(path, &serde_json::to_vec_pretty(&file)?)?)
}

/// When the command's plan counts as made: now, unless it follows one that was saved.
pub fn time(saved: Option<&Path>) -> Result<Timestamp> {
    let Some(path) = saved else { return Ok(*NOW) };
    Ok(serde_json::from_str::<File<serde::de::IgnoredAny>>(&text::decode(&plumb_os::read_file(
        path,
        LARGEST_RECORD,
    )?)?)?
    .time)
}

pub fn read(path: &Path, run: &Run, key: &dyn Cipher) -> Result<Plan> {
    parse(&plumb_os::read_file(path, LARGEST_RECORD)?, run, key)
        .with_context(|| format!("cannot use the plan `{}`", path.display()))
}

fn parse(bytes: &[u8], run: &Run, key: &dyn Cipher) -> Result<Plan> {
    const REMAKE: &str = "make one with `plumb preview --save-plan FILE`";
    let json = text::decode(bytes)?;
    let Header { plumb_plan: format } = serde_json::from_str(&json).hint(REMAKE)?;
    if format != FORMAT {
        return Err(failure!("it has format {format}, and this plumb reads {FORMAT}").with_hint(REMAKE));
    }
    let file: File<Box<RawValue>> = serde_json::from_str(&json).hint(REMAKE)?;
    if file.stack != stack_of(run) {
        return Err(failure!("it is for `{}`, not `{}`", file.stack, stack_of(run)).with_hint(REMAKE));
    }
    let mut plan = Plan::default();
    for (urn, entry) in file.resources {
        let seed = entry.seed.map(<Seed as hex::FromHex>::from_hex).transpose()?;
        let decoded = |field: &str, raw: &RawValue| -> Result<Map> {
            match json::revive(&json::parse_exact(raw.get())?, Some(key))? {
                Value::Map(values) => Ok(values),
                _ => Err(failure!("the {field} of `{urn}` are not an object").with_hint(REMAKE)),
            }
        };
        let inputs = literal::unescape(&decoded("inputs", &entry.inputs)?);
        let options = entry.options.map(|raw| decoded("options", &raw)).transpose()?;
        plan.intents.insert(
            urn,
            Intent {
                certain: entry.certain,
                delete_first: entry.delete_first,
                seed,
                inputs,
                options,
                ..Intent::new(entry.action, entry.reason)
            },
        );
    }
    plan.deletions =
        file.deletions.into_iter().enumerate().map(|(slot, urn)| Deletion { slot, urn }).collect();
    Ok(plan)
}
