//! The two files that hold a deployment: a checkpoint, and what `stack export` writes.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use jiff::Timestamp;
use plumb_core::{
    Map, OperationId, Resource, Result, Slot, Snapshot, Text, Urn, Value, failure,
    json::{Encoded, read_document},
};
use serde::{Deserialize, Serialize};

use super::{Deployment, StoredOperation, StoredResource, UNDEPLOYABLE_FEATURES, resource::SEALED};
use crate::{SecretsProvider, StackName};

/// The type of the component that holds a snapshot's notes in a file, where `pulumi` keeps them too.
/// It is listed first, and is no resource as far as the rest of plumb knows.
pub const NOTES_TYPE: &str = "plumb:index:Notes";

const DEPLOYABLE_FEATURES: [&str; 4] = ["hooks", "refreshBeforeUpdate", "replaceWith", "taint"];

/// Says which journal a checkpoint came from. `pulumi` ignores it, and drops it when it writes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "holds", rename_all = "lowercase")]
pub enum Mark {
    /// The journal has nothing more.
    All { journal: String },
    /// The journal's first `segments`. The rest of it knows the checkpoint's entries and pending
    /// operations by these numbers.
    Part { journal: String, segments: usize, slots: Vec<Slot>, operations: Vec<OperationId> },
    /// No journal: it is an untouched copy of this stack, so a move that was cut short may go on.
    Copy { of: String },
}

#[derive(Serialize, Deserialize)]
#[serde(expecting = "a checkpoint")]
pub struct CheckpointFile<D> {
    pub version: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub features: Vec<String>,
    pub checkpoint: Checkpoint<D>,
    #[serde(skip_serializing_if = "Option::is_none")]
    plumb: Option<Mark>,
}

/// `pulumi stack import` writes these names with capitals. Any other name is refused, because to pass
/// over the resources would be to read an empty stack.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Checkpoint<D> {
    #[serde(default, alias = "Stack")]
    stack: String,
    /// Unused since configuration moved to the stack's own file.
    #[serde(rename = "config", alias = "Config", skip_serializing)]
    _config: Option<serde::de::IgnoredAny>,
    #[serde(alias = "Latest", skip_serializing_if = "Option::is_none")]
    pub latest: Option<D>,
}

#[derive(Serialize, Deserialize)]
#[serde(expecting = "an exported stack")]
struct ExportFile<D> {
    version: u32,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    features: Vec<String>,
    deployment: D,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Manifest {
    time: Option<Timestamp>,
    /// The hash of `version`. Both are empty, as they may be, since no version of Pulumi wrote the file.
    magic: String,
    version: String,
}

impl Manifest {
    /// Go writes the year 1 for a time that was never set.
    pub fn time(&self) -> Option<Timestamp> {
        self.time.filter(|time| *time > Timestamp::UNIX_EPOCH)
    }
}

#[derive(Default, Deserialize)]
#[serde(expecting = "a deployment")]
struct Read {
    #[serde(default)]
    manifest: Manifest,
    secrets_providers: Option<SecretsProvider>,
    resources: Option<Vec<StoredResource>>,
    pending_operations: Option<Vec<StoredOperation>>,
    #[serde(flatten)]
    extra: BTreeMap<Text, Value>,
}

#[derive(Serialize)]
struct Written<'a> {
    manifest: Manifest,
    #[serde(skip_serializing_if = "Option::is_none")]
    secrets_providers: Option<&'a SecretsProvider>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    resources: Vec<StoredResource>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pending_operations: Vec<StoredOperation>,
    #[serde(flatten)]
    extra: Encoded<'a, Map>,
}

pub fn parse_checkpoint(json: &[u8]) -> Result<(Deployment, Option<Mark>)> {
    let file: CheckpointFile<Read> = read_document(json)?;
    Ok((deployment(file.version, file.features, file.checkpoint.latest.unwrap_or_default())?, file.plumb))
}

pub fn parse_export(json: &[u8]) -> Result<Deployment> {
    let file: ExportFile<Read> = read_document(json)?;
    deployment(file.version, file.features, file.deployment)
}

pub fn check_version(version: u32, features: &[String]) -> Result<()> {
    if !(2..=4).contains(&version) {
        return Err(super::too_new(format!(
            "its format is version {version}, and plumb reads versions 2 to 4"
        )));
    }
    let known =
        |feature: &str| DEPLOYABLE_FEATURES.contains(&feature) || UNDEPLOYABLE_FEATURES.contains(&feature);
    match features.iter().find(|feature| !known(feature)) {
        Some(feature) => Err(failure!("it uses the feature `{feature}`, which plumb does not know")
            .with_hint("upgrade plumb, or keep using `pulumi` for this stack")),
        None => Ok(()),
    }
}

fn deployment(version: u32, features: Vec<String>, read: Read) -> Result<Deployment> {
    check_version(version, &features)?;
    let mut resources: Vec<_> = read.resources.into_iter().flatten().map(|stored| stored.0).collect();
    let notes = resources.extract_if(.., |resource| resource.urn.qualified_type() == NOTES_TYPE).last();
    Ok(Deployment {
        sealed: Snapshot {
            resources,
            pending: read.pending_operations.into_iter().flatten().map(Into::into).collect(),
            notes: notes.map(|holder| holder.outputs.clone()).unwrap_or_default(),
        },
        secrets: read.secrets_providers,
        time: read.manifest.time(),
        features,
        extra: read.extra.into_iter().collect(),
    })
}

pub fn export(deployment: &Deployment) -> Result<String> {
    let (version, features) = deployment.version();
    let mut json = Vec::new();
    let formatter = serde_json::ser::PrettyFormatter::with_indent(b"    ");
    ExportFile { version, features, deployment: deployment.written(None) }
        .serialize(&mut serde_json::Serializer::with_formatter(&mut json, formatter))?;
    json.push(b'\n');
    Ok(String::from_utf8(json)?)
}

impl Deployment {
    pub(crate) fn to_checkpoint(
        &self,
        name: &StackName,
        stored_name: &str,
        mark: Option<Mark>,
    ) -> impl Serialize {
        let (version, features) = self.version();
        let checkpoint = Checkpoint {
            stack: stored_name.to_owned(),
            _config: None,
            latest: Some(self.written(Some(name))),
        };
        CheckpointFile { version, features, checkpoint, plumb: mark }
    }

    fn written(&self, name: Option<&StackName>) -> Written<'_> {
        let Snapshot { resources, pending, notes } = &self.sealed;
        let holder = (!notes.is_empty()).then(|| {
            let (stack, project) = (name.map(|name| (name.stack(), name.project())))
                .or_else(|| resources.first().map(|resource| (resource.urn.stack(), resource.urn.project())))
                .unwrap_or(("plumb", "plumb"));
            let urn = Urn::from_parts(stack, project, NOTES_TYPE, "notes");
            Arc::new(Resource { outputs: notes.clone(), ..Resource::new(urn) })
        });
        let never = Timestamp::constant(-62_135_596_800, 0);
        Written {
            manifest: Manifest { time: self.time.or(Some(never)), ..Manifest::default() },
            secrets_providers: self.secrets.as_ref(),
            resources: holder.into_iter().chain(resources.iter().cloned()).map(StoredResource).collect(),
            pending_operations: pending.iter().map(Into::into).collect(),
            extra: Encoded(&self.extra, SEALED),
        }
    }

    /// Version 3, which every `pulumi` reads, unless a feature is in use that an old one would corrupt.
    fn version(&self) -> (u32, Vec<String>) {
        let kept =
            self.features.iter().map(String::as_str).filter(|name| UNDEPLOYABLE_FEATURES.contains(name));
        let mut features: BTreeSet<&str> = kept.collect();
        for resource in &self.sealed.resources {
            let settings = resource.settings();

            let used = [
                !settings.hooks.is_empty(),
                resource.refresh_first,
                !settings.replace_with.is_empty(),
                resource.taint,
            ];
            features.extend(
                DEPLOYABLE_FEATURES.into_iter().zip(used).filter_map(|(name, used)| used.then_some(name)),
            );
        }
        (if features.is_empty() { 3 } else { 4 }, features.into_iter().map(str::to_owned).collect())
    }
}

impl Mark {
    pub fn journal(&self) -> Option<&str> {
        match self {
            Self::All { journal } | Self::Part { journal, .. } => Some(journal),
            Self::Copy { .. } => None,
        }
    }
}
