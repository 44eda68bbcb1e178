//! Where each object of a backend lives.

use crate::{Compression, StackName};

pub const META: &str = ".pulumi/meta.yaml";
pub const STACKS: &str = ".pulumi/stacks/";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// Before Pulumi 3.61, a backend had one set of stack names for all its projects.
    Legacy,
    ByProject,
}

/// The keys of one stack. Those of folders end in `/`.
#[derive(Clone, Debug)]
pub struct Keys {
    /// The name that the checkpoint records.
    pub stored_name: String,
    /// The checkpoint, before any suffix for compression.
    pub checkpoint: String,
    pub tags: String,
    pub locks: String,
    pub history: String,
    pub backups: String,
    /// Outside `locks`, where any file would block `pulumi`.
    pub journals: String,
}

impl Layout {
    pub fn keys(self, name: &StackName) -> Keys {
        let (path, stored_name) = match self {
            Self::Legacy => (name.stack().to_owned(), name.stack().to_owned()),
            Self::ByProject => (format!("{}/{}", name.project(), name.stack()), name.to_string()),
        };
        Keys {
            checkpoint: format!("{STACKS}{path}.json"),
            tags: format!("{STACKS}{path}.pulumi-tags"),
            locks: format!(".pulumi/locks/{stored_name}/"),
            history: format!(".pulumi/history/{path}/"),
            backups: format!(".pulumi/backups/{path}/"),
            journals: format!(".pulumi/journals/{path}/"),
            stored_name,
        }
    }
}

/// The project, if the key has one, and the stack whose checkpoint `key` is.
pub fn stack_of(key: &str) -> Option<(Option<&str>, &str)> {
    let path = Compression::strip_suffix(key.strip_prefix(STACKS)?).strip_suffix(".json")?;
    Some(path.split_once('/').map_or((None, path), |(project, stack)| (Some(project), stack)))
}
