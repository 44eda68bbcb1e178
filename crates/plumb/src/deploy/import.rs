//! `import`: a program that declares only the objects to take over.

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use futures::future::try_join_all;
use plumb_core::{
    Context, Conventions, FailureKind, Goal, ImportMode, Kind, Monitor, PackageSpec, Program, Result,
    RunKind, Text, Urn, async_trait, failure, package_of, text,
};
use serde::Deserialize;

use super::{
    flags::{ApprovalFlags, CommonFlags},
    operation::{Operation, Phases, Source},
};
use crate::app::App;

/// Start to manage objects that already exist
#[derive(clap::Args)]
#[command(after_help = "Example:\n  plumb import aws:s3/bucket:Bucket logs my-log-bucket")]
pub struct Import {
    /// The resource's type token
    #[arg(value_name = "TYPE", requires_all = ["name", "id"], required_unless_present = "file")]
    ty: Option<String>,
    /// The name that the program will give it
    name: Option<String>,
    /// The object's ID
    id: Option<String>,
    /// A JSON file that lists the resources, in Pulumi's format
    #[arg(long, conflicts_with_all = ["ty", "parent", "provider", "properties"])]
    file: Option<PathBuf>,
    /// The resource's parent
    #[arg(long, value_name = "NAME=URN")]
    parent: Option<String>,
    /// The resource's provider
    #[arg(long, value_name = "NAME=URN")]
    provider: Option<String>,
    /// Keep only these inputs
    #[arg(long, value_delimiter = ',')]
    properties: Vec<Text>,
    /// Protect the resources from deletion
    #[arg(long, num_args = 0..=1, require_equals = true, default_value = "true", default_missing_value = "true")]
    protect: Option<bool>,
    /// Print the code that declares them
    #[arg(long, num_args = 0..=1, require_equals = true, default_value = "true", default_missing_value = "true")]
    generate_code: Option<bool>,
    /// Only show what would be imported
    #[arg(long, conflicts_with = "skip_preview")]
    preview_only: bool,
    #[command(flatten)]
    approval: ApprovalFlags,
    #[command(flatten)]
    common: CommonFlags,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
struct Listing {
    /// The URNs of resources in the stack, by the names that `parent` and `provider` use.
    name_table: HashMap<String, Urn>,
    resources: Vec<Entry>,
    #[serde(skip)]
    protect: bool,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
struct Entry {
    #[serde(rename = "type")]
    ty: String,
    name: String,
    logical_name: Option<String>,
    id: String,
    parent: Option<String>,
    provider: Option<String>,
    version: Option<String>,
    plugin_download_url: Option<Text>,
    properties: Vec<Text>,
    component: bool,
    remote: bool,
}

impl Import {
    pub async fn run(self, app: &App) -> Result<()> {
        let listing = Arc::new(Listing { protect: self.protect == Some(true), ..self.listing()? });
        let mut operation =
            Operation::new(RunKind::Import, self.common, Phases::of(&self.approval, self.preview_only));
        operation.source = Source::Given(listing);
        operation.execute(app).await.map(drop)
    }

    fn listing(&self) -> Result<Listing> {
        if let Some(path) = &self.file {
            let parsed = serde_json::from_str(&text::decode(&fs_err::read(path)?)?);
            return parsed.with_context(|| format!("cannot read `{}`", path.display()));
        }
        let mut listing = Listing::default();
        let mut named = |flag: &Option<String>| -> Result<Option<String>> {
            let Some(flag) = flag else { return Ok(None) };
            let (name, urn) =
                flag.split_once('=').filter(|_| !flag.starts_with("urn:")).unwrap_or((flag, flag));
            listing.name_table.insert(name.into(), urn.parse()?);
            Ok(Some(name.into()))
        };
        let (parent, provider) = (named(&self.parent)?, named(&self.provider)?);
        let [ty, name, id] = [&self.ty, &self.name, &self.id].map(|word| word.clone().unwrap_or_default());
        listing.resources.push(Entry {
            ty,
            name,
            id,
            parent,
            provider,
            properties: self.properties.clone(),
            ..Entry::default()
        });
        Ok(listing)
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
        for generation in generations {
            let goals = generation.iter().map(|entry| self.goal(entry, &urns, &root, &*monitor));
            let goals: Vec<Goal> = goals.collect::<Result<_>>()?;
            let registered = try_join_all(goals.into_iter().map(|goal| monitor.register(goal))).await?;
            urns.extend(
                generation.iter().zip(registered).map(|(entry, done)| (entry.name.clone(), done.urn)),
            );
        }
        Ok(())
    }
}

impl Listing {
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
                ));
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
        let is_component = entry.component || entry.remote;
        if entry.ty.is_empty() || entry.name.is_empty() || entry.id.is_empty() != is_component {
            return Err(failure!(
                "`{}` needs a type, a name and, unless it is a component, an ID",
                entry.name
            )
            .of_kind(FailureKind::Usage));
        }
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
            goal.provider.explicit =
                provider.ok_or_else(|| failure!("the stack has no provider `{name}`"))?.as_provider();
        } else if entry.version.is_some() || entry.plugin_download_url.is_some() {
            goal.provider.package = Some(PackageSpec {
                version: entry.version.as_deref().map(|version| version.trim_start_matches('v').into()),
                download_url: entry.plugin_download_url.clone(),
                ..PackageSpec::named(package)
            });
        } else if let Some(used) =
            providers.rfind(|one| one.urn.is_default_provider() && package_of(one.ty()) == package)
        {
            // The version that the program uses is the one to read with.
            goal.provider.package = Some(PackageSpec::of_provider(used.ty(), &used.inputs)?);
        }
        Ok(goal)
    }
}
