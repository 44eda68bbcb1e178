//! Components that a provider builds, and their methods.

use plumb_core::{Failure, Goal, Invocation, Kind, Options, Registered, Result, Returned, Status, failure};
use plumb_pulumi_proto as pb;

use super::{Configured, rejected};
use crate::{
    monitor::Session,
    wire::{self, Dialect, PlainConfig},
};

impl Configured {
    pub(super) async fn construct(&self, goal: &Goal, session: &Session) -> Result<Registered> {
        if !self.dialect.secrets {
            return Err(failure!("the provider does not understand secrets, so it may not build components")
                .with_hint("upgrade the provider"));
        }
        let run = session.monitor.run();
        let (config, options) = (PlainConfig::of(&run.config), wire::encode_options(goal));
        let request = pb::ConstructRequest {
            organization: run.organization.to_string(),
            project: run.project.to_string(),
            stack: run.stack.to_string(),
            config: config.values,
            secret_config_keys: config.secret_keys,
            preview: run.preview,
            parallel: wire::parallel(run),
            monitor_address: session.address().to_owned(),
            r#type: goal.ty.to_string(),
            name: goal.name.to_string(),
            parent: wire::optional_string(goal.parent.as_ref()),
            inputs: self.component_dialect().encode(&goal.inputs),
            input_dependencies: wire::encode_dependencies(&goal.property_dependencies),
            accepts_outputs: true,
            protect: options.protect,
            providers: options.providers,
            dependencies: options.depends_on,
            additional_secret_outputs: options.additional_secret_outputs,
            timeouts: options.timeouts,
            deleted_with: options.deleted_with,
            delete_before_replace: options.delete_before_replace,
            ignore_changes: options.ignore_changes,
            replace_on_changes: options.replace_on_changes,
            retain_on_delete: options.retain_on_delete,
            hooks: options.hooks,
            replace_with: options.replace_with,
            aliases: options.aliases,
            replacement_trigger: options.replacement_trigger,
        };
        let reply = self.unless_refused(session, self.plugin.client().construct(request)).await?;
        let mut output_dependencies = wire::decode_dependencies(&reply.output_dependencies)?;
        let outputs = wire::unwrap_outputs(&wire::decode(reply.outputs)?, &mut output_dependencies);
        Ok(Registered { outputs, output_dependencies, ..Registered::bare(reply.urn.parse()?, Status::Done) })
    }

    pub(super) async fn call(&self, call: &Invocation, session: &Session) -> Result<Returned> {
        let run = session.monitor.run();
        let config = PlainConfig::of(&run.config);
        let request = pb::CallRequest {
            token: call.token.to_string(),
            arguments: Dialect { secrets: true, references: true, ..self.component_dialect() }
                .encode(&call.arguments),
            argument_dependencies: wire::encode_dependencies(&call.argument_dependencies),
            organization: run.organization.to_string(),
            project: run.project.to_string(),
            stack: run.stack.to_string(),
            config: config.values,
            secret_config_keys: config.secret_keys,
            preview: run.preview,
            parallel: wire::parallel(run),
            monitor_address: session.address().to_owned(),
            accepts_outputs: true,
        };
        let reply = self.unless_refused(session, self.plugin.client().call(request)).await;
        let reply =
            reply.map_err(|failure| failure.within(format!("call of {} returned an error", call.token)))?;
        let mut dependencies = wire::decode_dependencies(&reply.dependencies)?;
        let values = wire::unwrap_outputs(&wire::decode(reply.values)?, &mut dependencies);
        Ok(Returned { values, dependencies, rejected: rejected(reply.failures), unknown: false })
    }

    fn component_dialect(&self) -> Dialect {
        Dialect { outputs: self.accepts_outputs, ..self.dialect }
    }

    /// A provider whose registration has failed may never answer, and has nothing to add if it does.
    async fn unless_refused<T>(
        &self,
        session: &Session,
        answer: impl Future<Output = tonic::Result<tonic::Response<T>>>,
    ) -> Result<T> {
        tokio::select! {
            biased;
            () = session.stopped() => Err(Failure::reported()),
            answer = answer => self.plugin.settle(answer).await,
        }
    }
}

/// The empty component that a preview shows while the provider's configuration is not known.
pub(super) fn stand_in(goal: &Goal) -> Goal {
    let options = Options {
        aliases: goal.options.aliases.clone(),
        protect: goal.options.protect,
        ..Options::default()
    };
    Goal {
        parent: goal.parent.clone(),
        options,
        ..Goal::new(Kind::Component, goal.ty.clone(), goal.name.clone())
    }
}
