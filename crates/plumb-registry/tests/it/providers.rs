use std::{fs, path::PathBuf, process::Command, sync::Arc};

use parking_lot::Mutex;
use plumb_core::{Event, Events, Result};
use plumb_registry::{CliConfig, Installed, Installer, Locking, platform};
use plumb_testkit::write_files;
use serde_json::json;
use tempfile::TempDir;

use crate::server::{Server, Signer, archive, sha256};

const SOURCE: &str = "example.com/lab/thing";
const PROGRAM: &str = "terraform-provider-thing_v1.2.0";

struct Project {
    folder: TempDir,
    config: String,
    warnings: Arc<Mutex<Vec<String>>>,
}

impl Project {
    fn new(config: impl Into<String>) -> Self {
        Self { folder: TempDir::new().unwrap(), config: config.into(), warnings: Arc::default() }
    }

    fn of_registry(server: &Server) -> Self {
        Self::new(format!(
            "host \"example.com\" {{\n services = {{ \"providers.v1\" = \"{}/v1\" }}\n}}\n\
             credentials \"example.com\" {{ token = \"hush\" }}\nprovider_installation {{\n direct {{}}\n}}\n",
            server.url
        ))
    }

    fn of_folder() -> Self {
        Self::new("provider_installation {\n filesystem_mirror { path = \"my mirror\" }\n}\n")
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn mirror(&self, version: &str, content: &str) {
        let program = format!("my mirror/{SOURCE}/{version}/{}/{PROGRAM}", platform());
        write_files(self.folder.path(), &[(&program, content)]);
    }

    async fn resolve(&self, constraints: &str) -> Result<Installed> {
        self.resolve_with(constraints, Locking::Record).await
    }

    async fn resolve_with(&self, constraints: &str, locking: Locking) -> Result<Installed> {
        let config = CliConfig::parse(&self.config)?;
        let warnings = self.warnings.clone();
        let events = Events::new(Arc::new(move |event| {
            if let Event::Diagnostic(diagnostic) = event {
                warnings.lock().push(diagnostic.message);
            }
        }));
        let installer = Installer::new(self.folder.path(), self.path("cache"), config, events);
        installer.resolve(&SOURCE.parse()?, &constraints.parse()?, locking).await
    }

    async fn refusal(&self, constraints: &str) -> String {
        self.resolve(constraints).await.unwrap_err().message
    }

    fn has_installed_nothing(&self) -> bool {
        let mut cached = walkdir::WalkDir::new(self.path("cache/providers")).into_iter().flatten();
        !self.path(".terraform.lock.hcl").exists() && !cached.any(|entry| entry.file_type().is_file())
    }
}

#[tokio::test]
async fn a_signed_release_is_installed_once_and_pinned() {
    let (server, Some(signer)) = (Server::start(), Signer::new()) else { return };
    let package = archive(&[(PROGRAM, "genuine")]);
    server.publish(&package, &signer, &signer);
    let project = Project::of_registry(&server);

    let installed = project.resolve("~> 1.0").await.unwrap();
    assert_eq!(installed.version.to_string(), "1.2.0");
    assert!(plumb_os::is_executable(&installed.program));
    let lock = fs::read_to_string(project.path(".terraform.lock.hcl")).unwrap();
    assert!(lock.contains(&sha256(&package)) && lock.contains("zh:abab") && lock.contains("\"h1:"), "{lock}");
    let requests = std::mem::take(&mut *server.requests.lock());
    assert!(requests.iter().all(|(path, has_token)| *has_token == path.starts_with("/v1/")), "{requests:?}");

    assert_eq!(project.resolve(">= 1.0").await.unwrap(), installed);
    assert_eq!(*server.requests.lock(), []);
    assert_eq!(*project.warnings.lock(), [""; 0]);
}

#[tokio::test]
async fn an_expired_key_is_warned_of_and_a_revoked_one_refused() {
    let (server, Some(signer)) = (Server::start(), Signer::lapsed()) else { return };
    server.publish(&archive(&[(PROGRAM, "genuine")]), &signer, &signer);
    server.put(
        "/v1/lab/thing/versions",
        r#"{"versions": [{"version": "1.2.0"}], "warnings": ["It has moved."]}"#,
    );
    let project = Project::of_registry(&server);
    project.resolve("").await.unwrap();
    let expected = [
        "the registry says of `example.com/lab/thing`: It has moved.",
        "the key that signed `example.com/lab/thing` has expired",
    ];
    assert_eq!(*project.warnings.lock(), expected);

    server.replace_key(&signer.revoked_key());
    let project = Project::of_registry(&server);
    assert!(project.refusal("").await.contains("has been revoked"));
    assert!(project.has_installed_nothing());
}

#[tokio::test]
async fn an_archive_is_sought_beside_the_document_that_a_mirror_redirected_to() {
    let server = Server::start();
    server.put(
        &format!("/{SOURCE}/1.2.0.json"),
        json!({"archives": {platform(): {"url": "a.zip"}}}).to_string(),
    );
    server.put(&format!("/{SOURCE}/a.zip"), archive(&[(PROGRAM, "genuine")]));
    let config =
        format!("provider_installation {{\n network_mirror {{ url = \"{}/former\" }}\n}}", server.url);
    let project = Project::new(config);
    assert_eq!(fs::read_to_string(project.resolve("1.2.0").await.unwrap().program).unwrap(), "genuine");
}

#[tokio::test]
async fn a_release_that_fails_a_check_leaves_nothing_behind() {
    let (server, Some(signer), Some(stranger)) = (Server::start(), Signer::new(), Signer::new()) else {
        return;
    };
    let project = Project::of_registry(&server);
    let package = archive(&[(PROGRAM, "genuine")]);

    server.publish(&package, &stranger, &signer);
    assert!(project.refusal("1.2.0").await.contains("not signed by any of the provider's keys"));

    server.publish(&package, &signer, &signer);
    server.put("/files/thing.zip", archive(&[(PROGRAM, "altered")]));
    assert!(project.refusal("1.2.0").await.contains("checksum"));

    server.publish(&archive(&[(PROGRAM, "genuine"), ("../../outside", "")]), &signer, &signer);
    assert!(project.refusal("1.2.0").await.contains("could not unpack"));
    assert!(project.has_installed_nothing());
}

#[tokio::test]
async fn installs_that_race_all_get_the_whole_package() {
    let server = Server::start();
    let package = archive(&[(PROGRAM, "genuine")]);
    let entry = json!({"url": "thing.zip", "hashes": [format!("zh:{}", sha256(&package))]});
    server.put(&format!("/{SOURCE}/index.json"), r#"{"versions": {"1.2.0": {}}}"#);
    server.put(&format!("/{SOURCE}/1.2.0.json"), json!({"archives": {platform(): entry}}).to_string());
    server.put(&format!("/{SOURCE}/thing.zip"), package);
    let project =
        Project::new(format!("provider_installation {{\n network_mirror {{ url = \"{}\" }}\n}}", server.url));

    let results = tokio::join!(project.resolve(""), project.resolve(""), project.resolve(""));
    for installed in <[_; 3]>::from(results) {
        assert_eq!(fs::read_to_string(installed.unwrap().program).unwrap(), "genuine");
    }
}

#[tokio::test]
async fn the_lock_file_holds_the_version_and_the_content() {
    let project = Project::of_folder();
    project.mirror("1.2.0", "genuine");
    project.resolve("").await.unwrap();

    project.mirror("1.3.0", "newer");
    assert_eq!(project.resolve("").await.unwrap().version.to_string(), "1.2.0");
    assert!(project.refusal(">= 1.3").await.contains("pins `example.com/lab/thing` at 1.2.0"));
    project.mirror("1.2.0", "altered since");
    assert!(project.refusal("").await.contains("none of the checksums"));
}

#[tokio::test]
async fn tofu_accepts_the_lock_file_as_it_is() {
    let Some(tofu) = plumb_testkit::require("tofu") else { return };
    let project = Project::of_folder();
    let packed =
        project.path(&format!("my mirror/{SOURCE}/terraform-provider-thing_1.2.0_{}.zip", platform()));
    fs::create_dir_all(packed.parent().unwrap()).unwrap();
    fs::write(packed, archive(&[(PROGRAM, "genuine"), ("docs/LICENSE", "free")])).unwrap();
    let constraints = "<2,~>1.1, >= 1";
    let main = format!(
        "terraform {{\n required_providers {{\n thing = {{ source = \"{SOURCE}\", version = \"{constraints}\" }}\n}}\n}}\n"
    );
    write_files(project.folder.path(), &[("main.tf", &main), ("tofurc", &project.config)]);
    project.resolve(constraints).await.unwrap();
    let hashes = || {
        let lock = fs::read_to_string(project.path(".terraform.lock.hcl")).unwrap();
        lock.lines().filter(|line| line.contains("h1:")).map(str::to_owned).collect::<Vec<_>>()
    };
    let before = hashes();

    let mut init = Command::new(tofu);
    init.arg("init").env("TF_CLI_CONFIG_FILE", project.path("tofurc")).current_dir(&project.folder);
    plumb_testkit::run(&mut init).unwrap();
    assert_eq!(hashes(), before);
}

#[tokio::test]
async fn a_miss_says_what_there_is() {
    let project = Project::of_folder();
    project.mirror("1.2.0", "genuine");
    let failure = project.resolve("> 2").await.unwrap_err();
    assert_eq!(failure.hint.as_deref(), Some("the newest there are 1.2.0"));

    let excluded = Project::new("provider_installation {\n direct { exclude = [\"example.com/*/*\"] }\n}");
    assert!(excluded.refusal("").await.contains("gives no place"));
    assert!(
        CliConfig::parse("provider_installation {\n network_mirror { url = \"http://example.com\" }\n}")
            .is_err()
    );
}

#[tokio::test]
async fn a_development_override_needs_no_version() {
    let mut project = Project::new("");
    write_files(project.folder.path(), &[("build/terraform-provider-thing", "")]);
    project.config = format!(
        "provider_installation {{\n dev_overrides {{\n \"{SOURCE}\" = {:?}\n }}\n}}",
        project.path("build")
    );
    assert_eq!(project.resolve("> 9").await.unwrap().program, project.path("build/terraform-provider-thing"));
}

#[tokio::test]
async fn an_upgrade_rewrites_only_its_own_block() {
    let project = Project::of_folder();
    let lock = || fs::read_to_string(project.path(".terraform.lock.hcl")).unwrap();
    project.mirror("1.2.0", "genuine");
    write_files(project.folder.path(), &[(".terraform.lock.hcl", "# Größer.\r\n")]);
    project.resolve("").await.unwrap();
    let other = "\r\n# Mine.\r\nprovider \"example.com/lab/other\" {\r\n  version = \"1.0.0\"\r\n}\r\n";
    let before = lock() + other;
    write_files(project.folder.path(), &[(".terraform.lock.hcl", &before)]);

    project.mirror("1.3.0", "newer");
    project.mirror("2.0.0", "too new");
    project.resolve_with("~> 1.0", Locking::Renew).await.unwrap();
    assert_eq!(project.resolve("").await.unwrap().version.to_string(), "1.3.0");
    let after = lock();
    assert!(
        after.starts_with("# Größer.\r\n\r\nprovider") && after.ends_with(&format!("]\r\n}}\r\n{other}")),
        "{after}"
    );

    project.mirror("1.3.0", "altered since");
    assert!(project.resolve_with("~> 1.0", Locking::Renew).await.is_err());
    assert_eq!(lock(), after);
}
