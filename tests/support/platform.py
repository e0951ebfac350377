"""The sandbox as its users meet it: the REST API, and the cluster as any person."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
import requests

from enforcement.ledger.client import Ledger
from enforcement.ledger.readings import read_quotas
from enforcement.policy.tenant import parse_tenant
from tenants.cluster.client import Cluster
from tenants.cluster.errors import ClusterError
from tenants.cluster.resources import (
    ACCESS_REVIEWS,
    NAMESPACES,
    PODS,
    RESOURCE_QUOTAS,
    SERVICE_ACCOUNTS,
    TENANTS,
)
from tenants.labels import ENVIRONMENT, TENANT
from tenants.manifests.tenant import manifest
from tenants.runtime.connections import connect
from tenants.spec import quantity
from tests.support.objects import named, unique, user
from tests.support.waiting import eventually, settles_at


def refused(reason):
    """`with refused("…"):` expects the API server to refuse, with this text in its message."""
    return pytest.raises(ClusterError, match=re.escape(reason))


def eventually_refused(reason, attempt):
    """For a rule that reaches the API server a moment after it is saved. Attempt only dry runs."""
    eventually(lambda: reason in str(race([attempt])[0]))


def race(attempts):
    """Starts them all at once. Returns each one's error, or None."""
    barrier = Barrier(len(attempts))

    def run(attempt):
        barrier.wait()
        try:
            attempt()
        except ClusterError as error:
            return error
        return None

    with ThreadPoolExecutor(len(attempts)) as pool:
        return list(pool.map(run, attempts))


class Person(Cluster):
    """A cluster client that impersonates a user."""

    def __init__(self, kubeconfig, username="", group=""):
        super().__init__(kubeconfig, timeout=60)
        self.username = username
        self._headers = {"Impersonate-User": username, "Impersonate-Group": group}
        self.warnings = []

    def _send(self, method, path, query, headers, body=None, stream=False):
        acting = {name: value for name, value in self._headers.items() if value}
        response = super()._send(method, path, query, headers | acting, body, stream)
        self.warnings = response.headers.getlist("Warning")
        return response

    def dry_run(self, resource, obj):
        """A dry run of `create`."""
        body = {"apiVersion": resource.api_version, "kind": resource.kind, **obj}
        return self.request("POST", resource.path(obj["metadata"].get("namespace", "")), body, dryRun="All")

    def patch(self, resource, obj, patch, subresource="", kind="merge-patch"):
        path = resource.path(obj["metadata"].get("namespace", ""), obj["metadata"]["name"])
        headers = {"Content-Type": f"application/{kind}+json"}
        return self.request("PATCH", f"{path}/{subresource}".rstrip("/"), patch, headers)

    def remove(self, resource, obj):
        return self.request(
            "DELETE", resource.path(obj["metadata"].get("namespace", ""), obj["metadata"]["name"])
        )

    def create_namespace(self, name, labels=None, **metadata):
        return self.create(NAMESPACES, {"metadata": {"name": name, "labels": labels, **metadata}})


class Platform:
    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.admin = self.person("")
        self._session = requests.Session()
        self._session.trust_env = False
        self._session.headers["Authorization"] = f"Bearer {sandbox['token']}"

    def person(self, username, group=""):
        return Person(self.sandbox["kubeconfig"], username, group)

    def api(self, method, path, **options):
        return self._session.request(method, f"{self.sandbox['portal']}/api/v1/{path}", timeout=60, **options)

    def outcome(self, answer):
        """Waits for the operation that this response started, and returns its error. Empty on success."""
        if answer.status_code != 202:
            return "" if answer.ok else answer.json()["errors"][0]["message"]
        path = f"operations/{answer.json()['id']}/"
        eventually(lambda: self.api("GET", path).json()["state"] != "waiting")
        return self.api("GET", path).json()["message"]

    def may(self, username, verb, resource, namespace="", name="", groups=()):
        asked = {
            "verb": verb,
            "group": resource.group,
            "resource": resource.plural,
            "namespace": namespace,
            "name": name,
        }
        spec = {"user": username, "groups": groups, "resourceAttributes": asked}
        return self.admin.create(ACCESS_REVIEWS, {"metadata": {}, "spec": spec})["status"]["allowed"]

    def team(self, spec=None, namespaces=0, name=None):
        """A ready tenant with an owner of its own."""
        team = Team(self, name or unique("t"))
        team.save(**{"owners": [user(team.owner.username)], **(spec or {})})
        team.add_namespaces(namespaces)
        return team


class Team:
    def __init__(self, platform, name):
        self.platform = platform
        self.name = name
        self.owner = platform.person(f"{name}-owner@example.com")
        self.spec = {}
        self.namespaces = []
        self.label = {TENANT: name}

    def save(self, wait=True, **fields):
        """Changes top-level fields of the spec. None takes one out."""
        self.spec = {key: value for key, value in (self.spec | fields).items() if value is not None}
        response = self.platform.api("POST", "apply/", json=manifest(self.name, self.spec))
        assert response.status_code == 200, response.text
        if wait:
            self.wait_until_ready()

    def status(self):
        return self.platform.api("GET", f"tenants/{self.name}/").json()["status"]

    def wait_until_ready(self, seconds=45):
        def check():
            status = self.status()
            assert status["ready"], status["message"]
            return set(self.namespaces) <= set(status["namespaces"])

        eventually(check, seconds)

    def add_namespaces(self, count, environment=None):
        labels = self.label | ({ENVIRONMENT: environment} if environment else {})
        added = [unique(f"{self.name}-") for _ in range(count)]
        for name in added:
            self.platform.admin.create_namespace(name, labels)
        self.namespaces += added
        for name in added:
            eventually(lambda name=name: self.platform.admin.get(SERVICE_ACCOUNTS, "default", name))
        if added:
            self.wait_until_ready()
        return added

    def used(self, index=0):
        """The ledger's first full answer, which must be right. A recount or a timeout only delays it."""
        spec = parse_tenant(self.platform.admin.get(TENANTS, self.name)).spec

        def read():
            with connect(self.platform.sandbox["redis"]) as redis:
                found = read_quotas(Ledger(redis), {self.name: spec})[self.name][index]
            return found.used.keys() == found.hard.keys() and found.used

        return eventually(read)

    def wait_for_usage(self, expected, index=0, seconds=45):
        def shown():
            used = self.status()["quotas"][index]["used"]
            return {key: used.get(key) for key in expected}

        settles_at(shown, expected, seconds)

    def native_usage(self, index=0):
        """The usage to compare the ledger with: the sum of the native quotas' status, in thousandths."""
        totals = {}
        for namespace in self.namespaces:
            native = self.platform.admin.get(RESOURCE_QUOTAS, f"allotment.quota-{index}", namespace)
            for key, text in native["status"]["used"].items():
                totals[key] = totals.get(key, 0) + quantity.parse(text)
        return totals

    def _have_kubernetes_recount(self, index):
        """A change of the spec does that. The worker takes this one back."""
        for namespace in self.namespaces:
            native = {"metadata": {"name": f"allotment.quota-{index}", "namespace": namespace}}
            self.platform.admin.patch(RESOURCE_QUOTAS, native, {"spec": {"hard": {"example.com/none": "0"}}})

    def wait_until_exact(self, seconds=45):
        """Kubernetes may count from a cache that lacks a new pod, and then stays too low for minutes."""
        recount_at, recounted = time.monotonic() + 10, set()

        def check():
            for index, ours in enumerate(self.status()["quotas"]):
                in_millis = {key: quantity.parse(text) for key, text in ours["used"].items()}
                native = self.native_usage(index)
                is_low = any(amount > native.get(key, 0) for key, amount in in_millis.items())
                if is_low and index not in recounted and time.monotonic() > recount_at:
                    recounted.add(index)
                    self._have_kubernetes_recount(index)
                assert in_millis == native, f"quota {index}: we say {in_millis}, Kubernetes says {native}"
            return True

        eventually(check, seconds)

    def pods(self):
        return [pod for namespace in self.namespaces for pod in self.platform.admin.items(PODS, namespace)]

    def namespace(self, index=0):
        return named("", self.namespaces[index])
