#!/usr/bin/env python3
"""Times `up` on an S3 backend with added latency, and counts what each tool writes there.

Needs `moto_server` on PATH, and a `python3` that has the Pulumi SDK:

    bench/s3_state.py target/release/plumb pulumi
"""

import argparse
import http.client
import os
import shutil
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

LOOPBACK = "127.0.0.1"

PROGRAM = """
import os
from typing import Any

from pulumi import CustomResource
from pulumi.dynamic import CreateResult, ResourceProvider
from pulumi.dynamic.dynamic import serialize_provider


class Instant(ResourceProvider):
    def create(self, props: dict[str, Any]) -> CreateResult:
        return CreateResult(props["name"], props)


# Once only: the SDK overflows its stack after some 300 serialisations.
provider = serialize_provider(Instant())
for index in range(int(os.environ["RESOURCES"])):
    name = f"thing{index}"
    CustomResource("pulumi-python:dynamic:Resource", name, {"__provider": provider, "name": name})
"""


class Relay(ThreadingHTTPServer):
    """Delays each request on its way to the store, and records the size of each write."""

    request_queue_size = 256

    def __init__(self, upstream: int, latency: float) -> None:
        super().__init__((LOOPBACK, 0), Forward)
        self.upstream = upstream
        self.latency = latency
        self.writes: list[int] = []


class Forward(BaseHTTPRequestHandler):
    server: Relay
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def forward(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.command not in ("GET", "HEAD"):
            self.server.writes.append(len(body))
        time.sleep(self.server.latency)
        store = http.client.HTTPConnection(LOOPBACK, self.server.upstream)
        store.request(self.command, self.path, body, dict(self.headers))
        answer = store.getresponse()
        content = answer.read()
        self.send_response_only(answer.status)
        for name, value in answer.getheaders():
            if name.lower() != "connection":
                self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)
        store.close()

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward


@contextmanager
def moto() -> Iterator[int]:
    """Runs an S3 server that has the bucket `state`, and gives its port."""
    with socket.create_server((LOOPBACK, 0)) as free:
        port = free.getsockname()[1]
    command = ["moto_server", "-H", LOOPBACK, "-p", str(port)]
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        while not create_bucket(port):
            if server.poll() is not None:
                raise SystemExit("moto_server did not start")
            time.sleep(0.1)
        yield port
    finally:
        server.kill()
        server.wait()


def create_bucket(port: int) -> bool:
    try:
        store = http.client.HTTPConnection(LOOPBACK, port)
        store.request("PUT", "/state")
        return store.getresponse().status == 200
    except ConnectionError:
        return False


def measure(tool: str, relay: Relay, resources: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder)
        (project / "Pulumi.yaml").write_text("name: bench\nruntime: python\n")
        (project / "__main__.py").write_text(PROGRAM)
        options = f"endpoint=http://{LOOPBACK}:{relay.server_port}&s3ForcePathStyle=true&region=us-east-1"
        environment = os.environ | {
            "PULUMI_BACKEND_URL": f"s3://state/{project.name}?{options}",
            "PULUMI_HOME": str(project / "home"),
            "PULUMI_CONFIG_PASSPHRASE": "bench",
            "PULUMI_SKIP_UPDATE_CHECK": "true",
            "AWS_ACCESS_KEY_ID": "bench",
            "AWS_SECRET_ACCESS_KEY": "bench",
            "AWS_EC2_METADATA_DISABLED": "true",
            "RESOURCES": str(resources),
        }
        program = os.path.abspath(shutil.which(tool) or tool)

        def run(*arguments: str) -> None:
            ran = subprocess.run(
                [program, *arguments], cwd=project, env=environment, capture_output=True, text=True
            )
            if ran.returncode:
                raise SystemExit(f"{tool} failed:\n{ran.stdout[-2000:]}{ran.stderr}")

        run("stack", "init", "dev")
        for operation in ("create", "no change"):
            relay.writes.clear()
            started = time.monotonic()
            run("up", "--yes", "--skip-preview", "--non-interactive")
            seconds, megabytes = time.monotonic() - started, sum(relay.writes) / 1e6
            print(
                f"| {Path(tool).name} | {operation} | {seconds:.1f} | {len(relay.writes)} | {megabytes:.2f} |"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tools", nargs="+", help="the binaries to compare")
    parser.add_argument("--resources", type=int, default=500)
    parser.add_argument("--latency", type=int, default=30, help="milliseconds added to each request")
    arguments = parser.parse_args()
    with moto() as port, Relay(port, arguments.latency / 1000) as relay:
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        print("| tool | operation | seconds | writes | MB sent |\n|---|---|--:|--:|--:|")
        for tool in arguments.tools:
            measure(tool, relay, arguments.resources)


if __name__ == "__main__":
    main()
