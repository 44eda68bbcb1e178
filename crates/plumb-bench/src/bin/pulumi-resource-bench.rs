//! A Pulumi provider whose resources exist nowhere. Each call that would reach a cloud takes
//! `BENCH_LATENCY_MS` milliseconds.

use std::time::Duration;

use plumb_bench::{Outcome, Reply, id_of, outputs_of, serve};
use plumb_pulumi_proto::{
    self as pb,
    resource_provider_server::{ResourceProvider, ResourceProviderServer},
};
use tonic::{Request, async_trait, service::Routes};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome {
    let milliseconds = std::env::var("BENCH_LATENCY_MS").map_or(Ok(0), |text| text.parse())?;
    let provider = Things { latency: Duration::from_millis(milliseconds) };
    serve(Routes::new(ResourceProviderServer::new(provider).max_decoding_message_size(pb::LARGEST_MESSAGE)))
        .await
}

struct Things {
    latency: Duration,
}

impl Things {
    async fn call_cloud(&self) {
        // Even a sleep of no length waits for the timer's next tick.
        if !self.latency.is_zero() {
            tokio::time::sleep(self.latency).await;
        }
    }
}

#[async_trait]
impl ResourceProvider for Things {
    async fn get_plugin_info(&self, _: Request<()>) -> Reply<pb::PluginInfo> {
        Ok(pb::PluginInfo { version: "1.0.0".to_owned() }.into())
    }

    async fn configure(&self, _: Request<pb::ConfigureRequest>) -> Reply<pb::ConfigureResponse> {
        Ok(pb::ConfigureResponse { accepts_secrets: true, supports_preview: true, ..Default::default() }
            .into())
    }

    async fn check(&self, request: Request<pb::CheckRequest>) -> Reply<pb::CheckResponse> {
        Ok(pb::CheckResponse { inputs: request.into_inner().inputs, failures: Vec::new() }.into())
    }

    async fn diff(&self, request: Request<pb::DiffRequest>) -> Reply<pb::DiffResponse> {
        let request = request.into_inner();
        let changes =
            if request.inputs == request.old_inputs { pb::Changes::None } else { pb::Changes::Some };
        Ok(pb::DiffResponse { changes: changes.into(), ..Default::default() }.into())
    }

    async fn create(&self, request: Request<pb::CreateRequest>) -> Reply<pb::CreateResponse> {
        let request = request.into_inner();
        if request.preview {
            return Ok(pb::CreateResponse {
                id: String::new(),
                outputs: request.inputs,
                ..Default::default()
            }
            .into());
        }
        self.call_cloud().await;
        let id = id_of(&request.urn);
        Ok(pb::CreateResponse { outputs: outputs_of(&id, request.inputs), id, ..Default::default() }.into())
    }

    async fn read(&self, request: Request<pb::ReadRequest>) -> Reply<pb::ReadResponse> {
        self.call_cloud().await;
        let pb::ReadRequest { id, outputs, inputs, .. } = request.into_inner();
        Ok(pb::ReadResponse { id, outputs, inputs, ..Default::default() }.into())
    }

    async fn update(&self, request: Request<pb::UpdateRequest>) -> Reply<pb::UpdateResponse> {
        let request = request.into_inner();
        if !request.preview {
            self.call_cloud().await;
        }
        Ok(pb::UpdateResponse { outputs: outputs_of(&request.id, request.inputs), ..Default::default() }
            .into())
    }

    async fn delete(&self, _: Request<pb::DeleteRequest>) -> Reply<()> {
        self.call_cloud().await;
        Ok(().into())
    }

    async fn cancel(&self, _: Request<()>) -> Reply<()> {
        Ok(().into())
    }
}
