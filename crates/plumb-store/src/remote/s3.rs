//! `s3://`

use std::{fmt, sync::Arc};

use object_store::{
    Certificate, CredentialProvider,
    aws::{AmazonS3, AmazonS3Builder, AwsCredential},
};
use plumb_core::{Result, async_trait, bail};
use url::{Host, Url};

use super::bucket::{Bucket, client_options, few_retries, unauthenticated};
use crate::{Aws, Environment, UrlOptions};

pub async fn open(
    bucket: &str,
    mut options: UrlOptions,
    environment: &Environment,
) -> Result<Bucket<AmazonS3>> {
    let aws = Aws::configure("s3", &mut options, environment).await?;
    let mut endpoint = Url::parse(&aws.endpoint)?;
    if options.flag(&["accelerate"])? {
        endpoint.set_host(Some("s3-accelerate.amazonaws.com"))?;
    }
    let wants_path =
        options.flag(&["use_path_style", "s3ForcePathStyle"])? | options.flag(&["hostname_immutable"])?;
    // A name with a period is not covered by the service's certificate once it is part of the host.
    let host = match endpoint.host() {
        Some(Host::Domain(domain)) if !wants_path && !bucket.contains('.') => {
            Some(format!("{bucket}.{domain}"))
        }
        _ => None,
    };
    if host.is_some() {
        endpoint.set_host(host.as_deref())?;
    }
    let client = (Certificate::from_pem_bundle(&aws.authorities)?.into_iter())
        .fold(client_options(endpoint.as_str()), |client, authority| client.with_root_certificate(authority));
    let builder = AmazonS3Builder::new()
        .with_bucket_name(bucket)
        .with_region(&aws.region)
        .with_endpoint(endpoint.as_str().trim_end_matches('/'))
        .with_virtual_hosted_style_request(host.is_some())
        .with_client_options(client)
        .with_retry(few_retries())
        // Not every look-alike has it, and `pulumi` needs no permission for it.
        .with_disable_bulk_delete(true);
    let builder = with_encryption(builder, &mut options)?;
    let anonymous = options.flag(&["anonymous"])?;
    options.refuse_the_rest()?;
    if !anonymous {
        aws.credentials().await?;
    }
    Ok(Bucket(builder.with_skip_signature(anonymous).with_credentials(Arc::new(Signer(aws))).build()?))
}

fn with_encryption(builder: AmazonS3Builder, options: &mut UrlOptions) -> Result<AmazonS3Builder> {
    let (kind, key) =
        (options.take(&["ssetype"]).map(|kind| kind.to_lowercase()), options.take(&["kmskeyid"]));
    let kind = match (kind.as_deref(), &key) {
        (None, None) => return Ok(builder),
        (Some("aes256"), None) => "AES256",
        (None | Some("aws:kms"), _) => "aws:kms",
        (Some("aws:kms:dsse"), _) => "aws:kms:dsse",
        _ => bail!(
            "`ssetype` must be `AES256`, `aws:kms` or `aws:kms:dsse`, and the first takes no `kmskeyid`"
        ),
    };
    let builder = builder.with_config("aws_server_side_encryption".parse()?, kind);
    Ok(match key {
        Some(key) => builder.with_config("aws_sse_kms_key_id".parse()?, key),
        None => builder,
    })
}

struct Signer(Aws);

#[async_trait]
impl CredentialProvider for Signer {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let credentials = self.0.credentials().await.map_err(unauthenticated)?;
        Ok(Arc::new(AwsCredential {
            key_id: credentials.access_key_id().to_owned(),
            secret_key: credentials.secret_access_key().to_owned(),
            token: credentials.session_token().map(str::to_owned),
        }))
    }
}

impl fmt::Debug for Signer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("AWS credentials")
    }
}
