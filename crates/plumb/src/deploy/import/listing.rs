//! The objects to take over, as a program that declares only them.

use std::{collections::HashMap, sync::Arc};

use futures::future::try_join_all;
use itertools::Itertools;
use plumb_core::{
    Conventions, FailureKind, Goal, ImportMode, Kind, Monitor, PackageSpec, Program, Result, Text, Urn,
    async_trait, failure, package_of,
};
use plumb_project::Project;
use serde::{Deserialize, Deserializer};
use tokio::sync::Mutex;

use crate::{app::App, commands::package};

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Listing {
    /// The URNs of resources in the stack, by the names that `parent` and `provider` use.
    #[serde(deserialize_with = "default_if_null")]
    pub name_table: HashMap<String, Urn>,
    pub resources: Vec<Entry>,
    #[serde(skip)]
    pub protect: bool,
    /// What the project's `packages` say provides each package.
    #[serde(skip)]
    pub packages: HashMap<String, PackageSpec>,
    /// The URN of each entry, with the entry's name, parents first. The last run leaves it here.
    #[serde(skip)]
    pub declared: Mutex<Vec<(Urn, String)>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Entry {
    #[serde(rename = "type")]
    pub ty: String,
    pub name: String,
    pub logical_name: Option<String>,
    pub id: String,
    pub parent: Option<String>,
    pub provider: Option<String>,
    pub version: Option<String>,
    pub plugin_download_url: Option<Text>,
    pub properties: Vec<Text>,
    pub component: bool,
    pub remote: bool,
}

impl Entry {
    fn is_component(&self) -> bool {
        self.component || self.remote
    }

    pub fn check(&self) -> Result<()> {
        if self.ty.is_empty() || self.name.is_empty() || self.id.is_empty() != self.is_component() {
            return Err(failure!(
                "`{}` needs a type, a name and, unless it is a component, an ID",
                self.name
            )
            .with_hint("run `plumb import TYPE NAME ID`, or complete the entry in the `--file`")
            .of_kind(FailureKind::Usage));
        }
        Ok(())
    }
}

#[async_trait]
impl Program for Listing {
    fn conventions(&self) -> Conventions {
        Conventions { adds_only: true, ..Conventions::default() }
    }

    async fn run(&self, monitor: Arc<dyn Monitor>) -> Result<()> {
        let generations = self.generations()?;
        let root = monitor.register(Goal::root(monitor.run())).await?.urn;
        let mut urns = self.name_table.clone();
        let mut declared = Vec::new();
        for generation in generations {
            let goals = generation.iter().map(|entry| self.goal(entry, &urns, &root, &*monitor));
            let goals: Vec<Goal> = goals.collect::<Result<_>>()?;
            let registered = try_join_all(goals.into_iter().map(|goal| monitor.register(goal))).await?;
            for (entry, done) in generation.iter().zip(registered) {
                urns.insert(entry.name.clone(), done.urn.clone());
                declared.push((done.urn, entry.name.clone()));
            }
        }
        *self.declared.lock().await = declared;
        Ok(())
    }
}

fn default_if_null<'de, D: Deserializer<'de>, T: Default + Deserialize<'de>>(from: D) -> Result<T, D::Error> {
    Ok(Option::deserialize(from)?.unwrap_or_default())
}

impl Listing {
    /// A package such as a Terraform provider is known only by its entry in the project file.
    pub async fn find_packages(&mut self, app: &App, project: &Project) -> Result<()> {
        let names = self.resources.iter().map(|entry| package_of(&entry.ty)).unique();
        for name in names.filter(|name| project.packages.contains_key(name)) {
            let source = package::Source::of_entry(project, name)?;
            self.packages.insert(name.into(), source.load(app, Some(project), &project.root).await?.spec);
        }
        Ok(())
    }

    /// The entries in groups, each after those that hold its parents.
    fn generations(&self) -> Result<Vec<Vec<&Entry>>> {
        let mut known: std::collections::HashSet<&String> = self.name_table.keys().collect();
        let mut waiting: Vec<&Entry> = self.resources.iter().collect();
        let mut generations = Vec::new();
        while let Some(first) = waiting.first().copied() {
            let ready: Vec<&Entry> =
                waiting.extract_if(.., |entry| entry.parent.iter().all(|p| known.contains(p))).collect();
            if ready.is_empty() {
                let parent = first.parent.as_deref().unwrap_or_default();
                return Err(failure!(
                    "the parent `{parent}` of `{}` is neither listed nor in `nameTable`",
                    first.name
                )
                .with_hint("add its URN to `nameTable`, or list it under `resources`"));
            }
            known.extend(ready.iter().map(|entry| &entry.name));
            generations.push(ready);
        }
        Ok(generations)
    }

    fn goal(
        &self,
        entry: &Entry,
        urns: &HashMap<String, Urn>,
        root: &Urn,
        monitor: &dyn Monitor,
    ) -> Result<Goal> {
        let is_component = entry.is_component();
        let name = entry.logical_name.as_ref().unwrap_or(&entry.name);
        let mut goal =
            Goal::new(if is_component { Kind::Component } else { Kind::Custom }, &*entry.ty, &**name);
        goal.parent = Some(entry.parent.as_ref().and_then(|parent| urns.get(parent)).unwrap_or(root).clone());
        goal.options.protect = Some(self.protect);
        if is_component {
            return Ok(goal);
        }
        let mode = ImportMode::Command { properties: entry.properties.clone() };
        goal.options.import =
            Some(plumb_core::Import { id: entry.id.as_str().into(), mode, ..Default::default() });
        let package = package_of(&entry.ty);
        let mut providers =
            monitor.prior().resources.iter().filter(|one| one.urn.is_provider() && !one.condemned);
        if let Some(name) = &entry.provider {
            let provider = providers.find(|one| urns.get(name) == Some(&one.urn));
            goal.provider.explicit = provider
                .ok_or_else(|| {
                    failure!("the stack has no provider `{name}`")
                        .with_hint("give the URN of a provider that `plumb stack --show-urns` lists")
                })?
                .as_provider();
        } else if entry.version.is_some() || entry.plugin_download_url.is_some() {
            goal.provider.package = Some(PackageSpec {
                version: entry.version.as_deref().map(|version| version.trim_start_matches('v').into()),
                download_url: entry.plugin_download_url.clone(),
                ..PackageSpec::named(package)
            });
        } else if let Some(spec) = self.packages.get(package) {
            goal.provider.package = Some(spec.clone());
        } else if let Some(used) =
            providers.rfind(|one| one.urn.is_default_provider() && package_of(one.ty()) == package)
        {
            // The version that the program uses is the one to read with.
            goal.provider.package = Some(PackageSpec::of_provider(used.ty(), &used.inputs)?);
        }
        Ok(goal)
    }
}
