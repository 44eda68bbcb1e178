//! Planning a resource: Pulumi's `Check`, then its `Diff`.

use plumb_core::{
    Diagnostic, Diff, Failure, Map, Naming, PlanRequest, Planned, PropertyPath, Purpose, Resource, Result,
    json::{SIGNATURE_KEY, literal},
    package_of,
};
use plumb_pulumi_proto::{self as pb, AutonamingMode};

use super::{Configured, diff};
use crate::{host::Host, wire};

/// With no `provider`, its configuration is not known yet.
pub(super) async fn plan(
    host: &Host,
    provider: Option<&Configured>,
    request: PlanRequest<'_>,
) -> Result<Planned> {
    let package = package_of(request.urn.ty());
    if let Some((name, _)) = request.inputs.iter().find(|(_, value)| literal::mimics_a_signature(value)) {
        let message =
            format!("`{name}` holds a map with the key `{SIGNATURE_KEY}`, which Pulumi's protocol reserves");
        let hint = "the provider would take it for a secret or an asset; rename the key, or pass the map as JSON text";
        return Err(Failure::new(message).with_hint(hint).at_path(PropertyPath::key(name.clone())));
    }
    let mut inputs = request.inputs.clone();
    // Whether ignored paths count as drift is the provider's to say.
    if let Some(old) = request.old.filter(|_| request.purpose != Purpose::Drift) {
        inputs = request
            .ignore_changes
            .iter()
            .try_fold(inputs, |inputs, path| path.keep_old(&old.inputs, &inputs))?;
    }
    if let Some(provider) = provider.filter(|_| request.purpose.validates()) {
        if matches!(request.naming, Some(Naming::Enforce(_))) && !provider.autonaming {
            let warning = format!(
                "the provider `{package}` is too old for `pulumi:autonaming`, and names resources its own way"
            );
            host.warn_once(Diagnostic::warning(warning).with_hint("upgrade the provider"));
        }
        inputs = provider.check(&request, &inputs).await?;
    }
    let diff = match (request.old, provider) {
        (None, _) => Diff::default(),
        (Some(old), Some(provider)) => provider.diff(&request, old, &inputs).await?,
        (Some(old), None) => {
            host.warn_once(Diagnostic::warning(format!(
                "the configuration of a `{package}` provider is not known yet, so the update may differ from this preview"
            )));
            Diff { differs: true, ..Diff::between(&old.inputs, &inputs) }
        }
    };
    Ok(Planned { inputs, diff, ..Planned::default() })
}

impl Configured {
    async fn check(&self, request: &PlanRequest<'_>, inputs: &Map) -> Result<Map> {
        let old_inputs = request.old.map(|old| &old.inputs).or(request.attempted);
        let check = pb::CheckRequest {
            urn: request.urn.to_string(),
            name: request.urn.name().to_owned(),
            r#type: request.urn.ty().to_owned(),
            old_inputs: self.dialect.encode(old_inputs.unwrap_or(&Map::new())),
            inputs: self.dialect.encode(inputs),
            seed: request.seed.to_vec(),
            autonaming: request.naming.filter(|_| self.autonaming).map(autonaming),
        };
        let reply = self.plugin.settle(self.plugin.client().check(check).await).await?;
        wire::accept(&reply.failures)?;
        Ok(wire::decode(reply.inputs)?.marked_like(inputs))
    }

    async fn diff(&self, request: &PlanRequest<'_>, old: &Resource, inputs: &Map) -> Result<Diff> {
        let by_hash = self.dialect.by_hash();
        let question = pb::DiffRequest {
            id: wire::optional_string(old.id.as_ref()),
            urn: request.urn.to_string(),
            name: request.urn.name().to_owned(),
            r#type: request.urn.ty().to_owned(),
            old_outputs: by_hash.encode(&old.outputs),
            old_inputs: by_hash.encode(&old.inputs),
            inputs: by_hash.encode(inputs),
            ignore_changes: wire::strings(request.ignore_changes),
        };
        let reply = self.plugin.settle(self.plugin.client().diff(question).await).await?;
        Ok(diff::decode(reply, &old.inputs, inputs))
    }
}

fn autonaming(naming: &Naming) -> pb::Autonaming {
    let (mode, name) = match naming {
        Naming::Propose(name) => (AutonamingMode::Propose, &**name),
        Naming::Enforce(name) => (AutonamingMode::Enforce, &**name),
        Naming::Disable => (AutonamingMode::Disable, ""),
    };
    pb::Autonaming { proposed_name: name.to_owned(), mode: mode.into() }
}
