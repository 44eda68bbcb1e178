//! `terraform_remote_state`: the outputs of another configuration.

use std::sync::{Arc, LazyLock};

use plumb_core::{Context, Map, Object, Result, Text, Type, failure};
use plumb_cty::{Attribute, Marks, Schema, Value, from_core_map, to_core_map, to_core_plain};
use plumb_tfstate::StateFile;

use super::{Terraform, attribute, backend, record, schema_of};
use crate::simple::{invalid, revealed};

pub const NAME: &str = "terraform_remote_state";

pub static SCHEMA: LazyLock<Arc<Schema>> = LazyLock::new(|| {
    schema_of([
        ("backend", Attribute::required(Type::String)),
        ("config", Attribute::optional(Type::Dynamic)),
        ("defaults", Attribute::optional(Type::Dynamic)),
        ("outputs", Attribute::computed(Type::Dynamic)),
        ("workspace", Attribute::optional(Type::String)),
    ])
});

pub async fn query(provider: &Terraform, inputs: &Map) -> Result<Object> {
    let arguments = from_core_map(inputs, SCHEMA.ty())?;
    let [config, defaults] = ["config", "defaults"].map(|name| match attribute(&arguments, name) {
        value if value.is_null() || value.as_entries().is_some() => Ok(value),
        _ => Err(invalid(name, "must be an object")),
    });
    let config = to_core_plain(config?).reveal_all().as_map().cloned().unwrap_or_default();
    let defaults = defaults?;
    let inherited = defaults.as_entries().into_iter().flatten();
    let mut outputs: Vec<_> =
        inherited.map(|(name, value)| (name.clone(), value.clone().marked(defaults.marks()))).collect();
    outputs.extend(match revealed(inputs, "backend").unwrap_or_default() {
        "plumb" => stack_outputs(provider, &config).await?,
        kind => {
            let workspace = revealed(inputs, "workspace").filter(|name| *name != "default");
            state_outputs(backend::fetch(kind, &config, workspace, &provider.root).await?)?
        }
    });
    let given =
        arguments.as_entries().into_iter().flatten().map(|(name, value)| (name.clone(), value.clone()));
    let whole = Value::object(given.chain([("outputs".into(), Value::object(outputs))]));
    // Terraform forgets which of the outputs were sensitive, so the record does too. They are still
    // stored as secrets.
    Ok(record(NAME, &arguments).into_object(to_core_map(&whole, SCHEMA.ty())))
}

async fn stack_outputs(provider: &Terraform, config: &Map) -> Result<Vec<(Text, Value)>> {
    let name = config.get_str("stack").filter(|_| config.len() == 1);
    let name = name.ok_or_else(|| invalid("config", "must hold just `stack`, for the backend `plumb`"))?;
    let outputs = provider.stacks.outputs(name).await?;
    outputs.iter().map(|(name, value)| Ok((name.clone(), Value::from_core_plain(value)?))).collect()
}

fn state_outputs(bytes: Option<Vec<u8>>) -> Result<Vec<(Text, Value)>> {
    let bytes = bytes.filter(|bytes| !bytes.is_empty());
    let bytes = bytes.ok_or_else(|| {
        failure!("that backend holds no state for this workspace")
            .with_hint("check `config` and `workspace`, or apply that configuration first")
    })?;
    let state = StateFile::parse(&bytes).context("cannot read the remote state")?;
    let read = |(name, stored): (Text, plumb_core::Value)| {
        let typed = Map::from(["type", "value"].map(|key| (key, stored.get(key).cloned())));
        let value = plumb_cty::from_core(&typed.into(), &Type::Dynamic)
            .with_context(|| format!("cannot read the remote state's output `{name}`"))?;
        let is_sensitive = stored.get("sensitive").and_then(plumb_core::Value::as_bool) == Some(true);
        Ok((name, if is_sensitive { value.marked(Marks::SENSITIVE) } else { value }))
    };
    state.outputs().into_iter().map(read).collect()
}
