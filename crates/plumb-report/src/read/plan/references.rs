//! Which blocks a plan's configuration refers to, followed through variables and modules' outputs.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use plumb_core::{MAX_DEPTH, Text, Value};
use serde::Deserialize;

#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct PriorState {
    values: PriorValues,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PriorValues {
    root_module: PriorModule,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PriorModule {
    resources: Vec<PriorResource>,
    child_modules: Vec<PriorModule>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct PriorResource {
    address: Text,
    depends_on: Vec<Text>,
}

pub(super) struct References<'a> {
    /// Each resource block, with its module's prefix, such as `module.net.`.
    blocks: HashMap<Text, (Text, &'a Value)>,
    /// The expression behind each `var.NAME` and `module.NAME.OUTPUT`, with the prefix that it is read in.
    forwards: HashMap<Text, (Text, &'a Value)>,
    /// What the last apply recorded. Only this sees through local values, which a plan leaves out.
    recorded: HashMap<Text, &'a [Text]>,
    resolved: HashMap<Text, BTreeSet<Text>>,
    before: HashMap<Text, Arc<[Text]>>,
}

/// An address without its instance keys.
pub(super) fn block_of(address: &str) -> Text {
    let (mut in_key, mut in_string, mut escaped) = (false, false, false);
    let outside_keys = |c: &char| {
        let was_in_key = in_key;
        match c {
            _ if std::mem::take(&mut escaped) => {}
            '\\' => escaped = true,
            '"' => in_string = !in_string,
            '[' | ']' if !in_string => in_key = *c == '[',
            _ => {}
        }
        !was_in_key && !in_key
    };
    address.chars().filter(outside_keys).collect::<String>().into()
}

fn entries<'a>(value: &'a Value, key: &str) -> impl Iterator<Item = (&'a Text, &'a Value)> + use<'a> {
    value.get(key).and_then(Value::as_map).into_iter().flat_map(|map| map.iter())
}

impl<'a> References<'a> {
    pub(super) fn new(configuration: &'a Value, prior: &'a PriorState) -> Self {
        let (mut blocks, mut forwards, mut recorded) = (HashMap::new(), HashMap::new(), HashMap::new());
        let mut modules = Vec::from_iter(configuration.get("root_module").map(|root| (Text::from(""), root)));
        while let Some((prefix, module)) = modules.pop() {
            for block in module.get("resources").and_then(Value::as_list).unwrap_or_default() {
                let address = block.get("address").and_then(Value::as_str).unwrap_or_default();
                blocks.insert(format!("{prefix}{address}").into(), (prefix.clone(), block));
            }
            for (name, output) in entries(module, "outputs") {
                forwards.insert(format!("{prefix}{name}").into(), (prefix.clone(), output));
            }
            for (name, call) in entries(module, "module_calls") {
                let inner = Text::from(format!("{prefix}module.{name}."));
                for (variable, argument) in entries(call, "expressions") {
                    forwards.insert(format!("{inner}var.{variable}").into(), (prefix.clone(), argument));
                }
                modules.extend(call.get("module").map(|module| (inner, module)));
            }
        }
        let mut states = vec![&prior.values.root_module];
        while let Some(module) = states.pop() {
            recorded.extend(module.resources.iter().map(|it| (block_of(&it.address), &*it.depends_on)));
            states.extend(&module.child_modules);
        }
        Self { blocks, forwards, recorded, resolved: HashMap::new(), before: HashMap::new() }
    }

    /// Each argument of a block with each block that it refers to.
    pub(super) fn by_argument(&mut self, block: &str) -> Vec<(Text, Text)> {
        let Some((prefix, body)) = self.blocks.get(block).cloned() else { return Vec::new() };
        let pairs = |(argument, expression): (&'a Text, &'a Value)| {
            self.sources(&prefix, expression, 0).into_iter().map(|source| (argument.clone(), source))
        };
        entries(body, "expressions").flat_map(pairs).collect()
    }

    pub(super) fn blocks_before(&mut self, block: &Text) -> Arc<[Text]> {
        if !self.before.contains_key(block) {
            let mut before: BTreeSet<Text> =
                self.by_argument(block).into_iter().map(|(_, source)| source).collect();
            before.extend(self.recorded.get(block).copied().unwrap_or_default().iter().cloned());
            self.before.insert(block.clone(), before.into_iter().collect());
        }
        self.before[block].clone()
    }

    fn sources(&mut self, prefix: &str, expression: &Value, depth: usize) -> BTreeSet<Text> {
        let mut names: Vec<Text> = Vec::new();
        expression.any(&mut |part| {
            let references = part.get("references").and_then(Value::as_list).unwrap_or_default();
            names.extend(
                references.iter().filter_map(Value::as_str).map(|name| block_of(&format!("{prefix}{name}"))),
            );
            false
        });
        names.into_iter().flat_map(|name| self.resolve(name, depth)).collect()
    }

    fn resolve(&mut self, name: Text, depth: usize) -> BTreeSet<Text> {
        if self.blocks.contains_key(&name) {
            return [name].into();
        }
        // Taking the expression out means that it is followed once, even in a cycle.
        if let Some((prefix, expression)) = self.forwards.remove(&name).filter(|_| depth < MAX_DEPTH) {
            let sources = self.sources(&prefix, expression, depth + 1);
            self.resolved.insert(name.clone(), sources);
        }
        self.resolved.get(&name).cloned().unwrap_or_default()
    }
}
