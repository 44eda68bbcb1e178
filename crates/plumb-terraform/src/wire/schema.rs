//! Decodes one schema from its wire form.

use std::collections::BTreeMap;

use bytes::Bytes;
use plumb_core::{MAX_DEPTH, Result, Text, bail};
use plumb_cty::{
    Attribute, Block, Function, IdentitySchema, NestedBlock, Nesting, Parameter, Schema, json::decode_type,
};
use plumb_terraform_proto as proto;
use prost::Message;

use super::Protocol;

pub fn schema(encoded: &Bytes, protocol: Protocol) -> Result<Schema> {
    let schema = proto::Schema::decode(encoded.clone())?;
    Ok(Schema::new(schema.version, block(schema.block.unwrap_or_default(), protocol, 0)?))
}

fn block(wire: proto::Block, protocol: Protocol, depth: usize) -> Result<Block> {
    let attributes = attributes(wire.attributes, protocol, depth)?;
    let nested = |nested: proto::NestedBlock| {
        let decoded = NestedBlock {
            nesting: nesting(nested.nesting())?,
            min_items: nested.min_items.try_into().unwrap_or_default(),
            max_items: nested.max_items.try_into().unwrap_or_default(),
            block: block(nested.block.unwrap_or_default(), protocol, depth + 1)?,
        };
        Ok((nested.name.into(), decoded))
    };
    let blocks = wire.blocks.into_iter().map(nested).collect::<Result<_>>()?;
    Ok(Block { attributes, blocks, description: wire.description.into(), deprecated: wire.deprecated })
}

fn attributes(encoded: Vec<Bytes>, protocol: Protocol, depth: usize) -> Result<BTreeMap<Text, Attribute>> {
    if depth > MAX_DEPTH {
        bail!("it is nested more than {MAX_DEPTH} levels deep");
    }
    encoded.into_iter().map(|encoded| attribute(encoded, protocol, depth)).collect()
}

fn attribute(encoded: Bytes, protocol: Protocol, depth: usize) -> Result<(Text, Attribute)> {
    let wire = proto::Attribute::decode(encoded.clone())?;
    let proto::AttributeIn6 { nested, write_only } = match protocol {
        Protocol::Five => {
            proto::AttributeIn6 { nested: None, write_only: proto::AttributeIn5::decode(encoded)?.write_only }
        }
        Protocol::Six => proto::AttributeIn6::decode(encoded)?,
    };
    let typed = match nested {
        Some(nested) => Attribute::of_nested(
            nesting(nested.nesting())?,
            attributes(nested.attributes, protocol, depth + 1)?,
        ),
        None => Attribute { ty: decode_type(&wire.type_json)?, ..Attribute::default() },
    };
    let proto::Attribute { required, optional, computed, sensitive, deprecated, .. } = wire;
    let description = wire.description.into();
    Ok((
        wire.name.into(),
        Attribute { required, optional, computed, sensitive, write_only, deprecated, description, ..typed },
    ))
}

fn nesting(wire: proto::Nesting) -> Result<Nesting> {
    Ok(match wire {
        proto::Nesting::Single => Nesting::Single,
        proto::Nesting::List => Nesting::List,
        proto::Nesting::Set => Nesting::Set,
        proto::Nesting::Map => Nesting::Map,
        proto::Nesting::Group => Nesting::Group,
        proto::Nesting::Unset => bail!("it nests a block in a way that plumb does not know"),
    })
}

pub fn identity(encoded: &Bytes) -> Result<IdentitySchema> {
    let wire = proto::IdentitySchema::decode(encoded.clone())?;
    let attribute = |wire: proto::IdentityAttribute| {
        let attribute = Attribute {
            ty: decode_type(&wire.type_json)?,
            required: wire.required_for_import,
            optional: wire.optional_for_import,
            description: wire.description.into(),
            ..Attribute::default()
        };
        Ok((wire.name.into(), attribute))
    };
    let attributes = wire.attributes.into_iter().map(attribute).collect::<Result<_>>()?;
    Ok(IdentitySchema { version: wire.version, block: Block { attributes, ..Block::default() } })
}

pub fn function(encoded: &Bytes) -> Result<Function> {
    let wire = proto::Function::decode(encoded.clone())?;
    let parameter = |wire: proto::Parameter| {
        Ok(Parameter {
            name: wire.name.into(),
            ty: decode_type(&wire.type_json)?,
            allow_null: wire.allows_null,
            allow_unknown: wire.allows_unknown,
            description: wire.description.into(),
        })
    };
    Ok(Function {
        parameters: wire.parameters.into_iter().map(parameter).collect::<Result<_>>()?,
        variadic: wire.variadic.map(parameter).transpose()?,
        returns: decode_type(&wire.result.unwrap_or_default().type_json)?,
        description: if wire.description.is_empty() { wire.summary } else { wire.description }.into(),
    })
}
