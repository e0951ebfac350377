"""Keeps a tenant's access to a namespace that is being deleted, for as long as a finalizer holds it up.

Kubernetes would delete the RoleBindings with everything else, and allows no new ones, so this refuses their
deletion. The namespace controller retries, and reports what is left in the namespace's conditions.
"""

import re
from typing import NamedTuple

from enforcement.admission.cache import AdmissionCache
from enforcement.admission.request import Request
from enforcement.admission.verdict import Allowed, RefusalError
from tenants.labels import Object, is_terminating

_KEPT = "the tenant keeps its access until no finalizer is left in the namespace"


class Blockers(NamedTuple):
    finalizers: dict[str, int]
    """The number of objects that have each finalizer."""
    resources: dict[str, int]
    """How many of each kind are left, by `<plural>.<group>`."""
    failures: list[str]


def _conditions(namespace: Object) -> dict[str, str]:
    listed = (namespace.get("status") or {}).get("conditions") or ()
    return {each["type"]: each.get("message", "") for each in listed if each["status"] == "True"}


def blockers(namespace: Object) -> Blockers:
    conditions = _conditions(namespace)

    def counts(condition: str, verb: str) -> dict[str, int]:
        found = re.findall(rf"(\S+?)\.? {verb} (\d+) resource instances", conditions.pop(condition, ""))
        return {name: int(count) for name, count in found}

    finalizers = counts("NamespaceFinalizersRemaining", "in")
    resources = counts("NamespaceContentRemaining", "has")
    for name in namespace["metadata"].get("finalizers") or ():
        finalizers[name] = finalizers.get(name, 0) + 1
    return Blockers(finalizers, resources, [each for each in conditions.values() if _KEPT not in each])


def keep_access(cache: AdmissionCache, request: Request) -> Allowed:
    namespace = cache.read_namespace(request.namespace)
    if namespace is None or not is_terminating(namespace):
        return Allowed()
    conditions = _conditions(namespace)
    # The controller's early passes stop after the pods. Only one that met our refusal has seen every kind.
    has_seen_all = _KEPT in conditions.get("NamespaceDeletionContentFailure", "")
    if not has_seen_all or "NamespaceFinalizersRemaining" in conditions:
        raise RefusalError(_KEPT)
    return Allowed()
