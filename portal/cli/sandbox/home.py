"""The sandbox's folder: the ports, secrets and keys that survive a restart."""

import base64
import fcntl
import json
import random
import secrets
import shutil
import socket
from collections.abc import Container
from pathlib import Path
from typing import Any

from portal.cli.sandbox.errors import SandboxError
from portal.cli.sandbox.nodes.inventory import PROVISIONER, SIMULATED
from portal.cli.sandbox.people import PEOPLE
from worker.install.pki import new_authority, new_server_certificate

HOST = "127.0.0.1"
DEFAULT_PORT = 8000

_LISTENERS = ("etcd", "etcd-peer", "apiserver", "redis", "provider", "issuer", "webhook", "gateway")
_MAIL_LISTENERS = ("smtp", "mailbox")
_NODE_LISTENERS = ("scheduler", "nodes")
_SCRATCH = "sandbox-tmp"
MONITORED = ("web", "worker", "watcher", "webhook", "gateway")
# Below the ephemeral range: an outgoing connection could otherwise take a restarting child's port.
_PORTS = range(15000, 32000)


def is_free(port: int) -> bool:
    with socket.socket() as probe:
        probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            probe.bind((HOST, port))
        except (OSError, OverflowError):
            return False
    return True


def free_port(taken: Container[int] = ()) -> int:
    return next(
        port for port in random.SystemRandom().sample(_PORTS, 1000) if port not in taken and is_free(port)
    )


def write_private(path: Path, content: str | bytes) -> Path:
    """Writes atomically, with mode 0600, so that a reader never finds half a file."""
    temporary = path.with_name(f".{path.name}.new")
    temporary.touch(0o600)
    temporary.write_bytes(content.encode() if isinstance(content, str) else content)
    return temporary.replace(path)


class Home:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            path.mkdir(0o700, parents=True, exist_ok=True)
            self._lock = (path / "lock").open("w")
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SandboxError(f"a sandbox is already running in {path}") from None
        except OSError as error:
            raise SandboxError(f"cannot keep state in {path}: {error.strerror}") from None
        shutil.rmtree(path / _SCRATCH, ignore_errors=True)
        for folder in ("logs", "pki", "kubeconfigs", _SCRATCH):
            (path / folder).mkdir(0o700, exist_ok=True)
        self.scratch = path / _SCRATCH
        self._state_file = path / "state.json"
        self.state: dict[str, Any] = (
            json.loads(self._state_file.read_text()) if self._state_file.exists() else {}
        )
        self.ports: dict[str, int] = self.state.setdefault("ports", {})

    def remember(self, **values: object) -> None:
        self.state.update(values)
        write_private(self._state_file, json.dumps(self.state, indent=2))

    def secret(self, name: str) -> str:
        if name not in self.state:
            self.remember(**{name: secrets.token_urlsafe(40)})
        return str(self.state[name])

    def url(self, listener: str, scheme: str = "http") -> str:
        return f"{scheme}://{HOST}:{self.ports[listener]}"

    def choose_ports(self, portal: int | None) -> None:
        """Reuses the last run's ports where they are free, so that kubeconfigs and bookmarks keep working."""
        if portal is not None and not (portal > 0 and is_free(portal)):
            raise SandboxError(f"port {portal} is not free; choose another with --port")
        self.ports["web"] = portal or self.ports.get("web", DEFAULT_PORT)
        metrics = (f"{name}-metrics" for name in MONITORED)
        for listener in ("web", *_LISTENERS, *_MAIL_LISTENERS, *_NODE_LISTENERS, *metrics):
            others = [port for name, port in self.ports.items() if name != listener]
            port = self.ports.get(listener)
            if port is None or not is_free(port) or (listener != "web" and port in others):
                self.ports[listener] = free_port(others)
        self.remember()

    def pki(self, name: str) -> Path:
        return self.path / "pki" / name

    def write_credentials(self) -> None:
        if not self.pki("ca.crt").exists():
            authority = new_authority("Allotment sandbox")
            server = new_server_certificate(authority, [HOST, "localhost"])
            write_private(self.pki("server.crt"), server.certificate)
            write_private(self.pki("server.key"), server.key)
            signer = new_authority("service accounts")
            write_private(self.pki("service-accounts.crt"), signer.certificate)
            write_private(self.pki("service-accounts.key"), signer.key)
            write_private(self.pki("ca.crt"), authority.certificate)
        users = {
            "cluster-admin": ("cluster-admin", ("system:masters",)),
            "controller-manager": ("system:kube-controller-manager", ()),
            "scheduler": ("system:kube-scheduler", ()),
            PROVISIONER: (PROVISIONER, ()),
            **{node.name: (f"system:node:{node.name}", ("system:nodes",)) for node in SIMULATED},
            **{person.login: (person.email, person.groups) for person in PEOPLE},
        }
        rows = []
        for login, (username, groups) in users.items():
            token = self.secret(f"{login}-token")
            rows.append(f"{token},{username},{login}" + (f',"{",".join(groups)}"' if groups else ""))
            self.write_kubeconfig(login, token)
        for person in PEOPLE:
            self.write_kubeconfig(person.login, self.secret(f"{person.login}-token"), "gateway")
        write_private(self.pki("tokens.csv"), "\n".join(rows) + "\n")

    def kubeconfig(self, login: str, server: str = "apiserver") -> Path:
        return self.path / "kubeconfigs" / (login if server == "apiserver" else f"{login}-{server}")

    def write_kubeconfig(self, login: str, token: str, server: str = "apiserver") -> None:
        authority = base64.b64encode(self.pki("ca.crt").read_bytes()).decode()
        cluster = {"server": self.url(server, "https"), "certificate-authority-data": authority}
        kubeconfig = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": login, "user": {"token": token}}],
            "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": login}}],
            "current-context": "sandbox",
        }
        write_private(self.kubeconfig(login, server), json.dumps(kubeconfig, indent=2))
