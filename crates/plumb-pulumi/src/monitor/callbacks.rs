//! Calls back into a program, and the transforms that are made of such calls.

use std::{
    collections::{BTreeMap, HashMap},
    path::PathBuf,
    sync::Arc,
};

use parking_lot::Mutex;
use plumb_core::{
    Context, Goal, Invocation, Kind, Map, Output, ProviderChoice, Result, Text, Transform, Value, async_trait,
};
use plumb_pulumi_proto::{self as pb, callbacks_client::CallbacksClient};
use prost::Message;
use tonic::transport::Channel;

use super::{
    Session,
    packages::{Packages, Wanted},
};
use crate::{
    rpc,
    wire::{self, Dialect},
};

/// One connection for each process that serves callbacks.
#[derive(Default)]
pub(super) struct Callbacks(Mutex<HashMap<String, Channel>>);

#[derive(Clone)]
pub(super) struct Callback {
    client: CallbacksClient<Channel>,
    token: String,
}

impl Callbacks {
    pub fn reach(&self, callback: &pb::Callback) -> Result<Callback> {
        let mut channels = self.0.lock();
        let channel =
            channels.get(&callback.target).cloned().map_or_else(|| rpc::connect(&callback.target), Ok)?;
        channels.insert(callback.target.clone(), channel.clone());
        let client = CallbacksClient::new(channel).max_decoding_message_size(pb::LARGEST_MESSAGE);
        Ok(Callback { client, token: callback.token.clone() })
    }
}

impl Callback {
    pub async fn call<T: Message + Default>(&self, request: impl Message) -> Result<T> {
        let request = pb::CallbackRequest { token: self.token.clone(), request: request.encode_to_vec() };
        match self.client.clone().invoke(request).await {
            Ok(reply) => Ok(T::decode(&*reply.into_inner().response)?),
            Err(status) if wire::is_broken(&status) => plumb_core::bail!("the program is no longer running"),
            Err(status) => Err(wire::describe(&status)),
        }
    }
}

pub(super) struct ResourceTransform {
    pub callback: Callback,
    pub packages: Arc<Packages>,
    pub folder: PathBuf,
    /// The type and name of the resource that was given this transform as an option.
    pub owner: Option<(Text, Text)>,
}

impl Session {
    pub(super) fn transform(&self, callback: &pb::Callback) -> Result<ResourceTransform> {
        let callback = self.callbacks.reach(callback)?;
        Ok(ResourceTransform {
            callback,
            packages: self.packages.clone(),
            folder: self.folder.clone(),
            owner: None,
        })
    }
}

#[async_trait]
impl Transform<Goal> for ResourceTransform {
    async fn apply(&self, mut goal: Goal) -> Result<Goal> {
        if matches!(goal.kind, Kind::Read { .. } | Kind::Data { .. }) {
            return Ok(goal);
        }
        // As in Pulumi, only a resource's own transforms see its inputs as outputs with dependencies.
        let is_own = self.owner.as_ref().is_some_and(|(ty, name)| *ty == goal.ty && *name == goal.name);
        let sent = wire::encode_options(&goal);
        let request = pb::TransformRequest {
            r#type: goal.ty.to_string(),
            name: goal.name.to_string(),
            custom: matches!(goal.kind, Kind::Custom),
            parent: wire::optional_string(goal.parent.as_ref()),
            inputs: Dialect::WITH_OUTPUTS.encode(&if is_own {
                inputs_as_outputs(&goal)
            } else {
                goal.inputs.clone()
            }),
            options: Some(sent.clone()),
        };
        let reply: pb::TransformResponse = self.callback.call(request).await.context("a transform failed")?;
        if let Some(options) = reply.options {
            self.take_options(&mut goal, &sent, &options).await?;
        }
        if reply.inputs.is_some() {
            let inputs = plumb_asset::with_hashes(&wire::decode(reply.inputs)?, &self.folder).await?;
            goal.property_dependencies.retain(|key, _| !is_own && inputs.contains_key(key));
            let unwrapped = wire::unwrap_outputs(&inputs, &mut goal.property_dependencies);
            goal.inputs = if matches!(goal.kind, Kind::Remote) { inputs } else { unwrapped };
        }
        goal.dependencies.extend(goal.property_dependencies.values().flatten().cloned());
        goal.dependencies.sort();
        goal.dependencies.dedup();
        Ok(goal)
    }
}

impl ResourceTransform {
    async fn take_options(
        &self,
        goal: &mut Goal,
        sent: &pb::ResourceOptions,
        got: &pb::ResourceOptions,
    ) -> Result<()> {
        let before = std::mem::replace(&mut goal.options, wire::decode_options(got)?);
        goal.options.transforms = before.transforms;
        goal.options.replace_because = before.replace_because;
        goal.options.provisioned = before.provisioned;
        if got.import_id == sent.import_id {
            goal.options.import = before.import;
        }
        goal.dependencies = wire::parse_all(&got.depends_on)?;
        if !matches!(goal.kind, Kind::Component) {
            let listed =
                got.providers.get(plumb_core::package_of(&goal.ty)).filter(|_| got.provider.is_empty());
            let wanted = Wanted {
                token: &goal.ty,
                provider: listed.unwrap_or(&got.provider),
                version: &got.version,
                download_url: &got.download_url,
                checksums: &got.checksums,
                reference: "",
            };
            goal.provider = choose_again(&self.packages, &goal.provider, wanted).await?;
        }
        Ok(())
    }
}

fn inputs_as_outputs(goal: &Goal) -> Map {
    let wrap = |key: &Text, value: &Value| match goal.property_dependencies.get(key) {
        Some(urns) if !urns.is_empty() && !value.any(&mut |inner| matches!(inner, Value::Output(_))) => {
            Value::Output(Arc::new(Output { value: value.clone(), dependencies: urns.clone() }))
        }
        _ => value.clone(),
    };
    goal.inputs.iter().map(|(key, value)| (key.clone(), wrap(key, value))).collect()
}

/// A transform sees only part of a package, and cannot change one that is parameterised or Terraform's.
async fn choose_again(
    packages: &Packages,
    before: &ProviderChoice,
    wanted: Wanted<'_>,
) -> Result<ProviderChoice> {
    let mut choice = packages.choose(wanted).await?;
    if before.package.as_ref().is_some_and(|spec| spec.parameter.is_some() || spec.terraform_source.is_some())
    {
        choice.package = before.package.clone();
    }
    Ok(choice)
}

pub(super) struct InvokeTransform {
    pub callback: Callback,
    pub packages: Arc<Packages>,
}

#[async_trait]
impl Transform<Invocation> for InvokeTransform {
    async fn apply(&self, mut invocation: Invocation) -> Result<Invocation> {
        let package = invocation.provider.package.clone().unwrap_or_default();
        let request = pb::InvokeTransformRequest {
            token: invocation.token.to_string(),
            arguments: Dialect::MODERN.encode(&invocation.arguments),
            options: Some(pb::InvokeOptions {
                provider: wire::optional_string(invocation.provider.explicit.as_ref()),
                download_url: wire::optional_string(package.download_url),
                version: wire::optional_string(package.version),
                checksums: package.checksums,
            }),
        };
        let reply: pb::InvokeTransformResponse =
            self.callback.call(request).await.context("a transform failed")?;
        if reply.arguments.is_some() {
            invocation.arguments =
                wire::unwrap_outputs(&wire::decode(reply.arguments)?, &mut BTreeMap::new());
        }
        if let Some(options) = reply.options {
            let wanted = Wanted {
                token: &invocation.token,
                provider: &options.provider,
                version: &options.version,
                download_url: &options.download_url,
                checksums: &options.checksums,
                reference: "",
            };
            invocation.provider = choose_again(&self.packages, &invocation.provider, wanted).await?;
        }
        Ok(invocation)
    }
}
