//! The line in a preview that points out a provider's change of version.

use plumb_core::{Diagnostic, PackageSpec, Resource, json, text::shell_quote};

use crate::engine::Engine;

impl Engine {
    /// `old` is the provider's own entry in the state, if it has one.
    pub fn note_release(&self, old: Option<&Resource>, new: &Resource, package: &PackageSpec) {
        if self.run.preview
            && let Some(line) = self.release_line(old, new, package)
        {
            self.events.report(Diagnostic::info(line));
        }
    }

    fn release_line(&self, old: Option<&Resource>, new: &Resource, package: &PackageSpec) -> Option<String> {
        let now = version(new)?;
        let stored = || self.prior.resources.iter().filter(|stored| stored.ty() == new.ty());
        // A default provider's version is in its name, so a new version finds no entry of its own.
        let default =
            || stored().find(|stored| stored.urn.is_default_provider() && new.urn.is_default_provider());
        let old = old.or_else(|| default().map(|stored| &**stored))?;
        let was = version(old).filter(|was| *was != now)?;
        // Of several providers that make the same move, the first speaks for all.
        stored().find(|stored| version(stored) == Some(was)).filter(|first| first.urn == old.urn)?;
        let words = [&*published_name(package)?, was, now, "--stack", &self.run.stack]
            .map(|word| shell_quote(word).into_owned());
        let name = package.package();
        Some(format!(
            "{name} goes from {was} to {now}; `plumb package diff {}` says what that changes",
            words.join(" ")
        ))
    }
}

/// The exact version that a provider ran at. A Terraform provider's inputs hold only a constraint.
fn version(provider: &Resource) -> Option<&str> {
    let version =
        provider.outputs.get("version").or(provider.inputs.get("version"))?.as_str()?.trim_start_matches('v');
    Some(version).filter(|it| it.starts_with(|c: char| c.is_ascii_digit()) && !it.contains([',', ' ']))
}

/// What `package diff` calls the package. Only a Terraform provider can be found from a plugin's parameter.
fn published_name(package: &PackageSpec) -> Option<String> {
    let Some(parameter) = &package.parameter else {
        return Some(package.terraform_source.as_ref().unwrap_or(&package.name).to_string());
    };
    let settings = json::parse_exact(std::str::from_utf8(&parameter.value).ok()?).ok()?;
    Some(settings.get("remote")?.get("url")?.as_str()?.to_owned())
}
