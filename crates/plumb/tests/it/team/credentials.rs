//! Each way to AWS credentials, as the server sees it.

use std::sync::{Arc, Mutex};

use plumb_testkit::{Server, Verdict, relay, s3_url};

use crate::harness::Sandbox;

const CONFIG: &str = r#"
[profile static]
aws_access_key_id = FROM-PROFILE
aws_secret_access_key = testing

[profile helper]
credential_process = echo '{"Version": 1, "AccessKeyId": "FROM-PROCESS", "SecretAccessKey": "testing"}'
"#;
const ROLE: &str = "arn:aws:iam::123456789012:role/deployer";
/// What the keys that STS hands out start with.
const TEMPORARY: &str = "ASIA";

#[test]
fn aws_credentials_are_found_as_aws_tools_find_them() {
    let Some(server) = Server::s3() else { return };
    let signature = Arc::new(Mutex::new(String::new()));
    let seen = signature.clone();
    let port = relay(server.port, move |request| {
        let signed = request.headers.iter().find(|(name, _)| name == "authorization");
        *seen.lock().unwrap() = signed.map(|(_, value)| value.clone()).unwrap_or_default();
        Verdict::Pass
    });
    let keys = [("AWS_ACCESS_KEY_ID", "FROM-ENVIRONMENT"), ("AWS_SECRET_ACCESS_KEY", "testing")];
    let web_identity = [("AWS_WEB_IDENTITY_TOKEN_FILE", "token"), ("AWS_ROLE_ARN", ROLE)];
    for (options, variables, key) in [
        ("", &keys[..], "FROM-ENVIRONMENT"),
        ("", &[("AWS_PROFILE", "static")], "FROM-PROFILE"),
        ("&profile=helper", &keys, "FROM-PROCESS"),
        ("", &web_identity, TEMPORARY),
        (&format!("&role={ROLE}"), &keys, TEMPORARY),
    ] {
        let sandbox = Sandbox::new(&[("config", CONFIG), ("token", "a.signed.token")]);
        let mut command = sandbox.command("stack ls --all");
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("AWS_")) {
            command.env_remove(name);
        }
        command.envs([("AWS_CONFIG_FILE", "config"), ("AWS_SHARED_CREDENTIALS_FILE", "none")]);
        command.envs([("AWS_EC2_METADATA_DISABLED", "true"), ("AWS_REGION", "us-east-1")]);
        let endpoint = format!("http://127.0.0.1:{}", server.port);
        command.envs([("AWS_ENDPOINT_URL", &endpoint), ("AWS_ENDPOINT_URL_STS", &endpoint)]);
        command.env("PULUMI_BACKEND_URL", s3_url(port) + options).envs(variables.iter().copied());
        sandbox.finish(&mut command, "").success();
        let signature = signature.lock().unwrap();
        assert!(signature.contains(&format!("Credential={key}")), "{options} {variables:?}: {signature}");
    }
}
