"""Debian's `webhook`, over TLS. It checks each notice's signature itself, and appends it to a file."""

import json
from contextlib import contextmanager

from portal.cli.sandbox.home import HOST, free_port
from tests.neighbours.server import Server, write_certificate
from tests.support.debian import ensure_packages

SECRET = "the signing key"
SCRIPT = """test ! -e refusing && printf '%s\\n' "$0" >>received"""


class Receiver:
    def __init__(self, folder):
        ensure_packages("webhook")
        self._folder, self._port = folder, free_port()
        self.url, self.ca_file = f"https://{HOST}:{self._port}/hooks/notices", folder / "ca.crt"

    def __enter__(self):
        write_certificate(self._folder)
        header = {"source": "header", "name": "X-Allotment-Signature"}
        hook = {
            "id": "notices",
            "trigger-rule": {"match": {"type": "payload-hmac-sha256", "secret": SECRET, "parameter": header}},
            "trigger-rule-mismatch-http-response-code": 403,
            "execute-command": "/bin/sh",
            "command-working-directory": str(self._folder),
            "pass-arguments-to-command": [
                {"source": "string", "name": "-c"},
                {"source": "string", "name": SCRIPT},
                {"source": "entire-payload"},
            ],
            # So that it waits for the command, and answers 500 if that fails.
            "include-command-output-in-response": True,
        }
        (self._folder / "hooks.json").write_text(json.dumps([hook]))
        (self._folder / "received").touch()
        command = ["webhook", f"-ip={HOST}", f"-port={self._port}", "-hooks=hooks.json", "-verbose"]
        command += ["-secure", "-cert=server.crt", "-key=server.key"]
        self.server = Server(command, self._port, self._folder / "log", cwd=self._folder).__enter__()
        return self

    def __exit__(self, *_):
        self.server.__exit__()

    def received(self, tenant):
        notices = map(json.loads, (self._folder / "received").read_text().splitlines())
        return [notice for notice in notices if notice["tenant"] == tenant]

    @contextmanager
    def refusing(self):
        (self._folder / "refusing").touch()
        try:
            yield
        finally:
            (self._folder / "refusing").unlink()
