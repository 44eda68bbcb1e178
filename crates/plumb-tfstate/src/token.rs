//! The type tokens of resources that go by Terraform's own names: `aws:resource:aws_vpc`.

use plumb_core::Text;

/// The kind of block that declares an object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Mode {
    Managed,
    Data,
    Ephemeral,
}

impl Mode {
    /// The word that opens such a block.
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Managed => "resource",
            Self::Data => "data",
            Self::Ephemeral => "ephemeral",
        }
    }
}

/// The package of the provider at `host/namespace/type`, which is its last part.
pub fn package(source: &str) -> &str {
    source.rsplit('/').next().unwrap_or(source)
}

/// The token for `type_name` of the provider at `source`.
pub fn token(source: &str, mode: Mode, type_name: &str) -> Text {
    format!("{}:{}:{type_name}", package(source), mode.keyword()).into()
}

/// The mode and the Terraform type in a token that [`token`] made.
pub fn parse(token: &str) -> Option<(Mode, &str)> {
    let (keyword, type_name) = token.split_once(':')?.1.split_once(':')?;
    let mode =
        [Mode::Managed, Mode::Data, Mode::Ephemeral].into_iter().find(|mode| mode.keyword() == keyword)?;
    Some((mode, type_name))
}
