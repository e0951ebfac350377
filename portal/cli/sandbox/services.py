"""The command line and environment of each program in the sandbox."""

import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from portal.cli.sandbox.errors import SandboxError
from portal.cli.sandbox.home import HOST, Home
from portal.cli.sandbox.people import ADMIN_GROUP
from tenants.config import config

# -P: a folder named like one of our packages, in the working directory, must not shadow it.
PYTHON = (sys.executable, "-P", "-m")
ALLOTMENT = (*PYTHON, "portal.cli")


class Service(NamedTuple):
    name: str
    command: list[str]
    environment: dict[str, str]


def _flags(**values: object) -> list[str]:
    return [f"--{name.replace('_', '-')}={value}" for name, value in values.items()]


SOURCE_NAMESPACE = "platform-shared"


def _inherited() -> dict[str, str]:
    """The caller's environment, without proxy variables: everything here is on loopback."""
    return {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}


def settings(home: Home) -> dict[str, str]:
    """The sandbox's addresses and keys override the caller's. Other ALLOTMENT_* variables pass through."""
    values = {
        "public_url": home.url("web"),
        "secret_key": home.secret("secret-key"),
        "database_url": f"sqlite:///{home.path / 'allotment.sqlite3'}",
        "redis_url": f"{home.url('redis', 'redis')}/0",
        "ledger_url": f"{home.url('redis', 'redis')}/1",
        "kubeconfig": "",
        "cluster_ca_file": str(home.pki("ca.crt")),
        "webhook_url": home.url("webhook", "https"),
        "gateway_url": home.url("gateway", "https"),
        "gateway_cert_file": str(home.pki("server.crt")),
        "gateway_key_file": str(home.pki("server.key")),
        "api_server_ca_file": str(home.pki("ca.crt")),
        "gateway_ca_file": str(home.pki("ca.crt")),
        "oidc_issuer": home.url("issuer", "https"),
        "oidc_ca_file": str(home.pki("ca.crt")),
        "oidc_client_secret": "sandbox",
        "admin_group": ADMIN_GROUP,
        "custom_rules": "true",
        "scheduler": str(home.state.get("nodes", False)).lower(),
        "external_certificate": "false",
        "webhook_drain_seconds": "0.5",
    }
    overridable = {
        "ALLOTMENT_EMAIL_URL": home.url("smtp", "smtp"),
        "ALLOTMENT_NOTICE_EMAILS": "platform@example.com",
        "ALLOTMENT_EXPIRY_GRACE_HOURS": "0.002",  # seven seconds, so that one can watch
        "ALLOTMENT_SOURCE_NAMESPACES": SOURCE_NAMESPACE,
    }
    defaults = {name: os.environ.get(name, value) for name, value in overridable.items()}
    return defaults | {f"ALLOTMENT_{name.upper()}": value for name, value in values.items()}


def environment(home: Home, kubeconfig: str = "") -> dict[str, str]:
    access = {"ALLOTMENT_KUBECONFIG": str(home.kubeconfig(kubeconfig))} if kubeconfig else {}
    # TMPDIR is emptied at each start, because a killed process leaves its temporary files behind.
    own = {"DJANGO_SETTINGS_MODULE": "portal.settings", "TMPDIR": str(home.scratch)}
    return {"ALLOTMENT_CLUSTER_NAME": "sandbox"} | _inherited() | settings(home) | access | own


def run_in_django(home: Home, module: str, call: str) -> str:
    """Calls a function of one of the sandbox's modules in `allotment shell`, and returns what it prints."""
    code = f"from {__package__} import {module}; {module}.{call}"
    command = [*ALLOTMENT, "shell", "--no-imports", "-c", code]
    done = subprocess.run(command, env=environment(home), capture_output=True, text=True)
    if done.returncode:
        raise SandboxError(f"{module}.{call} failed:\n{done.stderr}")
    return done.stdout.strip()


def foundations(home: Home, tools: Path, with_nodes: bool) -> list[Service]:
    etcd = _flags(
        data_dir=home.path / "etcd",
        listen_client_urls=home.url("etcd"),
        advertise_client_urls=home.url("etcd"),
        listen_peer_urls=home.url("etcd-peer"),
        logger="zap",
        log_level="warn",
        # A watch with no resourceVersion waits for a progress event, which etcd 3.4 sends only on a timer.
        experimental_watch_progress_notify_interval="1s",
    )
    apiserver = _flags(
        etcd_servers=home.url("etcd"),
        bind_address=HOST,
        advertise_address=HOST,
        secure_port=home.ports["apiserver"],
        endpoint_reconciler_type="none",
        tls_cert_file=home.pki("server.crt"),
        tls_private_key_file=home.pki("server.key"),
        token_auth_file=home.pki("tokens.csv"),
        oidc_issuer_url=home.url("issuer", "https"),
        oidc_ca_file=home.pki("ca.crt"),
        oidc_client_id=config().oidc_client_id,
        oidc_username_claim="email",
        oidc_groups_claim="groups",
        authorization_mode="Node,RBAC",
        service_account_issuer="https://kubernetes.default.svc",
        service_account_key_file=home.pki("service-accounts.crt"),
        service_account_signing_key_file=home.pki("service-accounts.key"),
        service_cluster_ip_range="10.96.0.0/16",
        allow_privileged="true",
    )
    if with_nodes:
        # The pods of a lost node are evicted after seconds, and not after five minutes.
        apiserver += _flags(default_not_ready_toleration_seconds=5, default_unreachable_toleration_seconds=5)
    redis = ["--bind", HOST, "--port", str(home.ports["redis"]), "--dir", str(home.path), "--save", ""]
    provider = (home.ports["provider"], home.ports["issuer"], home.pki("server.crt"), home.pki("server.key"))
    mail = (home.ports["smtp"], home.ports["mailbox"], home.path / "mail")
    commands = {
        "etcd": [str(tools / "etcd"), *etcd],
        "apiserver": [str(tools / "kube-apiserver"), *apiserver],
        "redis": [str(tools / "valkey-server"), *redis],
        "provider": [*PYTHON, "portal.cli.sandbox.provider", *map(str, provider)],
        "mail": [*PYTHON, "portal.cli.sandbox.mail", *map(str, mail)],
    }
    return [Service(name, command, _inherited()) for name, command in commands.items()]


def controller_manager(home: Home, tools: Path, with_nodes: bool) -> Service:
    flags = _flags(
        kubeconfig=home.kubeconfig("controller-manager"),
        use_service_account_credentials="true",
        service_account_private_key_file=home.pki("service-accounts.key"),
        root_ca_file=home.pki("ca.crt"),
        leader_elect="false",
        secure_port=0,
        flex_volume_plugin_dir=home.path / "volume-plugins",
        kube_api_qps=200,
        kube_api_burst=400,
    )
    if with_nodes:
        flags += _flags(
            node_monitor_period="1s",
            node_monitor_grace_period="12s",
            # Only a resync makes a native quota release a lost node's pods, or correct a miscount.
            resource_quota_sync_period="5s",
        )
    return Service("controller-manager", [str(tools / "kube-controller-manager"), *flags], _inherited())


def scheduler(home: Home, tools: Path) -> Service:
    flags = _flags(
        kubeconfig=home.kubeconfig("scheduler"),
        leader_elect="false",
        bind_address=HOST,
        secure_port=home.ports["scheduler"],
        tls_cert_file=home.pki("server.crt"),
        tls_private_key_file=home.pki("server.key"),
    )
    return Service("scheduler", [str(tools / "kube-scheduler"), *flags], _inherited())


def second_scheduler(tools: Path, configuration: Path) -> Service:
    flags = _flags(config=configuration, secure_port=0)
    return Service("second-scheduler", [str(tools / "kube-scheduler"), *flags], _inherited())


def nodes(home: Home) -> Service:
    given = (home.path / "kubeconfigs", home.ports["nodes"], home.pki("server.crt"), home.pki("server.key"))
    return Service("nodes", [*PYTHON, "portal.cli.sandbox.nodes", *map(str, given)], _inherited())


def allotment(home: Home) -> list[Service]:
    """Allotment's processes, each with its own service account. The web process has none."""
    as_in_a_pod = {"KUBERNETES_SERVICE_HOST": HOST, "KUBERNETES_SERVICE_PORT": str(home.ports["apiserver"])}

    def service(name: str) -> Service:
        listeners = {"port": name, "metrics_port": f"{name}-metrics"}
        ports = {flag: home.ports[listener] for flag, listener in listeners.items() if listener in home.ports}
        account = "" if name == "web" else name
        return Service(name, [*ALLOTMENT, name, *_flags(**ports)], environment(home, account) | as_in_a_pod)

    return [service(name) for name in ("worker", "watcher", "webhook", "gateway", "web")]
