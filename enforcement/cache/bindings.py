"""Role bindings that Allotment does not manage, indexed by the namespaces of their service accounts."""

from typing import NamedTuple

from tenants.cluster.cache import Cache
from tenants.cluster.client import Cluster
from tenants.cluster.resources import Resource
from tenants.labels import MANAGED_BY, MANAGER, Object
from tenants.spec.people import account_namespace


class Binding(NamedTuple):
    namespace: str
    """Empty for a ClusterRoleBinding."""
    names: tuple[str, ...]
    """The other namespaces whose service accounts it names."""


def _read(obj: Object) -> Binding:
    namespace = obj["metadata"].get("namespace", "")
    named = {
        each.get("namespace", "")
        if each["kind"] == "ServiceAccount"
        else account_namespace(each["kind"], each["name"])
        for each in obj.get("subjects") or ()
    }
    return Binding(namespace, tuple(named - {"", namespace}))


class BindingCache(Cache[Binding]):
    def __init__(self, cluster: Cluster, resource: Resource) -> None:
        # Skip the managed bindings: they are the majority, and only repeat the tenants' specs.
        others = f"{MANAGED_BY}!={MANAGER}"
        super().__init__(cluster, resource, _read, lambda binding: binding.names, labelSelector=others)
