"""Starts the sandbox, says how to use it, and keeps it running."""

import json
import shlex
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import urllib3
from redis import RedisError

from portal.cli.sandbox import demo, services
from portal.cli.sandbox.errors import SandboxError
from portal.cli.sandbox.home import MONITORED, Home, write_private
from portal.cli.sandbox.nodes.setup import nodes_take_pods, prepare_for_nodes, remove_nodes
from portal.cli.sandbox.people import ADMIN_GROUP, PEOPLE
from portal.cli.sandbox.second_scheduler import SecondScheduler
from portal.cli.sandbox.supervisor import Supervisor
from portal.cli.sandbox.tools import ensure_tools
from tenants.cluster import resources as kinds
from tenants.cluster.client import Cluster
from tenants.cluster.errors import ClusterError
from tenants.config import config
from tenants.labels import LEDGER_LEASE, SCHEDULER, WATCHER_LEASE
from tenants.runtime import heartbeats
from tenants.runtime.connections import connect
from worker.desired.objects import binding
from worker.install.apply import install
from worker.install.probe import admission_trouble, is_switched_off
from worker.install.rbac import PROCESSES

_START_SECONDS = 120
_POLL_SECONDS = 0.1
_YEAR_SECONDS = 365 * 86400


class Sandbox:
    def __init__(self, home: Home, tools: Path, *, with_nodes: bool) -> None:
        self._home = home
        self._tools = tools
        self._with_nodes = with_nodes
        self._supervisor = Supervisor(home.path / "logs")
        self._summary = home.path / "sandbox.json"
        self._summary.unlink(missing_ok=True)
        home.write_credentials()
        self._cluster = Cluster(str(home.kubeconfig("cluster-admin")))
        self._second_scheduler = SecondScheduler(home, tools, self._cluster, self._supervisor)
        home.remember(nodes=with_nodes)

    def start(self, *, with_demo: bool) -> None:
        home = self._home
        _say("Starting etcd, the API server, Valkey and the identity provider")
        for service in services.foundations(home, self._tools, self._with_nodes):
            self._supervisor.start(service)
        is_new = "api-token" not in home.state
        token = services.run_in_django(home, "database", f"prepare(with_token={is_new})")
        if is_new:
            home.remember(**{"api-token": token})
        self._wait_for("apiserver", lambda: self._answers("apiserver", "/readyz"))
        _say("Installing and starting Allotment")
        self._install()
        self._supervisor.start(services.controller_manager(home, self._tools, self._with_nodes))
        for service in services.allotment(home):
            self._supervisor.start(service)
        if self._with_nodes:
            self._start_nodes()
        else:
            remove_nodes(self._cluster)
        self._wait_for("provider", lambda: self._answers("issuer", "/.well-known/openid-configuration"))
        self._wait_for("mail", lambda: self._answers("mailbox", "/", "http"))
        self._wait_for("web", lambda: self._answers("web", "/ready", "http"))
        self._wait_for("watcher", self._has_heartbeats)
        self._wait_for(
            "webhook", lambda: is_switched_off(self._cluster) or not admission_trouble(self._cluster)
        )
        self._wait_for("gateway", lambda: self._answers("gateway", "/ready"))
        self._wait_for(
            "controller-manager", lambda: (self._cluster.get(kinds.CLUSTER_ROLES, "admin") or {}).get("rules")
        )
        if self._with_nodes:
            self._wait_for_nodes()
        if with_demo and not home.state.get("demo"):
            _say("Creating the demo tenants")
            demo.seed(home, self._cluster)
            home.remember(demo=True)

    def serve(self, seconds_to_start: float) -> None:
        self._write_summary()
        self._greet(seconds_to_start)
        while True:
            time.sleep(_POLL_SECONDS)
            if self._second_scheduler.follow_its_deployment():
                self._write_summary()
            for name in self._supervisor.revive():
                _say(f"{name} stopped and was started again; see {self._supervisor.log_of(name)}")
                self._write_summary()

    def stop(self) -> None:
        self._summary.unlink(missing_ok=True)
        self._second_scheduler.stop_following()
        self._supervisor.stop(("apiserver", "redis"), ("etcd",))

    def _start_nodes(self) -> None:
        prepare_for_nodes(self._cluster)
        self._supervisor.start(services.scheduler(self._home, self._tools))
        self._supervisor.start(services.nodes(self._home))
        self._home.write_kubeconfig(SCHEDULER, self._token_of("scheduler"))
        self._second_scheduler.install()

    def _wait_for_nodes(self) -> None:
        self._wait_for("scheduler", lambda: self._answers("scheduler", "/readyz"))
        self._wait_for("nodes", lambda: self._answers("nodes", "/healthz") and nodes_take_pods(self._cluster))

    def _wait_for(self, name: str, is_ready: Callable[[], object]) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while True:
            with suppress(ClusterError, RedisError, urllib3.exceptions.HTTPError):
                if is_ready():
                    return
            dead = self._supervisor.dead()
            if dead or time.monotonic() > deadline:
                log = self._supervisor.log_of(dead[0] if dead else name)
                ending = "\n".join(log.read_text(errors="replace").splitlines()[-15:])
                raise SandboxError(f"{log.stem} did not start. The end of {log}:\n{ending}")
            time.sleep(_POLL_SECONDS)

    def _answers(self, listener: str, path: str, scheme: str = "https") -> bool:
        authority = str(self._home.pki("ca.crt"))
        with urllib3.PoolManager(ca_certs=authority, retries=False, timeout=2) as pool:
            return pool.request("GET", self._home.url(listener, scheme) + path).status == 200

    def _install(self) -> None:
        webhook_url = self._home.url("webhook", "https")
        options = {"custom_rules": True, "external_certificate": False, "scheduler": self._with_nodes}
        offered = {"source_namespaces": config().source_namespaces or (services.SOURCE_NAMESPACE,)}
        settings = config().model_copy(update={"webhook_url": webhook_url, **options, **offered})
        install(self._cluster, settings)
        admins = {"metadata": {"name": ADMIN_GROUP}, **binding("cluster-admin", [("Group", ADMIN_GROUP)])}
        self._cluster.apply(kinds.CLUSTER_ROLE_BINDINGS, admins)
        # A new API server has no writes in flight. With no Leases, the watcher skips its wait for them.
        for name in (WATCHER_LEASE, LEDGER_LEASE):
            if lease := self._cluster.get(kinds.LEASES, name, settings.namespace):
                self._cluster.delete(kinds.LEASES, name, settings.namespace, uid=lease["metadata"]["uid"])
        for process in PROCESSES:
            self._home.write_kubeconfig(process, self._token_of(process))
        self._home.remember(**{"metrics-token": self._token_of("metrics")})

    def _token_of(self, account: str) -> str:
        path = kinds.SERVICE_ACCOUNTS.path(config().namespace, f"allotment-{account}")
        answer = self._cluster.request(
            "POST", f"{path}/token", {"spec": {"expirationSeconds": _YEAR_SECONDS}}
        )
        return str(answer["status"]["token"])

    def _has_heartbeats(self) -> bool:
        with connect(services.settings(self._home)["ALLOTMENT_LEDGER_URL"]) as redis:
            return {"watcher", "webhook"} <= {each.process for each in heartbeats.alive(redis)}

    def _write_summary(self) -> None:
        home = self._home
        summary = {
            "portal": home.url("web"),
            "mailbox": home.url("mailbox"),
            "token": home.state["api-token"],
            "kubeconfig": str(home.kubeconfig("cluster-admin")),
            "kubeconfigs": {person.login: str(home.kubeconfig(person.login)) for person in PEOPLE},
            "gateway": home.url("gateway", "https"),
            "gateway_kubeconfigs": {
                person.login: str(home.kubeconfig(person.login, "gateway")) for person in PEOPLE
            },
            "bin": str(self._tools),
            "redis": services.settings(home)["ALLOTMENT_LEDGER_URL"],
            "issuer": home.url("issuer", "https"),
            "webhook": home.url("webhook", "https"),
            "metrics": {name: home.url(f"{name}-metrics") for name in MONITORED},
            "metrics_token": home.state["metrics-token"],
            "settings": services.settings(home),
            "pids": self._supervisor.pids,
        }
        write_private(self._summary, json.dumps(summary, indent=2))

    def _greet(self, seconds: float) -> None:
        lines = [f"\nAllotment is ready, after {seconds:.0f} s.\n", f"  Portal  {self._home.url('web')}"]
        lines.append(f"  Mailbox {self._home.url('mailbox')}\n")
        lines.append("Log in as any of these people, with no password, or use their kubeconfigs:\n")
        for person in PEOPLE:
            kubeconfig = self._home.kubeconfig(person.login, "gateway")
            kubectl = [str(self._tools / "kubectl"), "--kubeconfig", str(kubeconfig)]
            lines += [f"  {person.email} {person.description}", f"    {shlex.join(kubectl)} auth whoami"]
        if self._with_nodes:
            lines.append("\nThe nodes are simulated: pods become Ready, but no container runs.")
        else:
            lines.append("\nThere are no nodes, so pods stay Pending.")
        lines.append(f"Scripts can read {self._summary}. Ctrl-C stops it.")
        _say("\n".join(lines))


def _say(text: str) -> None:
    with suppress(BrokenPipeError):
        print(text, flush=True)


def run_sandbox(path: Path, port: int | None, *, with_demo: bool, with_nodes: bool) -> None:
    """Returns after SIGINT or SIGTERM, with every child stopped."""
    started = time.monotonic()
    stopping = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    for number in stopping:
        signal.signal(number, signal.default_int_handler)
    config()  # a wrong setting fails here, and not in four logs
    with suppress(KeyboardInterrupt):
        home = Home(path)
        home.choose_ports(port)
        sandbox = Sandbox(home, ensure_tools(), with_nodes=with_nodes)
        try:
            sandbox.start(with_demo=with_demo)
            sandbox.serve(time.monotonic() - started)
        finally:
            for number in stopping:
                signal.signal(number, signal.SIG_IGN)
            _say("Stopping")
            sandbox.stop()
