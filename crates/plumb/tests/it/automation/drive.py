"""Drives whatever is named `pulumi` on PATH through the published Python Automation API."""

import io
import json
import os
import sys
import tarfile
import threading
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pulumi
from pulumi import automation as auto


def refused(error: type[Exception], call: Callable[[], object]) -> None:
    try:
        call()
    except error:
        return
    raise AssertionError(f"expected {error.__name__}")


def inline_program() -> None:
    config = pulumi.Config()
    file = {"path": os.path.abspath("inline.txt"), "content": config.require("text")}
    pulumi.CustomResource("plumb:index:File", "file", file)
    pulumi.export("plain", config.require("text"))
    pulumi.export("hidden", config.get_secret("token"))


def inline_stack(program: Callable[[], None] = inline_program) -> auto.Stack:
    return auto.create_or_select_stack("dev", project_name="inline", program=program)


def inline_life() -> None:
    stack = inline_stack()
    stack.set_all_config(
        {"text": auto.ConfigValue("one"), "token": auto.ConfigValue("hush-token", secret=True)}
    )
    events: list[auto.EngineEvent] = []
    assert stack.preview(on_event=events.append).change_summary["create"] == 2
    assert events[0].prelude_event.config["inline:text"] == "one"
    assert any(event.resource_pre_event for event in events)
    assert not Path("inline.txt").exists()

    events.clear()
    up = stack.up(message="first", on_event=events.append)
    assert Path("inline.txt").read_text() == "one"
    assert any(event.summary_event for event in events)
    assert (up.outputs["plain"].value, up.outputs["plain"].secret) == ("one", False)
    assert (up.outputs["hidden"].value, up.outputs["hidden"].secret) == ("hush-token", True)
    assert (up.summary.kind, up.summary.result, up.summary.message) == ("update", "succeeded", "first")
    assert up.summary.resource_changes == {"create": 2}
    assert up.summary.config["inline:token"].secret
    assert up.summary.environment["exec.kind"] == "auto.inline"

    stack.preview(expect_no_changes=True)
    assert stack.refresh().summary.kind == "refresh"
    assert stack.preview_destroy().change_summary["delete"] == 2
    exported = stack.export_stack()
    stack.import_stack(exported)
    assert stack.export_stack().deployment["resources"] == exported.deployment["resources"]
    assert stack.destroy().summary.kind == "destroy"
    assert not Path("inline.txt").exists()
    assert [update.kind for update in stack.history(page_size=1)] == ["destroy"]
    stack.workspace.remove_stack("dev")
    assert stack.workspace.list_stacks() == []


def local_life() -> None:
    stack = auto.create_stack("dev", work_dir=".")
    stack.set_config("name", auto.ConfigValue("Python"))
    assert stack.up(diff=True, parallel=4, color="never").outputs["token"].secret
    assert Path("greeting.txt").read_text() == "Hello, Python!\n"
    [listed] = stack.workspace.list_stacks()
    assert listed.current and listed.last_update and listed.resource_count == 4
    stack.rename("prod")
    stack = auto.select_stack("prod", work_dir=".")
    assert stack.get_config("name").value == "Python"
    Path("__main__.py").write_text("raise ValueError('broken on purpose')")
    refused(auto.RuntimeError, stack.up)
    stack.destroy(remove=True)
    assert stack.workspace.list_stacks() == []


def settings() -> None:
    stack = inline_stack()
    stack.set_config("dash", auto.ConfigValue("-value"))
    stack.set_config("db.password", auto.ConfigValue("hush-db", secret=True), path=True)
    stack.set_all_config_json(
        json.dumps({"inline:list": {"value": "[1]", "objectValue": [1], "secret": False}})
    )
    found = {key: (entry.value, entry.secret) for key, entry in stack.get_all_config().items()}
    assert found == {
        "inline:dash": ("-value", False),
        "inline:db": ('{"password":"hush-db"}', True),
        "inline:list": ("[1]", False),
    }
    assert stack.get_config("db.password", path=True).secret
    stack.remove_all_config(["dash", "db"])
    stack.remove_config("list")
    assert stack.get_all_config() == {}

    stack.set_tag("team", "core")
    assert stack.get_tag("team") == stack.list_tags()["team"] == "core"
    stack.remove_tag("team")
    assert "team" not in stack.list_tags()
    assert stack.workspace.who_am_i().url == os.environ["PULUMI_BACKEND_URL"]
    assert stack.info() is None and stack.outputs() == {}


def plugins() -> None:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        entry = tarfile.TarInfo("pulumi-resource-demo")
        entry.size, entry.mode = 2, 0o755
        tar.addfile(entry, io.BytesIO(b"#!"))

    class Releases(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            self.send_response(200)
            self.end_headers()
            self.wfile.write(archive.getvalue())

    server = HTTPServer(("127.0.0.1", 0), Releases)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    workspace = auto.LocalWorkspace()
    for version in ["v1.0.0", "2.0.0"]:
        workspace.install_plugin_from_server("demo", version, f"http://127.0.0.1:{server.server_port}")
    workspace.remove_plugin("demo", "<2.0.0")
    assert [(plugin.name, plugin.version, plugin.size) for plugin in workspace.list_plugins()] == [
        ("demo", "2.0.0", 2)
    ]


def errors() -> None:
    def fail() -> None:
        raise ValueError("broken on purpose")

    refused(auto.StackNotFoundError, lambda: auto.select_stack("dev", project_name="inline", program=fail))
    stack = inline_stack(fail)
    refused(
        auto.StackAlreadyExistsError, lambda: auto.create_stack("dev", project_name="inline", program=fail)
    )
    refused(auto.InlineSourceRuntimeError, stack.up)
    assert stack.info().result == "failed"

    started, may_finish = threading.Event(), threading.Event()

    def wait() -> None:
        started.set()
        may_finish.wait(60)

    holder = threading.Thread(target=lambda: stack.up(program=wait))
    holder.start()
    assert started.wait(60)
    refused(auto.ConcurrentUpdateError, stack.destroy)
    may_finish.set()
    holder.join()
    assert stack.info().result == "succeeded"


def imports() -> None:
    Path("found.txt").write_text("found")
    stack = inline_stack()
    found = {"type": "plumb:index:File", "name": "found", "id": os.path.abspath("found.txt")}
    result = stack.import_resources(resources=[found], protect=False)
    assert result.summary.resource_changes["import"] == 1
    assert "found = plumb.File(" in result.generated_code and "protect" not in result.generated_code


if __name__ == "__main__":
    globals()[sys.argv[1]]()
