"""Serves `plugin.tar.gz` as release 1.0.0 of `team/pulumi-kit`, by GitHub's API and by GitLab's."""

import json
import ssl
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

FILE = sys.argv[1]


class Releases(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        is_gitlab = self.path.startswith("/api/v4/")
        token = "Bearer lab-token" if is_gitlab else "Bearer hub-token"
        asset = {"name": FILE, "url": f"https://{self.headers['Host']}/assets/7"}
        release = json.dumps({"tag_name": "v1.0.0", "assets": [asset]}).encode()
        archive = Path("plugin.tar.gz").read_bytes()
        body = {
            "/repos/team/pulumi-kit/releases/latest": release,
            "/repos/team/pulumi-kit/releases/tags/v1.0.0": release,
            "/assets/7": archive if self.headers["Accept"] == "application/octet-stream" else b"{}",
            "/api/v4/projects/12/releases/permalink/latest": release,
            f"/api/v4/projects/12/releases/v1.0.0/downloads/{FILE}": archive,
        }.get(self.path)
        if body is None or self.headers["Authorization"] != token:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("certificate.pem", "key.pem")
server = HTTPServer(("127.0.0.1", 0), Releases)
server.socket = context.wrap_socket(server.socket, server_side=True)
print(server.server_port, flush=True)
server.serve_forever()
