//! `awskms://KEY`, where the key is an ID, an alias or an ARN.

use std::{collections::BTreeMap, time::SystemTime};

use aws_sigv4::{
    http_request::{SignableBody, SignableRequest, SigningSettings, sign},
    sign::v4::SigningParams,
};
use base64::{Engine, prelude::BASE64_STANDARD};
use plumb_core::Result;
use plumb_store::{Aws, Environment, UrlOptions};
use serde_json::json;

use super::{Direction, answer, client};

pub async fn call(
    key: &str,
    mut options: UrlOptions,
    direction: Direction,
    bytes: &[u8],
    environment: &Environment,
) -> Result<Vec<u8>> {
    let aws = Aws::configure("kms", &mut options, environment).await?;
    let context: BTreeMap<_, _> = options.take_prefixed("context_").into_iter().collect();
    // KMS never has the key in its host name anyway.
    options.take(&["hostname_immutable"]);
    options.refuse_the_rest()?;
    let encoded = BASE64_STANDARD.encode(bytes);
    // The wrapped key says which key unwraps it, even after an alias has moved on to another.
    let (action, mut body, field) = match direction {
        Direction::Wrap => {
            ("TrentService.Encrypt", json!({ "KeyId": key, "Plaintext": encoded }), "/CiphertextBlob")
        }
        Direction::Unwrap => ("TrentService.Decrypt", json!({ "CiphertextBlob": encoded }), "/Plaintext"),
    };
    if !context.is_empty() {
        body["EncryptionContext"] = json!(context);
    }
    let (url, body) = (format!("{}/", aws.endpoint), body.to_string());
    let headers = [("content-type", "application/x-amz-json-1.1"), ("x-amz-target", action)];
    let identity = aws.credentials().await?.into();
    let parameters = SigningParams::builder().identity(&identity).region(&aws.region).name("kms");
    let parameters = parameters.time(SystemTime::now()).settings(SigningSettings::default()).build()?.into();
    let signable =
        SignableRequest::new("POST", &url, headers.into_iter(), SignableBody::Bytes(body.as_bytes()))?;
    let (signature, _) = sign(signable, &parameters)?.into_parts();
    let client =
        client(&url).tls_certs_merge(reqwest::Certificate::from_pem_bundle(&aws.authorities)?).build()?;
    let request = || {
        let request = client.post(&url).body(body.clone());
        headers
            .into_iter()
            .chain(signature.headers())
            .fold(request, |request, (name, value)| request.header(name, value))
    };
    Ok(BASE64_STANDARD.decode(answer(request, field).await?)?)
}
