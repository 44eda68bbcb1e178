//! Terraform's own names, and objects stored as [`plumb_tfstate::object`] describes.

use std::sync::Arc;

use plumb_core::{
    ChangeKind, Failure, INTERNAL_KEY, Map, Object, PropertyPath, Resource, Result, Text, async_trait,
    failure,
};
use plumb_cty::{Marks, Path, Schema, SchemaKind, Value, from_core_map, to_core_map};
use plumb_tfstate::{object::Record, sensitive, token};

use crate::{
    change::{Difference, sensitive_only_in, with_empty_blocks},
    dialect::{Dialect, Form, Instance, noun},
    session::Change,
    wire::Catalog,
};

pub struct Native {
    pub source: Text,
    pub catalog: Arc<Catalog>,
}

struct NativeForm {
    source: Text,
    /// Empty for the provider's configuration.
    type_name: Text,
    schema: Arc<Schema>,
}

#[async_trait]
impl Dialect for Native {
    fn configuration(&self) -> Arc<dyn Form> {
        Arc::new(NativeForm {
            source: self.source.clone(),
            type_name: "".into(),
            schema: self.catalog.configuration.clone(),
        })
    }

    fn form(&self, kind: SchemaKind, token: &str) -> Result<Arc<dyn Form>> {
        let (_, type_name) =
            token::parse(token).ok_or_else(|| failure!("`{token}` is not a Terraform type"))?;
        let schema = self.catalog.schema(kind, type_name)?.ok_or_else(|| {
            let message = format!("the provider `{}` has no {} `{type_name}`", self.source, noun(kind));
            Failure::new(message).suggesting(type_name, self.catalog.names(kind))
        })?;
        Ok(Arc::new(NativeForm { source: self.source.clone(), type_name: type_name.into(), schema }))
    }

    fn stored(&self, _: &dyn Form, resource: &Resource) -> Result<(Record, Map)> {
        let record = Record::of(resource)?;
        let attributes = if record.sealed.is_some() {
            record.attributes(&resource.outputs)?
        } else {
            resource.outputs.clone()
        };
        Ok((record, attributes))
    }

    fn configures_with_unknowns(&self) -> bool {
        true
    }
}

impl Form for NativeForm {
    fn type_name(&self) -> &Text {
        &self.type_name
    }

    fn schema(&self) -> &Schema {
        &self.schema
    }

    fn config(&self, inputs: &Map) -> Result<Value> {
        let mut inputs = inputs.clone();
        if self.type_name.is_empty() {
            inputs.remove("version");
            inputs.remove(INTERNAL_KEY);
        }
        Ok(with_empty_blocks(&self.schema.block, &from_core_map(&inputs, self.schema.ty())?))
    }

    fn inputs(&self, config: &Value) -> Map {
        let is_given = |name: &str, value: &plumb_core::Value| {
            let is_absent_block =
                self.schema.block.blocks.contains_key(name) && value.as_list().is_some_and(<[_]>::is_empty);
            !value.reveal().is_null() && !is_absent_block
        };
        self.outputs(config).into_iter().filter(|(name, value)| is_given(name, value)).collect()
    }

    fn outputs(&self, attributes: &Value) -> Map {
        to_core_map(attributes, self.schema.ty())
    }

    fn object(&self, instance: &Instance) -> Object {
        let paths = instance.attributes.marked_paths(Marks::SENSITIVE);
        let record = Record {
            schema_version: self.schema.version.try_into().unwrap_or_default(),
            private: instance.private.to_vec(),
            sensitive: sensitive::encode(&paths),
            ..instance.identity_record(&self.source, self)
        };
        record.into_object(self.outputs(&instance.attributes))
    }

    fn spell(&self, path: &Path) -> PropertyPath {
        path.into()
    }

    fn unspell(&self, path: &PropertyPath) -> PropertyPath {
        path.clone()
    }

    /// A change of sensitivity alone is an update, in either direction.
    fn differences(&self, change: &Change) -> Vec<Difference> {
        if !change.differences.is_empty() {
            return change.differences.clone();
        }
        let (before, after) = (&change.prior.attributes, &change.planned.attributes);
        let paths = sensitive_only_in(after, before).into_iter().chain(sensitive_only_in(before, after));
        paths.map(|path| Difference { path, kind: ChangeKind::Update, replaces: false }).collect()
    }
}

/// The attributes, sensitive at each of a record's paths.
pub fn marked_as_recorded(attributes: Value, record: &Record) -> Value {
    let paths = sensitive::decode(&record.sensitive).into_iter();
    paths.fold(attributes, |attributes, path| attributes.marked_at(&path.0, Marks::SENSITIVE))
}
