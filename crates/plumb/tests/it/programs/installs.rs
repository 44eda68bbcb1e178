use std::{process::Stdio, sync::mpsc};

use tiny_http::{Request, Response, Server};

use super::*;

/// A server's URL, and its requests.
fn server() -> (String, mpsc::Receiver<Request>) {
    let server = Server::http("127.0.0.1:0").unwrap();
    let url = format!("http://{}", server.server_addr());
    let (sender, requests) = mpsc::channel();
    std::thread::spawn(move || server.incoming_requests().try_for_each(|request| sender.send(request).ok()));
    (url, requests)
}

/// Takes the `kit` plugin out of the cache, as an archive.
fn pack_kit(sandbox: &Sandbox) -> Vec<u8> {
    let folder = sandbox.root().join("home/plugins/resource-kit-v1.0.0");
    let archive = sandbox
        .program("tar")
        .args(["-czf", "-", "pulumi-resource-kit"])
        .current_dir(&folder)
        .output()
        .unwrap();
    std::fs::remove_dir_all(folder).unwrap();
    archive.stdout
}

#[test]
fn ten_installs_of_which_one_is_killed_leave_one_whole_plugin() {
    let sandbox = Sandbox::new(&[]);
    install_script(&sandbox, "echo whole");
    let (archive, (url, requests)) = (pack_kit(&sandbox), server());
    let install = || {
        let line = format!("plugin install resource kit 1.0.0 --server {url}");
        sandbox.command(&line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
    };
    let mut first = install();
    let _unanswered = requests.recv().unwrap();
    let others: Vec<_> = (0..9).map(|_| install()).collect();
    first.kill().unwrap();
    first.wait().unwrap();
    requests.recv().unwrap().respond(Response::from_data(archive)).unwrap();
    assert!(others.into_iter().all(|mut other| other.wait().unwrap().success()));
    assert!(requests.try_recv().is_err(), "the plugin was downloaded twice");
    assert_eq!(sandbox.json("plugin ls --json").as_array().unwrap().len(), 1);
    let plugin = sandbox.root().join("home/plugins/resource-kit-v1.0.0/pulumi-resource-kit");
    assert_eq!(sandbox.finish(&mut sandbox.program(plugin), "").success(), "whole\n");
}

#[test]
fn a_missing_provider_is_downloaded_and_a_cut_off_archive_installs_nothing() {
    let (url, requests) = server();
    let Some(mut sandbox) =
        python(&format!("Part('a', Options(version='1.0.0', plugin_download_url='{url}'))"))
    else {
        return;
    };
    sandbox.unset("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION");
    let archive = pack_kit(&sandbox);
    std::thread::spawn(move || {
        for (request, body) in requests.iter().zip([&archive[..archive.len() / 2], &archive]) {
            assert!(request.url().starts_with("/pulumi-resource-kit-v1.0.0-"));
            request.respond(Response::from_data(body)).unwrap();
        }
    });
    fails(&sandbox, "preview", &["could not install the provider plugin `kit 1.0.0`"]);
    assert_eq!(sandbox.json("plugin ls --json"), serde_json::json!([]));
    sandbox.ok("up --yes");
    assert_eq!(names(&sandbox), ["a"]);
}
