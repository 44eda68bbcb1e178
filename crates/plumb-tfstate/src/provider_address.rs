use std::{fmt, str::FromStr};

use plumb_core::{Failure, Result, Text, failure};

use crate::{InstanceKey, ModulePath, address::words};

/// The registry that a source with no host belongs to.
pub const OPENTOFU_REGISTRY: &str = "registry.opentofu.org";
pub const TERRAFORM_REGISTRY: &str = "registry.terraform.io";

/// One configuration of a provider: `module.m.provider["host/namespace/type"].alias["key"]`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProviderAddress {
    /// The module that holds the `provider` block. It has no keys.
    pub module: ModulePath,
    /// `host/namespace/type`.
    pub source: Text,
    pub alias: Option<Text>,
    pub key: InstanceKey,
}

impl ProviderAddress {
    /// The last part of the source, such as `aws`.
    pub fn type_name(&self) -> &str {
        self.source.rsplit('/').next().unwrap_or_default()
    }

    /// The same configuration, whichever of the two public registries its provider came from.
    pub fn portable(&self) -> Self {
        Self { source: portable_source(&self.source).into(), ..self.clone() }
    }
}

/// A source without its host, if that is one of the two public registries.
pub fn portable_source(source: &str) -> &str {
    match source.split_once('/') {
        Some((OPENTOFU_REGISTRY | TERRAFORM_REGISTRY, rest)) => rest,
        _ => source,
    }
}

impl FromStr for ProviderAddress {
    type Err = Failure;

    /// A source with no host is read as OpenTofu's.
    fn from_str(text: &str) -> Result<Self> {
        let invalid = || failure!("`{text}` is not the address of a provider configuration");
        let words = words(text).ok_or_else(invalid)?;
        let (module, rest) = ModulePath::split_from(&words);
        let (source, rest) = match rest {
            [(keyword, InstanceKey::Name(source)), rest @ ..] if &**keyword == "provider" => (source, rest),
            [(keyword, InstanceKey::None), ..] if &**keyword == "provider" => {
                return Err(invalid().with_hint(
                    "this form is from Terraform 0.12; apply once with Terraform 0.13 to upgrade the state",
                ));
            }
            _ => return Err(invalid()),
        };
        let source = match source.split('/').count() {
            2 => format!("{OPENTOFU_REGISTRY}/{source}").into(),
            3 => source.clone(),
            _ => return Err(invalid()),
        };
        match rest {
            [] => Ok(Self { module, source, alias: None, key: InstanceKey::None }),
            [(alias, key)] => Ok(Self { module, source, alias: Some(alias.clone()), key: key.clone() }),
            _ => Err(invalid()),
        }
    }
}

impl fmt::Display for ProviderAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}provider{}", self.module.prefix(), InstanceKey::Name(self.source.clone()))?;
        self.alias.as_ref().map_or(Ok(()), |alias| write!(f, ".{alias}{}", self.key))
    }
}
