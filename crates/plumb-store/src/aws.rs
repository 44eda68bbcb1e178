//! What S3 and KMS share: the region, endpoint and credentials, found as AWS's own tools find them.

use aws_config::{
    BehaviorVersion, Region, profile::ProfileFileCredentialsProvider, provider_config::ProviderConfig,
    sts::AssumeRoleProvider,
};
use aws_credential_types::{
    Credentials,
    provider::{ProvideCredentials, SharedCredentialsProvider},
};
use plumb_core::{Context, Result, failure};

use crate::{Environment, UrlOptions, expiring::Expiring};

/// The region that servers other than AWS's expect when none is named.
const FALLBACK_REGION: &str = "us-east-1";

pub struct Aws {
    pub region: String,
    /// With its scheme, and with no `/` at the end.
    pub endpoint: String,
    /// The PEM text of the authorities in `AWS_CA_BUNDLE`. Empty if there are none.
    pub authorities: Vec<u8>,
    provider: SharedCredentialsProvider,
    credentials: Expiring<Credentials>,
}

impl Aws {
    /// Takes the options that all of Pulumi's AWS URLs have. `service` is `s3` or `kms`.
    pub async fn configure(
        service: &str,
        options: &mut UrlOptions,
        environment: &Environment,
    ) -> Result<Self> {
        // These choose among, and tune, Go's SDKs. They change nothing that is stored.
        options.take(&[
            "awssdk",
            "rate_limiter_capacity",
            "request_checksum_calculation",
            "response_checksum_validation",
        ]);
        let scheme = if options.flag(&["disable_https", "disableSSL"])? { "http" } else { "https" };
        let endpoint_variables =
            [&format!("AWS_ENDPOINT_URL_{}", service.to_uppercase()), "AWS_ENDPOINT_URL"];
        let endpoint = options.take(&["endpoint"]).or_else(|| environment.get(&endpoint_variables));
        let mut loader = aws_config::defaults(BehaviorVersion::latest());
        if let Some(region) =
            options.take(&["region"]).or_else(|| environment.get(&["AWS_REGION", "AWS_DEFAULT_REGION"]))
        {
            loader = loader.region(Region::new(region));
        }
        let profile = options.take(&["profile"]);
        loader = match (&profile, keys_in(environment)) {
            (Some(profile), _) => loader.profile_name(profile),
            (None, Some(keys)) => loader.credentials_provider(keys),
            (None, None) => loader,
        };
        let mut config = loader.load().await;
        if let Some(profile) = profile {
            // A profile in the URL outranks keys in the environment, which the default chain takes first.
            let settings = ProviderConfig::default().with_region(config.region().cloned());
            let provider =
                ProfileFileCredentialsProvider::builder().configure(&settings).profile_name(profile);
            config = config
                .into_builder()
                .credentials_provider(SharedCredentialsProvider::new(provider.build()))
                .build();
        }
        let endpoint = endpoint.or_else(|| config.endpoint_url().map(str::to_owned));
        let region =
            config.region().map(Region::to_string).or(endpoint.as_ref().map(|_| FALLBACK_REGION.to_owned()));
        let region = region.ok_or_else(|| {
            failure!("no AWS region is set").with_hint("add `?region=REGION` to the URL, or set `AWS_REGION`")
        })?;
        let provider = match options.take(&["role"]) {
            Some(role) => SharedCredentialsProvider::new(
                AssumeRoleProvider::builder(role).configure(&config).build().await,
            ),
            None => config.credentials_provider().ok_or_else(|| {
                failure!("there are no AWS credentials")
                    .with_hint("set `AWS_PROFILE`, or `AWS_ACCESS_KEY_ID` and `AWS_SECRET_ACCESS_KEY`")
            })?,
        };
        let fips = options.flag(&["fips"])? || config.use_fips() == Some(true);
        let dual_stack = options.flag(&["dualstack"])? || config.use_dual_stack() == Some(true);
        let host = endpoint.unwrap_or_else(|| host_of(service, &region, fips, dual_stack));
        let url = if host.contains("://") { host } else { format!("{scheme}://{host}") };
        let authorities = environment.get(&["AWS_CA_BUNDLE"]).map(fs_err::read).transpose();
        Ok(Self {
            region,
            authorities: authorities.context("`AWS_CA_BUNDLE`")?.unwrap_or_default(),
            endpoint: url.trim_end_matches('/').to_owned(),
            provider,
            credentials: Expiring::new(),
        })
    }

    pub async fn credentials(&self) -> Result<Credentials> {
        let fetch = async {
            let credentials = self.provider.provide_credentials().await?;
            Ok((credentials.clone(), credentials.expiry()))
        };
        (self.credentials.get(fetch).await)
            .context("cannot get AWS credentials")
            .hint("set `AWS_PROFILE` or `AWS_ACCESS_KEY_ID`; for a profile with single sign-on, run `aws sso login`")
    }
}

fn keys_in(environment: &Environment) -> Option<Credentials> {
    let (id, secret) =
        (environment.get(&["AWS_ACCESS_KEY_ID"])?, environment.get(&["AWS_SECRET_ACCESS_KEY"])?);
    Some(Credentials::new(id, secret, environment.get(&["AWS_SESSION_TOKEN"]), None, "environment"))
}

fn host_of(service: &str, region: &str, fips: bool, dual_stack: bool) -> String {
    let name = format!("{service}{}", if fips { "-fips" } else { "" });
    let domain = if region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
    match (service, dual_stack) {
        ("s3", true) => format!("{name}.dualstack.{region}.{domain}"),
        (_, true) => format!("{name}.{region}.api.aws"),
        (_, false) => format!("{name}.{region}.{domain}"),
    }
}
