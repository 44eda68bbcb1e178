//! The parameter that turns the plugin `terraform-provider` into one package.

use std::path::Path;

use clap::Parser;
use plumb_core::{Context, Failure, FailureKind, PackageSpec, Parameter, Result, bail, failure};
use plumb_registry::{Constraints, ProviderSource, Version, parse_version};
use serde::{Deserialize, Serialize};

/// The plugin that Pulumi uses for "any Terraform provider". plumb stands in for it.
pub const BRIDGE_PLUGIN: &str = "terraform-provider";
/// The release of that plugin that new packages name, which `pulumi` would fetch to run them.
const BRIDGE_VERSION: &str = "1.0.2";

#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    #[serde(skip_serializing_if = "Option::is_none")]
    remote: Option<Remote>,
    #[serde(skip_serializing_if = "Option::is_none")]
    local: Option<Local>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    includes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    excludes: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    provider_name: Option<String>,
}

#[derive(Deserialize, Serialize)]
struct Remote {
    url: String,
    version: String,
}

#[derive(Deserialize, Serialize)]
struct Local {
    path: String,
}

pub enum Location<'a> {
    Remote(ProviderSource, Version),
    Local(&'a Path),
}

impl Settings {
    pub fn of(spec: &PackageSpec) -> Result<Self> {
        let parameter = spec.parameter.as_ref().ok_or_else(|| {
            failure!("`{BRIDGE_PLUGIN}` needs to be told which provider")
                .with_hint(format!("add one with `plumb package add {BRIDGE_PLUGIN} hashicorp/random`"))
        })?;
        serde_json::from_slice(&parameter.value)
            .with_context(|| format!("the parameter of `{spec}` is not valid"))
    }

    pub fn location(&self) -> Result<Location<'_>> {
        match (&self.remote, &self.local) {
            (Some(Remote { url, version }), None) => {
                let version =
                    parse_version(version).ok_or_else(|| failure!("`{version}` is not a version"))?;
                Ok(Location::Remote(url.parse()?, version))
            }
            (None, Some(local)) => Ok(Location::Local(Path::new(&local.path))),
            _ => bail!("the parameter of `{BRIDGE_PLUGIN}` must have either `remote` or `local`"),
        }
    }

    /// Whether the package has the type or function that Terraform calls `name`.
    pub fn admits(&self, name: &str) -> bool {
        let lists = |names: &[String]| names.iter().any(|listed| listed == name);
        !lists(&self.excludes) && (self.includes.is_empty() || lists(&self.includes))
    }
}

/// What a user asks for after `package add terraform-provider`.
#[derive(Parser)]
#[command(name = BRIDGE_PLUGIN, no_binary_name = true, disable_help_flag = true)]
pub struct Request {
    source: String,
    version: Option<String>,
    #[arg(long)]
    provider_name: Option<String>,
    #[arg(long, value_delimiter = ',')]
    include: Vec<String>,
    #[arg(long, value_delimiter = ',')]
    exclude: Vec<String>,
}

impl Request {
    pub fn parse(arguments: &[String]) -> Result<Self> {
        let request = Self::try_parse_from(arguments).map_err(|error| {
            let text = error.to_string();
            Failure::new(text.trim_start_matches("error: ").split("\n\n").next().unwrap_or_default())
                .with_hint(format!(
                    "write it as `{BRIDGE_PLUGIN} hashicorp/random 3.9.0`, or give the path of a provider"
                ))
                .of_kind(FailureKind::Usage)
        })?;
        if let Some(name) = request.include.iter().find(|name| request.exclude.contains(name)) {
            bail!("`{name}` is both included and excluded");
        }
        let is_name = |name: &str| {
            name.starts_with(|c: char| c.is_ascii_alphabetic())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
        };
        if let Some(name) = request.provider_name.as_deref().filter(|name| !is_name(name)) {
            bail!("`{name}` cannot name a package: use letters, digits, `-` and `_`");
        }
        Ok(request)
    }

    pub fn path(&self) -> Option<&Path> {
        Some(Path::new(&self.source)).filter(|path| path.is_absolute() || self.source.starts_with('.'))
    }

    pub fn source_and_constraints(&self) -> Result<(ProviderSource, Constraints)> {
        Ok((self.source.parse()?, self.version.as_deref().unwrap_or_default().parse()?))
    }

    pub fn of_local(&self, path: &Path) -> Result<PackageSpec> {
        if self.version.is_some() {
            bail!("a provider that is given by its path takes no version");
        }
        let (name, version) = name_and_version(path)?;
        self.spec(
            &name,
            &version,
            Settings { local: Some(Local { path: self.source.clone() }), ..Settings::default() },
        )
    }

    pub fn of_remote(&self, source: &ProviderSource, version: &Version) -> Result<PackageSpec> {
        let remote = Remote { url: source.to_string(), version: version.to_string() };
        self.spec(source.name(), version, Settings { remote: Some(remote), ..Settings::default() })
    }

    fn spec(&self, name: &str, version: &Version, location: Settings) -> Result<PackageSpec> {
        let provider_name = self.provider_name.clone();
        let settings = Settings {
            includes: self.include.clone(),
            excludes: self.exclude.clone(),
            provider_name,
            ..location
        };
        let parameter = Parameter {
            name: self.provider_name.as_deref().unwrap_or(name).into(),
            version: version.to_string().into(),
            value: serde_json::to_vec(&settings)?,
        };
        Ok(PackageSpec {
            version: Some(BRIDGE_VERSION.into()),
            parameter: Some(parameter),
            ..PackageSpec::named(BRIDGE_PLUGIN)
        })
    }
}

/// Reads `terraform-provider-NAME`, which may go on with `_vVERSION`.
pub fn name_and_version(program: &Path) -> Result<(String, Version)> {
    let file = program.file_name().unwrap_or_default().to_string_lossy();
    let rest =
        file.trim_end_matches(".exe").strip_prefix("terraform-provider-").filter(|rest| !rest.is_empty());
    let mut parts = rest
        .ok_or_else(|| failure!("a provider's program is named `terraform-provider-NAME`, not `{file}`"))?
        .split('_');
    let name = parts.next().unwrap_or_default().to_owned();
    Ok((name, parts.next().and_then(parse_version).unwrap_or(Version::new(0, 0, 0))))
}
