//! Programs as data. Each declares its resources as soon as those that they use are done, as an SDK does.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use futures::future::join_all;
use plumb_core::*;
use tokio::sync::SetOnce;

pub const THING: &str = "lab:index:Thing";

#[derive(Clone, Default)]
pub struct Spec {
    pub goal: Goal,
    pub parent: Option<String>,
    pub provider: Option<String>,
    /// Inputs that take another resource's ID.
    pub uses: Vec<(&'static str, String)>,
    pub depends_on: Vec<String>,
    pub deleted_with: Option<String>,
    pub replace_with: Option<String>,
    pub create_first: bool,
    /// Declared in previews only, as by a program that swallows an error in the update.
    pub preview_only: bool,
}

pub fn thing(name: &str) -> Spec {
    Spec { goal: Goal::new(Kind::Custom, THING, name), ..Spec::default() }
}

pub fn component(name: &str) -> Spec {
    Spec { goal: Goal::new(Kind::Component, "my:index:Group", name), ..Spec::default() }
}

pub fn provider(name: &str) -> Spec {
    Spec { goal: Goal::new(Kind::Custom, "pulumi:providers:lab", name), ..Spec::default() }
}

impl Spec {
    pub fn set(mut self, key: &str, value: impl Into<Value>) -> Self {
        self.goal.inputs.insert(key, value);
        self
    }

    pub fn using(mut self, key: &'static str, other: &str) -> Self {
        self.uses.push((key, other.into()));
        self
    }

    pub fn with(mut self, edit: impl FnOnce(&mut Self)) -> Self {
        edit(&mut self);
        self
    }

    pub fn option(self, edit: impl FnOnce(&mut Options)) -> Self {
        self.with(|spec| edit(&mut spec.goal.options))
    }

    pub fn formerly(self, name: &str) -> Self {
        let alias = Alias::Spec {
            name: Some(name.into()),
            ty: None,
            stack: None,
            project: None,
            parent: AliasParent::Same,
        };
        self.option(|options| options.aliases.push(alias))
    }

    pub fn needs(&self) -> Vec<&String> {
        let options =
            [&self.parent, &self.provider, &self.deleted_with, &self.replace_with].into_iter().flatten();
        options.chain(self.uses.iter().map(|(_, name)| name)).chain(&self.depends_on).collect()
    }
}

#[derive(Clone, Default)]
pub struct Script {
    pub specs: Vec<Spec>,
    /// Whether it behaves as a Terraform configuration.
    pub blocks: bool,
    /// It fails after declaring its resources.
    pub fails: bool,
    /// It says, once it has loaded, to forget whatever it does not declare.
    pub forgets: bool,
    /// It only adds to the stack, as the `import` command does.
    pub adds_only: bool,
    /// A destroy or a refresh runs it too, as with `--run-program`.
    pub always_runs: bool,
    pub hooks: Meddling,
    pub outputs: Map,
}

/// Hooks that get in the way.
#[derive(Clone, Debug, Default)]
pub struct Meddling {
    /// The objects, by ID, whose removal is vetoed.
    pub vetoed: Vec<Text>,
    /// The objects whose hook before a deletion fails.
    pub undeletable: Vec<Text>,
    /// The resources, by name, whose every hook fails before an operation, or after it.
    pub fail_before: Vec<String>,
    pub fail_after: Vec<String>,
    /// Whether a call that fails is tried once more.
    pub retries: bool,
}

fn refuse_if(refused: bool) -> Result<()> {
    if refused { Err(failure!("a hook says no")) } else { Ok(()) }
}

fn is_about(names: &[String], moment: Moment<'_>) -> bool {
    !moment.preview
        && moment.new.or(moment.old).is_some_and(|one| names.iter().any(|name| name == one.urn.name()))
}

#[async_trait]
impl Hooks for Meddling {
    async fn on_removal(&self, old: &Resource, _: Removal) -> Result<Verdict> {
        refuse_if(old.id.as_ref().is_some_and(|id| self.vetoed.contains(id))).map(|()| Verdict::Delete)
    }

    async fn before(&self, moment: Moment<'_>) -> Result<()> {
        let deleted = moment
            .old
            .filter(|_| moment.verb == Verb::Delete && !moment.preview)
            .and_then(|old| old.id.as_ref());
        refuse_if(
            is_about(&self.fail_before, moment) || deleted.is_some_and(|id| self.undeletable.contains(id)),
        )
    }

    async fn after(&self, moment: Moment<'_>) -> Result<()> {
        refuse_if(is_about(&self.fail_after, moment))
    }

    async fn should_retry(&self, _: Moment<'_>, failures: &[Failure]) -> Result<bool> {
        Ok(self.retries && failures.len() == 1)
    }
}

struct Forget;

#[async_trait]
impl Hooks for Forget {
    async fn on_removal(&self, _: &Resource, _: Removal) -> Result<Verdict> {
        Ok(Verdict::Forget)
    }
}

/// One run of a script.
struct Running<'a> {
    monitor: &'a dyn Monitor,
    root: Urn,
    implicit: Option<ProviderRef>,
    results: HashMap<Text, SetOnce<Option<Registered>>>,
}

#[async_trait]
impl Program for Script {
    fn conventions(&self) -> Conventions {
        let on = self.blocks;
        Conventions {
            planned_order: on,
            refreshes: on,
            always_runs: on,
            continues_on_error: on,
            adds_only: self.adds_only,
            ..Conventions::default()
        }
    }

    async fn run(&self, monitor: Arc<dyn Monitor>) -> Result<()> {
        if self.forgets {
            tokio::task::yield_now().await;
            monitor.add_hooks(Arc::new(Forget));
        }
        monitor.add_hooks(Arc::new(self.hooks.clone()));
        let scaffolding =
            self.blocks.then(|| Arc::new(Placement { role: Role::Scaffolding, ..Placement::default() }));
        let root =
            monitor.register(Goal { placement: scaffolding.clone(), ..Goal::root(monitor.run()) }).await?.urn;
        let implicit = match self.blocks {
            true => Some(
                monitor
                    .register(Goal { placement: scaffolding, ..provider("lab").goal })
                    .await?
                    .as_provider(),
            ),
            false => None,
        };
        let results = self.specs.iter().map(|spec| (spec.goal.name.clone(), SetOnce::new())).collect();
        let running = Running { monitor: &*monitor, root, implicit, results };
        let declarations: Vec<_> = self.specs.iter().map(|spec| self.declare(spec, &running)).collect();
        let complete = join_all(declarations).await.into_iter().all(|declared| declared);
        if self.fails {
            bail!("a bug in the program");
        }
        if !complete && monitor.run().kind == RunKind::Update {
            return Err(Failure::reported());
        }
        monitor.register_outputs(&running.root, self.outputs.clone()).await
    }
}

impl Script {
    async fn declare(&self, spec: &Spec, running: &Running<'_>) -> bool {
        let swallowed = spec.preview_only && !running.monitor.run().preview;
        let registered = async {
            let mut needed = HashMap::new();
            for name in spec.needs() {
                let done = running.results[&**name].wait().await.clone();
                needed.insert(name, done.filter(|done| !self.blocks || done.status == Status::Done)?);
            }
            let mut goal = Some(self.goal(spec, &needed, &running.root)).filter(|_| !swallowed)?;
            goal.provider.explicit = goal.provider.explicit.or(running.implicit.clone());
            running.monitor.register(goal).await.ok()
        }
        .await;
        let declared = registered.is_some() || swallowed;
        running.results[&spec.goal.name].set(registered).unwrap();
        declared
    }

    fn goal(&self, spec: &Spec, needed: &HashMap<&String, Registered>, root: &Urn) -> Goal {
        let mut goal = spec.goal.clone();
        let urn = |name: &String| needed[name].urn.clone();
        goal.parent = Some(spec.parent.as_ref().map_or(root.clone(), urn));
        goal.provider.explicit = spec.provider.as_ref().map(|name| needed[name].as_provider());
        goal.options.deleted_with = spec.deleted_with.as_ref().map(urn);
        goal.options.replace_with = spec.replace_with.iter().map(urn).collect();
        let uses: HashMap<&str, &String> = spec.uses.iter().map(|(key, name)| (*key, name)).collect();
        for (key, name) in &uses {
            goal.inputs.insert(*key, needed[name].id.clone().map_or(Value::UNKNOWN, Value::from));
        }
        if self.blocks {
            goal.placement = Some(Arc::new(self.placement(spec)));
        } else {
            goal.property_dependencies =
                uses.iter().map(|(key, name)| ((*key).into(), vec![urn(name)])).collect();
            goal.dependencies = uses.into_values().chain(&spec.depends_on).map(urn).collect();
        }
        goal
    }

    fn placement(&self, spec: &Spec) -> Placement {
        let name = &spec.goal.name;
        let depends_on_it = |other: &&Spec| self.ancestors(other).contains(name);
        Placement {
            address: name.clone(),
            block: name.clone(),
            after: self.ancestors(spec).into_iter().collect(),
            create_first: spec.create_first
                || self.specs.iter().filter(depends_on_it).any(|other| other.create_first),
            role: if &*spec.goal.ty == THING { Role::Managed } else { Role::Scaffolding },
        }
    }

    fn ancestors(&self, spec: &Spec) -> BTreeSet<Text> {
        let direct =
            self.specs.iter().filter(|other| spec.needs().iter().any(|name| ***name == *other.goal.name));
        direct.flat_map(|other| self.ancestors(other).into_iter().chain([other.goal.name.clone()])).collect()
    }
}
