//! A monitor that answers at once and does nothing. A program's time against it is the floor: what
//! would be left if the engine and the provider were free.

use plumb_bench::{Outcome, Reply, id_of, outputs_of, serve};
use plumb_pulumi_proto::{
    self as pb,
    engine_server::{Engine, EngineServer},
    resource_monitor_server::{ResourceMonitor, ResourceMonitorServer},
};
use tonic::{Request, async_trait, service::Routes};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome {
    let monitor = ResourceMonitorServer::new(Idle).max_decoding_message_size(pb::LARGEST_MESSAGE);
    serve(Routes::new(monitor).add_service(EngineServer::new(Idle))).await
}

struct Idle;

#[async_trait]
impl ResourceMonitor for Idle {
    async fn supports_feature(&self, _: Request<pb::FeatureRequest>) -> Reply<pb::FeatureResponse> {
        Ok(pb::FeatureResponse { supported: true }.into())
    }

    async fn register_resource(&self, request: Request<pb::RegisterRequest>) -> Reply<pb::RegisterResponse> {
        let request = request.into_inner();
        let urn = format!("urn:pulumi:dev::bench::{}::{}", request.r#type, request.name);
        let id = id_of(&urn);
        Ok(pb::RegisterResponse { outputs: outputs_of(&id, request.inputs), urn, id, ..Default::default() }
            .into())
    }

    async fn register_resource_outputs(&self, _: Request<pb::RegisterOutputsRequest>) -> Reply<()> {
        Ok(().into())
    }
}

#[async_trait]
impl Engine for Idle {
    async fn log(&self, request: Request<pb::LogRequest>) -> Reply<()> {
        if request.get_ref().severity() == pb::LogSeverity::Error {
            eprintln!("{}", request.get_ref().message);
        }
        Ok(().into())
    }

    async fn set_root_resource(&self, _: Request<pb::RootResource>) -> Reply<()> {
        Ok(().into())
    }
}
