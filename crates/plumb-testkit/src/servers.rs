//! Real servers for the state backends and key services, each on loopback with a folder of its own.

use std::{
    fs::{self, File},
    io::{Read, Write},
    net::{TcpListener, TcpStream},
    path::{Path, PathBuf},
    process::{Child, Command},
    time::{Duration, Instant},
};

use plumb_os::ProcessGroup;
use tempfile::TempDir;

use crate::{conda, find, in_lab, node_modules, python_environment, run, tool};

/// The account that Azurite documents, and its published key.
const AZURITE_ACCOUNT: &str = "devstoreaccount1";
const AZURITE_KEY: &str =
    "Eby8vdM02xNOcqFlqUwJPLlmEtlCDXJ1OUzFT50uSRZ6IFsuFq2UVErCz4I6tq/K1SZFPTOtr/KBHBeksoGMGw==";

/// A running server, which stops when this is dropped or the tests die.
pub struct Server {
    pub port: u16,
    /// The backend's URL, or the secrets provider's.
    pub url: String,
    /// What a client needs in its environment. It leaves no credential or endpoint to a default.
    pub variables: Vec<(String, String)>,
    process: Option<Child>,
    group: ProcessGroup,
    folder: TempDir,
}

impl Server {
    /// moto, as S3 with the bucket `state`, and as KMS.
    pub fn s3() -> Option<Self> {
        let installed = in_lab("moto").or_else(|| python_environment(&["moto[server]==5.2.5"]))?;
        let mut server = Self::new();
        let port = server.port;
        server.start(Command::new(installed.join("bin/moto_server")).args([
            "-H",
            "127.0.0.1",
            "-p",
            &port.to_string(),
        ]));
        server.request("PUT /state", &[], "");
        server.url = s3_url(port);
        server.set("AWS_ACCESS_KEY_ID", "testing");
        server.set("AWS_SECRET_ACCESS_KEY", "testing");
        server.set("AWS_REGION", "us-east-1");
        server.set("AWS_EC2_METADATA_DISABLED", "true");
        server.set("AWS_ENDPOINT_URL", &format!("http://127.0.0.1:{port}"));
        Some(server)
    }

    /// PostgreSQL, with a password and with no TLS.
    pub fn postgres() -> Option<Self> {
        Self::postgres_with(&[], &[])
    }

    /// The same, with these files in its data folder and these settings.
    pub fn postgres_with(files: &[(&str, &str)], settings: &[&str]) -> Option<Self> {
        let initdb = find("initdb").or_else(|| Some(conda(&["postgresql"])?.join("bin/initdb")))?;
        let programs = fs::canonicalize(initdb).unwrap().parent().unwrap().to_owned();
        let mut server = Self::new();
        let (port, folder) = (server.port, server.folder().to_owned());
        plumb_os::set_mode(&folder, 0o777).unwrap();
        fs::write(folder.join("password"), "p@ss word").unwrap();
        let unprivileged = |program: &Path| {
            let mut command = unprivileged(program);
            command.current_dir(&folder);
            command
        };
        let options = ["-D", "data", "-U", "tester", "-A", "scram-sha-256", "--pwfile=password", "--no-sync"];
        run(unprivileged(&programs.join("initdb")).args(options)).unwrap();
        for (name, text) in files {
            fs::write(folder.join(name), text).unwrap();
            run(unprivileged(Path::new("install")).args(["-m", "600", name, "data"])).unwrap();
        }
        let mut postgres = unprivileged(&programs.join("postgres"));
        postgres.args(["-D", "data", "-h", "127.0.0.1", "-k", "", "-p", &port.to_string()]);
        for setting in
            ["dynamic_shared_memory_type=mmap", "shared_buffers=16MB", "lc_messages=C"].iter().chain(settings)
        {
            postgres.args(["-c", setting]);
        }
        server.start(&mut postgres);
        server.wait_until(|server| server.log().contains("ready to accept connections"));
        server.url = format!("postgres://tester:p%40ss%20word@127.0.0.1:{port}/postgres?sslmode=disable");
        Some(server)
    }

    /// Azurite, with the container `state`.
    pub fn azure() -> Option<Self> {
        let modules = node_modules(&["azurite@3.35.0", "@azure/storage-blob@12.28.0"])?;
        let mut server = Self::new();
        let port = server.port;
        let mut azurite = Command::new(modules.join(".bin/azurite-blob"));
        azurite.args(["--disableTelemetry", "--inMemoryPersistence", "--skipApiVersionCheck", "--silent"]);
        server.start(azurite.args(["--blobHost", "127.0.0.1", "--blobPort", &port.to_string()]));
        let connection = format!(
            "DefaultEndpointsProtocol=http;AccountName={AZURITE_ACCOUNT};AccountKey={AZURITE_KEY};\
             BlobEndpoint=http://127.0.0.1:{port}/{AZURITE_ACCOUNT}"
        );
        let script =
            "new (require('@azure/storage-blob').ContainerClient)(process.env.CONNECTION, 'state').create()";
        run(Command::new("node")
            .args(["-e", script])
            .env("NODE_PATH", modules)
            .env("CONNECTION", connection))
        .unwrap();
        server.url = format!("azblob://state/team?protocol=http&domain=127.0.0.1:{port}");
        server.set("AZURE_STORAGE_ACCOUNT", AZURITE_ACCOUNT);
        server.set("AZURE_STORAGE_KEY", AZURITE_KEY);
        Some(server)
    }

    /// fake-gcs-server, with the bucket `state`.
    pub fn google() -> Option<Self> {
        let installed = tool("fake-gcs-server-1.56.1", |folder| {
            run(Command::new("go")
                .args(["install", "github.com/fsouza/fake-gcs-server@v1.56.1"])
                .env("GOBIN", folder))
        })?;
        let mut server = Self::new();
        let port = server.port.to_string();
        let options =
            ["-scheme", "http", "-backend", "memory", "-host", "127.0.0.1", "-port", &port, "-data", "none"];
        server.start(Command::new(installed.join("fake-gcs-server")).args(options));
        server.request(
            "POST /storage/v1/b?project=test",
            &["Content-Type: application/json"],
            r#"{"name":"state"}"#,
        );
        server.url = "gs://state/team".to_owned();
        server.set("STORAGE_EMULATOR_HOST", &format!("127.0.0.1:{port}"));
        Some(server)
    }

    /// Vault in development mode, with the transit key `stacks`.
    pub fn vault() -> Option<Self> {
        let vault = find("vault").or_else(|| Some(conda(&["vault"])?.join("bin/vault")))?;
        let mut server = Self::new();
        let address = format!("127.0.0.1:{}", server.port);
        let options = ["server", "-dev", "-dev-no-store-token", "-dev-root-token-id=testing"];
        let mut command = Command::new(vault);
        server.start(
            command.args(options).arg(format!("-dev-listen-address={address}")).env("HOME", server.folder()),
        );
        server.wait_until(|server| server.log().contains("Root Token"));
        server.request("POST /v1/sys/mounts/transit", &["X-Vault-Token: testing"], r#"{"type":"transit"}"#);
        server.request("POST /v1/transit/keys/stacks", &["X-Vault-Token: testing"], "{}");
        server.url = "hashivault://stacks".to_owned();
        server.set("VAULT_ADDR", &format!("http://{address}"));
        server.set("VAULT_TOKEN", "testing");
        Some(server)
    }

    /// Makes a key in the KMS of [`Self::s3`], and gives its ARN.
    pub fn create_kms_key(&self) -> String {
        let headers = [
            "X-Amz-Target: TrentService.CreateKey",
            "Content-Type: application/x-amz-json-1.1",
            "Authorization: AWS4-HMAC-SHA256 Credential=testing/20200101/us-east-1/kms/aws4_request",
        ];
        let answer = self.request("POST /", &headers, "{}");
        answer.split('"').find(|part| part.starts_with("arn:aws:kms")).expect("a key").to_owned()
    }

    /// Makes one HTTP request, such as `PUT /bucket`, which must succeed, and gives the whole answer.
    pub fn request(&self, line: &str, headers: &[&str], body: &str) -> String {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
        let head =
            format!("{line} HTTP/1.0\r\nHost: 127.0.0.1:{}\r\nContent-Length: {}", self.port, body.len());
        stream.write_all(format!("{head}\r\n{headers}\r\n{body}").as_bytes()).unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        assert!(answer.split(' ').nth(1).is_some_and(|status| status.starts_with('2')), "{line}: {answer}");
        answer
    }

    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    fn new() -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let (group, folder) = (ProcessGroup::new().unwrap(), TempDir::new().unwrap());
        Self { port, url: String::new(), variables: Vec::new(), process: None, group, folder }
    }

    fn set(&mut self, name: &str, value: &str) {
        self.variables.push((name.to_owned(), value.to_owned()));
    }

    fn start(&mut self, command: &mut Command) {
        let log = File::create(self.log_path()).unwrap();
        command.current_dir(self.folder()).stdout(log.try_clone().unwrap()).stderr(log);
        self.process = Some(self.group.spawn_std(command).unwrap());
        self.wait_until(|server| TcpStream::connect(("127.0.0.1", server.port)).is_ok());
    }

    fn wait_until(&mut self, ready: impl Fn(&Self) -> bool) {
        let started = Instant::now();
        while !ready(self) {
            let running = self.process.as_mut().is_some_and(|process| process.try_wait().unwrap().is_none());
            assert!(
                running && started.elapsed() < Duration::from_secs(120),
                "no server came up:\n{}",
                self.log()
            );
            std::thread::sleep(Duration::from_millis(50));
        }
    }

    fn log_path(&self) -> PathBuf {
        self.folder().join("log")
    }

    fn log(&self) -> String {
        fs::read_to_string(self.log_path()).unwrap_or_default()
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.group.kill();
        if let Some(process) = &mut self.process {
            let _ = process.kill().and_then(|()| process.wait());
        }
    }
}

/// The URL of the bucket of [`Server::s3`], as reached through this port.
pub fn s3_url(port: u16) -> String {
    format!("s3://state/team?endpoint=http://127.0.0.1:{port}&s3ForcePathStyle=true&region=us-east-1")
}

/// PostgreSQL refuses to run as root.
fn unprivileged(program: &Path) -> Command {
    if !Command::new("id").arg("-u").output().is_ok_and(|output| output.stdout == b"0\n") {
        return Command::new(program);
    }
    let mut command = Command::new("setpriv");
    command.args(["--reuid=65534", "--regid=65534", "--clear-groups"]).arg(program);
    command
}
