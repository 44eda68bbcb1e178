mod contract;
mod faults;
mod urls;

use std::sync::Arc;

use plumb_store::{Environment, Store};
use plumb_testkit::Server;

async fn open(url: &str, server: &Server) -> Arc<dyn Store> {
    plumb_store::open(url, &Environment::of(server.variables.clone())).await.unwrap()
}

fn environment<const N: usize>(variables: [(&str, &str); N]) -> Environment {
    Environment::of(variables.map(|(name, value)| (name.to_owned(), value.to_owned())))
}
