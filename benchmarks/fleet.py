"""The tenants, namespaces and pods that fill a sandbox. Filling it again adds only what is missing."""

import time
from collections.abc import Mapping, Sequence

from benchmarks.stage import Stage
from portal.cli.sandbox.services import SOURCE_NAMESPACE
from tenants.cluster.resources import NAMESPACES, PODS, SECRETS, SERVICE_ACCOUNTS, TENANTS
from tenants.labels import TENANT, Object, name_of
from tenants.manifests.tenant import manifest
from tests.support.waiting import eventually

# benchmarks/rules.rego has the same rules for OPA.
RULES: Object = {
    "containerRegistries": {"allowed": ["registry.example.com"]},
    "imagePullPolicies": ["Always"],
    "podSecurity": {"requireNonRoot": True},
}
HARD = {"pods": "1M", "requests.cpu": "1M", "requests.memory": "1Pi"}
QUOTA: Object = {"resourceQuotas": {"items": [{"hard": HARD}]}}
QUOTA_PER_NAMESPACE: Object = {"resourceQuotas": QUOTA["resourceQuotas"] | {"scope": "Namespace"}}
OWNER = "alice"
OWNED: Object = {"owners": [{"kind": "User", "name": f"{OWNER}@example.com"}]}
PLAN = "fleet"
USUAL_TENANTS, NAMESPACES_EACH, PODS_EACH = 20, 10, 10
TIMEOUT_SECONDS = 1200
_MANAGED: Object = {
    "limitRanges": {"items": [{"limits": [{"type": "Container", "defaultRequest": {"cpu": "100m"}}]}]},
    "networkPolicies": {"items": [{"ingress": [{"from": [{"podSelector": {}}]}]}]},
}
PULL_SECRET, ACCOUNT = "pull", "deployer"
# The environment of a namespace that names none has all that can add to the time to create one.
ENVIRONMENTS: Object = {
    "environments": {
        "prod": {"protected": True},
        "preview": {
            "default": True,
            "namespaces": 1000,
            "hard": {"pods": "1M"},
            "expiresAfter": "365d",
            "rules": {"containerRegistries": {"allowed": ["registry.example.com", "preview.example.com"]}},
        },
    },
    "copies": [{"kind": "Secret", "name": PULL_SECRET, "from": SOURCE_NAMESPACE, "imagePullSecret": True}],
    "objects": [{"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": ACCOUNT}}],
}


def pod(millicores: int = 100, **changes: object) -> Object:
    """A pod as a Deployment would create it. `changes` apply to its container."""
    container = {
        "name": "app",
        "image": "registry.example.com/team/app:1.4.2",
        "imagePullPolicy": "Always",
        "ports": [{"containerPort": 8080, "name": "http"}],
        "env": [{"name": f"SETTING_{number}", "value": "value"} for number in range(5)],
        "readinessProbe": {"httpGet": {"path": "/ready", "port": "http"}},
        "resources": {
            "requests": {"cpu": f"{millicores}m", "memory": "128Mi"},
            "limits": {"memory": "256Mi"},
        },
        "securityContext": {"runAsNonRoot": True},
    }
    metadata = {"generateName": "app-5d4f8b7c9-", "labels": {"app": "app", "pod-template-hash": "5d4f8b7c9"}}
    return {"metadata": metadata, "spec": {"containers": [container | changes]}}


def save_plan(stage: Stage, pods: int) -> None:
    spec = RULES | _MANAGED | {"resourceQuotas": {"items": [{"hard": HARD | {"pods": str(pods)}}]}}
    stage.platform.api("PUT", f"plans/{PLAN}/", json={"name": PLAN, "spec": spec}).raise_for_status()


def _listed(stage: Stage) -> list[Object]:
    return list(stage.platform.api("GET", "tenants/?pageSize=1000").json()["results"])


def unready(stage: Stage) -> list[Object]:
    return [each for each in _listed(stage) if not each["status"]["ready"]]


def wait_until_ready(stage: Stage) -> None:
    def is_ready() -> bool:
        listed = _listed(stage)
        known = sum(len(each["status"]["namespaces"]) for each in listed if each["status"]["ready"])
        return all(each["status"]["ready"] for each in listed) and known == len(
            namespace_names(stage, TENANT)
        )

    eventually(is_ready, TIMEOUT_SECONDS, interval=1)


def namespace_names(stage: Stage, selector: str) -> set[str]:
    pages = stage.admin.pages(NAMESPACES, metadata_only=True, labelSelector=selector)
    return {name_of(each) for page in pages for each in page["items"]}


def namespaces_of(tenant: str, count: int) -> list[str]:
    return [f"{tenant}-{number}" for number in range(count)]


def add_tenants(stage: Stage, specs: Mapping[str, Object], namespaces: int, pods: int = 0) -> None:
    """`namespaces` is the count for each tenant, and `pods` the count for each namespace."""
    items = [manifest(name, spec) for name, spec in specs.items()]
    bundle = {"apiVersion": "v1", "kind": "List", "items": items}
    stage.platform.api("POST", "apply/", json=bundle).raise_for_status()
    eventually(lambda: specs.keys() <= set(map(name_of, stage.admin.items(TENANTS))), TIMEOUT_SECONDS)
    wait_until_ready(stage)
    present = namespace_names(stage, TENANT)
    new = {each: name for name in specs for each in namespaces_of(name, namespaces) if each not in present}
    bodies = ({"metadata": {"name": each, "labels": {TENANT: name}}} for each, name in new.items())
    stage.flood(stage.creation(NAMESPACES.path(), each) for each in bodies)
    wait_until_ready(stage)
    wait_for_accounts(stage, list(new))
    creations = [stage.creation(PODS.path(each), pod()) for each in new]
    stage.flood(creations * pods)


def wait_for_accounts(stage: Stage, namespaces: Sequence[str]) -> None:
    """Kubernetes refuses pods until a namespace has its default service account."""
    for namespace in namespaces:
        while stage.admin.get(SERVICE_ACCOUNTS, "default", namespace) is None:
            time.sleep(0.05)


def save_source(stage: Stage, namespace: str, value: str) -> None:
    """Creates or changes the Secret that the tenants copy."""
    metadata = {"name": PULL_SECRET, "namespace": namespace}
    stage.admin.apply(SECRETS, {"metadata": metadata, "stringData": {"key": value}})


def fill(stage: Stage, times: int, *, with_environments: bool = False) -> None:
    """Fills the sandbox to `times` the usual size."""
    if with_environments:
        save_source(stage, SOURCE_NAMESPACE, "first")
    common = {"plan": PLAN} | (ENVIRONMENTS if with_environments else {})
    if stage.platform.api("GET", f"plans/{PLAN}/").status_code == 404:
        save_plan(stage, pods=1000)
    names = (f"team{number}" for number in range(USUAL_TENANTS * times))
    specs = {name: common | {"owners": [{"kind": "Group", "name": f"{name}-leads"}]} for name in names}
    add_tenants(stage, specs, NAMESPACES_EACH, PODS_EACH)
