//! A connection's settings, from the URL and then from libpq's variables.

use std::time::Duration;

use percent_encoding::percent_decode_str;
use plumb_core::{Context, Failure, Result, bail, failure};
use tokio_postgres::{Client, Config, config::SslMode};
use tokio_postgres_rustls::MakeRustlsConnect;
use url::Url;

use super::tls::{self, Verify};
use crate::{
    Environment, UrlOptions,
    remote::{Attempt, CONNECT_TIMEOUT, Fault},
};

pub struct Connector {
    config: Config,
    tls: MakeRustlsConnect,
    /// For the whole of connecting. The crate's own limit leaves out TLS and signing in.
    timeout: Duration,
}

impl Connector {
    pub fn new(url: &Url, mut options: UrlOptions, environment: &Environment) -> Result<Self> {
        let search_path = options.take(&["search_path"]);
        let mut setting = |option: &str, in_url: &str, variable: &str| {
            let in_url =
                Some(percent_decode_str(in_url).decode_utf8_lossy().into_owned()).filter(|it| !it.is_empty());
            options.take(&[option]).or(in_url).or_else(|| environment.get(&[variable]))
        };
        let mut config = Config::new();
        let host = setting("host", url.host_str().unwrap_or_default().trim_matches(['[', ']']), "PGHOST");
        let host = host.unwrap_or_else(|| "localhost".to_owned());
        config.host(&host).keepalives_idle(Duration::from_secs(30));
        config.user(setting("user", url.username(), "PGUSER").map_or_else(whoami::username, Ok)?);
        config.application_name(
            setting("application_name", "", "PGAPPNAME").unwrap_or_else(|| "plumb".to_owned()),
        );
        if let Some(port) =
            setting("port", &url.port().map(|port| port.to_string()).unwrap_or_default(), "PGPORT")
        {
            config.port(port.parse().context("the port is not a number")?);
        }
        if let Some(password) = setting("password", url.password().unwrap_or_default(), "PGPASSWORD") {
            config.password(password);
        }
        if let Some(database) = setting("dbname", url.path().trim_matches('/'), "PGDATABASE") {
            config.dbname(database);
        }
        let timeout =
            setting("connect_timeout", "", "PGCONNECT_TIMEOUT").map(|seconds| seconds.parse::<u64>());
        let timeout =
            timeout.transpose().context("`connect_timeout` is not a number")?.filter(|seconds| *seconds > 0);
        let timeout = timeout.map_or(CONNECT_TIMEOUT, Duration::from_secs);
        let search_path = search_path
            .map(|path| format!("-c search_path={}", path.replace('\\', r"\\").replace(' ', r"\ ")));
        let startup: Vec<_> = setting("options", "", "PGOPTIONS").into_iter().chain(search_path).collect();
        if !startup.is_empty() {
            config.options(startup.join(" "));
        }
        let root = setting("sslrootcert", "", "PGSSLROOTCERT");
        let (mode, verify) = security(setting("sslmode", "", "PGSSLMODE").as_deref(), root.as_deref())?;
        // A socket on this machine has no TLS.
        config.ssl_mode(if host.starts_with('/') { SslMode::Disable } else { mode });
        let identity = match (setting("sslcert", "", "PGSSLCERT"), setting("sslkey", "", "PGSSLKEY")) {
            (Some(_), None) | (None, Some(_)) => bail!("`sslcert` and `sslkey` must be given together"),
            (certificate, key) => certificate.zip(key),
        };
        options.refuse_the_rest()?;
        Ok(Self { config, timeout, tls: MakeRustlsConnect::new(tls::configure(verify, root, identity)?) })
    }

    pub async fn connect(&self) -> Attempt<Client> {
        let attempt = tokio::time::timeout(self.timeout, self.config.connect(self.tls.clone())).await;
        let attempt = attempt.map_err(|_| {
            Fault::Transient(failure!("the server did not answer within {} s", self.timeout.as_secs()))
        })?;
        let (client, connection) = attempt.map_err(|error| {
            if error.to_string().contains("TLS") {
                let hint =
                    "check `sslmode` and `sslrootcert`; for a server with no TLS, add `?sslmode=disable`";
                return Fault::Permanent(Failure::from(error).with_hint(hint));
            }
            error.into()
        })?;
        // Its failure reaches the client as a closed connection.
        tokio::spawn(connection);
        Ok(client)
    }
}

/// As in `pulumi`, TLS is required unless the user says otherwise. As in libpq, a root is checked if given.
fn security(mode: Option<&str>, root: Option<&str>) -> Result<(SslMode, Verify)> {
    // Anyone can have a certificate from a public authority, so only its name proves anything.
    let is_public = root == Some("system");
    Ok(match mode.unwrap_or(if is_public { "verify-full" } else { "require" }) {
        weak if is_public && weak != "verify-full" => {
            bail!("`sslrootcert=system` needs `sslmode=verify-full`, not `{weak}`")
        }
        "disable" => (SslMode::Disable, Verify::Nothing),
        "allow" | "prefer" => (SslMode::Prefer, Verify::Nothing),
        "require" if root.is_none() => (SslMode::Require, Verify::Nothing),
        "require" | "verify-ca" => (SslMode::Require, Verify::Chain),
        "verify-full" => (SslMode::Require, Verify::ChainAndName),
        other => {
            return Err(failure!("`{other}` is not an `sslmode`")
                .with_hint("use `disable`, `prefer`, `require`, `verify-ca` or `verify-full`"));
        }
    })
}
