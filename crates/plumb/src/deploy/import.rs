//! `import`: a program that declares only the objects to take over.

use std::{collections::HashMap, path::PathBuf, sync::Arc};

use futures::future::try_join_all;
use itertools::Itertools;
use plumb_core::{
    Context, Conventions, FailureKind, Goal, ImportMode, Kind, Monitor, PackageSpec, Program, Result,
    RunKind, Text, Urn, async_trait, failure, limits::LARGEST_SOURCE, package_of, text,
};
use plumb_project::Project;
use plumb_tfstate::Address;
use serde::{Deserialize, Deserializer};
use tokio::sync::Mutex;

use super::{
    flags::{ApprovalFlags, CommonFlags},
    import_code,
    operation::{Operation, Phases, Source},
};
use crate::{app::App, commands::package};

/// Start to manage objects that already exist
#[derive(clap::Args)]
#[command(after_help = "Example:\n  plumb import aws:s3/bucket:Bucket logs my-log-bucket")]
#[command(mut_arg("skip_preview", |flag| flag.short(None)))]
pub struct Import {
    /// The resource's type token
    #[arg(value_name = "TYPE", required_unless_present_any = ["file", "from"])]
    ty: Option<String>,
    /// The name that the program will give it
    name: Option<String>,
    /// The object's ID
    id: Option<String>,
    /// A JSON file that lists the resources, in Pulumi's format
    #[arg(short, long, conflicts_with_all = ["ty", "parent", "provider", "properties"])]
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
    /// Write the code to this file, and do not print it
    #[arg(short, long, value_name = "FILE")]
    out: Option<PathBuf>,
    #[arg(long, hide = true)]
    from: Option<String>,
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
    #[serde(deserialize_with = "default_if_null")]
    name_table: HashMap<String, Urn>,
    resources: Vec<Entry>,
    #[serde(skip)]
    protect: bool,
    /// What the project's `packages` say provides each package.
    #[serde(skip)]
    packages: HashMap<String, PackageSpec>,
    /// The URN of each entry, with the entry's name, parents first. The last run leaves it here.
    #[serde(skip)]
    declared: Mutex<Vec<(Urn, String)>>,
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

impl Entry {
    fn is_component(&self) -> bool {
        self.component || self.remote
    }

    fn check(&self) -> Result<()> {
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

impl Import {
    pub async fn run(self, app: &App) -> Result<()> {
        let project = app.project()?;
        self.refuse_what_cannot_be_done(&project)?;
        let mut listing = Listing { protect: self.protect == Some(true), ..self.listing()? };
        listing.resources.iter().try_for_each(Entry::check)?;
        listing.find_packages(app, &project).await?;
        let listing = Arc::new(listing);
        // JSON on standard output has no room for code.
        let writes_code =
            self.generate_code == Some(true) && (self.out.is_some() || !self.common.view.is_json());
        let mut operation =
            Operation::new(RunKind::Import, self.common, Phases::of(&self.approval, self.preview_only));
        operation.source = Source::Given(listing.clone());
        let finished = operation.execute(app).await?;
        if !writes_code {
            return Ok(());
        }
        let variables = listing.name_table.iter().filter(|(name, urn)| *name != urn.as_str());
        let variables = variables.map(|(name, urn)| (urn.clone(), name.clone())).collect();
        let declared = listing.declared.lock().await;
        let snippet = import_code::snippet(app, finished, (&variables, &declared)).await;
        (snippet.and_then(|snippet| import_code::deliver(snippet, self.out.as_deref())))
            .context("the import succeeded, but its code is not written")
    }

    fn refuse_what_cannot_be_done(&self, project: &Project) -> Result<()> {
        if let Some(converter) = &self.from {
            return Err(failure!("plumb runs no converters, so it cannot import `--from {converter}`").with_hint(
                "list the resources in a `--file`; or run Terraform files as they are, after `plumb stack import`",
            ));
        }
        if project.is_hcl() {
            return Err(failure!("a Terraform configuration imports objects through its own files")
                .with_hint(format!("add these blocks, and run `plumb up`:\n\n{}", self.terraform_blocks())));
        }
        match (self.generate_code, &self.out) {
            (Some(true), _) => import_code::dialect(project).map(drop),
            (_, Some(_)) => {
                Err(failure!("with `--generate-code=false` there is nothing to write to `--out`")
                    .with_hint("leave out one of the two")
                    .of_kind(FailureKind::Usage))
            }
            _ => Ok(()),
        }
    }

    /// The blocks for `TYPE NAME ID`, or for `ADDRESS ID` as `tofu import` takes them.
    fn terraform_blocks(&self) -> String {
        let (address, id) = match (&self.ty, &self.name, &self.id) {
            (Some(ty), Some(name), Some(id)) => (format!("{}.{name}", plumb_schema::name_of(ty)), &**id),
            (Some(address), Some(id), None) => (address.clone(), &**id),
            _ => ("TYPE.NAME".to_owned(), "ID"),
        };
        let id = serde_json::Value::from(id.replace("${", "$${").replace("%{", "%%{"));
        let resource = address.parse::<Address>().map(|Address { ty, name, .. }| {
            format!("\n\nresource \"{ty}\" \"{name}\" {{\n  # the object's arguments\n}}")
        });
        format!("import {{\n  to = {address}\n  id = {id}\n}}{}", resource.unwrap_or_default())
    }

    fn listing(&self) -> Result<Listing> {
        if let Some(path) = &self.file {
            let bytes = plumb_os::read_file(path, LARGEST_SOURCE)?;
            let parsed = text::decode(&bytes).and_then(|text| Ok(serde_json::from_str(&text)?));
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
    async fn find_packages(&mut self, app: &App, project: &Project) -> Result<()> {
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
