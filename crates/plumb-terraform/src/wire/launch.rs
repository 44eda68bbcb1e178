//! Starts a provider's process and connects to it.

use std::{env, net::SocketAddr, path::PathBuf, sync::Arc};

use parking_lot::Mutex;
use plumb_core::{Context, Diagnostic, Events, Result, Severity, bail, failure};
use plumb_plugin::{Process, Stream};
use tempfile::TempDir;
use tokio::process::Command;
use tonic::transport::Endpoint;

use super::{Connection, Protocol};

/// Tells a provider that a host has started it. It is public, and the same everywhere.
const MAGIC_COOKIE: &str = "d602bf8f470bc67ca7faa0386276bbdd4330efaf76d1a219cb4d6991ca9872b2";
/// A socket's path may have 104 bytes on some systems, and the names inside the folder take some.
const LONGEST_SOCKET_PARENT: usize = 64;
/// Large enough that a schema arrives with no pause for flow control.
const WINDOW: u32 = 16 << 20;
/// A failed call's message travels in a header. This is what Go's client takes.
const LARGEST_HEADERS: u32 = 16 << 20;
const CRASH_LINES_KEPT: usize = 40;
/// By default, Go spends a third of a provider's time collecting garbage. This lets the heap grow faster
/// while it is small.
const GARBAGE_COLLECTION: [(&str, &str); 2] = [("GOGC", "400"), ("GOMEMLIMIT", "1GiB")];

/// The parts of Terraform's provider libraries that log, each at trace level unless told otherwise.
const LOGGERS: [&str; 6] = ["SDK", "SDK_PROTO", "SDK_FRAMEWORK", "SDK_HELPER_SCHEMA", "SDK_MUX", "PROVIDER"];

/// How to start one provider.
pub struct Launcher {
    /// Such as `aws`.
    pub name: String,
    pub program: PathBuf,
    /// The working directory, against which providers resolve relative paths.
    pub root: PathBuf,
    pub events: Events,
}

impl Launcher {
    pub async fn launch(&self) -> Result<Connection> {
        let sockets = socket_folder()?;
        let wants_logs = ["TF_LOG", "TF_LOG_PROVIDER"].iter().any(|name| {
            env::var(name).is_ok_and(|level| !level.is_empty() && !level.eq_ignore_ascii_case("off"))
        });
        let crash_report = Arc::new(Mutex::new(Vec::new()));
        let (report, events) = (crash_report.clone(), self.events.clone());
        let listener = move |_: Stream, line: &str| {
            keep_crash_report(&mut report.lock(), line);
            if wants_logs {
                events.report(Diagnostic::new(Severity::Debug, line));
            }
        };
        let name = format!("the provider `{}`", self.name);
        let (process, handshake) =
            Process::spawn_server(name, self.command(&sockets, wants_logs), listener).await?;
        let (protocol, address) = parse_handshake(&handshake).context(process.name())?;
        let endpoint = Endpoint::from_shared(address)?
            .http2_max_header_list_size(LARGEST_HEADERS)
            .initial_stream_window_size(WINDOW)
            .initial_connection_window_size(WINDOW);
        let channel =
            endpoint.connect().await.with_context(|| format!("could not connect to {}", process.name()))?;
        Ok(Connection::new(process, channel, protocol, crash_report, sockets))
    }

    fn command(&self, sockets: &TempDir, wants_logs: bool) -> Command {
        let mut command = Command::new(&self.program);
        command
            .current_dir(&self.root)
            .env("TF_PLUGIN_MAGIC_COOKIE", MAGIC_COOKIE)
            .env("PLUGIN_PROTOCOL_VERSIONS", "5,6")
            .env("PLUGIN_UNIX_SOCKET_DIR", sockets.path())
            // If a plugin has started plumb, these are about that connection.
            .env_remove("PLUGIN_CLIENT_CERT")
            .env_remove("PLUGIN_MULTIPLEX_GRPC");
        let own_logger = format!("PROVIDER_{}", self.name.to_uppercase().replace('-', "_"));
        let loggers = LOGGERS.into_iter().chain([own_logger.as_str()]).filter(|_| !wants_logs);
        let silenced =
            loggers.map(|logger| format!("TF_LOG_{logger}")).filter(|name| env::var_os(name).is_none());
        command.envs(silenced.map(|name| (name, "off")));
        if GARBAGE_COLLECTION.iter().all(|(name, _)| env::var_os(name).is_none()) {
            command.envs(GARBAGE_COLLECTION);
        }
        command
    }
}

/// The connection has no TLS, so the folder is what keeps other users out.
fn socket_folder() -> Result<TempDir> {
    let usual = Some(env::temp_dir()).filter(|folder| folder.as_os_str().len() <= LONGEST_SOCKET_PARENT);
    plumb_os::private_folder(&usual.unwrap_or_else(|| "/tmp".into()))
        .context("could not make a folder for a socket")
}

/// Go prints the cause of a crash first, and then more stack than a tail of the output would hold.
fn keep_crash_report(report: &mut Vec<String>, line: &str) {
    let begins = line.starts_with("panic: ") || line.starts_with("fatal error: ");
    if (begins || !report.is_empty()) && report.len() < CRASH_LINES_KEPT {
        report.push(line.to_owned());
    }
}

/// Reads `1|PROTOCOL|NETWORK|ADDRESS|grpc|`.
fn parse_handshake(line: &str) -> Result<(Protocol, String)> {
    let ["1", version, network, address, ..] = line.split('|').collect::<Vec<_>>()[..] else {
        return Err(failure!("its first line is not a Terraform plugin's handshake: {line}")
            .with_hint("check that the program is a Terraform provider, built for this platform"));
    };
    let protocol = match version {
        "5" => Protocol::Five,
        "6" => Protocol::Six,
        _ => {
            return Err(failure!(
                "it speaks Terraform's plugin protocol {version}, and plumb speaks 5 and 6"
            )
            .with_hint("use a newer version of the provider"));
        }
    };
    match (network, address.parse::<SocketAddr>()) {
        ("unix", _) => Ok((protocol, format!("unix://{address}"))),
        ("tcp", Ok(address)) if address.ip().is_loopback() => Ok((protocol, format!("http://{address}"))),
        _ => bail!("it listens at `{address}`, which is neither a socket file nor a loopback address"),
    }
}
