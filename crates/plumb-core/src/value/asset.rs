use super::Map;
use crate::Text;

/// One file's worth of bytes.
#[derive(Clone, Debug, PartialEq)]
pub struct Asset {
    /// The hex SHA-256 of the content. The front end fills it in before it registers a resource.
    pub hash: Option<Text>,
    pub source: AssetSource,
}

#[derive(Clone, Debug, PartialEq)]
pub enum AssetSource {
    Text(Text),
    Path(Text),
    Uri(Text),
    /// Only the hash is known.
    Absent,
}

/// A collection of files.
#[derive(Clone, Debug, PartialEq)]
pub struct Archive {
    /// The hex SHA-256 of the content. The front end fills it in before it registers a resource.
    pub hash: Option<Text>,
    pub source: ArchiveSource,
}

#[derive(Clone, Debug, PartialEq)]
pub enum ArchiveSource {
    /// Assets and archives by name.
    Assets(Map),
    Path(Text),
    Uri(Text),
    /// Only the hash is known.
    Absent,
}
