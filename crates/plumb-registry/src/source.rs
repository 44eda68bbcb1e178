use std::{fmt, str::FromStr};

use plumb_core::{Failure, Result, Text, failure};

/// The registry of a source that names none.
pub const DEFAULT_HOST: &str = "registry.opentofu.org";
/// The registry that Terraform assumes.
pub const TERRAFORM_HOST: &str = "registry.terraform.io";
/// The provider of `terraform_data` and `terraform_remote_state`, which has no plugin.
pub const BUILTIN_SOURCE: &str = "terraform.io/builtin/terraform";

/// A provider's address, `host/namespace/type`, in lower case. Each part is safe in a path or a URL.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProviderSource(Text);

impl ProviderSource {
    /// The provider that a configuration means by a local name that it does not declare.
    pub fn implied(local_name: &str) -> Result<Self> {
        if local_name == "terraform" { BUILTIN_SOURCE } else { local_name }.parse()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn host(&self) -> &str {
        self.part(0)
    }

    pub fn namespace(&self) -> &str {
        self.part(1)
    }

    /// The last part, such as `aws`.
    pub fn name(&self) -> &str {
        self.part(2)
    }

    /// The provider of the same name in another registry.
    pub fn on_host(&self, host: &str) -> Result<Self> {
        format!("{host}/{}/{}", self.namespace(), self.name()).parse()
    }

    /// Whether it fits `[host/]namespace/type`, in which any part may be `*`.
    pub fn matches(&self, pattern: &str) -> bool {
        let mut parts: Vec<&str> = pattern.split('/').collect();
        if parts.len() == 2 {
            parts.insert(0, DEFAULT_HOST);
        }
        let fits = |(wanted, part): (&&str, &str)| *wanted == "*" || wanted.eq_ignore_ascii_case(part);
        parts.len() == 3 && parts.iter().zip(self.0.split('/')).all(fits)
    }

    fn part(&self, index: usize) -> &str {
        self.0.split('/').nth(index).unwrap_or_default()
    }
}

impl FromStr for ProviderSource {
    type Err = Failure;

    fn from_str(text: &str) -> Result<Self> {
        let invalid = || {
            failure!("`{text}` is not a provider source")
                .with_hint("write it as `[HOST/]NAMESPACE/TYPE`, such as `hashicorp/aws`")
        };
        let lower = text.to_lowercase();
        let (host, namespace, name) = match lower.split('/').collect::<Vec<_>>()[..] {
            [name] => (DEFAULT_HOST, "hashicorp", name),
            [namespace, name] => (DEFAULT_HOST, namespace, name),
            [host, namespace, name] => (host, namespace, name),
            _ => return Err(invalid()),
        };
        if !(is_host(host) && is_name(namespace) && is_name(name)) {
            return Err(invalid());
        }
        Ok(Self(format!("{}/{namespace}/{name}", host.trim_end_matches(":443")).into()))
    }
}

impl fmt::Display for ProviderSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Whether it can be a registry's host in an address, and so is safe in a path or a URL.
pub(crate) fn is_host(text: &str) -> bool {
    is_word(text, "-.:")
}

/// The same for any other part of an address.
pub(crate) fn is_name(text: &str) -> bool {
    is_word(text, "-_")
}

fn is_word(text: &str, marks: &str) -> bool {
    text.starts_with(char::is_alphanumeric) && text.chars().all(|c| c.is_alphanumeric() || marks.contains(c))
}

/// This machine as mirrors name it, such as `linux_amd64`.
pub fn platform() -> String {
    let (os, architecture) = plumb_plugin::platform();
    format!("{os}_{architecture}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_is_completed_and_cannot_name_a_folder() {
        let source: ProviderSource = "HashiCorp/AWS".parse().unwrap();
        assert_eq!(source.as_str(), "registry.opentofu.org/hashicorp/aws");
        assert!(
            source.matches("hashicorp/*") && source.matches("*/*/*") && !source.matches("example.com/*/*")
        );
        for text in ["", "../a/b", "a/../b", "a/b/c/d", "a/b c"] {
            assert!(text.parse::<ProviderSource>().is_err(), "{text}");
        }
    }
}
