use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use plumb_core::Result;
use plumb_registry::{CliConfig, ModuleInstaller, ModuleSource};
use plumb_testkit::write_files;
use serde_json::json;
use tempfile::TempDir;

use crate::server::{Server, archive, sha256};

/// Installs as a new command would, and gives the module's folder and the text of its `main.tf`.
async fn install(root: &Path, config: &str, source: &str, version: &str) -> Result<(PathBuf, String)> {
    let installer =
        ModuleInstaller::new(root, Path::new(".terraform"), root.join("cache"), &CliConfig::parse(config)?);
    let ModuleSource::Packaged { package, folder } = source.parse()? else { panic!("{source} is local") };
    let wanted = if version.is_empty() { Default::default() } else { version.parse()? };
    let folder = installer.install("net", &package, &folder, &wanted).await?;
    Ok((folder.clone(), fs::read_to_string(root.join(folder).join("main.tf"))?))
}

#[tokio::test]
async fn a_registry_module_is_fetched_once_and_only_the_registry_sees_the_token() {
    let (server, root) = (Server::start(), TempDir::new().unwrap());
    let versions = ["1.1.0", "1.2.0", "2.0.0"].map(|version| json!({"version": version}));
    server.put("/v1/lab/net/aws/versions", json!({"modules": [{"versions": versions}]}).to_string());
    server.put("/v1/lab/net/aws/1.2.0/download", json!({"location": "/files/net.zip//*"}).to_string());
    server.put("/files/net.zip", archive(&[("net-1.2.0/modules/zone/main.tf", "# zone")]));
    let config = format!(
        "host \"example.com\" {{\n services = {{ \"modules.v1\" = \"{}/v1\" }}\n}}\n\
         credentials \"example.com\" {{ token = \"hush\" }}\n",
        server.url
    );
    let source = "example.com/lab/net/aws//modules/zone";

    let installed = install(root.path(), &config, source, "~> 1.0").await.unwrap();
    assert_eq!(installed, (".terraform/modules/net/net-1.2.0/modules/zone".into(), "# zone".to_owned()));
    let tokens: Vec<bool> = server.requests.lock().drain(..).map(|(_, has_token)| has_token).collect();
    assert_eq!(tokens, [true, true, false]);

    assert_eq!(install(root.path(), &config, source, "~> 1.0").await.unwrap(), installed);
    fs::remove_dir_all(root.path().join(".terraform")).unwrap();
    assert_eq!(install(root.path(), &config, source, "1.2.0").await.unwrap(), installed);
    assert!(server.requests.lock().is_empty());

    let refusal = install(root.path(), &config, source, ">= 3").await.unwrap_err();
    assert!(refusal.message.contains("no version fits"), "{refusal}");
}

#[tokio::test]
async fn a_git_module_is_taken_at_a_tag_or_a_commit() {
    let Some(program) = plumb_testkit::require("git") else { return };
    let (repository, root) = (TempDir::new().unwrap(), TempDir::new().unwrap());
    let git = |arguments: &str| {
        let mut git = Command::new(&program);
        git.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]).args(arguments.split(' '));
        String::from_utf8(git.current_dir(&repository).output().unwrap().stdout).unwrap()
    };
    git("init");
    for version in ["v1", "v2"] {
        write_files(repository.path(), &[("net/main.tf", version)]);
        git("add .");
        git("commit -m release");
        git(&format!("tag {version}"));
    }
    let commit = format!("?ref={}", git("rev-parse --short v1").trim());
    for (query, content) in [("?ref=v1", "v1"), ("", "v2"), (&commit, "v1")] {
        let source = format!("git::file://{}//net{query}", repository.path().display());
        assert_eq!(install(root.path(), "", &source, "").await.unwrap().1, content);
    }
}

#[tokio::test]
async fn an_archive_must_match_its_checksum() {
    let (server, root) = (Server::start(), TempDir::new().unwrap());
    let package = archive(&[("main.tf", "# net")]);
    server.put("/net", package.clone());
    let source = |sum: &str| format!("{}/net?archive=zip&checksum=sha256:{sum}", server.url);
    assert!(install(root.path(), "", &source(&sha256(b"other")), "").await.is_err());
    assert_eq!(install(root.path(), "", &source(&sha256(&package)), "").await.unwrap().1, "# net");
}

#[tokio::test]
async fn a_kind_of_source_that_plumb_lacks_works_once_tofu_has_fetched_it() {
    let root = TempDir::new().unwrap();
    let source = "s3::https://example.com/net.zip";
    assert!(install(root.path(), "", source, "").await.unwrap_err().message.contains("`s3`"));
    let manifest = json!({"Modules": [{"Key": "net", "Source": source, "Dir": ".terraform/modules/net"}]});
    let files = [
        (".terraform/modules/modules.json", &*manifest.to_string()),
        (".terraform/modules/net/main.tf", "# net"),
    ];
    write_files(root.path(), &files);
    assert_eq!(install(root.path(), "", source, "").await.unwrap().1, "# net");
}
