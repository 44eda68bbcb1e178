//! What the benchmarks' provider and monitor share. `bench/run` starts both.

use prost_types::Struct;
use tokio::net::TcpListener;
use tonic::{
    service::Routes,
    transport::{Server, server::TcpIncoming},
};

pub type Reply<T> = tonic::Result<tonic::Response<T>>;
pub type Outcome = Result<(), Box<dyn std::error::Error>>;

/// Large enough that a big resource does not wait for flow control.
const WINDOW: u32 = 16 << 20;

/// Prints a port on loopback, as a plugin does, and serves there until the process is killed.
pub async fn serve(routes: Routes) -> Outcome {
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    println!("{}", listener.local_addr()?.port());
    let server = Server::builder()
        .initial_connection_window_size(WINDOW)
        .initial_stream_window_size(WINDOW)
        .max_concurrent_streams(u32::MAX)
        .add_routes(routes);
    Ok(server.serve_with_incoming(TcpIncoming::from(listener).with_nodelay(Some(true))).await?)
}

/// The ID of the thing with this URN.
pub fn id_of(urn: &str) -> String {
    format!("id-{}", urn.rsplit("::").next().unwrap_or(urn))
}

/// A thing's outputs are its inputs and `address`.
pub fn outputs_of(id: &str, inputs: Option<Struct>) -> Option<Struct> {
    let mut outputs = inputs.unwrap_or_default();
    outputs.fields.insert("address".to_owned(), format!("{id}.example").into());
    Some(outputs)
}
