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
    /// Under `/former`, it redirects each request for JSON to the same path without that.
    pub fn start() -> Self {
        let listener = tiny_http::Server::http("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.server_addr());
        let server = Self { url, files: Arc::default(), requests: Arc::default() };
        let (files, requests) = (server.files.clone(), server.requests.clone());
        std::thread::spawn(move || {
            for request in listener.incoming_requests() {
                let has_token = request.headers().iter().any(|header| header.field.equiv("authorization"));
                requests.lock().push((request.url().to_owned(), has_token));
                if let Some(rest) = request.url().strip_prefix("/former") {
                    let moved: tiny_http::Header = format!("Location: {rest}").parse().unwrap();
                    let is_document = rest.ends_with(".json");
                    let response = tiny_http::Response::empty(if is_document { 302 } else { 404 });
                    let _ = request.respond(response.with_header(moved));
                    continue;
                }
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

    /// Puts another key in the release that `publish` made.
    pub fn replace_key(&self, key: &str) {
        let path = format!("/v1/lab/thing/1.2.0/download/{}", plumb_registry::platform().replace('_', "/"));
        let mut release: serde_json::Value = serde_json::from_slice(&self.files.lock()[&path]).unwrap();
        release["signing_keys"]["gpg_public_keys"][0]["ascii_armor"] = key.into();
        self.put(&path, release.to_string());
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

    /// A signer in 2020, whose key lasted for a day.
    pub fn lapsed() -> Option<Self> {
        plumb_testkit::require("gpg")?;
        let signer = Self(TempDir::new().unwrap());
        std::fs::write(signer.0.path().join("gpg.conf"), "faked-system-time 20200101T000000!").unwrap();
        signer.gpg(&["--passphrase", "", "--quick-generate-key", "old@example.com", "ed25519", "sign", "1d"]);
        Some(signer)
    }

    /// Imports the revocation that `gpg` made with the key, and gives the key as it then stands.
    pub fn revoked_key(&self) -> String {
        let mut revocations = std::fs::read_dir(self.0.path().join("openpgp-revocs.d")).unwrap();
        let text = std::fs::read_to_string(revocations.next().unwrap().unwrap().path()).unwrap();
        std::fs::write(self.0.path().join("revocation"), text.replace(":-----BEGIN", "-----BEGIN")).unwrap();
        self.gpg(&["--import", "revocation"]);
        self.public_key()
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
