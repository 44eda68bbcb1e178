//! Reading a state file from where one of Terraform's backends keeps it.

use std::path::Path;

use plumb_core::{Context, Map, Result, Value, bail, failure};
use url::form_urlencoded;

/// Settings that bear only on writing, locking or checks that plumb never makes.
const NOT_FOR_READING: [&str; 19] = [
    "acl",
    "dynamodb_endpoint",
    "dynamodb_table",
    "encrypt",
    "kms_encryption_key",
    "kms_key_id",
    "lock_address",
    "lock_method",
    "skip_credentials_validation",
    "skip_get_ec2_platforms",
    "skip_metadata_api_check",
    "skip_region_validation",
    "skip_requesting_account_id",
    "skip_s3_checksum",
    "snapshot",
    "unlock_address",
    "unlock_method",
    "update_method",
    "use_lockfile",
];

/// `workspace` is `None` for the default one. Gives `None` if there is no state.
pub async fn fetch(
    kind: &str,
    config: &Map,
    workspace: Option<&str>,
    root: &Path,
) -> Result<Option<Vec<u8>>> {
    let mut settings = Settings { kind, unread: config.clone() };
    let (url, key) = match kind {
        "local" => return local(settings, workspace, root).await,
        "http" if workspace.is_some() => bail!("the backend `http` has no workspaces"),
        "http" => return http(settings).await,
        "s3" => s3(&mut settings, workspace)?,
        "gcs" => gcs(&mut settings, workspace)?,
        "azurerm" => azure(&mut settings, workspace)?,
        _ => {
            return Err(failure!("plumb cannot read a remote state from the backend `{kind}`")
                .with_hint("it reads `local`, `http`, `s3`, `gcs`, `azurerm` and `plumb`"));
        }
    };
    settings.finish()?;
    let object = plumb_store::open(&url, &plumb_store::Environment::default()).await?.get(&key).await?;
    Ok(object.map(|object| object.bytes.into()))
}

/// A backend's settings. Those that nothing takes are refused.
struct Settings<'a> {
    kind: &'a str,
    unread: Map,
}

impl Settings<'_> {
    fn take(&mut self, name: &str) -> Option<String> {
        self.unread
            .remove(name)
            .filter(|value| !value.is_null())
            .as_ref()
            .map(plumb_core::Config::reveal_text)
    }

    fn require(&mut self, name: &str) -> Result<String> {
        self.take(name).ok_or_else(|| failure!("the backend `{}` needs `{name}` in `config`", self.kind))
    }

    fn finish(&self) -> Result<()> {
        match self
            .unread
            .iter()
            .find(|(name, value)| !value.is_null() && !NOT_FOR_READING.contains(&&***name))
        {
            None => Ok(()),
            Some((name, _)) => {
                Err(failure!("plumb does not support `{name}` for the backend `{}`", self.kind)
                    .with_hint("credentials come from the environment, or for `s3` from a `profile`"))
            }
        }
    }
}

async fn local(mut settings: Settings<'_>, workspace: Option<&str>, root: &Path) -> Result<Option<Vec<u8>>> {
    let file = settings.take("path").unwrap_or_else(|| "terraform.tfstate".into());
    let folder = settings.take("workspace_dir").unwrap_or_else(|| "terraform.tfstate.d".into());
    settings.finish()?;
    let path = workspace
        .map_or_else(|| root.join(file), |name| root.join(folder).join(name).join("terraform.tfstate"));
    Ok(Some(
        tokio::task::spawn_blocking(|| fs_err::read(path)).await?.context("cannot read the remote state")?,
    ))
}

async fn http(mut settings: Settings<'_>) -> Result<Option<Vec<u8>>> {
    let mut setting = |name: &str| {
        settings.take(name).or_else(|| std::env::var(format!("TF_HTTP_{}", name.to_uppercase())).ok())
    };
    let [address, username, password] = ["address", "username", "password"].map(&mut setting);
    let address = address.ok_or_else(|| failure!("the backend `http` needs `address` in `config`"))?;
    let mut request = plumb_plugin::http_client()?.get(&address);
    if let Some(username) = username {
        request = request.basic_auth(username, password);
    }
    for (name, value) in
        settings.unread.remove("headers").as_ref().and_then(Value::as_map).into_iter().flat_map(Map::iter)
    {
        request = request.header(&**name, plumb_core::Config::reveal_text(value));
    }
    settings.finish()?;
    let response = plumb_plugin::send(request).await?;
    match response.status().as_u16() {
        200 => Ok(Some(response.bytes().await?.into())),
        204 | 404 => Ok(None),
        _ => bail!("`{}` answered {}", plumb_store::masked_url(&address), response.status()),
    }
}

fn s3(settings: &mut Settings<'_>, workspace: Option<&str>) -> Result<(String, String)> {
    let (bucket, key) = (settings.require("bucket")?, settings.require("key")?);
    let prefix = settings.take("workspace_key_prefix").unwrap_or_else(|| "env:".into());
    let listed =
        settings.unread.remove("endpoints").and_then(|all| all.get("s3")?.as_str().map(str::to_owned));
    let path_style = settings.take("use_path_style").or(settings.take("force_path_style"));
    let query = [
        ("region", settings.take("region")),
        ("profile", settings.take("profile")),
        ("endpoint", listed.or(settings.take("endpoint"))),
        ("s3ForcePathStyle", path_style),
    ];
    let key = workspace.map_or(key.clone(), |name| within(&prefix, &format!("{name}/{key}")));
    Ok((with_query(format!("s3://{bucket}"), query), key))
}

fn gcs(settings: &mut Settings<'_>, workspace: Option<&str>) -> Result<(String, String)> {
    let key = within(
        &settings.take("prefix").unwrap_or_default(),
        &format!("{}.tfstate", workspace.unwrap_or("default")),
    );
    Ok((format!("gs://{}", settings.require("bucket")?), key))
}

fn azure(settings: &mut Settings<'_>, workspace: Option<&str>) -> Result<(String, String)> {
    // These only say how Terraform would come by a key to the account.
    for name in ["resource_group_name", "subscription_id", "use_azuread_auth"] {
        settings.take(name);
    }
    let account = [("storage_account", Some(settings.require("storage_account_name")?))];
    let url = with_query(format!("azblob://{}", settings.require("container_name")?), account);
    Ok((url, settings.require("key")? + &workspace.map(|name| format!("env:{name}")).unwrap_or_default()))
}

fn within(prefix: &str, key: &str) -> String {
    format!("{}/{key}", prefix.trim_matches('/')).trim_start_matches('/').to_owned()
}

fn with_query<const N: usize>(url: String, query: [(&str, Option<String>); N]) -> String {
    let given = query.into_iter().filter_map(|(name, value)| Some((name, value?)));
    format!("{url}?{}", form_urlencoded::Serializer::new(String::new()).extend_pairs(given).finish())
}
