"""A stand-in for AWS on loopback, and a relay that makes it seem far away."""

import http.client
import socket
import subprocess
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .measure import Failed
from .trial import require

LOOPBACK = "127.0.0.1"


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
    """Runs a stand-in for AWS that has the bucket `state`, and gives its port."""
    with socket.create_server((LOOPBACK, 0)) as free:
        port = free.getsockname()[1]
    command = [require("moto_server"), "-H", LOOPBACK, "-p", str(port)]
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    try:
        while not create_bucket(port):
            if server.poll() is not None:
                raise Failed("moto_server did not start")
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


@contextmanager
def distant_moto(latency: float) -> Iterator[Relay]:
    with moto() as port, Relay(port, latency) as relay:
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        try:
            yield relay
        finally:
            relay.shutdown()
