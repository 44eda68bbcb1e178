//! Terraform's plugin protocols 5 and 6.

mod catalog;
mod connection;
mod diagnostics;
mod launch;
mod schema;

use plumb_core::{Context, Result, Type};
use plumb_cty::{Value, json, msgpack};
use plumb_terraform_proto::Encoded;

pub use self::{catalog::Catalog, connection::*, diagnostics::*, launch::Launcher};

pub fn encode(value: &Value, ty: &Type) -> Result<Option<Encoded>> {
    Ok(Some(Encoded { msgpack: msgpack::encode(value, ty)?.into(), ..Encoded::default() }))
}

/// A missing value is null.
pub fn decode(encoded: Option<&Encoded>, ty: &Type) -> Result<Value> {
    let decoded = match encoded {
        Some(encoded) if !encoded.msgpack.is_empty() => msgpack::decode(&encoded.msgpack, ty),
        Some(encoded) if !encoded.json.is_empty() => json::decode(&encoded.json, ty),
        _ => Ok(Value::null(ty.clone())),
    };
    decoded.context("the provider sent a value that does not fit its own schema")
}
