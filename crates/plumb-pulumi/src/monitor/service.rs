//! The methods of the `ResourceMonitor` service.

use std::sync::{Arc, Weak};

use plumb_core::{
    Failure, FailureKind, Invocation, PROVIDER_TYPE_PREFIX, ProviderRef, Result, Returned, Value,
    async_trait, json,
};
use plumb_pulumi_proto as pb;
use tonic::{Request, Response, Status};

use super::{SHUT_DOWN, Session, callbacks::InvokeTransform, packages::Wanted};
use crate::wire::{self, Dialect, PlainConfig};

/// What plumb can do. Older SDKs ask by name; newer ones read a list of these positions.
const FEATURES: [&str; 13] = [
    "secrets",
    "resourceReferences",
    "outputValues",
    "aliasSpecs",
    "replacementTrigger",
    "deletedWith",
    "replaceWith",
    "transforms",
    "invokeTransforms",
    "parameterization",
    "resourceHooks",
    "errorHooks",
    "sendsOptionsToHooks",
];

type Reply<T> = tonic::Result<Response<T>>;

pub(super) struct MonitorService(pub Weak<Session>);

impl MonitorService {
    fn session(&self) -> tonic::Result<Arc<Session>> {
        self.0.upgrade().ok_or_else(|| Status::unavailable(SHUT_DOWN))
    }
}

#[async_trait]
impl pb::resource_monitor_server::ResourceMonitor for MonitorService {
    async fn get_deployment_info(&self, _: Request<()>) -> Reply<pb::DeploymentInfo> {
        let session = self.session()?;
        let run = session.monitor.run();
        let config = PlainConfig::of(&run.config);
        Ok(Response::new(pb::DeploymentInfo {
            project: run.project.to_string(),
            stack: run.stack.to_string(),
            organization: run.organization.to_string(),
            config: config.values,
            secret_config_keys: config.secret_keys,
            preview: run.preview,
            parallel: wire::parallel(run),
            features: (0..).take(FEATURES.len()).collect(),
        }))
    }

    async fn supports_feature(&self, request: Request<pb::FeatureRequest>) -> Reply<pb::FeatureResponse> {
        Ok(pb::FeatureResponse { supported: FEATURES.contains(&&*request.get_ref().id) }.into())
    }

    async fn register_resource(&self, request: Request<pb::RegisterRequest>) -> Reply<pb::RegisterResponse> {
        let from_node = request
            .metadata()
            .get("user-agent")
            .is_some_and(|agent| agent.as_bytes().starts_with(b"grpc-node-js/"));
        let mut request = request.into_inner();
        if from_node && !request.aliases_are_exact {
            request.aliases.iter_mut().for_each(wire::correct_node_alias);
        }
        Ok(self.session()?.register(request).await?.into())
    }

    async fn read_resource(
        &self,
        request: Request<pb::ReadResourceRequest>,
    ) -> Reply<pb::ReadResourceResponse> {
        Ok(self.session()?.read(request.into_inner()).await?.into())
    }

    async fn register_resource_outputs(&self, request: Request<pb::RegisterOutputsRequest>) -> Reply<()> {
        let session = self.session()?;
        let urn = request.get_ref().urn.parse().ok();
        match session.register_outputs(request.into_inner()).await {
            Ok(()) => Ok(().into()),
            Err(failure) => Err(session.refuse(urn.as_ref(), failure).await),
        }
    }

    async fn invoke(&self, request: Request<pb::MonitorInvokeRequest>) -> Reply<pb::InvokeResponse> {
        let session = self.session()?;
        let request = request.into_inner();
        // Only an SDK that knows references asks for a resource by one.
        let references = request.accepts_references || request.token == "pulumi:pulumi:getResource";
        let returned = session.answer(session.invoke(request).await).await?;
        Ok(Response::new(pb::InvokeResponse {
            values: Dialect { references, ..Dialect::MODERN }.encode(&returned.values),
            failures: rejections(returned.rejected),
            unknown: returned.unknown,
        }))
    }

    async fn call(&self, request: Request<pb::MonitorCallRequest>) -> Reply<pb::CallResponse> {
        let session = self.session()?;
        let returned = session.answer(session.call(request.into_inner()).await).await?;
        Ok(Response::new(pb::CallResponse {
            values: Dialect::MODERN.encode(&returned.values),
            dependencies: wire::encode_dependencies(&returned.dependencies),
            failures: rejections(returned.rejected),
        }))
    }

    async fn register_stack_transform(&self, request: Request<pb::Callback>) -> Reply<()> {
        let session = self.session()?;
        let transform = session.answer(session.transform(request.get_ref())).await?;
        session.monitor.add_transform(Arc::new(transform));
        Ok(().into())
    }

    async fn register_stack_invoke_transform(&self, request: Request<pb::Callback>) -> Reply<()> {
        let session = self.session()?;
        let callback = session.answer(session.callbacks.reach(request.get_ref())).await?;
        session
            .monitor
            .add_invoke_transform(Arc::new(InvokeTransform { callback, packages: session.packages.clone() }));
        Ok(().into())
    }

    async fn register_resource_hook(&self, request: Request<pb::RegisterHookRequest>) -> Reply<()> {
        let session = self.session()?;
        Ok(session.answer(session.hooks.add(request.into_inner(), &session.callbacks)).await?.into())
    }

    async fn register_error_hook(&self, request: Request<pb::RegisterHookRequest>) -> Reply<()> {
        let session = self.session()?;
        Ok(session
            .answer(session.hooks.add_for_errors(request.into_inner(), &session.callbacks))
            .await?
            .into())
    }

    async fn register_package(
        &self,
        request: Request<pb::RegisterPackageRequest>,
    ) -> Reply<pb::RegisterPackageResponse> {
        let session = self.session()?;
        let reference = session.answer(session.packages.register(request.into_inner())).await?;
        Ok(pb::RegisterPackageResponse { reference }.into())
    }

    async fn signal_and_wait_for_shutdown(&self, _: Request<()>) -> Reply<()> {
        let session = self.session()?;
        Ok(session.answer(session.wait_for_shutdown().await).await?.into())
    }
}

fn rejections(rejected: Vec<(String, String)>) -> Vec<pb::CheckFailure> {
    rejected.into_iter().map(|(property, reason)| pb::CheckFailure { property, reason }).collect()
}

impl Session {
    /// Hands a failure to the program, which may catch it, unless the failure is the run's own.
    async fn answer<T>(&self, result: Result<T>) -> tonic::Result<T> {
        match result {
            Ok(value) => Ok(value),
            Err(failure @ Failure { kind: FailureKind::Reported | FailureKind::Cancelled, .. }) => {
                Err(self.refuse(None, failure).await)
            }
            Err(Failure { message, hint: Some(hint), .. }) => {
                Err(Status::unknown(format!("{message}\nhint: {hint}")))
            }
            Err(failure) => Err(Status::unknown(failure.message)),
        }
    }

    async fn invoke(&self, request: pb::MonitorInvokeRequest) -> Result<Returned> {
        let wanted = Wanted {
            token: &request.token,
            provider: &request.provider,
            version: &request.version,
            download_url: &request.download_url,
            checksums: &request.checksums,
            reference: &request.package,
        };
        let invocation = Invocation {
            provider: self.packages.choose(wanted).await?,
            arguments: self.values(request.arguments).await?,
            token: request.token.into(),
            ..Invocation::default()
        };
        self.monitor.invoke(invocation).await
    }

    async fn call(&self, request: pb::MonitorCallRequest) -> Result<Returned> {
        let wanted = Wanted {
            token: &request.token,
            provider: &request.provider,
            version: &request.version,
            download_url: &request.download_url,
            checksums: &request.checksums,
            reference: &request.package,
        };
        let mut invocation = Invocation {
            provider: self.packages.choose(wanted).await?,
            arguments: self.values(request.arguments).await?,
            argument_dependencies: wire::decode_dependencies(&request.argument_dependencies)?,
            token: request.token.into(),
            parent: None,
        };
        wire::unwrap_outputs(&invocation.arguments, &mut invocation.argument_dependencies);
        // A provider serves its own methods.
        if invocation.token.starts_with(PROVIDER_TYPE_PREFIX)
            && let Some(Value::Reference(receiver)) = invocation.arguments.get("__self__").map(Value::reveal)
        {
            let id = receiver.id.as_str().unwrap_or(json::UNKNOWN).into();
            invocation.provider.explicit = Some(ProviderRef { urn: receiver.urn.clone(), id });
        }
        self.monitor.call(invocation).await
    }
}
