use std::{path::Path, process::Command, sync::Arc};

use plumb_core::{Archive, ArchiveSource, Asset, AssetSource, Map, Result, Value};

fn asset(source: AssetSource) -> Value {
    Value::Asset(Arc::new(Asset { hash: None, source }))
}

fn archive(source: ArchiveSource) -> Value {
    Value::Archive(Arc::new(Archive { hash: None, source }))
}

async fn hash(value: Value, folder: &Path) -> Result<String> {
    let hashed = plumb_asset::with_hashes(&Map::from([("a", value.into_secret())]), folder).await?;
    Ok(match hashed.get("a").unwrap().reveal() {
        Value::Asset(asset) => asset.hash.as_deref().unwrap().to_owned(),
        Value::Archive(archive) => archive.hash.as_deref().unwrap().to_owned(),
        other => panic!("{other}"),
    })
}

#[tokio::test]
async fn an_asset_has_one_hash_wherever_it_comes_from() {
    let folder = tempfile::tempdir().unwrap();
    plumb_testkit::write_files(folder.path(), &[("a b.txt", "hello")]);
    let server = tiny_http::Server::http("127.0.0.1:0").unwrap();
    let url = format!("http://{}/a", server.server_addr());
    std::thread::spawn(move || server.recv().unwrap().respond(tiny_http::Response::from_string("hello")));
    for source in
        [AssetSource::Text("hello".into()), AssetSource::Path("a b.txt".into()), AssetSource::Uri(url.into())]
    {
        let hash = hash(asset(source), folder.path()).await.unwrap();
        assert_eq!(hash, "2cf24dba5fb0a30e26e83b2ac5b9e29e1b161e5c1fa7425e73043362938b9824");
    }
}

#[tokio::test]
async fn a_missing_file_is_named() {
    let failure = hash(asset(AssetSource::Path("gone.txt".into())), Path::new(".")).await.unwrap_err();
    assert!(failure.message.contains("gone.txt"), "{failure}");
}

#[tokio::test]
async fn a_folder_hashes_as_the_list_of_its_files() {
    let folder = tempfile::tempdir().unwrap();
    plumb_testkit::write_files(
        folder.path(),
        &[("site/css/a", "1"), ("site/z", "2"), ("site/.pulumi/x", "")],
    );
    let text = |text: &str| asset(AssetSource::Text(text.into()));
    let listed = archive(ArchiveSource::Assets(Map::from([("css/a", text("1")), ("z", text("2"))])));
    let site = archive(ArchiveSource::Path("site".into()));
    let nested = archive(ArchiveSource::Assets(Map::from([(".", site.clone())])));
    let expected = hash(listed, folder.path()).await;
    assert_eq!(hash(site, folder.path()).await, expected);
    assert_eq!(hash(nested, folder.path()).await, expected);
}

const GO_TAR: &str = r#"package main

import ("archive/tar"; "crypto/sha256"; "fmt"; "os")

func main() {
	for _, name := range os.Args[1:] {
		hash := sha256.New()
		writer := tar.NewWriter(hash)
		writer.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: 2})
		writer.Write([]byte("hi"))
		writer.Close()
		fmt.Printf("%x\n", hash.Sum(nil))
	}
}
"#;

#[tokio::test]
async fn long_and_foreign_names_hash_as_they_do_in_go() {
    let Some(go) = plumb_testkit::require("go") else { return };
    let folder = tempfile::tempdir().unwrap();
    plumb_testkit::write_files(folder.path(), &[("main.go", GO_TAR)]);
    let x = |count| "x".repeat(count);
    let mut names = vec!["a".to_owned(), "données/名.txt".to_owned(), x(100), x(101), format!("é{}", x(88))];
    for before in [1, 86, 87, 99, 100, 155, 156] {
        names.extend([1, 100, 101].map(|after| format!("{}/{}", x(before), x(after))));
    }
    let output =
        Command::new(go).args(["run", "main.go"]).args(&names).current_dir(&folder).output().unwrap();
    let expected = String::from_utf8(output.stdout).unwrap();
    assert_eq!(expected.lines().count(), names.len(), "{}", String::from_utf8_lossy(&output.stderr));
    for (name, expected) in names.iter().zip(expected.lines()) {
        let members = Map::from([(name.as_str(), asset(AssetSource::Text("hi".into())))]);
        assert_eq!(
            hash(archive(ArchiveSource::Assets(members)), folder.path()).await.unwrap(),
            expected,
            "{name}"
        );
    }
}
