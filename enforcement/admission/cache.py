"""The admission cache: Tenants, namespaces, classes and bindings. Only a miss calls the API server."""

import sys
from typing import NamedTuple

from enforcement.admission.request import Caller, Request
from enforcement.admission.verdict import UnsureError
from enforcement.cache.bindings import BindingCache
from enforcement.cache.facts import ClusterFacts
from enforcement.cache.tenants import TenantCache
from enforcement.policy.sleep.record import asleep_since
from enforcement.policy.tenant import Tenant
from tenants.cluster.cache import Cache
from tenants.cluster.client import Cluster
from tenants.cluster.reflector import Reflector
from tenants.cluster.resources import (
    ACCESS_REVIEWS,
    CLAIMS,
    CLUSTER_ROLE_BINDINGS,
    JOBS,
    NAMESPACES,
    PODS,
    ROLE_BINDINGS,
    SERVICES,
)
from tenants.config import config
from tenants.labels import TENANT, Object, environment_of, tenant_of

CHECKED_FOR_REPEATS = (PODS, SERVICES, CLAIMS)


class _Place(NamedTuple):
    tenant: str
    environment: str
    asleep_since: int


def _place_of(namespace: Object) -> _Place:
    tenant, environment = sys.intern(tenant_of(namespace) or ""), sys.intern(environment_of(namespace))
    return _Place(tenant, environment, asleep_since(namespace))


class AdmissionCache:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.facts = ClusterFacts(cluster)
        self.tenants = TenantCache(cluster)
        self._namespaces = Cache(cluster, NAMESPACES, _place_of, metadata_only=True)
        self.bindings = [BindingCache(cluster, each) for each in (ROLE_BINDINGS, CLUSTER_ROLE_BINDINGS)]
        self._caches: list[Reflector] = [self.tenants, self._namespaces, *self.bindings]
        self._is_synced = False

    def start(self) -> None:
        self.facts.follow()
        for cache in self._caches:
            cache.start()

    def is_synced(self) -> bool:
        self._is_synced = self._is_synced or all(cache.synced.is_set() for cache in self._caches)
        return self._is_synced

    def find(self, name: str, *, live: bool = False) -> Tenant | None:
        tenant = (None if live else self.tenants.get(name)) or self.tenants.fetch(name)
        if tenant and tenant.error:
            raise UnsureError(f"tenant {name}: {tenant.why_unusable}")
        return tenant

    def require(self, name: str, *, live: bool = False) -> Tenant:
        """As `find`, but fails closed when the Tenant object is missing."""
        tenant = self.find(name, live=live)
        if tenant is None:
            raise UnsureError(f"tenant {name}: its Tenant object is missing, so nothing can be checked")
        return tenant

    def tenant_for(self, namespace: str) -> Tenant | None:
        """The tenant as it applies to a namespace that is said to be in one. None if it has just left."""
        place = self._namespaces.get(namespace)
        if not (place and place.tenant):
            place = self._namespaces.fetch(namespace)
        if not (place and place.tenant):
            return None
        return self.require(place.tenant).in_environment(place.environment)

    def tenant_of(self, namespace: str) -> str:
        """Empty for a namespace that is outside the tenants, or does not exist."""
        place = self._namespaces.get(namespace) or self._namespaces.fetch(namespace)
        return place.tenant if place else ""

    def asleep_since(self, namespace: str) -> int:
        """Zero for a namespace that is awake."""
        place = self._namespaces.get(namespace)
        return place.asleep_since if place else 0

    def read_job(self, namespace: str, name: str) -> Object | None:
        return self._cluster.get(JOBS, name, namespace)

    def namespace_exists(self, name: str) -> bool:
        return self._namespaces.get(name) is not None and self._namespaces.fetch(name) is not None

    def read_namespace(self, name: str) -> Object | None:
        return self._cluster.get(NAMESPACES, name)

    def exists(self, resource: str, namespace: str, name: str) -> bool:
        """Always False for a kind that the webhook has no RBAC right to read."""
        kind = next((each for each in CHECKED_FOR_REPEATS if each.qualified == resource), None)
        return kind is not None and self._cluster.get(kind, name, namespace) is not None

    def has_namespaces(self, tenant: str) -> bool:
        return bool(self._cluster.items(NAMESPACES, label_selector=f"{TENANT}={tenant}"))

    def is_operator(self, caller: Caller) -> bool:
        """Costs an API request, so call it only when about to refuse."""
        is_deployer = caller.username in config().deployers
        return not is_deployer and may(self._cluster, caller, "update", "namespaces")

    def may_everywhere(self, request: Request) -> bool:
        """Whether RBAC allows the caller this request in every namespace. Costs one or two API requests."""
        verbs = ("create",) if request.old is None else ("update", "patch") if request.obj else ("delete",)
        target = request.resource, request.subresource
        return any(may(self._cluster, request.caller, verb, *target) for verb in verbs)


def may(cluster: Cluster, caller: Caller, verb: str, resource: str, subresource: str = "") -> bool:
    """Whether RBAC allows this in every namespace. Costs a SubjectAccessReview."""
    plural, _, group = resource.partition(".")
    asked = {"verb": verb, "group": group, "resource": plural, "subresource": subresource}
    spec = {"user": caller.username, "groups": caller.groups, "resourceAttributes": asked}
    return bool(cluster.create(ACCESS_REVIEWS, {"metadata": {}, "spec": spec})["status"]["allowed"])
