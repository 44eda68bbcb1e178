//! From a program's requests to goals, and from the engine's answers to replies.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use plumb_core::{
    Goal, INTERNAL_KEY, Kind, Map, PROVIDER_TYPE_PREFIX, Registered, Result, STACK_TYPE, Status, Text, Value,
    bail, failure, json, package_of,
};
use plumb_pulumi_proto as pb;
use url::Url;

use super::{Session, callbacks::ResourceTransform, packages::Wanted};
use crate::{
    provider::ENVIRONMENT_MAPPINGS,
    wire::{self, Dialect},
};

impl Session {
    pub(super) async fn register(&self, request: pb::RegisterRequest) -> tonic::Result<pb::RegisterResponse> {
        let dialect = Dialect {
            secrets: request.accepts_secrets,
            references: request.accepts_references,
            ..Dialect::default()
        };
        let (partial_values, accepts_outcome) = (request.accepts_partial_values, request.accepts_outcome);
        let has_outputs = request.custom || request.remote;
        let heading =
            self.heading(&request.r#type, &request.name, &request.parent, &request.source_position).await?;
        let registered = self.declare(heading.clone(), self.goal(heading, request)).await?;
        if registered.urn.ty() == STACK_TYPE {
            *self.root_urn.lock() = registered.urn.to_string();
        }
        let outcome = match registered.status {
            Status::Done => pb::Outcome::Done,
            // A resource that the run only leaves out is no failure: its outputs are just not known.
            Status::Skipped if self.monitor.events().errors() == 0 => pb::Outcome::Done,
            _ if !accepts_outcome => return Err(tonic::Status::internal("resource registration failed")),
            Status::Skipped => pb::Outcome::Skipped,
            Status::Failed => pb::Outcome::Failed,
        };
        let outputs = registered
            .outputs
            .into_iter()
            .filter(|(_, value)| has_outputs && (partial_values || !value.contains_unknown()));
        Ok(pb::RegisterResponse {
            urn: registered.urn.to_string(),
            id: wire::optional_string(
                registered.id.or_else(|| registered.urn.is_provider().then(|| json::UNKNOWN.into())),
            ),
            outputs: dialect.encode(&outputs.collect()),
            output_dependencies: wire::encode_dependencies(&registered.output_dependencies),
            outcome: outcome.into(),
            unknown: registered.status == Status::Skipped && outcome == pb::Outcome::Done,
        })
    }

    pub(super) async fn read(
        &self,
        request: pb::ReadResourceRequest,
    ) -> tonic::Result<pb::ReadResourceResponse> {
        let dialect = Dialect {
            secrets: request.accepts_secrets,
            references: request.accepts_references,
            ..Dialect::default()
        };
        let heading =
            self.heading(&request.r#type, &request.name, &request.parent, &request.source_position).await?;
        let registered = self.declare(heading.clone(), self.read_goal(heading, request)).await?;
        if registered.status == Status::Failed {
            return Err(tonic::Status::internal("the resource could not be read"));
        }
        Ok(pb::ReadResourceResponse {
            urn: registered.urn.to_string(),
            outputs: dialect.encode(&registered.outputs),
        })
    }

    pub(super) async fn register_outputs(&self, request: pb::RegisterOutputsRequest) -> Result<()> {
        let urn = request.urn.parse()?;
        let outputs = wire::unwrap_outputs(&self.values(request.outputs).await?, &mut BTreeMap::new());
        self.monitor.register_outputs(&urn, outputs).await?;
        if urn.is_root() {
            self.has_outputs.store(true, std::sync::atomic::Ordering::SeqCst);
        }
        Ok(())
    }

    pub(super) async fn values(&self, fields: Option<prost_types::Struct>) -> Result<Map> {
        plumb_asset::with_hashes(&wire::decode(fields)?, &self.folder).await
    }

    /// As much of a goal as names it.
    async fn heading(
        &self,
        ty: &str,
        name: &str,
        parent: &str,
        position: &Option<pb::SourcePosition>,
    ) -> tonic::Result<Goal> {
        let source_position =
            position.as_ref().and_then(|position| locate(position, &self.monitor.run().root));
        match wire::parse_optional(parent) {
            Ok(parent) => Ok(Goal { parent, source_position, ..Goal::new(Kind::Component, ty, name) }),
            Err(failure) => Err(self.refuse(None, failure.within(format!("the parent of `{name}`"))).await),
        }
    }

    async fn declare(
        &self,
        heading: Goal,
        goal: impl Future<Output = Result<Goal>>,
    ) -> tonic::Result<Registered> {
        let registered = async {
            let goal = goal.await?;
            // A remote component waits for its children's steps, and so is not one itself.
            let _step = if matches!(goal.kind, Kind::Remote) { None } else { Some(self.steps.read().await) };
            self.monitor.register(goal).await
        };
        match registered.await {
            Ok(registered) => Ok(registered),
            Err(failure) => Err(self.refuse(Some(&heading.urn(self.monitor.run())), failure).await),
        }
    }

    async fn goal(&self, mut goal: Goal, mut request: pb::RegisterRequest) -> Result<Goal> {
        if !request.state_migrations.is_empty() {
            return Err(failure!("plumb does not support the option `stateMigrations`").with_hint(
                "remove the option; `aliases` and `plumb state rename` keep a resource through a rename",
            ));
        }
        goal.kind = match (request.remote, request.custom) {
            (true, _) => Kind::Remote,
            (_, true) => Kind::Custom,
            _ => Kind::Component,
        };
        goal.inputs = self.values(request.inputs.take()).await?;
        goal.dependencies = wire::parse_all(&request.dependencies)?;
        goal.property_dependencies = wire::decode_dependencies(&request.property_dependencies)?;
        if request.property_dependencies.is_empty() && !request.remote {
            // The oldest SDKs do not say which property has which dependency.
            goal.property_dependencies =
                goal.inputs.keys().map(|key| (key.clone(), goal.dependencies.clone())).collect();
        }
        let unwrapped = wire::unwrap_outputs(&goal.inputs, &mut goal.property_dependencies);
        if !request.remote {
            goal.inputs = with_environment_mappings(unwrapped, &request)?;
        }
        if request.custom || request.remote {
            check_token(&request.r#type)?;
            let listed = request.providers.get(package_of(&request.r#type));
            let wanted = Wanted {
                token: &request.r#type,
                provider: listed.filter(|_| request.provider.is_empty()).unwrap_or(&request.provider),
                version: &request.version,
                download_url: &request.download_url,
                checksums: &request.checksums,
                reference: &request.package,
            };
            goal.provider = self.packages.choose(wanted).await?;
        }
        let transforms = std::mem::take(&mut request.transforms);
        goal.options = wire::decode_options(&options_of(request))?;
        for callback in transforms {
            let owner = Some((goal.ty.clone(), goal.name.clone()));
            goal.options.transforms.push(Arc::new(ResourceTransform { owner, ..self.transform(&callback)? }));
        }
        Ok(goal)
    }

    async fn read_goal(&self, mut goal: Goal, request: pb::ReadResourceRequest) -> Result<Goal> {
        check_token(&request.r#type)?;
        goal.kind = Kind::Read { id: wire::text(&request.id).filter(|id| &**id != json::UNKNOWN) };
        goal.inputs = wire::unwrap_outputs(&self.values(request.properties).await?, &mut BTreeMap::new());
        goal.dependencies = wire::parse_all(&request.dependencies)?;
        goal.options.additional_secret_outputs =
            request.additional_secret_outputs.into_iter().map(Text::from).collect();
        let wanted = Wanted {
            token: &request.r#type,
            provider: &request.provider,
            version: &request.version,
            download_url: &request.download_url,
            checksums: &request.checksums,
            reference: &request.package,
        };
        goal.provider = self.packages.choose(wanted).await?;
        Ok(goal)
    }
}

fn check_token(token: &str) -> Result<()> {
    if token.split(':').count() != 3 {
        bail!("the type `{token}` is not of the form `package:module:Type`");
    }
    Ok(())
}

fn options_of(request: pb::RegisterRequest) -> pb::ResourceOptions {
    let by_urn =
        request.alias_urns.into_iter().map(|urn| pb::Alias { form: Some(pb::alias::Form::Urn(urn)) });
    let order_is_chosen = request.delete_before_replace || request.delete_before_replace_defined;
    pb::ResourceOptions {
        protect: request.protect,
        ignore_changes: request.ignore_changes,
        replace_on_changes: request.replace_on_changes,
        aliases: by_urn.chain(request.aliases).collect(),
        timeouts: request.timeouts,
        retain_on_delete: request.retain_on_delete,
        deleted_with: request.deleted_with,
        delete_before_replace: order_is_chosen.then_some(request.delete_before_replace),
        additional_secret_outputs: request.additional_secret_outputs,
        providers: request.providers,
        hooks: request.hooks,
        import_id: request.import_id,
        hide_diffs: request.hide_diffs,
        replace_with: request.replace_with,
        replacement_trigger: request.replacement_trigger,
        ..pb::ResourceOptions::default()
    }
}

fn with_environment_mappings(inputs: Map, request: &pb::RegisterRequest) -> Result<Map> {
    if request.environment_mappings.is_empty() {
        return Ok(inputs);
    }
    if !request.r#type.starts_with(PROVIDER_TYPE_PREFIX) {
        bail!("only a provider can have the option `envVarMappings`");
    }
    let mappings: Map = request.environment_mappings.iter().map(|(from, to)| (&**from, &**to)).collect();
    let internal = inputs.get(INTERNAL_KEY).and_then(Value::as_map).cloned().unwrap_or_default();
    Ok(inputs.with(INTERNAL_KEY, internal.with(ENVIRONMENT_MAPPINGS, mappings)))
}

/// A position as a state holds it: `project:///index.ts#12,5`.
fn locate(position: &pb::SourcePosition, root: &Path) -> Option<Text> {
    let (root, file) = (Url::from_directory_path(root).ok()?, Url::parse(&position.uri).ok()?);
    let column = if position.column > 0 { format!(",{}", position.column) } else { String::new() };
    Some(format!("project:///{}#{}{column}", root.make_relative(&file)?, position.line).into())
}
