"""A production-like installation: the chart on a real control plane, with PostgreSQL and Redis over TLS."""

import base64
import os
import re
import secrets
import shutil
import signal
import ssl
import subprocess
from contextlib import ExitStack, contextmanager
from functools import partial

import psycopg
import requests
from prometheus_client.parser import text_string_to_metric_families

from portal.cli.sandbox import services
from portal.cli.sandbox.home import HOST, Home, free_port, write_private
from portal.cli.sandbox.supervisor import Supervisor
from portal.cli.sandbox.tools import ensure_tools
from tenants.cluster import resources as kinds
from tenants.cluster.client import Cluster
from tests.support.chart import CHART, ISSUER, PORTAL, REQUIRED, helm
from tests.support.network import Network
from tests.support.node import Node, Pod
from tests.support.objects import named
from tests.support.postgres import Postgres
from tests.support.provider import Provider
from tests.support.sandbox import clean_environment
from tests.support.waiting import eventually
from worker.install.pki import new_authority, new_server_certificate
from worker.install.probe import admission_trouble
from worker.install.webhook_configurations import WEBHOOK_PORT, WEBHOOK_SERVICE

NAMESPACE = "platform-tools"
TRUST = "/etc/allotment/trust/ca.crt"
REDIS_PASSWORD = "redis-password-to-keep-out-of-logs"


class Site:
    """Has enough of `Sandbox`'s interface to be passed to `Platform`."""

    def __init__(self, folder, make_pod=Pod):
        self.home, self.tools, self._make_pod = Home(folder), ensure_tools(), make_pod
        self.home.choose_ports(free_port())
        self.home.write_credentials()
        self.kubeconfig = str(self.home.kubeconfig("cluster-admin"))
        self.admin, self.token = Cluster(self.kubeconfig), ""
        self._supervisor = Supervisor(folder / "logs")
        authority = new_authority("example.test")
        server = new_server_certificate(authority, [HOST, PORTAL, ISSUER])
        self.authority = write_private(folder / "ca.crt", authority.certificate)
        self._tls = (
            write_private(folder / "tls.crt", server.certificate),
            write_private(folder / "tls.key", server.key),
        )

    def __getitem__(self, key):
        return {"kubeconfig": self.kubeconfig, "portal": f"https://{PORTAL}", "token": self.token}[key]

    def __enter__(self):
        with ExitStack() as stack:
            stack.callback(self._supervisor.stop, ("apiserver",), ("etcd",))
            self.start("etcd", "apiserver", "redis")
            self.postgres = stack.enter_context(Postgres(free_port(), self._tls))
            self.provider = stack.enter_context(Provider(free_port()))
            self.network = stack.enter_context(Network())
            eventually(lambda: self.admin.get(kinds.CLUSTER_ROLES, "view"), 120)
            self.start("controller-manager")
            template = self.home.kubeconfig("cluster-admin")
            self.node = Node(self.admin, NAMESPACE, self.home.path / "pods", template, self._make_pod)
            self._open_network()
            self._prepare_namespace()
            stack.enter_context(self.node)
            self.install()
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._stack.close()

    def start(self, *names):
        etcd, apiserver, *_ = services.foundations(self.home, self.tools, with_nodes=False)
        # With Services on loopback, the API server reaches the webhook as in a cluster.
        flags = [flag for flag in apiserver.command if not flag.startswith("--oidc")]
        redis = {
            "bind": HOST,
            "port": 0,
            "tls-port": self.home.ports["redis"],
            "tls-auth-clients": "no",
            "tls-cert-file": self._tls[0],
            "tls-key-file": self._tls[1],
            "requirepass": REDIS_PASSWORD,
            "dir": self.home.path,
            "save": "",
        }
        valkey = [
            self.tools / "valkey-server",
            *(str(word) for key in redis for word in (f"--{key}", redis[key])),
        ]
        for service in (
            etcd,
            apiserver._replace(command=[*flags, "--service-cluster-ip-range=127.96.0.0/16"]),
            services.Service("redis", valkey, {}),
            services.controller_manager(self.home, self.tools, with_nodes=False),
        ):
            if service.name in names:
                self._supervisor.start(service)

    @contextmanager
    def frozen(self, name):
        os.kill(pid := self._supervisor.pids[name], signal.SIGSTOP)
        try:
            yield
        finally:
            os.kill(pid, signal.SIGCONT)

    def snapshot(self):
        file = self.home.path / "snapshot"
        self._etcdctl(f"--endpoints={self.home.url('etcd')}", "snapshot", "save", file)
        return file

    def restore(self, snapshot):
        """Restores etcd from the snapshot. The control plane restarts, and Allotment keeps running."""
        for name in ("controller-manager", "apiserver", "etcd"):
            self._supervisor.kill(name)
        shutil.rmtree(self.home.path / "etcd")
        self._etcdctl("snapshot", "restore", snapshot, f"--data-dir={self.home.path / 'etcd'}")
        self.start("etcd", "apiserver")
        eventually(lambda: self.admin.get(kinds.CLUSTER_ROLES, "view"), 120)
        self.start("controller-manager")

    def _etcdctl(self, *arguments):
        subprocess.run([self.tools / "etcdctl", *arguments], check=True, capture_output=True, timeout=60)

    def sql(self, query):
        with psycopg.connect(self.postgres.url) as connection:
            return connection.execute(query).fetchall()

    def _open_network(self):
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls.load_cert_chain(*self._tls)
        provider = (HOST, int(self.provider.issuer.rpartition(":")[2]))
        self.provider.issuer = f"https://{ISSUER}"
        targets = {PORTAL: partial(self.node.endpoint, "web", "http"), ISSUER: lambda: provider}
        self.proxy = self.network.proxy(
            {name: self.network.relay(to, tls=tls) for name, to in targets.items()}
        )

    def _prepare_namespace(self):
        restricted = {"pod-security.kubernetes.io/enforce": "restricted"}
        self.admin.create(kinds.NAMESPACES, {"metadata": {"name": NAMESPACE, "labels": restricted}})
        self.redis_url = f"rediss://:{REDIS_PASSWORD}@{HOST}:{self.home.ports['redis']}/0"
        self.secrets = {
            "secret-key": secrets.token_hex(32),
            "database-url": f"{self.postgres.url}?sslmode=verify-full&sslrootcert={TRUST}\n",
            "redis-url": f"{self.redis_url}?ssl_ca_certs={TRUST}",
            "oidc-client-secret": secrets.token_hex(8),
        }
        self.admin.create(kinds.SECRETS, named(NAMESPACE, "allotment", stringData=self.secrets))
        pair = {path.name: base64.b64encode(path.read_bytes()).decode() for path in self._tls}
        self.admin.create(kinds.SECRETS, named(NAMESPACE, "gateway", data=pair))
        self.admin.create(
            kinds.CONFIG_MAPS, named(NAMESPACE, "trust", data={"ca.crt": self.authority.read_text()})
        )
        self.values = REQUIRED | {
            "bindAddress": "$(POD_IP)",
            "trustConfigMap": "trust",
            "protectedNamespaceRegex": r"^infra-\d+$",
            "settings": {"ALLOTMENT_OIDC_CA_FILE": TRUST, "ALLOTMENT_WEBHOOK_DRAIN_SECONDS": 2},
            "extraEnv": [{"name": "HTTPS_PROXY", "value": self.proxy}, {"name": "NO_PROXY", "value": HOST}],
            "ingress": {"enabled": True},
            "worker": {"processes": 2},
            "gateway": {
                "enabled": True,
                "url": f"https://{PORTAL}:6443",
                "tlsSecret": "gateway",
                "replicas": 1,
            },
        }

    def helm(self, *arguments, values=None):
        done = helm(*arguments, f"--kubeconfig={self.kubeconfig}", f"--namespace={NAMESPACE}", values=values)
        assert done.returncode == 0, done.stderr + "".join(pod.log for pod in self.node.crashes)
        return done.stdout

    def upgrade(self, *flags, **values):
        return self.helm("upgrade", "--install", "allotment", CHART, *flags, values=self.values | values)

    def install(self):
        self.upgrade()
        self.migrated = self.postgres.dump()
        self.connect()

    def connect(self):
        """Call after each fresh install, because the webhook's Service and the accounts are then new."""
        address = self.admin.get(kinds.SERVICES, WEBHOOK_SERVICE, NAMESPACE)["spec"]["clusterIP"]
        self.network.relay(partial(self.node.endpoint, "webhook", "https"), address, WEBHOOK_PORT)
        self.wait_until_working()
        self.renew_token()
        self.metrics_token = self.node.token("allotment-metrics")

    def wait_until_working(self):
        def check():
            assert not self.node.crashes, self.node.crashes[0].log
            for deployment in self.admin.items(kinds.DEPLOYMENTS, NAMESPACE):
                status, wanted = deployment["status"], deployment["spec"]["replicas"]
                assert status["observedGeneration"] == deployment["metadata"]["generation"]
                counts = [status.get(field) for field in ("replicas", "updatedReplicas", "readyReplicas")]
                assert counts == [wanted] * 3, deployment["metadata"]["name"]
            assert all(pod.is_ready for pod in self.node.pods())
            assert admission_trouble(self.admin) == ""
            return True

        eventually(check, 150, interval=0.25)

    def renew_token(self):
        done = self.node.pods("web")[0].exec("allotment", "token", "tests")
        assert done.returncode == 0, done.stderr
        self.token = done.stdout.strip()

    def session(self):
        """A client outside the cluster."""
        session = requests.Session()
        session.trust_env, session.verify, session.proxies = False, str(self.authority), {"https": self.proxy}
        return session

    def browser(self, login, *groups):
        """A session that has been through the whole login."""
        self.provider.claims = {"sub": login, "email": login, "email_verified": True, "groups": list(groups)}
        session = self.session()
        session.get(f"https://{PORTAL}/oidc/authenticate/", timeout=60)
        return session

    def submit(self, browser, path, fields, origin=f"https://{PORTAL}"):
        """Fills in the form on that page."""
        url = f"https://{PORTAL}{path}"
        csrf_token = re.search(r'csrfmiddlewaretoken" value="(\w+)', browser.get(url, timeout=60).text)[1]
        return browser.post(
            url, fields | {"csrfmiddlewaretoken": csrf_token}, headers={"Origin": origin}, timeout=60
        )

    def allotment(self, *arguments):
        """Runs the `allotment` command outside the cluster, as its admin."""
        command = [*services.ALLOTMENT, *arguments, f"--kubeconfig={self.kubeconfig}"]
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 120}
        return subprocess.run(command, env=clean_environment(), **options)

    def kubectl(self, *arguments, stdin=None):
        access = [f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.home.path / 'kubectl'}"]
        command = [self.tools / "kubectl", *access, *arguments]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def samples(self):
        """What Prometheus would scrape."""
        pages = [
            pod.get("metrics", "/metrics", self.metrics_token).data
            for pod in self.node.pods("webhook", "worker", "watcher")
        ]
        families = (family for page in pages for family in text_string_to_metric_families(page.decode()))
        return [sample for family in families for sample in family.samples]

    def metric(self, name, **labels):
        return [
            each.value
            for each in self.samples()
            if each.name == name and labels.items() <= each.labels.items()
        ]
