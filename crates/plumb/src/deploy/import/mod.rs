//! The `import` command.

mod code;
mod listing;

use std::{path::PathBuf, sync::Arc};

use plumb_core::{Context, FailureKind, Result, RunKind, Text, failure, limits::LARGEST_SOURCE, text};
use plumb_project::Project;
use plumb_tfstate::Address;

use self::listing::{Entry, Listing};
use super::{
    flags::{ApprovalFlags, CommonFlags},
    operation::{Operation, Phases, Source},
};
use crate::app::App;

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
        let snippet = code::snippet(app, finished, (&variables, &declared)).await;
        (snippet.and_then(|snippet| code::deliver(snippet, self.out.as_deref())))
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
            (Some(true), _) => code::dialect(project).map(drop),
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
