//! `azblob://`

use std::{collections::HashMap, fmt, sync::Arc};

use azure_core::credentials::TokenCredential;
use azure_identity::{
    ClientSecretCredential, DeveloperToolsCredential, ManagedIdentityCredential,
    ManagedIdentityCredentialOptions, UserAssignedId, WorkloadIdentityCredential,
};
use object_store::{
    CredentialProvider,
    azure::{AzureCredential, MicrosoftAzure, MicrosoftAzureBuilder, split_sas},
};
use plumb_core::{Failure, Result, async_trait, failure};

use super::{
    REQUEST_TIMEOUT,
    bucket::{Bucket, client_options, few_retries, unauthenticated},
};
use crate::{Environment, UrlOptions, expiring::Expiring};

const SCOPE: &str = "https://storage.azure.com/.default";

pub async fn open(
    container: &str,
    mut options: UrlOptions,
    environment: &Environment,
) -> Result<Bucket<MicrosoftAzure>> {
    let text = environment
        .get(&["AZURE_STORAGE_CONNECTION_STRING", "AZURE_STORAGEBLOB_CONNECTIONSTRING"])
        .unwrap_or_default();
    let connection: HashMap<&str, &str> =
        text.split(';').filter_map(|part| part.trim().split_once('=')).collect();
    let setting = |variable: &str, part: &str| {
        environment.get(&[variable]).or(connection.get(part).map(|it| it.to_string()))
    };
    let account = options
        .take(&["storage_account"])
        .or(setting("AZURE_STORAGE_ACCOUNT", "AccountName"))
        .ok_or_else(|| {
            failure!("no storage account is named")
                .with_hint("add `?storage_account=NAME` to the URL, or set `AZURE_STORAGE_ACCOUNT`")
        })?;
    let endpoint = endpoint(&account, &mut options, environment, &connection)?;
    options.refuse_the_rest()?;
    let builder = MicrosoftAzureBuilder::new()
        .with_account(account)
        .with_container_name(container)
        .with_client_options(client_options(&endpoint))
        .with_endpoint(endpoint)
        .with_retry(few_retries());
    let builder = if let Some(key) = setting("AZURE_STORAGE_KEY", "AccountKey") {
        builder.with_access_key(key)
    } else if let Some(token) = setting("AZURE_STORAGE_SAS_TOKEN", "SharedAccessSignature") {
        builder.with_sas_authorization(split_sas(&token)?)
    } else {
        let identity = Identity { sources: sources(environment)?, token: Expiring::new() };
        identity.token().await?;
        builder.with_credentials(Arc::new(identity))
    };
    Ok(Bucket(builder.build()?))
}

fn endpoint(
    account: &str,
    options: &mut UrlOptions,
    environment: &Environment,
    connection: &HashMap<&str, &str>,
) -> Result<String> {
    let mut setting =
        |option: &str, variable: &str| options.take(&[option]).or_else(|| environment.get(&[variable]));
    let (protocol, domain) =
        (setting("protocol", "AZURE_STORAGE_PROTOCOL"), setting("domain", "AZURE_STORAGE_DOMAIN"));
    let switched_on =
        |variable: &str| environment.get(&[variable]).is_some_and(|value| value == "1" || value == "true");
    let emulator = options.flag(&["localemu"])? || switched_on("AZURE_STORAGE_IS_LOCAL_EMULATOR");
    let cdn = options.flag(&["cdn"])? || switched_on("AZURE_STORAGE_IS_CDN");
    if let (Some(endpoint), None) = (connection.get("BlobEndpoint"), &domain) {
        return Ok(endpoint.trim_end_matches('/').to_owned());
    }
    let protocol =
        protocol.as_deref().or(connection.get("DefaultEndpointsProtocol").copied()).unwrap_or("https");
    let domain = domain.unwrap_or_else(|| {
        format!("blob.{}", connection.get("EndpointSuffix").unwrap_or(&"core.windows.net"))
    });
    Ok(if emulator || domain.starts_with("127.0.0.1") || domain.starts_with("localhost") {
        format!("{protocol}://{domain}/{account}")
    } else if cdn {
        format!("{protocol}://{domain}")
    } else {
        format!("{protocol}://{account}.{domain}")
    })
}

/// Who to be, in the order to try: whoever the environment names; else the user of `az`, then the machine.
fn sources(environment: &Environment) -> Result<Vec<Arc<dyn TokenCredential>>> {
    let (tenant, client) = (environment.get(&["AZURE_TENANT_ID"]), environment.get(&["AZURE_CLIENT_ID"]));
    if let (Some(tenant), Some(client), Some(secret)) =
        (&tenant, &client, environment.get(&["AZURE_CLIENT_SECRET"]))
    {
        return Ok(vec![ClientSecretCredential::new(tenant, client.clone(), secret.into(), None)?]);
    }
    if environment.get(&["AZURE_FEDERATED_TOKEN_FILE"]).is_some() {
        return Ok(vec![WorkloadIdentityCredential::new(None)?]);
    }
    if environment.get(&["AZURE_CLIENT_CERTIFICATE_PATH"]).is_some() {
        return Err(failure!("plumb does not support `AZURE_CLIENT_CERTIFICATE_PATH`")
            .with_hint("unset it, and sign in with `az login --service-principal --certificate`"));
    }
    let machine = ManagedIdentityCredentialOptions {
        user_assigned_id: client.map(UserAssignedId::ClientId),
        ..Default::default()
    };
    Ok(vec![DeveloperToolsCredential::new(None)?, ManagedIdentityCredential::new(Some(machine))?])
}

struct Identity {
    sources: Vec<Arc<dyn TokenCredential>>,
    token: Expiring<String>,
}

impl Identity {
    async fn token(&self) -> Result<String> {
        let fetch = async {
            let mut causes = String::new();
            for source in &self.sources {
                match tokio::time::timeout(REQUEST_TIMEOUT / 10, source.get_token(&[SCOPE], None)).await {
                    Ok(Ok(token)) => {
                        return Ok((token.token.secret().to_owned(), Some(token.expires_on.into())));
                    }
                    Ok(Err(error)) => causes += &format!("\n  {}", Failure::from(error)),
                    Err(_) => causes += "\n  no answer came in time",
                }
            }
            Err(failure!("cannot get Azure credentials:{causes}")
                .with_hint("run `az login`, or set `AZURE_STORAGE_KEY` or `AZURE_STORAGE_SAS_TOKEN`"))
        };
        self.token.get(fetch).await
    }
}

#[async_trait]
impl CredentialProvider for Identity {
    type Credential = AzureCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AzureCredential>> {
        Ok(Arc::new(AzureCredential::BearerToken(self.token().await.map_err(unauthenticated)?)))
    }
}

impl fmt::Debug for Identity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Azure credentials")
    }
}
