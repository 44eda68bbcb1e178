//! A Terraform provider as the engine sees it.

use std::sync::Arc;

use parking_lot::Mutex;
use plumb_core::{
    Applied, Diff, INTERNAL_KEY, Invocation, Lease, Map, Monitor, Object, Operation, PlanRequest, Planned,
    PropertyChange, Provider, ReadRequest, Resource, Result, Returned, Subject, Traits, Urn, async_trait,
    failure,
};
use plumb_cty::{Marks, SchemaKind, Value};

use crate::{
    change::{Difference, importable_config},
    dialect::{Dialect, Form, Instance},
    lease,
    plugin::Plugin,
    replacement::may_overwrite,
    session::{self, Change, Outcome, Session, Topic},
    timeouts,
};

/// The provider input under which a front end gives each module's `provider_meta` block.
const MODULE_METAS_KEY: &str = "__providerMeta";

pub struct Adapter {
    plugin: Arc<Plugin>,
    dialect: Arc<dyn Dialect>,
    configured: Mutex<Option<Configured>>,
}

struct Configured {
    urn: Urn,
    configuration: Value,
    /// `None` in a preview, if the configuration is not known well enough to give to the provider.
    session: Option<Arc<Session>>,
}

impl Adapter {
    pub fn new(plugin: Arc<Plugin>, dialect: Arc<dyn Dialect>) -> Self {
        Self { plugin, dialect, configured: Mutex::default() }
    }

    fn session_if_known(&self) -> Result<Option<Arc<Session>>> {
        let session = self.configured.lock().as_ref().map(|configured| configured.session.clone());
        session.ok_or_else(|| failure!("the provider `{}` is not configured", self.plugin.name()))
    }

    fn session(&self) -> Result<Arc<Session>> {
        self.session_if_known()?.ok_or_else(|| {
            failure!("the configuration of the provider `{}` is not known yet", self.plugin.name())
        })
    }

    /// The stored object under the present schema, and whether that took an upgrade.
    async fn load(&self, session: &Session, topic: Topic<'_>, stored: &Resource) -> Result<(Instance, bool)> {
        let (record, attributes) = self.dialect.stored(topic.form, stored)?;
        match session::current(topic, &record, &attributes) {
            Some(instance) => Ok((instance, false)),
            None => Ok((session.upgrade(topic, &record, &attributes).await?, true)),
        }
    }

    /// The configuration that a program's inputs stand for. The provider may quote any of it in an error.
    fn config(&self, form: &dyn Form, inputs: &Map) -> Result<Value> {
        let config = form.schema().block.mark_sensitive(&form.config(inputs)?);
        if !config.deep_marks().is_empty() {
            self.plugin.events().learn_all(&form.outputs(&config));
        }
        Ok(config)
    }

    /// Inputs that would give an imported object, less those that the provider does not accept together.
    async fn inputs_of(&self, session: &Session, topic: Topic<'_>, found: &Instance) -> Map {
        let mut inputs = topic.form.inputs(&importable_config(&topic.form.schema().block, &found.attributes));
        while let Ok(config) = topic.form.config(&inputs)
            && let Err(failure) = session.validate(SchemaKind::Resource, topic, &config).await
            && let Some(property) = failure.path.as_ref().and_then(|path| path.root())
            && is_optional(topic.form, property)
            && inputs.remove(property).is_some()
        {}
        inputs
    }

    async fn find(&self, request: ReadRequest<'_>) -> Result<Option<Object>> {
        let Some(session) = self.session_if_known()? else { return Ok(Some(unread(request.subject))) };
        let form = self.dialect.form(SchemaKind::Resource, request.urn.ty())?;
        let topic = Topic { urn: Some(request.urn), form: &*form };
        let found = match request.subject {
            Subject::Stored(stored) => {
                let (prior, upgraded) = self.load(&session, topic, stored).await?;
                // Writing the same object afresh could spell it otherwise, which would look like drift.
                let is_as_stored = |found: &Instance| !upgraded && *found == prior;
                let store =
                    |found| if is_as_stored(&found) { unread(request.subject) } else { form.object(&found) };
                return Ok(session.read(topic, &prior).await?.map(store));
            }
            Subject::Import(import) => session.import(topic, &import.id, &import.identity).await?,
            Subject::Existing { id, .. } => session.import(topic, id, &plumb_core::Value::Null).await?,
        };
        let Some(found) = found else { return Ok(None) };
        Ok(Some(Object {
            inputs: Some(self.inputs_of(&session, topic, &found).await),
            ..form.object(&found)
        }))
    }

    async fn change(&self, operation: Operation<'_>) -> Result<Applied> {
        let (session, form) =
            (self.session()?, self.dialect.form(SchemaKind::Resource, operation.urn().ty())?);
        let topic = Topic { urn: Some(operation.urn()), form: &*form };
        let change = match operation {
            Operation::Delete { old, .. } => {
                Arc::new(session.plan_deletion(topic, self.load(&session, topic, old).await?.0).await?)
            }
            Operation::Create { planned, .. } | Operation::Update { planned, .. } => {
                let change = planned.token.clone().and_then(|token| token.downcast::<Change>().ok());
                change.ok_or_else(|| failure!("the change was not planned by this provider"))?
            }
        };
        if matches!(operation, Operation::Update { .. }) && change.differences.is_empty() {
            // Only what is secret has changed, which is nothing to the provider.
            let attributes = change.planned.attributes.clone();
            return Ok(Applied::Done(Some(form.object(&Instance { attributes, ..change.prior.clone() }))));
        }
        Ok(match timeouts::apply(&session, topic, &change, operation).await? {
            Outcome::InDoubt(failure) => Applied::InDoubt(failure),
            Outcome::Answered { object, verdict } => {
                let object = object.map(|instance| form.object(&instance));
                match verdict {
                    Ok(()) => Applied::Done(object),
                    Err(failure) => Applied::Failed { failure, object },
                }
            }
        })
    }
}

#[async_trait]
impl Provider for Adapter {
    fn traits(&self) -> Traits {
        Traits { ids_identify: false, marks_secrets: true, taints_partial: true }
    }

    /// The protocol has no way to say that a change of configuration replaces anything.
    async fn plan_config(&self, _: &Urn, old: Option<&Resource>, inputs: &Map) -> Result<Planned> {
        if inputs
            .get(plumb_core::INTERNAL_KEY)
            .is_some_and(|internal| internal.get("envVarMappings").is_some())
        {
            plumb_core::bail!("plumb does not support `envVarMappings` for a Terraform provider");
        }
        let form = self.dialect.configuration();
        let mut checked = storable_inputs(&*form, &self.config(&*form, inputs)?);
        for key in ["version", INTERNAL_KEY, MODULE_METAS_KEY] {
            if let Some(value) = inputs.get(key) {
                checked.insert(key, value.clone());
            }
        }
        // Another tool may have stored the same settings in another spelling.
        let old_inputs = old.map(|old| match form.config(&old.inputs) {
            Ok(config) => form.inputs(&config).with("version", old.inputs.get("version").cloned()),
            Err(_) => old.inputs.clone(),
        });
        let mut compared = checked.clone();
        compared.remove(INTERNAL_KEY);
        compared.remove(MODULE_METAS_KEY);
        let diff = old_inputs.map(|old| Diff::between(&old, &compared)).unwrap_or_default();
        let outputs =
            self.plugin.version.get().map(|version| ("version", version.clone())).into_iter().collect();
        Ok(Planned { inputs: checked, outputs, diff, ..Planned::default() })
    }

    async fn configure(&self, urn: &Urn, _: &str, inputs: &Map) -> Result<()> {
        let form = self.dialect.configuration();
        let configuration = self.config(&*form, inputs)?;
        let mut session = None;
        if configuration.is_wholly_known() || self.dialect.configures_with_unknowns() {
            let started = self.plugin.session(urn, &*form, configuration.clone()).await?;
            started.set_module_metas(
                inputs.get(MODULE_METAS_KEY).and_then(|metas| metas.as_map()).cloned().unwrap_or_default(),
            );
            session = Some(started);
        }
        *self.configured.lock() = Some(Configured { urn: urn.clone(), configuration, session });
        Ok(())
    }

    async fn upgrade(&self, urn: &Urn, stored: &Resource) -> Result<Option<Object>> {
        let Some(session) = self.session_if_known()?.filter(|_| stored.role() != plumb_core::Role::Data)
        else {
            return Ok(None);
        };
        let form = self.dialect.form(SchemaKind::Resource, urn.ty())?;
        let (instance, upgraded) =
            self.load(&session, Topic { urn: Some(urn), form: &*form }, stored).await?;
        Ok(upgraded.then(|| form.object(&instance)))
    }

    async fn read(&self, request: ReadRequest<'_>) -> Result<Option<Object>> {
        timeouts::within(request.timeout, self.find(request)).await?
    }

    async fn plan(&self, request: PlanRequest<'_>) -> Result<Planned> {
        let form = self.dialect.form(SchemaKind::Resource, request.urn.ty())?;
        let topic = Topic { urn: Some(request.urn), form: &*form };
        let config = self.config(&*form, &form.complete(&request)?)?;
        let Some(session) = self.session_if_known()? else {
            return plan_unconfigured(&*form, &request, &config);
        };
        if request.purpose.validates() {
            session.validate(SchemaKind::Resource, topic, &config).await?;
        }
        let prior = match request.old {
            Some(old) => self.load(&session, topic, old).await?.0,
            None => Instance::default(),
        };
        let ignored: Vec<_> = request.ignore_changes.iter().map(|path| form.unspell(path)).collect();
        let change = session.plan(topic, prior, &config, &ignored).await?;
        let diff = request.old.map(|_| describe(&*form, &change)).unwrap_or_default();
        Ok(Planned {
            inputs: storable_inputs(&*form, &change.config),
            outputs: form.outputs(&change.planned.attributes),
            diff: Diff {
                delete_first: self.dialect.creates_first() && may_overwrite(topic, &change),
                ..diff
            },
            token: Some(Arc::new(change)),
        })
    }

    async fn apply(&self, operation: Operation<'_>) -> Applied {
        self.change(operation).await.unwrap_or_else(Applied::from)
    }

    async fn invoke(&self, token: &str, arguments: &Map, _: bool) -> Result<Returned> {
        self.dialect.invoke(self.session_if_known()?.as_deref(), token, arguments).await
    }

    async fn query(&self, urn: &Urn, inputs: &Map) -> Result<Object> {
        let form = self.dialect.form(SchemaKind::DataSource, urn.ty())?;
        let config = self.config(&*form, inputs)?;
        let attributes = self.session()?.query(Topic { urn: Some(urn), form: &*form }, &config).await?;
        Ok(form.object(&Instance { attributes, ..Instance::default() }))
    }

    async fn open(&self, urn: &Urn, inputs: &Map) -> Result<Box<dyn Lease>> {
        let form = self.dialect.form(SchemaKind::Ephemeral, urn.ty())?;
        let config = self.config(&*form, inputs)?;
        let lease = lease::open(self.session()?, urn, form, &config).await?;
        self.plugin.events().learn_all(lease.values());
        Ok(lease)
    }

    async fn call(&self, call: &Invocation, _: Arc<dyn Monitor>) -> Result<Returned> {
        let configuration =
            self.configured.lock().as_ref().map(|configured| configured.configuration.clone());
        self.dialect.call(call, &configuration.unwrap_or(Value::DYNAMIC))
    }

    async fn cancel(&self) {
        if let Ok(session) = self.session() {
            session.connection.stop().await;
        }
    }

    async fn close(&self) {
        if let Some(Configured { urn, session: Some(session), .. }) = self.configured.lock().take() {
            self.plugin.release(&urn, session);
        }
    }
}

fn storable_inputs(form: &dyn Form, config: &Value) -> Map {
    let block = &form.schema().block;
    form.inputs(&block.mark_sensitive(&without_ephemeral(&block.without_write_only(config))))
}

fn without_ephemeral(value: &Value) -> Value {
    match value {
        _ if !value.contains_ephemeral() => value.clone(),
        _ if value.marks().has(Marks::EPHEMERAL) => Value::null(value.ty().clone()),
        _ => value.map_members(|_, member| without_ephemeral(member)),
    }
}

fn is_optional(form: &dyn Form, property: &plumb_core::Text) -> bool {
    let path = form.unspell(&plumb_core::PropertyPath::key(property.clone()));
    let attribute = path.root().and_then(|name| form.schema().block.attributes.get(name));
    attribute.is_none_or(|attribute| !attribute.required)
}

fn describe(form: &dyn Form, change: &Change) -> Diff {
    let describe = |Difference { path, kind, replaces }| PropertyChange {
        path: form.spell(&path),
        kind,
        replaces,
        of_inputs: false,
    };
    let changes: Vec<_> = form.differences(change).into_iter().map(describe).collect();
    Diff { differs: !changes.is_empty(), changes, detailed: true, ..Diff::default() }
}

/// All that can be said with no provider to ask: how the inputs differ.
fn plan_unconfigured(form: &dyn Form, request: &PlanRequest<'_>, config: &Value) -> Result<Planned> {
    let mut inputs = storable_inputs(form, config);
    let mut diff = Diff::default();
    if let Some(old) = request.old {
        inputs = request
            .ignore_changes
            .iter()
            .try_fold(inputs, |inputs, path| path.keep_old(&old.inputs, &inputs))?;
        diff = Diff::between(&old.inputs, &inputs);
    }
    let unknown = config.map_members(|_, attribute| Value::unknown(attribute.ty().clone()));
    Ok(Planned { inputs, outputs: form.outputs(&unknown), diff, token: None })
}

/// The object as it was known before any read.
fn unread(subject: Subject<'_>) -> Object {
    match subject {
        Subject::Stored(stored) => Object {
            id: stored.id.clone(),
            outputs: stored.outputs.clone(),
            data: stored.provider_data.clone(),
            ..Object::default()
        },
        Subject::Import(import) => Object { id: Some(import.id.clone()), ..Object::default() },
        Subject::Existing { id, known } => {
            Object { id: Some(id.into()), outputs: known.clone(), ..Object::default() }
        }
    }
}
