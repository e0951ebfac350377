"""Writes changes one by one, so that a refused object does not block the others."""

from collections.abc import Callable, Iterable
from functools import partial

from prometheus_client import Counter

from enforcement.policy.ancestors import with_ancestors
from enforcement.policy.tenant import Tenant, parse_tenant
from tenants.cluster.client import cluster
from tenants.cluster.errors import ClusterError, ConflictError, NotFoundError, RefusedError, UnavailableError
from tenants.cluster.resources import ROLE_BINDINGS, TENANT_POLICIES, TENANTS, Resource
from tenants.config import config
from tenants.labels import name_of
from tenants.spec.people import OWNER_ROLE
from worker.desired.changes import Change, metadata_reset
from worker.desired.copies import COPIER_ROLES
from worker.desired.objects import Inventory
from worker.provision import reports

_MAX_PASSES = 4
_FAILURES = Counter(
    "allotment_provision_failures", "Passes that left a namespace or a tenant's access wrong."
)


def read_tenant(name: str) -> Tenant | None:
    tenant = _read_alone(name)
    return tenant and with_ancestors(tenant, _read_alone)


def _read_alone(name: str) -> Tenant | None:
    obj = cluster().get(TENANTS, name)
    return None if obj is None else parse_tenant(obj)


def read_inventory(resources: Iterable[Resource], namespace: str = "") -> Inventory:
    return {
        (resource, name_of(obj)): obj
        for resource in resources
        for obj in cluster().items(resource, namespace)
    }


def _why_forbidden(change: Change) -> str:
    """Why RBAC would deny the worker this change, in terms of the setting to fix. Empty if it would not."""
    if change.resource in TENANT_POLICIES and not config().custom_rules:
        return "custom rules are switched off in this installation; see ALLOTMENT_CUSTOM_RULES"
    if change.resource is ROLE_BINDINGS and change.verb != "delete":
        role = change.obj["roleRef"]["name"]
        if role not in (OWNER_ROLE, *COPIER_ROLES, *config().cluster_roles):
            return f"Allotment may not bind {role} until it is in ALLOTMENT_CLUSTER_ROLES"
    return ""


class Writer:
    """The writes of one pass. It updates `present`, so that later writes use the new resourceVersions."""

    def __init__(self) -> None:
        self.present: Inventory = {}
        self.problems: list[str] = []
        self.raced = False
        self._was_refused = False

    @property
    def succeeded(self) -> bool:
        return not self.problems

    def raise_problems(self) -> None:
        """Never raises RefusedError: some writes have succeeded, so the work is worth retrying."""
        if self.problems:
            raise (ClusterError if self._was_refused else UnavailableError)("; ".join(self.problems))

    def report(self, tenant: str, key: str) -> None:
        """Records the problems for the tenant's status, or clears the earlier ones."""
        if self.problems:
            _FAILURES.inc()
        reports.set_problem(tenant, key, "; ".join(self.problems))

    def attempt(self, what: str, write: Callable[[], object]) -> None:
        try:
            write()
        except ClusterError as error:
            if isinstance(error, ConflictError | NotFoundError):
                self.raced = True
            elif isinstance(error, RefusedError):
                self._was_refused = True
            self.problems.append(f"{what}: {error}")

    def write(self, changes: Iterable[Change]) -> None:
        for change in changes:
            self.attempt(f"{change.resource.kind} {name_of(change.obj)}", partial(self._write, change))

    def _write(self, change: Change) -> None:
        verb, resource, obj = change
        metadata, key = obj["metadata"], (resource, name_of(obj))
        if reason := _why_forbidden(change):
            if verb != "replace" or resource is not ROLE_BINDINGS:
                raise RefusedError(reason)
            verb = "delete"  # RBAC forbids even removing a subject, and a revocation must not fail
        if verb == "delete":
            cluster().delete(resource, name_of(obj), metadata.get("namespace", ""), uid=metadata["uid"])
            del self.present[key]
            return
        self.present[key] = (cluster().create if verb == "create" else cluster().replace)(resource, obj)
        # A create cannot do this. Do it before anyone has access, or it could conflict with a pod's charge.
        if verb == "create" and (reset := metadata_reset(resource, self.present[key])):
            self.present[key] = cluster().merge(resource, key[1], {"metadata": reset}, metadata["namespace"])


def converge(key: str, one_pass: Callable[[Writer], Tenant | None]) -> None:
    """Repeats the pass while a write conflicts or the Tenant changes, then records remaining problems."""
    for _ in range(_MAX_PASSES):
        writer = Writer()
        used = one_pass(writer)
        if used is None:
            return
        latest = read_tenant(used.name)
        if not writer.raced and latest and latest.versions == used.versions:
            break
    assert used is not None
    writer.report(used.name, key)
