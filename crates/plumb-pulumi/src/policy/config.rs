//! Each policy's enforcement level and settings: its defaults, then the pack's own, then the user's.

use std::{collections::BTreeMap, path::Path};

use plumb_core::{Context, Map, Result, Value, bail, failure, limits::LARGEST_SOURCE, text};
use plumb_pulumi_proto::{self as pb, Enforcement};

use crate::wire::{self, Dialect};

/// The name that stands for every policy of a pack.
const ALL: &str = "all";

#[derive(Default)]
pub(super) struct Given {
    level: Option<Enforcement>,
    settings: Map,
}

pub(super) fn read(path: &Path) -> Result<BTreeMap<String, Given>> {
    let bytes = plumb_os::read_file(path, LARGEST_SOURCE)?;
    let parse = || {
        let text = text::decode(&bytes)?;
        let policies: Map = if text.trim().is_empty() { Map::new() } else { serde_json::from_str(&text)? };
        let entry = |(name, value): (plumb_core::Text, Value)| {
            Ok((name.to_string(), given(value).context(format!("`{name}`"))?))
        };
        policies.into_iter().map(entry).collect::<Result<_>>()
    };
    parse().with_context(|| path.display().to_string())
}

fn given(value: Value) -> Result<Given> {
    let (level, settings) = match value {
        Value::String(_) => (Some(value), Map::new()),
        Value::Map(mut settings) => (settings.remove("enforcementLevel"), settings),
        _ => bail!("it must be an enforcement level, or an object of settings"),
    };
    let parse = |level: Value| match level.as_str() {
        Some("advisory") => Ok(Enforcement::Advisory),
        Some("mandatory") => Ok(Enforcement::Mandatory),
        Some("remediate") => Ok(Enforcement::Remediate),
        Some("disabled") => Ok(Enforcement::Disabled),
        _ => Err(failure!("{level} is not one of advisory, mandatory, remediate and disabled")),
    };
    Ok(Given { level: level.map(parse).transpose()?, settings })
}

pub(super) fn reconcile(
    pack: &pb::PackInfo,
    users: &BTreeMap<String, Given>,
) -> Result<BTreeMap<String, pb::PolicyConfig>> {
    if !pack.supports_config && !users.is_empty() {
        bail!("the pack takes no configuration");
    }
    let names = || pack.policies.iter().map(|policy| policy.name.as_str());
    if let Some(unknown) = users.keys().find(|name| *name != ALL && !names().any(|known| known == *name)) {
        let all = format!("its policies are {}", names().collect::<Vec<_>>().join(", "));
        return Err(failure!("the pack has no policy `{unknown}`")
            .with_hint(all)
            .suggesting(unknown, names()));
    }
    let own = |config: &pb::PolicyConfig| -> Result<Given> {
        Ok(Given { level: Some(config.enforcement()), settings: wire::decode(config.properties.clone())? })
    };
    let packs = pack
        .initial_config
        .iter()
        .map(|(name, config)| Ok((name.clone(), own(config)?)))
        .collect::<Result<_>>()?;
    let configure = |policy: &pb::PolicyInfo| {
        Ok((
            policy.name.clone(),
            configure(policy, [&packs, users]).with_context(|| format!("`{}`", policy.name))?,
        ))
    };
    pack.policies.iter().map(configure).collect()
}

fn configure(policy: &pb::PolicyInfo, layers: [&BTreeMap<String, Given>; 2]) -> Result<pb::PolicyConfig> {
    let schema = policy.schema.clone().unwrap_or_default();
    let properties = wire::decode(schema.properties)?;
    let defaults = properties
        .iter()
        .filter_map(|(name, property)| Some((name.clone(), property.get("default")?.clone())));
    let (mut level, mut settings): (_, Map) = (policy.enforcement(), defaults.collect());
    for layer in layers {
        let given = layer.get(&policy.name);
        level = given.and_then(|given| given.level).or_else(|| layer.get(ALL)?.level).unwrap_or(level);
        for (name, value) in given.into_iter().flat_map(|given| given.settings.iter()) {
            settings.insert(name.clone(), value.clone());
        }
    }
    if level != Enforcement::Disabled {
        let required = Value::list(schema.required.into_iter().map(Value::from));
        let schema = Map::from([("properties", properties.into()), ("required", required)]);
        super::schema::check(&settings.clone().into(), &schema.into())?;
    }
    Ok(pb::PolicyConfig { enforcement: level.into(), properties: Dialect::default().encode(&settings) })
}
