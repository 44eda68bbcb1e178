use std::{
    io::{BufRead, BufReader},
    process::{Child, Stdio},
    sync::mpsc,
};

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

/// Ends its process when dropped.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Serves the `kit` plugin's release over HTTPS, with a certificate that the sandbox trusts. Gives its host.
fn release_server(sandbox: &mut Sandbox) -> Option<(Running, String)> {
    let (openssl, python) = (plumb_testkit::require("openssl")?, plumb_testkit::require("python3")?);
    let certify = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem -subj /CN=releases \
                   -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
    plumb_testkit::run(sandbox.program(openssl).args(certify.split(' '))).unwrap();
    sandbox.set("SSL_CERT_FILE", sandbox.path("certificate.pem"));
    std::fs::write(sandbox.path("plugin.tar.gz"), pack_kit(sandbox)).unwrap();
    let (os, arch) = plumb_plugin::platform();
    let file = format!("pulumi-resource-kit-v1.0.0-{os}-{arch}.tar.gz");
    let mut command = sandbox.program(python);
    command
        .args(["-c", include_str!("release_server.py"), &file])
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut server = Running(command.spawn().unwrap());
    let port = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    Some((server, format!("127.0.0.1:{port}")))
}

#[test]
fn a_private_release_comes_from_github_or_gitlab_with_its_own_token() {
    let mut sandbox = Sandbox::new(&[]);
    install_script(&sandbox, "echo whole");
    let Some((_server, host)) = release_server(&mut sandbox) else { return };
    let sources =
        [("GITHUB_TOKEN", "hub-token", "github", "team"), ("GITLAB_TOKEN", "lab-token", "gitlab", "12")];
    for (variable, token, scheme, project) in sources {
        let install = format!("plugin install resource kit --server {scheme}://{host}/{project}");
        sandbox.set(variable, "");
        fails(&sandbox, &install, &["404", variable]);
        sandbox.set(variable, token);
        fails(&sandbox, &format!("{install} 1.0.0 --checksum 00"), &["checksum"]);
        sandbox.ok(&install);
        assert_eq!(sandbox.json("plugin ls --json")[0]["version"], "1.0.0");
        sandbox.ok("plugin rm resource kit --yes");
    }
}

#[test]
fn a_provider_is_fetched_from_a_folder_of_a_git_tag() {
    let Some(git) = plumb_testkit::require("git") else { return };
    let program = "Part('a', Options(version='1.0.0', plugin_download_url='git://127.0.0.1/team/parts/kit'))";
    let Some(mut sandbox) = python(program) else { return };
    let repository = sandbox.root().join("team/parts.git");
    std::fs::create_dir_all(&repository).unwrap();
    std::fs::rename(sandbox.root().join("home/plugins/resource-kit-v1.0.0"), repository.join("kit")).unwrap();
    let commit = "-c user.name=test -c user.email=test@example.com commit -m kit";
    for line in ["init", "add .", commit, "tag v1.0.0"] {
        plumb_testkit::run(sandbox.program(&git).args(line.split(' ')).current_dir(&repository)).unwrap();
    }
    sandbox.set("GIT_CONFIG_COUNT", "1");
    sandbox.set("GIT_CONFIG_KEY_0", format!("url.file://{}/.insteadOf", sandbox.root().display()));
    sandbox.set("GIT_CONFIG_VALUE_0", "https://127.0.0.1/");
    sandbox.unset("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION");
    fails(&sandbox, "plugin install resource kit 2.0.0 --server git://127.0.0.1/team/parts/kit", &["v2.0.0"]);
    sandbox.ok("up --yes -f");
    assert_eq!(names(&sandbox), ["a"]);
    assert_eq!(sandbox.json("plugin ls --json")[0]["name"], "127.0.0.1_team_parts.git_kit");
    std::fs::remove_dir_all(repository).unwrap();
    sandbox.ok("destroy --yes -f");
}

#[test]
fn a_package_from_git_is_pinned_to_its_newest_release_or_to_a_commit() {
    let Some(git) = plumb_testkit::require("git") else { return };
    let project = "name: demo\nruntime: yaml\nresources:\n  a: {type: 'kit:index:Part'}\n";
    let mut sandbox = Sandbox::with_stack(&[("Pulumi.yaml", project)]);
    let Some(()) = install_kit(&sandbox) else { return };
    let repository = sandbox.root().join("team/kit.git");
    std::fs::create_dir(sandbox.root().join("team")).unwrap();
    std::fs::rename(sandbox.root().join("home/plugins/resource-kit-v1.0.0"), &repository).unwrap();
    sandbox.set("GIT_CONFIG_COUNT", "1");
    sandbox.set("GIT_CONFIG_KEY_0", format!("url.file://{}/.insteadOf", sandbox.root().display()));
    sandbox.set("GIT_CONFIG_VALUE_0", "https://127.0.0.1/");
    sandbox.unset("PULUMI_DISABLE_AUTOMATIC_PLUGIN_ACQUISITION");
    let git = |line: &str| {
        sandbox.finish(sandbox.program(&git).args(line.split(' ')).current_dir(&repository), "").success()
    };
    for line in ["init", "add .", "-c user.name=test -c user.email=test@example.com commit -m kit"] {
        git(line);
    }
    sandbox.ok("package add 127.0.0.1/team/kit");
    assert!(sandbox.read("Pulumi.yaml").contains(&format!("0.0.0-x{}", git("rev-parse HEAD").trim())));

    for line in ["tag v1.9.0", "tag v1.10.0", "tag v2.0.0-rc.1"] {
        git(line);
    }
    sandbox.ok("package add https://127.0.0.1/team/kit");
    git("tag v3.0.0");
    std::fs::remove_dir_all(sandbox.path("sdks")).unwrap();
    sandbox.ok("install");
    sandbox.ok("up --yes -f");
    assert!(sandbox.ok("stack export").contains("default_1_10_0"));
    fails(&sandbox, "package add 127.0.0.1/team/kit@main", &["neither a version nor a commit"]);
    assert!(
        !fails(&sandbox, "package add https://me:hush@127.0.0.1/team/kit", &["credentials"]).contains("hush")
    );
}

#[test]
fn install_serves_the_nearest_policy_pack_and_a_projects_local_plugins() {
    let node = "runtime: nodejs\n";
    let mut sandbox = Sandbox::new(&[
        ("Pulumi.yaml", "name: demo\nruntime: yaml\npackages: {parts: ./parts}\n"),
        ("parts/PulumiPlugin.yaml", node),
        ("parts/package.json", "{}"),
        ("pack/PulumiPolicy.yaml", node),
        ("pack/package.json", "{}"),
        ("tools/npm", "#!/bin/sh\necho \"$@\" > installed\n"),
    ]);
    plumb_os::set_mode(&sandbox.path("tools/npm"), 0o755).unwrap();
    sandbox.prepend_path(sandbox.path("tools"));
    sandbox.ok("-C pack install");
    assert!(sandbox.path("pack/installed").exists() && !sandbox.path("parts/installed").exists());
    // The plugin has no code, so the command ends when it asks for the schema.
    fails(&sandbox, "install", &["cannot install the package `parts`"]);
    assert!(!sandbox.read("parts/installed").contains("--omit=dev"));
}

#[test]
fn a_yaml_program_uses_a_package_in_a_folder_with_no_install() {
    let project =
        "name: demo\nruntime: yaml\npackages: {kit: ./kit}\nresources:\n  a: {type: 'kit:index:Part'}\n";
    let sandbox = Sandbox::with_stack(&[("Pulumi.yaml", project)]);
    let Some(()) = install_kit(&sandbox) else { return };
    std::fs::rename(sandbox.root().join("home/plugins/resource-kit-v1.0.0"), sandbox.path("kit")).unwrap();
    sandbox.ok("up --yes -f");
    assert_eq!(names(&sandbox), ["a"]);
}
