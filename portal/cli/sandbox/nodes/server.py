"""The nodes' own API, which the API server calls for `kubectl logs`, `exec` and the like.

It only ever says that the nodes are simulated, so it authenticates nobody.
"""

import ssl
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from portal.cli.sandbox.home import HOST

_NOTICE = b"This pod is on one of the sandbox's simulated nodes, so none of its containers really runs.\n"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        body = b"ok" if self.path == "/healthz" else _NOTICE
        is_served = self.path == "/healthz" or self.path.startswith("/containerLogs/")
        self.send_response(HTTPStatus.OK if is_served else HTTPStatus.NOT_IMPLEMENTED)
        self.send_header("Content-Type", "text/plain")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def do_POST(self) -> None:
        self.do_GET()


def serve(port: int, certificate: str, key: str) -> None:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    server = ThreadingHTTPServer((HOST, port), _Handler)
    # Each handshake then happens on its connection's thread, where a silent client holds up no other.
    server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
    server.serve_forever()
