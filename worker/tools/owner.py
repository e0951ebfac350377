"""Sends requests as one of a tenant's owners, for the isolation check and the smoke test."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

from enforcement.admission.request import Caller
from enforcement.policy.tenant import Principal, Tenant
from tenants.cluster.client import Cluster
from tenants.cluster.errors import NotFoundError
from tenants.cluster.resources import IDENTITY_REVIEWS, OWN_ACCESS_REVIEWS, Resource
from tenants.labels import Object, name_of

# Kubernetes impersonates a group only together with a user.
_ANY_MEMBER = "allotment:check-isolation"
_REVIEWS_AT_ONCE = 8


class CannotCheckError(Exception):
    pass


class Action(NamedTuple):
    verb: str
    resource: Resource
    namespace: str = ""
    name: str = ""

    def __str__(self) -> str:
        place = f" in {self.namespace}" if self.namespace else ""
        return f"{self.verb} {self.resource.qualified} {self.name}".rstrip() + place


class Actor:
    """The caller, unless a subclass sets the headers that impersonate someone."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._headers: dict[str, str] = {}

    def _post(self, resource: Resource, namespace: str, body: Object, **query: str) -> Object:
        path = resource.path(namespace)
        return self._cluster.request("POST", path, resource.typed(body), self._headers, **query)

    def _may(self, action: Action) -> bool:
        asked = {"verb": action.verb, "group": action.resource.group, "resource": action.resource.plural}
        spec = {"resourceAttributes": asked | {"namespace": action.namespace, "name": action.name}}
        return bool(self._post(OWN_ACCESS_REVIEWS, "", {"spec": spec})["status"]["allowed"])

    def allowed_among(self, actions: Sequence[Action]) -> list[Action]:
        with ThreadPoolExecutor(_REVIEWS_AT_ONCE) as pool:
            return [action for action, may in zip(actions, pool.map(self._may, actions), strict=True) if may]

    def items(self, resource: Resource, namespace: str) -> list[Object]:
        return self._cluster.request("GET", resource.path(namespace), None, self._headers)["items"] or []

    def dry_run_create(self, resource: Resource, namespace: str, body: Object) -> Object:
        metadata = {"metadata": {"generateName": "isolation-check-"}}
        return self._post(resource, namespace, metadata | body, dryRun="All")

    def dry_run_delete(self, resource: Resource, obj: Object) -> None:
        path = resource.path(obj["metadata"]["namespace"], name_of(obj))
        self._cluster.request("DELETE", path, None, self._headers, dryRun="All")

    def create(self, resource: Resource, namespace: str, body: Object) -> Object:
        return self._post(resource, namespace, body)

    def delete(self, resource: Resource, namespace: str, name: str) -> None:
        with suppress(NotFoundError):
            self._cluster.request("DELETE", resource.path(namespace, name), None, self._headers)


class Owner(Actor):
    def __init__(
        self, cluster: Cluster, tenant: Tenant, wanted: str = "", *, as_creator: bool = False
    ) -> None:
        """Acts as the caller if they own the tenant, or else impersonates the `wanted` or the first owner."""
        super().__init__(cluster)
        me = cluster.create(IDENTITY_REVIEWS, {"metadata": {}})["status"]["userInfo"]
        self.name: str = me["username"]
        self.principals: frozenset[Principal] = Caller(self.name, tuple(me.get("groups") or ())).principals
        named = [each for _, each in tenant.spec.creators()] if as_creator else tenant.spec.owners
        if any(each.principal in self.principals for each in named) and wanted in ("", self.name):
            return
        owners = [each.principal for each in named if wanted in ("", each.name)]
        if not owners:
            raise CannotCheckError(
                f"tenant {tenant.name} has no {'creator' if as_creator else 'owner'} {wanted}".rstrip()
            )
        kind, self.name = owners[0]
        self.principals = frozenset(owners[:1])
        self._headers = {"Impersonate-User": _ANY_MEMBER, f"Impersonate-{kind}": self.name}
