//! `hashivault://KEY`: a key of Vault's transit engine.

use base64::{Engine, prelude::BASE64_STANDARD};
use plumb_core::{Result, bail, failure};
use plumb_store::{Environment, UrlOptions};
use reqwest::{Certificate, Client, Identity};
use serde_json::json;

use super::{Direction, answer, client};

pub async fn call(
    key: &str,
    mut options: UrlOptions,
    direction: Direction,
    bytes: &[u8],
    environment: &Environment,
) -> Result<Vec<u8>> {
    let engine = options.take(&["engine"]).unwrap_or_else(|| "transit".to_owned());
    options.refuse_the_rest()?;
    let address = (environment.get(&["VAULT_SERVER_URL", "VAULT_ADDR"])).ok_or_else(|| {
        failure!("no Vault server is named").with_hint("set `VAULT_ADDR` and `VAULT_TOKEN`")
    })?;
    let (action, body, field) = match direction {
        Direction::Wrap => {
            ("encrypt", json!({ "plaintext": BASE64_STANDARD.encode(bytes) }), "/data/ciphertext")
        }
        Direction::Unwrap => ("decrypt", json!({ "ciphertext": str::from_utf8(bytes)? }), "/data/plaintext"),
    };
    let client = secured_client(&address, environment)?;
    let url = format!("{}/v1/{engine}/{action}/{key}", address.trim_end_matches('/'));
    let headers = [
        // An agent or a proxy may insist on it.
        ("x-vault-request", Some("true".to_owned())),
        ("x-vault-token", environment.get(&["VAULT_SERVER_TOKEN", "VAULT_TOKEN"])),
        ("x-vault-namespace", environment.get(&["VAULT_NAMESPACE"])),
    ];
    let request = || {
        let given = headers.iter().filter_map(|(name, value)| Some((*name, value.as_ref()?)));
        given.fold(client.put(&url).json(&body), |request, (name, value)| request.header(name, value))
    };
    let answer = answer(request, field).await?;
    Ok(match direction {
        Direction::Wrap => answer.into_bytes(),
        Direction::Unwrap => BASE64_STANDARD.decode(answer)?,
    })
}

fn secured_client(address: &str, environment: &Environment) -> Result<Client> {
    let file = |variable: &str| environment.get(&[variable]).map(fs_err::read).transpose();
    let mut client = client(address);
    if let Some(authorities) = file("VAULT_CACERT")? {
        client = client.tls_certs_only(Certificate::from_pem_bundle(&authorities)?);
    }
    match (file("VAULT_CLIENT_CERT")?, file("VAULT_CLIENT_KEY")?) {
        (None, None) => {}
        (Some(certificate), Some(key)) => {
            client = client.identity(Identity::from_pem(&[certificate, key].join(&b'\n'))?);
        }
        _ => bail!("`VAULT_CLIENT_CERT` and `VAULT_CLIENT_KEY` must be set together"),
    }
    Ok(client.build()?)
}
