"""What each service account can do, tried with dry runs under its own token."""

import json
from datetime import datetime, timedelta
from types import SimpleNamespace

import pytest
from kubernetes.config import incluster_config

from portal.cli.sandbox.home import HOST
from tenants.cluster import resources as kinds
from tenants.cluster.client import MERGE_PATCH, Cluster
from tenants.cluster.errors import ConflictError
from tenants.cluster.resources import Resource
from tenants.labels import RETRIED_AT, TENANT, WEBHOOK_CONFIGURATION, annotations_of, managed_labels
from tests.support.objects import named, replicated, unique
from tests.support.platform import Person, refused
from tests.support.site import NAMESPACE
from worker.desired.access import CREATOR_ROLE
from worker.desired.objects import binding
from worker.install.break_glass import switch_binding
from worker.install.confinement import CONFINEMENT
from worker.install.rbac import PROCESSES
from worker.install.rotation import PATH_PREFIX


@pytest.fixture(scope="module")
def worker(site):
    return Person(str(site.node.kubeconfig("allotment-worker")))


def dry_run_patch(who, resource, name, patch):
    kind = "json-patch" if isinstance(patch, list) else "merge-patch"
    headers = {"Content-Type": f"application/{kind}+json"}
    return who.request("PATCH", resource.path("", name), patch, headers, dryRun="All")


def test_the_portal_has_no_credentials_and_nothing_else_has_its_secrets(site):
    for pod in site.node.ever:
        held = {name.removeprefix("ALLOTMENT_") for name in pod.environment}
        assert ("KUBECONFIG" in held) == (pod.component in PROCESSES)
        assert ("SECRET_KEY" in held) == ("OIDC_CLIENT_SECRET" in held) == (pod.component == "web")
        assert ("DATABASE_URL" in held) == (pod.component in ("web", "worker", "migrate"))


def test_in_a_pod_the_client_uses_the_mounted_token_and_follows_its_rotation(site, tmp_path, monkeypatch):
    """Pods that run from the checkout get kubeconfigs, and the token of those from the image is fixed."""

    def mount(process):
        kubeconfig = json.loads(site.node.kubeconfig(f"allotment-{process}").read_text())
        (tmp_path / "token").write_text(kubeconfig["users"][0]["user"]["token"])

    def username():
        review = {"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}
        answer = client.request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", review)
        return answer["status"]["userInfo"]["username"]

    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(tmp_path / "token"))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(site.home.pki("ca.crt")))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", HOST)
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(site.home.ports["apiserver"]))
    # The library reads the file again after a minute.
    monkeypatch.setattr("tenants.cluster.client._CREDENTIALS_SECONDS", 0)
    hurried = SimpleNamespace(datetime=datetime, timedelta=lambda **_: timedelta())
    monkeypatch.setattr(incluster_config, "datetime", hurried)
    mount("worker")
    client = Cluster()
    assert username().endswith(":allotment-worker")
    mount("watcher")
    assert username().endswith(":allotment-watcher")


@pytest.mark.parametrize("process", PROCESSES)
def test_no_process_is_a_cluster_admin(platform, process):
    account = f"system:serviceaccount:{NAMESPACE}:allotment-{process}"
    assert platform.may(account, "list", kinds.TENANTS)
    for asked in (
        ("get", kinds.SECRETS, NAMESPACE, "allotment"),
        *((verb, kinds.SECRETS) for verb in ("list", "watch")),
        ("list", Resource("example.com/v1", "widgets", "Widget")),
        ("create", kinds.PODS, "kube-system"),
        ("update", kinds.NAMESPACES),
        ("escalate", kinds.CLUSTER_ROLES),
        ("bind", kinds.CLUSTER_ROLES, "", "cluster-admin"),
        ("impersonate", kinds.SERVICE_ACCOUNTS),
        *((verb, each, "", CONFINEMENT) for verb in ("update", "delete") for each in kinds.TENANT_POLICIES),
    ):
        assert not platform.may(account, *asked), asked


@pytest.mark.parametrize("outside", ["kube-system", "default", NAMESPACE])
def test_the_worker_writes_in_tenants_namespaces_alone(worker, team, outside):
    for resource, body in (
        (kinds.ROLE_BINDINGS, binding("admin", [("User", "someone")])),
        (kinds.NETWORK_POLICIES, {"spec": {"podSelector": {}}}),
        (kinds.RESOURCE_QUOTAS, {}),
        (kinds.LIMIT_RANGES, {}),
    ):
        worker.dry_run(resource, named(team.namespaces[0], **body))
        with refused("may write only in tenants' namespaces"):
            worker.dry_run(resource, named(outside, **body))


def test_the_worker_adopts_no_protected_namespace_and_leaves_plain_ones_alone(worker, platform, team):
    plain, labelled = unique("infra-x"), {"metadata": {"labels": team.label}}
    for name in (plain, "infra-1"):
        platform.admin.create_namespace(name)
    assert dry_run_patch(worker, kinds.NAMESPACES, plain, labelled)["metadata"]["labels"][TENANT] == team.name
    for name in ("kube-system", NAMESPACE, "infra-1"):
        with refused("may not put a protected namespace in a tenant"):
            dry_run_patch(worker, kinds.NAMESPACES, name, labelled)
    with refused("may write only tenants' namespaces"):
        dry_run_patch(worker, kinds.NAMESPACES, plain, {"metadata": {"labels": {"a": "b"}}})
    with refused("may write only tenants' namespaces"):
        worker.request("DELETE", kinds.NAMESPACES.path("", plain), dryRun="All")
    worker.request("DELETE", kinds.NAMESPACES.path("", team.namespaces[0]), dryRun="All")


def test_the_worker_hands_out_nothing_cluster_wide_but_a_tenants_own_roles(worker):
    def grant(name, role):
        return worker.dry_run(kinds.CLUSTER_ROLE_BINDINGS, named("", name, **binding(role, [("User", "x")])))

    def role(name, verb):
        rule = {"apiGroups": [""], "resources": ["namespaces"], "resourceNames": ["a"], "verbs": [verb]}
        return worker.dry_run(kinds.CLUSTER_ROLES, named("", name, rules=[rule]))

    grant("allotment:owners:new", CREATOR_ROLE)
    for name, held in (("allotment:owners:new", "admin"), ("allotment:tenant:new", "allotment:worker")):
        with refused("may bind no role cluster-wide but a tenant's own"):
            grant(name, held)
    with refused("not currently held"):
        worker.dry_run(kinds.CLUSTER_ROLE_BINDINGS, switch_binding())
    role("allotment:tenant:new", "get")
    for name, verb in (("allotment:tenant:new", "delete"), ("other", "get")):
        with refused("may write no ClusterRole but"):
            role(name, verb)


@pytest.mark.parametrize("resource", kinds.WEBHOOK_CONFIGURATIONS, ids=lambda each: each.kind)
def test_the_worker_changes_only_the_bundles_and_the_path_secret_of_webhooks(worker, resource):
    def replace(change, annotations=()):
        configuration = worker.get(resource, WEBHOOK_CONFIGURATION)
        change(configuration["webhooks"])
        configuration["metadata"]["annotations"].update(annotations)
        try:
            return worker.request(
                "PUT", resource.path("", WEBHOOK_CONFIGURATION), configuration, dryRun="All"
            )
        except ConflictError:  # a rotation got there first
            return replace(change, annotations)

    def moved(path):
        return lambda entries: entries[0]["clientConfig"]["service"].update(path=path)

    replace(lambda entries: entries[0]["clientConfig"].pop("caBundle"))
    for change in (
        lambda entries: entries.pop(),
        lambda entries: entries[0].update(failurePolicy="Ignore"),
        lambda entries: entries[0].pop("matchConditions"),
        lambda entries: entries[0]["rules"][0].update(resources=["secrets"]),
        lambda entries: entries[0]["clientConfig"]["service"].update(name="other"),
        lambda entries: entries[0]["clientConfig"]["service"].update(namespace="other"),
        lambda entries: entries[0]["clientConfig"]["service"].update(port=9090),
        lambda entries: entries[0].update(clientConfig={"url": "https://other.example.test"}),
    ):
        with refused("may change only the CA bundles"):
            replace(change)

    configuration, secret = worker.get(resource, WEBHOOK_CONFIGURATION), "/" + "0" * 32
    key = PATH_PREFIX + configuration["webhooks"][0]["name"]
    route = configuration["metadata"]["annotations"][key]
    replace(moved(secret + route))
    for path in (route, "/0" + route, secret + route + "/operator", secret + "/validate/workloads"):
        with refused("may change only the secret in a webhook's path"):
            replace(moved(path))
    with refused("may change only the secret in a webhook's path"):
        replace(moved(secret + "/validate/workloads"), {key: "/validate/workloads"})


def test_the_worker_has_only_its_own_objects_in_its_own_namespace(worker):
    token = named(NAMESPACE, type="kubernetes.io/service-account-token")
    token["metadata"]["annotations"] = {"kubernetes.io/service-account.name": "allotment-watcher"}
    with refused("may write no Secret but"):
        worker.dry_run(kinds.SECRETS, token)
    with refused("may write no ConfigMap but"):
        worker.dry_run(kinds.CONFIG_MAPS, named(NAMESPACE))
    worker.dry_run(kinds.EVENTS, named(NAMESPACE, involvedObject={"namespace": NAMESPACE}))
    with refused("may report only on"):
        worker.dry_run(kinds.EVENTS, named("kube-system", involvedObject={"namespace": "kube-system"}))


def test_the_worker_changes_only_a_volumes_metadata(worker, platform, team):
    spec = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/data"}}
    name = platform.admin.create(kinds.VOLUMES, named("", spec=spec))["metadata"]["name"]
    dry_run_patch(worker, kinds.VOLUMES, name, {"metadata": {"labels": managed_labels(team.name)}})
    with refused("may change only this object's metadata"):
        dry_run_patch(worker, kinds.VOLUMES, name, {"spec": {"persistentVolumeReclaimPolicy": "Delete"}})


def test_the_worker_changes_only_one_annotation_of_a_tenants_workload(worker, platform, team):
    def patch(namespace, body, subresource="/status"):
        path = kinds.REPLICA_SETS.path(namespace, "idle") + subresource
        return worker.request("PATCH", path, body, MERGE_PATCH, dryRun="All")

    inside, retried = team.namespaces[0], {"metadata": {"annotations": {RETRIED_AT: "now"}}}
    for namespace in (inside, "default"):
        platform.admin.create(kinds.REPLICA_SETS, replicated(namespace, "idle", 0))
    assert annotations_of(patch(inside, retried | {"spec": {"replicas": 1}})) == {RETRIED_AT: "now"}
    assert patch(inside, {"spec": {"replicas": 1}})["spec"]["replicas"] == 0
    with refused("may write only in tenants' namespaces"):
        patch("default", retried)
    with refused('cannot patch resource "replicasets"'):
        patch(inside, retried, "")
    for metadata in ({"annotations": {"a": "b"}}, {"labels": {"a": "b"}}, {"finalizers": ["a.test/b"]}):
        with refused("may change nothing in a workload but"):
            patch(inside, {"metadata": metadata})
    with refused("may change nothing in a workload but"):
        patch(inside, {"status": {"replicas": 1}})
