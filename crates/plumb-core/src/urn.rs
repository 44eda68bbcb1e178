use std::{borrow::Borrow, fmt, str::FromStr};

use serde::{Deserialize, Serialize};

use crate::{Text, text::shared};

/// The type of the resource at the root of every stack.
pub const STACK_TYPE: &str = "pulumi:pulumi:Stack";
/// What the type of a provider resource starts with; the package's name follows.
pub const PROVIDER_TYPE_PREFIX: &str = "pulumi:providers:";

const PREFIX: &str = "urn:pulumi:";

/// A resource's identity: `urn:pulumi:<stack>::<project>::<parent types>$<type>::<name>`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct Urn(Text);

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a URN of the form `urn:pulumi:STACK::PROJECT::TYPE::NAME`")]
pub struct InvalidUrn(String);

impl Urn {
    /// The URN of a resource under `parent`. The root stack's type is left out of its children's.
    pub fn new(stack: &str, project: &str, parent: Option<&Urn>, ty: &str, name: &str) -> Self {
        match parent.map(Urn::qualified_type).filter(|parent| *parent != STACK_TYPE) {
            Some(parent) => Self::from_parts(stack, project, &format!("{parent}${ty}"), name),
            None => Self::from_parts(stack, project, ty, name),
        }
    }

    pub fn from_parts(stack: &str, project: &str, qualified_type: &str, name: &str) -> Self {
        Self(format!("{PREFIX}{stack}::{project}::{qualified_type}::{name}").into())
    }

    /// The URN of a stack's root resource.
    pub fn root(stack: &str, project: &str) -> Self {
        Self::from_parts(stack, project, STACK_TYPE, &format!("{project}-{stack}"))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub fn stack(&self) -> &str {
        self.part(0)
    }

    pub fn project(&self) -> &str {
        self.part(1)
    }

    /// The types of the parents and of the resource itself, joined by `$`.
    pub fn qualified_type(&self) -> &str {
        self.part(2)
    }

    /// The resource's own type.
    pub fn ty(&self) -> &str {
        self.qualified_type().rsplit('$').next().unwrap_or_default()
    }

    pub fn name(&self) -> &str {
        self.part(3)
    }

    pub fn is_root(&self) -> bool {
        self.qualified_type() == STACK_TYPE
    }

    pub fn is_provider(&self) -> bool {
        self.ty().starts_with(PROVIDER_TYPE_PREFIX)
    }

    /// Whether this is a provider that the engine made from the stack's configuration.
    pub fn is_default_provider(&self) -> bool {
        self.is_provider() && (self.name() == "default" || self.name().starts_with("default_"))
    }

    // The name comes last and may itself contain `::`.
    fn part(&self, index: usize) -> &str {
        self.0[PREFIX.len()..].splitn(4, "::").nth(index).unwrap_or_default()
    }
}

/// The package that a type or function token belongs to. For a provider's type, the one it provides.
pub fn package_of(token: &str) -> &str {
    token.strip_prefix(PROVIDER_TYPE_PREFIX).unwrap_or_else(|| token.split(':').next().unwrap_or_default())
}

impl FromStr for Urn {
    type Err = InvalidUrn;

    fn from_str(text: &str) -> Result<Self, InvalidUrn> {
        match text.strip_prefix(PREFIX) {
            Some(rest) if rest.splitn(4, "::").count() == 4 => Ok(Self(shared(text))),
            _ => Err(InvalidUrn(text.to_owned())),
        }
    }
}

impl TryFrom<String> for Urn {
    type Error = InvalidUrn;

    fn try_from(text: String) -> Result<Self, InvalidUrn> {
        text.parse()
    }
}

impl Borrow<str> for Urn {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Urn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// One configured provider: `<urn>::<id>`. A provider that is replaced keeps its URN and gets a new ID.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct ProviderRef {
    pub urn: Urn,
    /// [`crate::json::UNKNOWN`] in a preview, for a provider that is yet to be created.
    pub id: Text,
}

#[derive(Debug, thiserror::Error)]
#[error("`{0}` is not a provider reference of the form `URN::ID`")]
pub struct InvalidProviderRef(String);

impl FromStr for ProviderRef {
    type Err = InvalidProviderRef;

    fn from_str(text: &str) -> Result<Self, InvalidProviderRef> {
        text.rsplit_once("::")
            .and_then(|(urn, id)| {
                Some(Self { urn: urn.parse().ok().filter(Urn::is_provider)?, id: shared(id) })
            })
            .ok_or_else(|| InvalidProviderRef(text.to_owned()))
    }
}

impl TryFrom<String> for ProviderRef {
    type Error = InvalidProviderRef;

    fn try_from(text: String) -> Result<Self, InvalidProviderRef> {
        text.parse()
    }
}

impl From<ProviderRef> for String {
    fn from(reference: ProviderRef) -> Self {
        reference.to_string()
    }
}

impl fmt::Display for ProviderRef {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}::{}", self.urn, self.id)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_may_contain_the_separator() {
        let parent = Urn::new("dev", "demo", Some(&Urn::root("dev", "demo")), "my:mod:Group", "g");
        let urn = Urn::new("dev", "demo", Some(&parent), "lab:index:Thing", "a::b");
        assert_eq!(urn.as_str(), "urn:pulumi:dev::demo::my:mod:Group$lab:index:Thing::a::b");
        assert_eq!((urn.ty(), urn.name()), ("lab:index:Thing", "a::b"));
        assert!("urn:pulumi:dev::demo::a".parse::<Urn>().is_err());
    }
}
