//! One provider program: its schemas, and its processes while no run is using them.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock, Weak},
};

use parking_lot::Mutex;
use plumb_core::{Context, Events, Result, Text, Urn, async_trait, bail, failure};
use plumb_cty::{Function, ProviderSchemas, Schema, SchemaKind, Value};
use plumb_terraform_proto::{BlockRequest, Empty, FunctionReply, FunctionRequest, Verdict};

use crate::{
    change::with_empty_blocks,
    dialect::Form,
    session::{ABILITIES, Session, validation_of},
    wire::{self, Audience, Catalog, Connection, Launcher, Method},
};

pub struct Plugin {
    launcher: Launcher,
    pub catalog: Arc<Catalog>,
    /// Set if it was installed, and not given by its path.
    pub version: OnceLock<Text>,
    /// Where the schemas are cached. What is derived from them goes beside it.
    pub cache_file: PathBuf,
    /// A process that has no configuration yet. The lock is held while one starts.
    spare: tokio::sync::Mutex<Option<Arc<Connection>>>,
    /// What a preview has finished with, by the provider resource that it served.
    idle: Mutex<HashMap<Urn, Arc<Session>>>,
    started: Mutex<Vec<Weak<Connection>>>,
}

impl Plugin {
    /// Starts the program only if its schemas are not in `cache`.
    pub async fn load(launcher: Launcher, cache: &Path) -> Result<Self> {
        let identity = plumb_registry::fingerprint([launcher.program.as_path()])?;
        let cache_file = cache.join("schemas").join(format!("{identity}.v1"));
        let (catalog, spare) = match tokio::fs::read(&cache_file).await.ok().and_then(Catalog::load) {
            Some(catalog) => (catalog, None),
            None => {
                let connection = launcher.launch().await?;
                let fetched = Catalog::fetch(&connection, &launcher.events).await;
                let catalog =
                    fetched.with_context(|| format!("could not get the schema of `{}`", launcher.name))?;
                save_to_cache(&cache_file, &catalog.save());
                (catalog, Some(Arc::new(connection)))
            }
        };
        let started = Mutex::new(spare.iter().map(Arc::downgrade).collect());
        Ok(Self {
            launcher,
            catalog: catalog.into(),
            version: OnceLock::new(),
            cache_file,
            spare: spare.into(),
            idle: Mutex::default(),
            started,
        })
    }

    pub fn name(&self) -> &str {
        &self.launcher.name
    }

    pub fn events(&self) -> &Events {
        &self.launcher.events
    }

    /// Starts the first process in the background, since it will soon be wanted.
    pub fn warm_up(self: &Arc<Self>) {
        let plugin = self.clone();
        // A failure comes again, to someone who can report it.
        tokio::spawn(async move { plugin.any_process().await.ok() });
    }

    /// A process that holds this configuration: the one that last served `urn`, if nothing has changed.
    pub async fn session(&self, urn: &Urn, form: &dyn Form, configuration: Value) -> Result<Arc<Session>> {
        let idle = self.idle.lock().remove(urn);
        match idle {
            Some(session) if session.holds(&configuration) => return Ok(session),
            Some(outdated) => retire(outdated).await,
            None => {}
        }
        let spare = self.spare.lock().await.take().filter(|spare| spare.is_usable());
        let connection = match spare {
            Some(connection) => connection,
            None => self.launch().await?,
        };
        let session = Session::new(connection, self.catalog.clone(), self.events().clone(), configuration);
        session.configure(urn, form).await?;
        Ok(session.into())
    }

    /// Keeps a process for the next run of this command.
    pub fn release(&self, urn: &Urn, session: Arc<Session>) {
        self.idle.lock().insert(urn.clone(), session);
    }

    pub async fn shut_down(&self) {
        let mut spare = self.spare.lock().await;
        let running: Vec<_> = self.started.lock().drain(..).filter_map(|started| started.upgrade()).collect();
        futures::future::join_all(running.iter().map(|connection| connection.shut_down())).await;
        *spare = None;
        self.idle.lock().clear();
    }

    /// Functions and validation need no configuration, so any process will do.
    async fn any_process(&self) -> Result<Arc<Connection>> {
        let mut spare = self.spare.lock().await;
        let running =
            self.started.lock().iter().filter_map(Weak::upgrade).find(|running| running.is_usable());
        match running {
            Some(connection) => Ok(connection),
            None => Ok(spare.insert(self.launch().await?).clone()),
        }
    }

    async fn launch(&self) -> Result<Arc<Connection>> {
        let connection = Arc::new(self.launcher.launch().await?);
        if !self.catalog.abilities().needs_no_schema_call {
            connection.call::<Empty>(Method::SCHEMA, Empty {}).await?;
        }
        self.started.lock().push(Arc::downgrade(&connection));
        Ok(connection)
    }
}

/// A process that a function call is still using ends when that call drops it.
async fn retire(session: Arc<Session>) {
    if let Some(connection) = Arc::into_inner(session).and_then(|session| Arc::into_inner(session.connection))
    {
        connection.shut_down().await;
    }
}

/// A cache that cannot be written only costs time.
pub fn save_to_cache(file: &Path, bytes: &[u8]) {
    let _ = file
        .parent()
        .map_or(Ok(()), std::fs::create_dir_all)
        .and_then(|()| plumb_os::write_atomic(file, bytes));
}

#[async_trait]
impl ProviderSchemas for Plugin {
    fn configuration(&self) -> Result<Arc<Schema>> {
        Ok(self.catalog.configuration.clone())
    }

    fn schema(&self, kind: SchemaKind, type_name: &str) -> Result<Option<Arc<Schema>>> {
        self.catalog.schema(kind, type_name)
    }

    fn type_names(&self, kind: SchemaKind) -> Vec<Text> {
        self.catalog.names(kind).map(Text::from).collect()
    }

    async fn validate(&self, kind: SchemaKind, type_name: &str, config: &Value) -> Result<()> {
        let schema = self.catalog.schema(kind, type_name)?;
        let schema = schema.ok_or_else(|| failure!("the provider `{}` has no `{type_name}`", self.name()))?;
        let config = wire::encode(&with_empty_blocks(&schema.block, config), schema.ty())?;
        let request = BlockRequest { type_name: type_name.to_owned(), config, abilities: ABILITIES };
        let reply: Verdict = self.any_process().await?.call(validation_of(kind), request).await?;
        Audience::general(&Events::discarded()).hear(&reply.diagnostics)
    }

    fn function(&self, name: &str) -> Result<Option<Arc<Function>>> {
        Ok(self.catalog.function(name)?.map(Arc::new))
    }

    async fn call_function(&self, name: &str, arguments: Vec<Value>) -> Result<Value> {
        let function = self.catalog.function(name)?;
        let function =
            function.ok_or_else(|| failure!("the provider `{}` has no function `{name}`", self.name()))?;
        let parameter = |position: usize| function.parameters.get(position).or(function.variadic.as_ref());
        let mut request = FunctionRequest { name: name.to_owned(), arguments: Vec::new() };
        for (position, argument) in arguments.iter().enumerate() {
            let parameter =
                parameter(position).ok_or_else(|| failure!("`{name}` was given too many arguments"))?;
            request.arguments.extend(wire::encode(argument, &parameter.ty)?);
        }
        let reply: FunctionReply = self.any_process().await?.call(Method::FUNCTION, request).await?;
        let Some(error) = reply.error else { return wire::decode(reply.result.as_ref(), &function.returns) };
        match error.argument.and_then(|position| parameter(position.try_into().ok()?)) {
            Some(parameter) => bail!("the argument `{}` is not valid: {}", parameter.name, error.text),
            None => bail!("{}", error.text),
        }
    }
}
