use std::{collections::BTreeMap, sync::Arc};

use plumb_core::{Context, Diagnostic, Failure, FailureKind, Map, Result, Snapshot, bail, failure};
use plumb_store::{Condition, Store};
use serde::{Deserialize, Serialize};

use crate::{
    Backend, Deployment, Options, Overview, StackName,
    checkpoint::{self, Fetched, READ_ATTEMPTS},
    format::{holds_secret, open_key, open_outputs},
    journal::{self, Listed},
    layout::Keys,
};

pub type Tags = BTreeMap<String, String>;

/// One stack of a backend. Reading it takes no lock, and sees a whole state even during an update.
#[derive(Clone)]
pub struct Stack {
    pub(crate) backend: Backend,
    pub(crate) keys: Arc<Keys>,
    name: StackName,
}

#[derive(Serialize, Deserialize)]
struct TagsFile {
    version: u32,
    tags: Option<Tags>,
}

impl Stack {
    pub(crate) fn new(backend: Backend, name: StackName) -> Self {
        Self { keys: Arc::new(backend.layout.keys(&name)), backend, name }
    }

    pub fn name(&self) -> &StackName {
        &self.name
    }

    pub fn backend(&self) -> &Backend {
        &self.backend
    }

    /// Where a user would find its checkpoint.
    pub fn location(&self) -> String {
        self.store().locate(&self.keys.checkpoint)
    }

    /// The current state, still sealed: the checkpoint, plus the journal of a running or interrupted update.
    pub async fn read(&self) -> Result<Deployment> {
        self.read_from(self.survey().await?).await
    }

    /// The current state, decrypted and checked, for the engine.
    pub async fn load(&self) -> Result<Snapshot> {
        self.open(&self.read().await?).await
    }

    /// Far cheaper than [`Self::read`], unless there is a journal to fold.
    pub async fn overview(&self) -> Result<Overview> {
        match self.survey().await? {
            (Some(fetched), journals) if !journals.iter().any(Listed::is_open) => {
                fetched.decode(self, Overview::of_checkpoint).await
            }
            survey => Ok(Overview::of(&self.read_from(survey).await?)),
        }
    }

    /// The stack's outputs. Unless `decrypt` is set, each secret is a secret null and no key is needed.
    pub async fn outputs(&self, decrypt: bool) -> Result<Map> {
        let Overview { root: Some(root), secrets_provider, .. } = self.overview().await? else {
            return Ok(Map::new());
        };
        if decrypt && holds_secret(&root.outputs, "ciphertext") {
            return open_outputs(
                &root,
                Some(&open_key(secrets_provider.as_ref(), self.backend.keyring()).await?),
            );
        }
        open_outputs(&root, None)
    }

    pub async fn tags(&self) -> Result<Tags> {
        let Some(object) = self.store().get(&self.keys.tags).await? else { return Ok(Tags::new()) };
        let file: TagsFile = serde_json::from_slice(&object.bytes)
            .with_context(|| format!("cannot read `{}`", self.store().locate(&self.keys.tags)))?;
        Ok(file.tags.unwrap_or_default())
    }

    pub async fn set_tags(&self, tags: &Tags) -> Result<()> {
        if tags.is_empty() {
            return self.store().delete(&self.keys.tags).await;
        }
        let json = serde_json::to_vec(&TagsFile { version: 1, tags: Some(tags.clone()) })?;
        self.store().put(&self.keys.tags, json.into(), Condition::Always).await.map(drop)
    }

    /// The checkpoint and the journals. They are listed first, so the checkpoint is never the older.
    pub(crate) async fn survey(&self) -> Result<(Option<Fetched>, Vec<Listed>)> {
        let (variants, journals) = tokio::try_join!(checkpoint::variants(self), journal::list(self))?;
        Ok((checkpoint::fetch(self, variants).await?, journals))
    }

    async fn read_from(&self, mut survey: (Option<Fetched>, Vec<Listed>)) -> Result<Deployment> {
        for _ in 0..READ_ATTEMPTS {
            let (Some(fetched), journals) = survey else { return Err(self.not_found()) };
            if let Some(current) = journal::replay(self, &fetched, &journals).await? {
                current.orphans.iter().for_each(|orphan| self.notify(orphan.report(None)));
                return Ok(current.deployment);
            }
            survey = self.survey().await?;
        }
        bail!("the journal in `{}` lacks a segment", self.store().locate(&self.keys.journals))
    }

    pub(crate) async fn open(&self, deployment: &Deployment) -> Result<Snapshot> {
        deployment.check_deployable()?;
        if self.options().check_integrity {
            deployment.verify().hint("run `plumb state repair`")?;
        }
        deployment.open(self.backend.keyring()).await
    }

    pub(crate) fn store(&self) -> &dyn Store {
        &*self.backend.store
    }

    pub(crate) fn options(&self) -> &Options {
        &self.backend.options
    }

    pub(crate) fn notify(&self, notice: Diagnostic) {
        (self.options().notify)(notice);
    }

    // Pulumi's Automation API tells this failure, and the next, by their words.
    pub(crate) fn not_found(&self) -> Failure {
        failure!("no stack named '{}' found", self.name.stack())
            .with_hint("list the stacks with `plumb stack ls`, or create it with `plumb stack init`")
            .of_kind(FailureKind::NoStack)
    }

    pub(crate) fn already_exists(&self) -> Failure {
        failure!("stack '{}' already exists", self.name)
    }
}
