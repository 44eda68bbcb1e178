//! The real `pulumi`, on the same files and the same keys.

use std::{path::PathBuf, process::Command};

use plumb_core::json::Cipher;
use plumb_state::{Backend, Keyring, Options, SecretsProvider, Stack};
use plumb_store::Environment;
use plumb_testkit::Server;
use tempfile::TempDir;

use crate::{format::beyond_pulumi, support::*};

struct Shared {
    pulumi: PathBuf,
    folder: TempDir,
    variables: Vec<(String, String)>,
}

impl Shared {
    fn new(variables: &[(String, String)]) -> Option<Self> {
        let (pulumi, folder) = (plumb_testkit::require("pulumi")?, TempDir::new().unwrap());
        plumb_testkit::write_files(folder.path(), &[("Pulumi.yaml", "name: demo\nruntime: python\n")]);
        Some(Self { pulumi, folder, variables: variables.to_vec() })
    }

    fn url(&self) -> String {
        format!("file://{}", self.folder.path().display())
    }

    async fn backend(&self) -> Backend {
        let keyring = Keyring::new(None)
            .with_passphrase(PASSPHRASE)
            .with_environment(Environment::of(self.variables.clone()));
        Backend::open(&self.url(), Options { keyring, ..Options::default() }).await.unwrap()
    }

    fn try_pulumi(&self, line: &str) -> Result<String, String> {
        let mut command = Command::new(&self.pulumi);
        command
            .args(line.split(' '))
            .arg("--non-interactive")
            .current_dir(&self.folder)
            .envs(self.variables.clone());
        command.env("PULUMI_BACKEND_URL", self.url()).env("PULUMI_HOME", self.folder.path().join("home"));
        let output = command
            .env("PULUMI_CONFIG_PASSPHRASE", PASSPHRASE)
            .env("PULUMI_SKIP_UPDATE_CHECK", "true")
            .output()
            .unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    }

    #[track_caller]
    fn pulumi(&self, line: &str) -> String {
        // Go's AWS client sometimes closes its own connection while moto's reply to a KMS call is arriving.
        let lost_reply = |error: &String| error.contains("use of closed network connection");
        let mut attempts = (0..5).map(|_| self.try_pulumi(line));
        attempts.find(|result| !result.as_ref().is_err_and(lost_reply)).expect("a reply").unwrap()
    }

    fn setting(&self, stack: &str, name: &str) -> String {
        let file = std::fs::read_to_string(self.folder.path().join(format!("Pulumi.{stack}.yaml"))).unwrap();
        file.lines().find_map(|line| line.trim().strip_prefix(&format!("{name}: "))).unwrap().to_owned()
    }

    async fn stack_with_plumbs_key(&self, kind: &str) -> Stack {
        let backend = self.backend().await;
        let stack = backend.create(&name("dev"), None).await.unwrap();
        let mut lock = stack.lock().await.unwrap();
        lock.save(&beyond_pulumi(), &backend.keyring().create(kind).await.unwrap()).await.unwrap();
        lock.finish(None).await.unwrap();
        stack
    }
}

#[tokio::test]
async fn all_that_plumb_stores_survives_pulumis_export_and_import() {
    let Some(shared) = Shared::new(&[]) else { return };
    let stack = shared.stack_with_plumbs_key("passphrase").await;
    shared.pulumi("stack export -s dev --show-secrets --file shown.json");
    shared.pulumi("stack import -s dev --file shown.json");
    assert_eq!(stack.load().await.unwrap(), beyond_pulumi());

    std::fs::write(shared.folder.path().join("own.json"), stack.read().await.unwrap().to_json().unwrap())
        .unwrap();
    shared.pulumi("stack import -s dev --file own.json");
    assert_eq!(stack.load().await.unwrap(), beyond_pulumi());
}

#[tokio::test]
async fn pulumi_reads_plumbs_history_and_respects_its_lock() {
    let Some(shared) = Shared::new(&[]) else { return };
    let stack = shared.backend().await.create(&name("dev"), None).await.unwrap();
    update(&stack, &["first"]).await.unwrap();
    assert!(shared.pulumi("stack history -s dev --json").contains(r#""message": "first""#));
    let (_lock, journal) = begin(&stack).await.unwrap();
    create(&*journal, 1, "second").await.unwrap();
    assert!(shared.try_pulumi("stack rm dev --yes --force").unwrap_err().contains("run `plumb cancel`"));
}

#[tokio::test]
async fn each_tool_opens_the_others_kms_key() {
    let Some(server) = Server::s3() else { return };
    let endpoint = format!("http://127.0.0.1:{}", server.port);
    let url = format!(
        "awskms:///{}?region=us-east-1&awssdk=v2&endpoint={endpoint}&context_team=net",
        server.create_kms_key()
    );
    each_opens_the_others_key(&url, &server).await;
}

#[tokio::test]
async fn each_tool_opens_the_others_vault_key() {
    let Some(server) = Server::vault() else { return };
    each_opens_the_others_key(&server.url, &server).await;
}

async fn each_opens_the_others_key(url: &str, server: &Server) {
    let Some(shared) = Shared::new(&server.variables) else { return };
    shared.stack_with_plumbs_key(url).await;
    assert_eq!(shared.pulumi("stack output closed -s dev --show-secrets"), "hush\n");

    shared.pulumi(&format!("stack init theirs --secrets-provider {url}"));
    shared.pulumi("config set -s theirs --secret token hush-token");
    let provider = SecretsProvider::Cloud {
        url: url.to_owned(),
        encrypted_key: shared.setting("theirs", "encryptedkey"),
    };
    let key = shared.backend().await.keyring().open(&provider).await.unwrap();
    assert_eq!(key.decrypt(&shared.setting("theirs", "secure")).unwrap(), "hush-token");
}
