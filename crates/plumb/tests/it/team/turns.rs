use plumb_testkit::{PYTHON_SDK, Server};

use super::Team;

const PROGRAM: &str = r#"
import os
from typing import Any

import pulumi
from pulumi.dynamic import CreateResult, Resource, ResourceProvider


class Logged(ResourceProvider):
    def create(self, props: dict[str, Any]) -> CreateResult:
        with open("log", "a") as log:
            print("create", props["name"], file=log)
        return CreateResult(props["name"], props)

    def delete(self, id: str, props: dict[str, Any]) -> None:
        with open("log", "a") as log:
            print("delete", id, file=log)


class Thing(Resource):
    pass


token = pulumi.Config().require_secret("token")
for name in os.environ["THINGS"].split():
    Thing(Logged(), name, {"name": name, "token": token})
pulumi.export("token", token)
"#;

#[test]
fn pulumi_and_plumb_take_turns_on_one_s3_stack() {
    let Some(pulumi) = plumb_testkit::require("pulumi") else { return };
    let Some((server, python)) = Server::s3().zip(plumb_testkit::python_environment(&[PYTHON_SDK])) else {
        return;
    };
    let mut team = Team::new(Some(server), "name: demo\nruntime: python\n");
    team.sandbox.write(&[("__main__.py", PROGRAM)]);
    team.sandbox.prepend_path(pulumi.parent().unwrap());
    team.sandbox.prepend_path(python.join("bin"));
    team.sandbox.ok("config set --secret token hush-token");
    let up = "up --yes --skip-preview --stack dev";
    let theirs = |team: &Team, line: &str| {
        team.sandbox.finish(team.sandbox.program(&pulumi).args(line.split(' ')), "").success()
    };

    for (by_plumb, things, gzip) in
        [(true, "a", "0"), (false, "a b", "1"), (true, "b c", "1"), (false, "c", "0")]
    {
        team.sandbox.set("THINGS", things);
        team.sandbox.set("PULUMI_DIY_BACKEND_GZIP", gzip);
        drop(if by_plumb { team.sandbox.ok(up) } else { theirs(&team, up) });
    }
    team.sandbox.ok(&format!("{up} --expect-no-changes"));
    assert_eq!(team.log(), ["create a", "create b", "create c", "delete a", "delete b"]);
    assert_eq!(theirs(&team, "stack output token --show-secrets --stack dev"), "hush-token\n");
    assert_eq!(theirs(&team, "stack history --json --stack dev").matches(r#""succeeded""#).count(), 5);
    assert!(team.sandbox.ok("stack export --version 2").contains("::b\""));
}
