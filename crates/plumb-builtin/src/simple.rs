//! A provider made of a schema and a few resource types. It validates and compares inputs for them.

use plumb_core::{
    Applied, Diff, Failure, INTERNAL_KEY, Map, Object, Operation, PlanRequest, Planned, PropertyPath,
    Provider, ReadRequest, Resource, Result, Returned, Subject, Text, Traits, Urn, Value, async_trait, bail,
    failure,
};
use plumb_schema::{Package, Properties, TypeKind};
use tokio_util::sync::CancellationToken;

pub struct Simple {
    schema: Package,
    types: Vec<(&'static str, Box<dyn ResourceType>)>,
    functions: Vec<(&'static str, Box<dyn Function>)>,
    cancelled: CancellationToken,
}

/// The life of one type of object. Inputs agree with the schema, and have its defaults.
#[async_trait]
pub trait ResourceType: Send + Sync {
    /// Refuses what the schema cannot. Any input may be unknown.
    fn validate(&self, _inputs: &Map) -> Result<()> {
        Ok(())
    }

    /// Whether a change to this input needs a new object.
    fn replaced_by(&self, input: &str) -> bool;

    /// Whether the old object and its replacement cannot exist side by side.
    fn deletes_first(&self) -> bool {
        false
    }

    /// The outputs as far as they can be told. `old` is given for an update.
    async fn predict(&self, inputs: &Map, old: Option<&Resource>) -> Result<Map>;

    async fn create(&self, call: Call<'_>) -> Result<Object>;

    async fn update(&self, call: Call<'_>, old: &Resource) -> Result<Object> {
        let outputs = self.predict(call.inputs, Some(old)).await?;
        Ok(Object { id: old.id.clone(), outputs, ..Object::default() })
    }

    async fn delete(&self, _call: Call<'_>) -> Result<()> {
        Ok(())
    }

    /// By default there is nothing to look at but the state.
    async fn read(&self, urn: &Urn, subject: Subject<'_>) -> Result<Option<Object>> {
        let Subject::Stored(stored) = subject else {
            bail!("a `{}` exists only in a stack's state, so it cannot be imported or read", urn.ty())
        };
        Ok(Some(Object { id: stored.id.clone(), outputs: stored.outputs.clone(), ..Object::default() }))
    }
}

#[async_trait]
pub trait Function: Send + Sync {
    async fn call(&self, arguments: &Map) -> Result<Map>;
}

/// One change to one object. For a deletion, the inputs are the stored ones.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub urn: &'a Urn,
    pub inputs: &'a Map,
    /// In seconds, or zero for none.
    pub timeout: f64,
    pub cancelled: &'a CancellationToken,
}

impl Simple {
    pub fn new(schema: &str) -> Result<Self> {
        let schema = Package::parse(schema)?;
        Ok(Self { schema, types: Vec::new(), functions: Vec::new(), cancelled: CancellationToken::new() })
    }

    pub fn with_type(mut self, token: &'static str, ty: impl ResourceType + 'static) -> Self {
        self.types.push((token, Box::new(ty)));
        self
    }

    pub fn with_function(mut self, token: &'static str, function: impl Function + 'static) -> Self {
        self.functions.push((token, Box::new(function)));
        self
    }

    fn type_of(&self, urn: &Urn) -> Result<(&dyn ResourceType, &Properties)> {
        let found = self.types.iter().find(|(token, _)| *token == urn.ty());
        let Some(((_, ty), schema)) = found.zip(self.schema.resource(urn.ty())?) else {
            let tokens: Vec<_> = self.schema.resources.tokens().collect();
            return Err(failure!("the package `{}` has no resource type `{}`", self.schema.name, urn.ty())
                .with_hint(format!("it has {}", tokens.join(", "))));
        };
        Ok((&**ty, &schema.inputs))
    }

    async fn change(&self, operation: Operation<'_>) -> Result<Option<Object>> {
        let urn = operation.urn();
        let (ty, _) = self.type_of(urn)?;
        let call = |inputs, timeout| Call { urn, inputs, timeout, cancelled: &self.cancelled };
        match operation {
            Operation::Create { planned, timeout, .. } => {
                ty.create(call(&planned.inputs, timeout)).await.map(Some)
            }
            Operation::Update { old, planned, timeout, .. } => {
                ty.update(call(&planned.inputs, timeout), old).await.map(Some)
            }
            Operation::Delete { old, timeout } => ty.delete(call(&old.inputs, timeout)).await.map(|()| None),
        }
    }
}

#[async_trait]
impl Provider for Simple {
    fn traits(&self) -> Traits {
        Traits { ids_identify: true, ..Traits::default() }
    }

    async fn plan_config(&self, _: &Urn, _: Option<&Resource>, inputs: &Map) -> Result<Planned> {
        // Settings under `pulumi:` are the engine's, and reach this provider only by their prefix.
        if self.schema.name.as_ref() == "pulumi" {
            return Ok(Planned::default());
        }
        match inputs.keys().find(|key| ![INTERNAL_KEY, "version"].contains(&&***key)) {
            Some(key) => bail!("the provider `{}` has no setting `{key}`", self.schema.name),
            None => Ok(Planned { inputs: inputs.clone(), ..Planned::default() }),
        }
    }

    async fn configure(&self, _: &Urn, _: &str, _: &Map) -> Result<()> {
        Ok(())
    }

    async fn read(&self, request: ReadRequest<'_>) -> Result<Option<Object>> {
        self.type_of(request.urn)?.0.read(request.urn, request.subject).await
    }

    async fn plan(&self, request: PlanRequest<'_>) -> Result<Planned> {
        let (ty, properties) = self.type_of(request.urn)?;
        let mut inputs = request.inputs.clone();
        if let Some(old) = request.old {
            for path in request.ignore_changes {
                inputs = path.keep_old(&old.inputs, &inputs)?;
            }
        }
        if request.purpose.validates() {
            inputs = conform(&inputs, properties)?;
            ty.validate(&inputs)?;
        }
        let mut diff = request.old.map(|old| Diff::between(&old.inputs, &inputs)).unwrap_or_default();
        for change in &mut diff.changes {
            change.replaces = change.path.root().is_some_and(|input| ty.replaced_by(input));
        }
        diff.delete_first = ty.deletes_first();
        Ok(Planned { inputs, diff, ..Planned::default() })
    }

    async fn predict(&self, operation: Operation<'_>) -> Result<Object> {
        let inputs = operation.planned().map(|planned| planned.inputs.clone()).unwrap_or_default();
        let outputs = self.type_of(operation.urn())?.0.predict(&inputs, operation.old()).await?;
        Ok(Object { id: operation.old().and_then(|old| old.id.clone()), outputs, ..Object::default() })
    }

    async fn apply(&self, operation: Operation<'_>) -> Applied {
        self.change(operation).await.map_or_else(Applied::from, Applied::Done)
    }

    async fn invoke(&self, token: &str, arguments: &Map, _preview: bool) -> Result<Returned> {
        let found = self.functions.iter().find(|(candidate, _)| *candidate == token);
        let Some(((_, function), schema)) = found.zip(self.schema.functions.get(token)?) else {
            bail!("plumb's `{}` package has no function `{token}`", self.schema.name)
        };
        if arguments.contains_unknown() {
            return Ok(Returned { unknown: true, ..Returned::default() });
        }
        let values = function.call(&conform(arguments, &schema.inputs)?).await?;
        Ok(Returned { values, ..Returned::default() })
    }

    async fn cancel(&self) {
        self.cancelled.cancel();
    }
}

/// The inputs with their defaults and without nulls, if they agree with the schema.
fn conform(inputs: &Map, properties: &Properties) -> Result<Map> {
    if let Some(stray) = inputs.keys().find(|key| properties.named(key).is_none()) {
        return Err(invalid(stray, "is not a property of this type").suggesting(stray, properties.names()));
    }
    let mut conformed = Map::new();
    for property in properties.iter() {
        let given = inputs.get(&property.name).filter(|value| !value.reveal().is_null());
        match given.unwrap_or(&property.default) {
            Value::Null if property.required => return Err(invalid(&property.name, "is required")),
            Value::Null => {}
            value => match misfit(value, &property.ty.kind) {
                Some(wanted) => return Err(invalid(&property.name, &format!("must hold {wanted}"))),
                None => conformed.insert(property.name.as_str(), value.clone()),
            },
        }
    }
    Ok(conformed)
}

/// What `value`, or a part of it, should have been.
fn misfit(value: &Value, kind: &TypeKind) -> Option<&'static str> {
    match (value.reveal(), kind) {
        (Value::Unknown(_), _) | (Value::String(_), TypeKind::String) | (Value::Bool(_), TypeKind::Bool) => {
            None
        }
        (Value::Number(number), TypeKind::Integer) if number.as_i64().is_some() => None,
        (Value::List(items), TypeKind::List(item)) => {
            items.iter().find_map(|value| misfit(value, &item.kind))
        }
        (Value::Map(map), TypeKind::Map(item)) => map.values().find_map(|value| misfit(value, &item.kind)),
        (_, TypeKind::String) => Some("text"),
        (_, TypeKind::Bool) => Some("`true` or `false`"),
        (_, TypeKind::Integer) => Some("a whole number"),
        (_, TypeKind::List(_)) => Some("a list"),
        (_, TypeKind::Map(_)) => Some("a map"),
        _ => None,
    }
}

/// A failure that lays the fault at one input.
pub fn invalid(input: &str, fault: &str) -> Failure {
    failure!("`{input}` {fault}").at_path(PropertyPath::key(input))
}

/// An input's text, if it is given and known. This exposes a secret.
pub fn revealed<'a>(inputs: &'a Map, key: &str) -> Option<&'a str> {
    inputs.get(key)?.reveal().as_str()
}

pub fn fresh_id() -> Text {
    uuid::Uuid::new_v4().to_string().into()
}
