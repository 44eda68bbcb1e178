//! The names and the stored form that Pulumi's "any Terraform provider" plugin gives a provider, so that
//! its SDKs run and its states open with no such plugin.

mod delta;
mod echoes;
mod form;
mod functions;
mod package_schema;
mod parameter;
mod shape;
mod tokens;
mod values;
mod words;

use std::{collections::HashMap, sync::Arc};

use aws_lc_rs::digest::{SHA256, digest};
use parking_lot::Mutex;
use plumb_core::{
    Invocation, Map, PROVIDER_TYPE_PREFIX, PackageSpec, Resource, Result, Returned, Text, async_trait, bail,
    failure,
};
use plumb_cty::{Schema, SchemaKind, Value};
use plumb_tfstate::object::Record;

pub use self::parameter::*;
use self::{form::BridgedForm, shape::Shape, tokens::Tokens};
use crate::{
    dialect::{Dialect, Form, noun},
    plugin::{Plugin, save_to_cache},
    session::{Session, Topic},
};

/// Raised whenever the same provider would give another package schema, which is cached.
const SCHEMA_REVISION: u32 = 3;

pub struct Bridged {
    spec: PackageSpec,
    plugin: Arc<Plugin>,
    tokens: Tokens,
    configuration: Arc<BridgedForm>,
    forms: Mutex<HashMap<(SchemaKind, Text), Arc<BridgedForm>>>,
}

impl Bridged {
    pub fn new(spec: &PackageSpec, settings: &Settings, plugin: Arc<Plugin>) -> Result<Self> {
        let source = match settings.location()? {
            Location::Remote(source, _) => source.as_str().into(),
            Location::Local(_) => plugin.name().into(),
        };
        let schema = plugin.catalog.configuration.clone();
        let mut shape = Shape::of_block(&schema.block);
        shape.relax();
        let configuration = Arc::new(BridgedForm { source, type_name: "".into(), shape, schema });
        let tokens = Tokens::new(spec.package(), &plugin.catalog, settings)?;
        Ok(Self { spec: spec.clone(), plugin, tokens, configuration, forms: Mutex::default() })
    }

    /// The schema in Pulumi's format. This blocks.
    pub fn package_schema(&self) -> Result<Text> {
        let key = format!("{} {SCHEMA_REVISION} {:?}", env!("CARGO_PKG_VERSION"), self.spec);
        let key = hex::encode(&digest(&SHA256, key.as_bytes()).as_ref()[..8]);
        let file = self.plugin.cache_file.with_extension(format!("{key}.json"));
        if let Ok(cached) = std::fs::read_to_string(&file) {
            return Ok(cached.into());
        }
        let text = package_schema::write(self)?;
        save_to_cache(&file, text.as_bytes());
        Ok(text.into())
    }

    fn config_method(&self) -> String {
        format!("{PROVIDER_TYPE_PREFIX}{}/terraformConfig", self.spec.package())
    }

    fn shape(&self, kind: SchemaKind, type_name: &str, schema: &Schema) -> Shape {
        match kind {
            SchemaKind::Resource => {
                form::resource_shape(schema, self.spec.package(), &self.tokens.prefix, type_name)
            }
            _ => Shape::of_block(&schema.block),
        }
    }

    fn form_of_token(&self, kind: SchemaKind, token: &str) -> Result<Arc<BridgedForm>> {
        let tokens =
            if kind == SchemaKind::Resource { &self.tokens.resources } else { &self.tokens.data_sources };
        let type_name = tokens.get(token).ok_or_else(|| {
            failure!("`{}` has no {} `{token}`", self.spec, noun(kind))
                .suggesting(token, tokens.keys().map(String::as_str))
        })?;
        self.form_of_type(kind, type_name)
    }

    fn form_of_type(&self, kind: SchemaKind, type_name: &Text) -> Result<Arc<BridgedForm>> {
        let key = (kind, type_name.clone());
        if let Some(form) = self.forms.lock().get(&key) {
            return Ok(form.clone());
        }
        let Some(schema) = self.plugin.catalog.schema(kind, type_name)? else {
            bail!("`{}` has no {} `{type_name}`", self.spec, noun(kind));
        };
        let (source, shape) = (self.configuration.source.clone(), self.shape(kind, type_name, &schema));
        let form = Arc::new(BridgedForm { source, type_name: type_name.clone(), schema, shape });
        Ok(self.forms.lock().entry(key).or_insert(form).clone())
    }
}

#[async_trait]
impl Dialect for Bridged {
    fn configuration(&self) -> Arc<dyn Form> {
        self.configuration.clone()
    }

    fn form(&self, kind: SchemaKind, token: &str) -> Result<Arc<dyn Form>> {
        Ok(self.form_of_token(kind, token)?)
    }

    /// A token from another package, which an alias has brought here, is taken for the same Terraform type.
    fn stored(&self, form: &dyn Form, resource: &Resource) -> Result<(Record, Map)> {
        let type_name = self.tokens.resources.get(resource.ty()).unwrap_or(form.type_name());
        self.form_of_type(SchemaKind::Resource, type_name)?.stored(resource)
    }

    fn configures_with_unknowns(&self) -> bool {
        false
    }

    fn creates_first(&self) -> bool {
        true
    }

    async fn invoke(&self, session: Option<&Session>, token: &str, arguments: &Map) -> Result<Returned> {
        let values = match (self.tokens.functions.get(token), session) {
            _ if arguments.contains_unknown() => None,
            (Some(name), _) => Some(functions::call(&self.plugin, name, arguments).await?),
            (None, None) => None,
            (None, Some(session)) => {
                let form = self.form_of_token(SchemaKind::DataSource, token)?;
                let found =
                    session.query(Topic { urn: None, form: &*form }, &form.config(arguments)?).await?;
                Some(form.outputs(&found))
            }
        };
        Ok(Returned { unknown: values.is_none(), values: values.unwrap_or_default(), ..Returned::default() })
    }

    fn call(&self, call: &Invocation, configuration: &Value) -> Result<Returned> {
        if *call.token != self.config_method() {
            bail!("`{}` has no method `{}`", self.spec, call.token);
        }
        Ok(Returned { values: functions::terraform_config(configuration), ..Returned::default() })
    }
}
