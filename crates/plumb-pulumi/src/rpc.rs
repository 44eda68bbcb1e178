//! gRPC servers and connections, all on loopback.

use plumb_core::{Context, Result};
use tokio::{net::TcpListener, sync::oneshot};
use tonic::{
    service::Routes,
    transport::{Channel, Endpoint, Server, server::TcpIncoming},
};

/// Large enough that a big resource does not wait for flow control.
const WINDOW: u32 = 16 << 20;
/// Errors travel in headers, and may hold a whole object or a long stack trace.
const LARGEST_HEADERS: u32 = 64 << 20;

/// A server that runs until this is dropped.
pub(crate) struct Served {
    pub address: String,
    _running: oneshot::Sender<()>,
}

pub(crate) async fn serve(routes: Routes) -> Result<Served> {
    let listener = TcpListener::bind("127.0.0.1:0").await.context("could not listen on 127.0.0.1")?;
    let address = listener.local_addr()?.to_string();
    let (running, dropped) = oneshot::channel();
    let server = Server::builder()
        .initial_connection_window_size(WINDOW)
        .initial_stream_window_size(WINDOW)
        .max_concurrent_streams(u32::MAX)
        .add_routes(routes);
    let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
    tokio::spawn(server.serve_with_incoming_shutdown(incoming, async { dropped.await.unwrap_or_default() }));
    Ok(Served { address, _running: running })
}

/// A channel to `host:port`, which connects when it is first used.
pub(crate) fn connect(address: &str) -> Result<Channel> {
    let endpoint = Endpoint::from_shared(format!("http://{address}"))
        .with_context(|| format!("`{address}` is not an address of the form HOST:PORT"))?;
    Ok(endpoint
        .initial_connection_window_size(WINDOW)
        .initial_stream_window_size(WINDOW)
        .http2_max_header_list_size(LARGEST_HEADERS)
        .connect_lazy())
}
