"""What a run creates. Every name follows from the tenant's, so a later command can find what was left."""

import re
import secrets

from enforcement.policy.rules.registries import locate
from tenants.labels import GROUP, Object, labels_of, name_of

LABEL = f"{GROUP}/smoke-test"
# Fewer pods than in the README, so that they fit a small cluster. No namespace reaches the limit alone.
NAMESPACE_QUOTA, POD_LIMIT = 3, 4

_NAME = re.compile("smoke-test-[0-9a-f]{8}")


def new_name() -> str:
    return f"smoke-test-{secrets.token_hex(4)}"


def is_from_a_run(obj: Object) -> bool:
    return LABEL in labels_of(obj) and bool(_NAME.fullmatch(name_of(obj)))


def namespace_names(name: str) -> list[str]:
    """The last is the one too many."""
    return [f"{name}-{number}" for number in range(1, NAMESPACE_QUOTA + 2)]


def tenant(name: str, image: str) -> Object:
    spec = {
        "owners": [{"kind": "User", "name": f"allotment:{name}"}],
        "namespaceOptions": {"quota": NAMESPACE_QUOTA},
        "resourceQuotas": {"items": [{"hard": {"pods": POD_LIMIT}}]},
        "containerRegistries": {"allowed": [locate(image)[0]]},
    }
    return {"metadata": {"name": name, "labels": {LABEL: "true"}}, "spec": spec}


def pod(name: str, image: str, **fields: object) -> Object:
    """Meets the Pod Security level `restricted`, in case the cluster asks for more than Allotment does."""
    container = {
        "name": "main",
        "image": image,
        "resources": {
            "requests": {"cpu": "10m", "memory": "16Mi"},
            "limits": {"cpu": "100m", "memory": "128Mi"},
        },
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    spec = {
        "containers": [container],
        "securityContext": {
            "runAsNonRoot": True,
            "runAsUser": 65535,
            "seccompProfile": {"type": "RuntimeDefault"},
        },
        "automountServiceAccountToken": False,
        "terminationGracePeriodSeconds": 1,
    }
    return {"metadata": {"name": name}, "spec": spec | fields}
