"""Another vendor's admission webhook, which keeps writes in flight after Allotment has allowed them."""

import base64
import json
import ssl
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread

from tenants.cluster.resources import CONFIG_MAPS, VALIDATING_WEBHOOKS
from tests.support.objects import named, unique
from tests.support.rules import marked
from tests.support.waiting import eventually

HELD = {"held": "yes"}


@contextmanager
def holding_writes(platform):
    """Until the block ends, and for at most 30 s, the creation of any object with the label HELD waits."""
    released, called = Event(), Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            called.set()
            if not review["request"]["dryRun"]:
                released.wait()
            response = {"uid": review.pop("request")["uid"], "allowed": True}
            body = json.dumps(review | {"response": response}).encode()
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(body)

    pki, admin = platform.sandbox.folder / "pki", platform.admin
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(pki / "server.crt", pki / "server.key")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        Thread(target=server.serve_forever, daemon=True).start()
        webhook = {
            "name": "slow.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "timeoutSeconds": 30,
            "objectSelector": {"matchLabels": HELD},
            "rules": [
                {"apiGroups": ["*"], "apiVersions": ["*"], "resources": ["*"], "operations": ["CREATE"]}
            ],
            "clientConfig": {
                "url": f"https://127.0.0.1:{server.server_port}",
                "caBundle": base64.b64encode((pki / "ca.crt").read_bytes()).decode(),
            },
        }
        stored = admin.create(
            VALIDATING_WEBHOOKS, {"metadata": {"name": unique("slow")}, "webhooks": [webhook]}
        )
        try:
            probe = marked(named("default"), labels=HELD)
            eventually(lambda: admin.dry_run(CONFIG_MAPS, probe) and called.is_set())
            yield
        finally:
            released.set()
            admin.remove(VALIDATING_WEBHOOKS, stored)
            server.shutdown()
