//! A registry and a mirror on loopback, whose releases `gpg` signs.

use std::{
    collections::HashMap,
    io::{Cursor, Write},
    process::Command,
    sync::Arc,
};

use parking_lot::Mutex;
use serde_json::json;
use tempfile::TempDir;

pub struct Server {
    pub url: String,
    files: Arc<Mutex<HashMap<String, Vec<u8>>>>,
    /// Each path that was asked for, and whether a token came with it.
    pub requests: Arc<Mutex<Vec<(String, bool)>>>,
}

impl Server {
    pub fn start() -> Self {
        let listener = tiny_http::Server::http("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.server_addr());
        let server = Self { url, files: Arc::default(), requests: Arc::default() };
        let (files, requests) = (server.files.clone(), server.requests.clone());
        std::thread::spawn(move || {
            for request in listener.incoming_requests() {
                let has_token = request.headers().iter().any(|header| header.field.equiv("authorization"));
                requests.lock().push((request.url().to_owned(), has_token));
                let found = files.lock().get(request.url()).cloned();
                let status = if found.is_some() { 200 } else { 404 };
                let _ = request.respond(
                    tiny_http::Response::from_data(found.unwrap_or_default()).with_status_code(status),
                );
            }
        });
        server
    }

    pub fn put(&self, path: &str, content: impl Into<Vec<u8>>) {
        self.files.lock().insert(path.to_owned(), content.into());
    }

    /// Offers `archive` as version 1.2.0 of `lab/thing`, signed by `signer`, and lists `key`'s as the key.
    pub fn publish(&self, archive: &[u8], signer: &Signer, key: &Signer) {
        let versions =
            ["1.1.0", "1.2.0", "2.0.0"].map(|version| json!({"version": version, "protocols": ["5.0"]}));
        self.put("/v1/lab/thing/versions", json!({"versions": versions}).to_string());
        let sums = format!("{}  thing.zip\n{}  elsewhere.zip\n", sha256(archive), "ab".repeat(32));
        let release = json!({
            "filename": "thing.zip", "shasum": sha256(archive), "download_url": "/files/thing.zip",
            "shasums_url": "/files/sums", "shasums_signature_url": "/files/sums.sig",
            "signing_keys": {"gpg_public_keys": [{"ascii_armor": key.public_key()}]},
        });
        let platform = plumb_registry::platform().replace('_', "/");
        self.put(&format!("/v1/lab/thing/1.2.0/download/{platform}"), release.to_string());
        self.put("/files/sums.sig", signer.sign(&sums));
        self.put("/files/sums", sums);
        self.put("/files/thing.zip", archive);
    }
}

pub struct Signer(TempDir);

impl Signer {
    pub fn new() -> Option<Self> {
        plumb_testkit::require("gpg")?;
        let signer = Self(TempDir::new().unwrap());
        signer.gpg(&["--passphrase", "", "--quick-generate-key", "releases@example.com", "rsa2048", "sign"]);
        Some(signer)
    }

    fn public_key(&self) -> String {
        String::from_utf8(self.gpg(&["--armor", "--export"])).unwrap()
    }

    fn sign(&self, text: &str) -> Vec<u8> {
        std::fs::write(self.0.path().join("document"), text).unwrap();
        self.gpg(&["--output", "-", "--detach-sign", "document"])
    }

    fn gpg(&self, arguments: &[&str]) -> Vec<u8> {
        let mut gpg = Command::new("gpg");
        let output = gpg
            .env("GNUPGHOME", self.0.path())
            .current_dir(&self.0)
            .arg("--batch")
            .args(arguments)
            .output()
            .unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        output.stdout
    }
}

impl Drop for Signer {
    /// Ends the agent that serves this folder.
    fn drop(&mut self) {
        let _ =
            Command::new("gpgconf").env("GNUPGHOME", self.0.path()).args(["--kill", "gpg-agent"]).status();
    }
}

pub fn archive(files: &[(&str, &str)]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in files {
        writer.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(text.as_bytes()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

pub fn sha256(bytes: &[u8]) -> String {
    hex::encode(aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, bytes))
}
