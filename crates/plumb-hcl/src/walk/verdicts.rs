//! How each instance's conditions came out, for the `check_results` of a state file.

use std::collections::{BTreeMap, HashMap};

use parking_lot::Mutex;
use plumb_core::{Map, Value};

use crate::{
    blueprint::{Blueprint, NodeId},
    config::Item,
};

/// For each node that has conditions and was reached, its instances by address.
#[derive(Default)]
pub(crate) struct Verdicts(Mutex<HashMap<NodeId, BTreeMap<String, Tally>>>);

/// What became of one condition.
pub(super) enum Verdict {
    Holds,
    NotKnown,
    Fails(String),
}

#[derive(Default)]
struct Tally {
    held: usize,
    failures: Vec<String>,
}

/// A block has the status of its worst instance, which is the last here.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Status {
    Pass,
    Unknown,
    Fail,
}

impl Verdicts {
    /// A block that was evaluated passes even if it has no instances.
    pub(super) fn reach(&self, node: NodeId, item: &Item) {
        if conditions_of(item).is_some() {
            self.0.lock().entry(node).or_default();
        }
    }

    pub(super) fn record(&self, node: NodeId, instance: &str, verdict: Verdict) {
        let mut nodes = self.0.lock();
        let tally = nodes.entry(node).or_default().entry(instance.to_owned()).or_default();
        match verdict {
            Verdict::Holds => tally.held += 1,
            Verdict::NotKnown => {}
            Verdict::Fails(message) => tally.failures.push(message),
        }
    }

    /// One entry for each block that has conditions.
    pub fn check_results(&self, blueprint: &Blueprint) -> Vec<Value> {
        let nodes = self.0.lock();
        let result = |node: NodeId| {
            let (kind, conditions) = conditions_of(blueprint.item(node)?)?;
            let instances = || nodes.get(&node).into_iter().flatten();
            let status = match nodes.contains_key(&node) {
                true => instances().map(|(_, tally)| tally.status(conditions)).max().unwrap_or(Status::Pass),
                false => Status::Unknown,
            };
            let objects: Vec<Value> =
                instances().map(|(address, tally)| tally.object(address, conditions)).collect();
            Some(Value::from(Map::from([
                ("object_kind", kind.into()),
                ("config_addr", blueprint.name(node).into()),
                ("status", status.word()),
                ("objects", if objects.is_empty() { Value::Null } else { Value::list(objects) }),
            ])))
        };
        blueprint.graph.nodes().filter_map(result).collect()
    }
}

impl Tally {
    fn status(&self, conditions: usize) -> Status {
        if !self.failures.is_empty() {
            Status::Fail
        } else if self.held < conditions {
            Status::Unknown
        } else {
            Status::Pass
        }
    }

    fn object(&self, address: &str, conditions: usize) -> Value {
        let mut object =
            Map::from([("object_addr", address.into()), ("status", self.status(conditions).word())]);
        if !self.failures.is_empty() {
            object.insert(
                "failure_messages",
                Value::list(self.failures.iter().map(|text| text.as_str().into())),
            );
        }
        object.into()
    }
}

impl Status {
    fn word(self) -> Value {
        Value::from(match self {
            Self::Pass => "pass",
            Self::Unknown => "unknown",
            Self::Fail => "fail",
        })
    }
}

/// What a state file calls such a block, and how many conditions it has. `None` if it has none.
fn conditions_of(item: &Item) -> Option<(&'static str, usize)> {
    let (kind, count) = match item {
        Item::Resource(resource) => {
            ("resource", resource.lifecycle.preconditions.len() + resource.lifecycle.postconditions.len())
        }
        Item::Output(output) => ("output", output.preconditions.len()),
        Item::Variable(variable) => ("var", variable.validations.len()),
        Item::Check(assertions) => ("check", assertions.len()),
        _ => return None,
    };
    (count > 0).then_some((kind, count))
}
