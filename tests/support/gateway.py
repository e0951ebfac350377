"""Clients of the gateway, each with a token of its own."""

import http.client
import json
import ssl
import subprocess
import threading
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from tenants.cluster.resources import SERVICE_ACCOUNTS
from tests.support.objects import named, unique

TABLE = {"Accept": "application/json;as=Table;v=v1;g=meta.k8s.io,application/json"}


class Client:
    """Sends exactly the target and headers that it is given, and runs the real kubectl and Helm."""

    def __init__(self, url, authority, token, tools, folder):
        self.url, self.token = url, token
        self.trust = ssl.create_default_context(cafile=authority)
        self._tools = Path(tools)
        self.kubeconfig = folder / unique("kubeconfig-")
        self.kubeconfig.touch(0o600)
        self._environment = {"KUBECONFIG": str(self.kubeconfig), "HOME": str(folder)}
        kubeconfig = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "c", "cluster": {"server": url, "certificate-authority": str(authority)}}],
            "users": [{"name": "u", "user": {"token": token}}],
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
            "current-context": "c",
        }
        self.kubeconfig.write_text(json.dumps(kubeconfig))

    def connect(self):
        return http.client.HTTPSConnection(urlsplit(self.url).netloc, context=self.trust, timeout=45)

    def open(self, path, method="GET", headers=None, body=None, **query):
        """A header set to None is left out."""
        given = {"Authorization": f"Bearer {self.token}", **(headers or {})}
        connection = self.connect()
        target = f"{path}?{urlencode(query)}" if query else path
        connection.request(method, target, body, {name: value for name, value in given.items() if value})
        response = connection.getresponse()
        connection.sock, socket = None, connection.sock
        if socket:
            socket.close()  # the response keeps it open for as long as it needs it
        return response

    def ask(self, *arguments, **options):
        with self.open(*arguments, **options) as response:
            return response.status, json.load(response)

    def names(self, path, **options):
        status, listing = self.ask(path, **options)
        assert status == 200, listing
        return [each["metadata"]["name"] for each in listing["items"]]

    def _run(self, program, arguments, stdin=None):
        command = [self._tools / program, *arguments]
        return subprocess.run(
            command, env=self._environment, input=stdin, capture_output=True, text=True, timeout=90
        )

    def kubectl(self, *arguments, stdin=None):
        return self._run("kubectl", arguments, stdin)

    @contextmanager
    def running(self, *arguments):
        """A long-running kubectl, with both outputs in `stdout`. The timer only ends a failing test."""
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        with subprocess.Popen(
            [self._tools / "kubectl", *arguments], env=self._environment, **pipes
        ) as process:
            timer = threading.Timer(90, process.kill)
            timer.start()
            try:
                yield process
            finally:
                timer.cancel()
                process.kill()

    def helm(self, *arguments):
        return self._run("helm", arguments)


def client_of(sandbox, token, url=None):
    folder = sandbox.folder / "clients"
    folder.mkdir(exist_ok=True)
    return Client(url or sandbox["gateway"], sandbox.folder / "pki" / "ca.crt", token, sandbox["bin"], folder)


def account(platform, name=None, namespace="default"):
    """A new service account's client, with the `subject` that names it in a tenant."""
    created = platform.admin.create(SERVICE_ACCOUNTS, named(namespace, name))
    name = created["metadata"]["name"]
    issued = platform.admin.request("POST", f"{SERVICE_ACCOUNTS.path(namespace, name)}/token", {"spec": {}})
    client = client_of(platform.sandbox, issued["status"]["token"])
    client.account = created
    client.subject = {"kind": "ServiceAccount", "name": f"system:serviceaccount:{namespace}:{name}"}
    return client


def output(done):
    assert done.returncode == 0, done.stderr
    return done.stdout


def events(watch):
    """The type and object of each event of a watch."""
    return ((event["type"], event["object"]) for event in map(json.loads, watch))
