use std::{collections::BTreeSet, sync::Arc};

use plumb_core::{Context, FailureKind, Map, Result, StackReader, async_trait, failure, text};
use plumb_store::{Condition, Store};
use serde::Deserialize;

use crate::{
    Deployment, Keyring, Options, SecretsProvider, Stack, StackName,
    checkpoint::{self, Head},
    layout::{Layout, META, STACKS, stack_of},
};

/// Stands for the project of a stack in the legacy layout, which records none.
pub(crate) const UNKNOWN_PROJECT: &str = "unknown";

/// A place where stacks are kept. Cloning shares it.
#[derive(Clone)]
pub struct Backend {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) options: Arc<Options>,
    pub(crate) layout: Layout,
    has_meta: bool,
}

#[derive(Deserialize)]
struct Meta {
    version: u32,
}

impl Backend {
    /// Opens the backend at one of Pulumi's URLs. This writes nothing.
    pub async fn open(url: &str, options: Options) -> Result<Self> {
        Self::on(plumb_store::open(url, &options.environment).await?, options).await
    }

    pub async fn on(store: Arc<dyn Store>, options: Options) -> Result<Self> {
        let meta = store.get(META).await?;
        let layout = match &meta {
            Some(meta) => {
                layout_in(&meta.bytes).with_context(|| format!("cannot use `{}`", store.locate(META)))?
            }
            None => {
                let stacks = store.list(STACKS).await?;
                let legacy = stacks.iter().any(|entry| matches!(stack_of(&entry.key), Some((None, _))));
                if legacy || options.legacy_layout { Layout::Legacy } else { Layout::ByProject }
            }
        };
        Ok(Self { store, options: Arc::new(options), layout, has_meta: meta.is_some() })
    }

    pub fn keyring(&self) -> &Keyring {
        &self.options.keyring
    }

    /// Whether stacks are kept without their projects, until [`Self::upgrade`].
    pub fn is_legacy(&self) -> bool {
        self.layout == Layout::Legacy
    }

    /// The stacks of one project, or of all, in order. The legacy layout lists all of its stacks.
    pub async fn list(&self, project: Option<&str>) -> Result<Vec<StackName>> {
        let scope =
            project.filter(|_| !self.is_legacy()).map(|project| format!("{project}/")).unwrap_or_default();
        let entries = self.store.list(&format!("{STACKS}{scope}")).await?;
        let names = entries.iter().filter_map(|entry| match (self.layout, stack_of(&entry.key)?) {
            (Layout::Legacy, (None, stack)) => StackName::new(project.unwrap_or(UNKNOWN_PROJECT), stack).ok(),
            (Layout::ByProject, (Some(project), stack)) => StackName::new(project, stack).ok(),
            _ => None,
        });
        Ok(names.collect::<BTreeSet<_>>().into_iter().collect())
    }

    pub async fn create(&self, name: &StackName, secrets: Option<&SecretsProvider>) -> Result<Stack> {
        let stack = self.handle(name);
        let mut deployment = Deployment::default();
        deployment.secrets = secrets.cloned();
        if checkpoint::variants(&stack).await?.is_empty() {
            self.prepare().await?;
            if Head::absent().write(&stack, deployment, None).await? {
                return Ok(stack);
            }
        }
        Err(stack.already_exists())
    }

    /// A stack that exists. If there is none, the failure is of the kind [`FailureKind::NoStack`].
    pub async fn stack(&self, name: &StackName) -> Result<Stack> {
        let stack = self.handle(name);
        if !checkpoint::variants(&stack).await?.is_empty() {
            return Ok(stack);
        }
        let known = self.list(Some(name.project())).await.unwrap_or_default();
        Err(stack.not_found().suggesting(name.stack(), known.iter().map(StackName::stack)))
    }

    /// A stack that may not exist, without asking the store. If it does not, reading or locking it fails.
    pub fn handle(&self, name: &StackName) -> Stack {
        Stack::new(self.clone(), name.clone())
    }

    /// Serves the stack references of a program in `project`.
    pub fn reader(&self, project: &str) -> Arc<dyn StackReader> {
        Arc::new(Reader { backend: self.clone(), project: project.to_owned() })
    }

    /// Records the layout, before the first stack is written.
    pub(crate) async fn prepare(&self) -> Result<()> {
        if !self.has_meta && self.layout == Layout::ByProject {
            self.store.put(META, "version: 1\n".into(), Condition::Always).await?;
        }
        Ok(())
    }

    pub(crate) fn in_layout(&self, layout: Layout) -> Self {
        Self { layout, has_meta: self.has_meta && layout == self.layout, ..self.clone() }
    }
}

fn layout_in(meta: &[u8]) -> Result<Layout> {
    match serde_saphyr::from_str::<Meta>(&text::decode(meta)?)?.version {
        0 => Ok(Layout::Legacy),
        1 => Ok(Layout::ByProject),
        version => Err(failure!("the backend's layout is version {version}, and plumb knows only 0 and 1")
            .with_hint("upgrade plumb")),
    }
}

struct Reader {
    backend: Backend,
    project: String,
}

#[async_trait]
impl StackReader for Reader {
    async fn outputs(&self, name: &str) -> Result<Map> {
        let name = StackName::parse(name, Some(&self.project))?;
        self.backend.handle(&name).outputs(true).await.map_err(|failure| match failure.kind {
            // The selected stack exists, so this must not end in the exit code that says otherwise.
            FailureKind::NoStack => failure!("the referenced stack `{name}` does not exist")
                .with_hint("`plumb stack ls --all` lists the stacks of this backend"),
            _ => failure.within(format!("cannot read the outputs of `{name}`")),
        })
    }
}
