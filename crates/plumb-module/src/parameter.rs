//! The parameter that turns the plugin `terraform-module` into one package.

use plumb_core::{Context, FailureKind, PackageSpec, Parameter, Result, bail, failure};
use plumb_hcl::Origin;
use plumb_registry::{ModulePackage, ModuleSource};
use serde::{Deserialize, Serialize};

/// The plugin that Pulumi uses for Terraform modules. plumb stands in for it.
pub const MODULE_PLUGIN: &str = "terraform-module";
/// An SDK must name a version of its plugin, and one of its own, even for a module that has none.
const NO_VERSION: &str = "0.0.1";

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Stored {
    module: String,
    #[serde(default)]
    version: String,
    package_name: String,
}

/// What a user asks for after `package add terraform-module`.
pub struct Request {
    pub source: String,
    pub version: Option<String>,
    pub name: String,
}

impl Request {
    pub fn parse(arguments: &[String]) -> Result<Self> {
        let (source, version, name) = match arguments {
            [source, name] => (source.clone(), None, name.clone()),
            [source, version, name] => (source.clone(), Some(version.clone()), name.clone()),
            _ => {
                return Err(usage(failure!(
                    "`{MODULE_PLUGIN}` takes a source, perhaps a version, and a name"
                )));
            }
        };
        if !plumb_schema::is_package_name(&name) {
            return Err(usage(failure!("`{name}` cannot name a package: use letters, digits, `-` and `_`")));
        }
        Ok(Self { source, version, name })
    }

    /// The arguments that ask for it again.
    pub fn arguments(self) -> Vec<String> {
        [Some(self.source), self.version, Some(self.name)].into_iter().flatten().collect()
    }

    /// Whether the source is a path from the working folder.
    pub fn is_relative(&self) -> bool {
        matches!(self.source.parse(), Ok(ModuleSource::Local(_)))
    }

    /// Only a registry's modules have versions.
    pub fn is_of_registry(&self) -> bool {
        matches!(
            self.source.parse(),
            Ok(ModuleSource::Packaged { package: ModulePackage::Registry { .. }, .. })
        )
    }

    pub(crate) fn origin(&self) -> Origin {
        let version = self.version.as_deref().map(Into::into);
        Origin { package: self.name.as_str().into(), source: self.source.as_str().into(), version }
    }
}

fn usage(failure: plumb_core::Failure) -> plumb_core::Failure {
    let hint = format!(
        "write it as `{MODULE_PLUGIN} terraform-aws-modules/vpc/aws 6.0.0 vpc`, or `{MODULE_PLUGIN} ./net net`"
    );
    failure.with_hint(hint).of_kind(FailureKind::Usage)
}

pub fn spec(Origin { package, source, version }: &Origin) -> Result<PackageSpec> {
    let stored = Stored {
        module: source.to_string(),
        version: version.as_deref().unwrap_or_default().into(),
        package_name: package.to_string(),
    };
    let version = version.clone().unwrap_or_else(|| NO_VERSION.into());
    let parameter = Parameter { name: package.clone(), version, value: serde_json::to_vec(&stored)? };
    Ok(PackageSpec {
        version: Some(NO_VERSION.into()),
        parameter: Some(parameter),
        ..PackageSpec::named(MODULE_PLUGIN)
    })
}

pub fn origin(spec: &PackageSpec) -> Result<Origin> {
    let Some(parameter) = &spec.parameter else {
        return Err(usage(failure!("`{MODULE_PLUGIN}` needs to be told which module")));
    };
    let Stored { module, version, package_name } = serde_json::from_slice(&parameter.value)
        .with_context(|| format!("the parameter of `{spec}` is not valid"))?;
    // It names the folder that the module is installed in.
    if !plumb_schema::is_package_name(&package_name) {
        bail!("`{package_name}` cannot name a package");
    }
    let version = (!version.is_empty()).then(|| version.into());
    Ok(Origin { package: package_name.into(), source: module.into(), version })
}
