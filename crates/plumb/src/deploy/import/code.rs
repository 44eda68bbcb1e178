//! The code that `import` prints.

use std::{collections::HashMap, path::Path, sync::Arc};

use plumb_core::{Config, Context, PackageSpec, ProviderHost, Resource, Result, Urn, Value, failure};
use plumb_package::{Dialect, Existing, Snippet};
use plumb_project::Project;
use plumb_schema::Package;

use crate::deploy::{Hosts, operation::Finished};
use crate::{app::App, terminal};

pub fn dialect(project: &Project) -> Result<Dialect> {
    Dialect::of_runtime(&project.runtime).ok_or_else(|| {
        failure!("plumb cannot write code for a `{}` project", project.runtime)
            .with_hint("pass `--generate-code=false`, and declare the resources by hand")
    })
}

/// `names` has what the code is to call each resource: first those of the stack, then the imported ones.
pub async fn snippet(
    app: &App,
    Finished { mut session, outcome }: Finished,
    (existing, imported): (&HashMap<Urn, String>, &[(Urn, String)]),
) -> Result<Snippet> {
    let events = terminal::events();
    let config = session.unchecked_config(true).await?;
    config.0.values().for_each(|value| events.learn(value));
    outcome.imported.values().for_each(|resource| events.learn_all(&resource.outputs));
    // A provider may give back as a plain input what is secret elsewhere.
    let guarded = |resource: &Arc<Resource>| {
        let repeats_secret = |value: &Value| value.as_str().is_some_and(|text| events.mask(text) != text);
        let inputs =
            resource.inputs.rewrite(|value| repeats_secret(value).then(|| value.clone().into_secret()));
        Resource { inputs, ..Resource::clone(resource) }
    };
    let resources =
        imported.iter().filter_map(|(urn, name)| Some((guarded(outcome.imported.get(urn)?), name)));
    let resources: Vec<_> = resources.collect();

    let hosts = Hosts::new(app, &session.project, None, &Config::default(), &events, false);
    let packages = schemas(&hosts, &outcome.imported).await;
    hosts.shut_down().await;
    let packages = packages?;
    let resources = resources.iter().map(|(resource, variable)| {
        let package = resource.provider.as_ref().and_then(|provider| packages.get(&provider.urn));
        Existing { resource, variable, package }
    });
    dialect(&session.project)?.declare(&resources.collect::<Vec<_>>(), existing)
}

/// The schema behind each provider.
async fn schemas(hosts: &Hosts, entries: &HashMap<Urn, Arc<Resource>>) -> Result<HashMap<Urn, Package>> {
    let mut packages = HashMap::new();
    for (urn, provider) in entries.iter().filter(|(urn, _)| urn.is_provider()) {
        let spec = PackageSpec::of_provider(provider.ty(), &provider.inputs)?;
        packages.insert(urn.clone(), Package::parse(hosts.schema(&spec).await?)?);
    }
    Ok(packages)
}

pub fn deliver(Snippet { code, settings }: Snippet, out: Option<&Path>) -> Result<()> {
    match out {
        Some(path) => {
            fs_err::write(path, code).context("cannot save the code")?;
            terminal::note(format!("Add the code in `{}` to your program.", path.display()));
        }
        None => {
            terminal::note("Add this code to your program:\n");
            terminal::print(code.trim_end())?;
        }
    }
    if !settings.is_empty() {
        terminal::note("\nIt reads each secret from a setting. Give them the values that the objects have:");
    }
    for setting in settings {
        let (key, path, name) = (setting.key, setting.path, setting.urn.name());
        // The command has a line to itself: in zsh a pasted `#` begins no comment, and would be the value.
        terminal::note(format!("  for `{path}` of {name:?}:\n    plumb config set --secret {key}"));
    }
    Ok(())
}
