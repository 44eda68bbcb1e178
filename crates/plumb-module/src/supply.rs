//! Where the settings of a module's providers come from.

use std::{collections::BTreeMap, sync::Arc};

use plumb_core::{
    Context, Invocation, Map, Monitor, PROVIDER_TYPE_PREFIX, PackageSpec, ProviderChoice, ProviderRef,
    Reference, Result, Text, Value, async_trait, bail, failure,
};
use plumb_cty::{Block, Nesting, SchemaSource};
use plumb_hcl::Supplier;

use crate::Modules;

/// The Terraform providers whose Pulumi packages have another name.
const PULUMI_NAMES: [(&str, &str); 3] = [("azurerm", "azure"), ("google", "gcp"), ("google-beta", "gcp")];

pub struct Supply {
    pub host: Modules,
    pub monitor: Arc<dyn Monitor>,
    /// The inputs of the package's own provider.
    pub given: Map,
    /// The component's providers, by package.
    pub providers: BTreeMap<Text, ProviderRef>,
}

#[async_trait]
impl Supplier for Supply {
    async fn settings(&self, name: &str, package: &PackageSpec) -> Result<Map> {
        let Some(schemas) = self.host.0.terraform.schemas(package).await? else { return Ok(Map::new()) };
        let (settings, block) = (self.find(name, package).await?, &schemas.configuration()?.block);
        let fitted = match settings.reveal() {
            Value::Unknown(_) => {
                Ok(block.attributes.keys().map(|name| (name.clone(), Value::UNKNOWN)).collect())
            }
            Value::Map(map) => fitted(map, block),
            _ => Err(failure!("they must be an object")),
        };
        let fitted =
            fitted.with_context(|| format!("the settings for the module's provider `{name}` are wrong"))?;
        let mark = |value: Value| if settings.is_secret() { value.into_secret() } else { value };
        Ok(fitted.into_iter().map(|(name, value)| (name, mark(value))).collect())
    }
}

impl Supply {
    /// The first there is of: what the package's provider is given, the component's provider, the stack's settings.
    async fn find(&self, name: &str, package: &PackageSpec) -> Result<Value> {
        if let Some(given) = self.given.get(name) {
            return Ok(given.clone());
        }
        if name.contains('.') {
            return Err(failure!("the module needs the provider configuration `{name}`").with_hint(format!(
                "give the component a `Provider` of its own package, with `{name}` set"
            )));
        }
        let renamed = PULUMI_NAMES.iter().find(|(own, _)| *own == name).map(|(_, renamed)| *renamed);
        for name in std::iter::once(name).chain(renamed) {
            if let Some(provider) = self.providers.get(name) {
                return self
                    .ask(name, ProviderChoice { explicit: Some(provider.clone()), package: None })
                    .await;
            }
        }
        // A default provider reads the stack's settings under Pulumi's names, and refuses to exist if it is disabled.
        let config = &self.monitor.run().config;
        let is_set = |name: &str| !config.of_package(name).is_empty();
        if let Some(renamed) = renamed.filter(|renamed| !is_set(name) && is_set(renamed)) {
            return self.ask(renamed, ProviderChoice::default()).await;
        }
        if !is_set(name) && config.get("pulumi:disable-default-providers").is_none() {
            return Ok(Map::new().into());
        }
        let arguments = package.terraform_source.iter().chain(&package.version).map(|word| word.to_string());
        let bridged = self.host.0.terraform.parameterize(&arguments.collect::<Vec<_>>()).await?;
        self.ask(name, ProviderChoice { explicit: None, package: Some(bridged) }).await
    }

    async fn ask(&self, package: &str, provider: ProviderChoice) -> Result<Value> {
        let receiver = provider.explicit.iter().map(|ProviderRef { urn, id }| {
            let reference = Reference { urn: urn.clone(), id: id.clone().into(), package_version: "".into() };
            ("__self__", Value::Reference(reference.into()))
        });
        let token = format!("{PROVIDER_TYPE_PREFIX}{package}/terraformConfig").into();
        let call = Invocation { token, arguments: receiver.collect(), provider, ..Invocation::default() };
        let returned = (self.monitor.call(call).await)
            .with_context(|| format!("cannot get the settings of the provider `{package}` for the module"))?;
        match returned.values.get("result") {
            Some(result) => Ok(result.without_outputs(&mut Vec::new())),
            None if returned.unknown || self.monitor.run().preview => Ok(Value::UNKNOWN),
            None => bail!("the provider `{package}` did not give its settings"),
        }
    }
}

/// The settings that say anything, with one object in place of a list of blocks made into that list.
fn fitted(settings: &Map, block: &Block) -> Result<Map> {
    let is_unset = |value: &Value| value.is_null() || value.as_list().is_some_and(<[_]>::is_empty);
    let fit = |(name, value): (&Text, &Value)| {
        let known = || block.attributes.keys().chain(block.blocks.keys()).map(|name| &**name);
        let Some(nested) = block.blocks.get(name) else {
            if block.attributes.contains_key(name) {
                return Ok((name.clone(), value.clone()));
            }
            return Err(failure!("there is no setting `{name}`").suggesting(name, known()));
        };
        let each = |item: &Value| match item.reveal() {
            Value::Map(map) => Ok(Value::from(fitted(map, &nested.block)?).marked_like(item)),
            _ => Ok(item.clone()),
        };
        let fitted = match (nested.nesting, value.reveal()) {
            (Nesting::List | Nesting::Set, Value::Map(_)) => Value::list([each(value)?]),
            (Nesting::List | Nesting::Set, Value::List(items) | Value::Set(items)) => {
                Value::from(items.iter().map(each).collect::<Result<Vec<_>>>()?).marked_like(value)
            }
            (Nesting::Map, _) => value.clone(),
            _ => each(value)?,
        };
        Ok((name.clone(), fitted))
    };
    settings.iter().filter(|(_, value)| !is_unset(value.reveal())).map(fit).collect()
}
