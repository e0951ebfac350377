"""One pass over a namespace's copies and objects. An entry that fails does not stop the others."""

import time
from collections.abc import Callable
from functools import partial

import msgspec

from enforcement.policy.namespaces.metadata import metadata_changes
from enforcement.policy.tenant import Tenant
from tenants.cluster.client import cluster
from tenants.cluster.errors import ClusterError, UnavailableError
from tenants.cluster.resources import NAMESPACES, ROLE_BINDINGS, SERVICE_ACCOUNTS
from tenants.labels import COPIED_FROM, Object, annotations_of, is_terminating, name_of, tenant_of
from tenants.runtime.queue import Task, locked
from tenants.spec.copies import Copy, TenantObject
from worker.celery import app
from worker.desired.copies import (
    COPYABLE,
    SECRETS_ROLE,
    copier_roles,
    desired_object,
    digest,
    entries_in,
    for_other_environments,
    goal_of,
)
from worker.desired.objects import Inventory
from worker.provision.copies import reports, writes
from worker.provision.copies.copier import (
    EntryError,
    bind,
    own_among,
    patiently,
    resource_for,
    revoke_first,
    unbind,
)
from worker.provision.copies.messages import message_for
from worker.provision.copies.pruning import identity_of, kept_in
from worker.provision.copies.pull_secrets import pull_secrets_in, sync_pull_secrets
from worker.provision.copies.reports import Problem, Report
from worker.provision.writer import read_inventory, read_tenant

# How long a pass waits for the API server to notice its new RoleBindings.
_WAIT_SECONDS = 1


class _Pass:
    def __init__(self, tenant: Tenant, namespace: Object, bindings: Inventory) -> None:
        self.entries = entries_in(tenant, namespace)
        self.report = Report(0, goal_of(tenant, namespace, self.entries))
        self._tenant, self._name = tenant, name_of(namespace)
        self._bindings = bindings
        self._roles = copier_roles(tenant, self.entries)
        self._patient_until = 0.0
        self._is_detached = True

    def bind(self) -> None:
        if bind(self._tenant.name, self._name, self._roles, self._bindings):
            self._patient_until = time.monotonic() + _WAIT_SECONDS

    def attempt(self, kind: str, name: str, step: Callable[[], None]) -> ClusterError | None:
        try:
            patiently(self._patient_until, step)
        except ClusterError as error:
            self.report.problems.append(Problem(kind, name, message_for(kind, error)))
            self.report.may_pass |= not isinstance(error, EntryError)
            return error
        return None

    def sync_copies(self) -> None:
        attached = []
        for copy in (each for each in self.entries if isinstance(each, Copy)):
            self.report.resources.add(COPYABLE[copy.kind])
            step = partial(writes.sync_copy, self._tenant.name, self._name, copy)
            if not isinstance(self.attempt(copy.kind, copy.name, step), writes.TakenError):
                attached.append(copy)
        if any(each["roleRef"]["name"] == SECRETS_ROLE for each in self._bindings.values()):
            step = partial(sync_pull_secrets, self._name, pull_secrets_in(attached))
            self._is_detached = not self.attempt(SERVICE_ACCOUNTS.kind, "default", step)

    def sync_objects(self, verified: dict[str, str], *, is_labelled: bool) -> None:
        objects = [each for each in self.entries if isinstance(each, TenantObject)]
        # The namespace's labels decide which rules and which Pod Security level its objects meet.
        if objects and not is_labelled:
            raise UnavailableError("its objects wait until the namespace has the tenant's labels")
        # A RoleBinding can be checked for escalation only once its Role exists.
        for obj in sorted(objects, key=lambda each: each.kind == ROLE_BINDINGS.kind):
            self.attempt(obj.kind, obj.metadata.name, partial(self._sync_object, obj, verified))

    def _sync_object(self, obj: TenantObject, verified: dict[str, str]) -> None:
        resource = resource_for(obj)
        self.report.resources.add(resource)
        wanted = desired_object(self._tenant.name, self._name, obj.as_written())
        key = digest(wanted)
        self.report.verified[key] = writes.sync_object(resource, wanted, verified.get(key, ""))

    def prune(self) -> None:
        wanted, failures = {each.identity for each in self.entries}, len(self.report.problems)
        # These would otherwise stay for as long as the source that replaces them is missing.
        foreign = for_other_environments(self._tenant, self.entries)
        found = patiently(self._patient_until, lambda: list(kept_in(self._name, self._bindings)))
        for resource, obj in found:
            identity = identity_of(resource, obj)
            if identity not in wanted or (identity, annotations_of(obj).get(COPIED_FROM)) in foreign:
                self.attempt(resource.kind, name_of(obj), partial(writes.delete, resource, obj))
        self.report.is_pruned = len(self.report.problems) == failures

    def unbind(self) -> None:
        """Gives up the roles that are no longer needed, unless something is left to prune or to detach."""
        if self.report.is_pruned and self._is_detached:
            unbind(self._roles.__contains__, self._bindings)


def _sync(name: str) -> None:
    started, last = reports.now(), reports.read([name]).get(name)
    namespace = cluster().get(NAMESPACES, name)
    if namespace is None or is_terminating(namespace) or not (tenant_name := tenant_of(namespace)):
        return
    present, tenant = read_inventory([ROLE_BINDINGS], name), read_tenant(tenant_name)
    if tenant is None or tenant.error:
        return
    tenant, bindings = tenant.in_namespace(namespace), own_among(present)
    work = _Pass(tenant, namespace, bindings)
    report = work.report
    report.started = started
    # Listing every kind is most of a pass, and only a change of the entries leaves anything to prune.
    report.is_pruned = not bindings or bool(last and last.goal == report.goal and last.is_pruned)
    if last and not report.is_pruned:
        reports.store(name, msgspec.structs.replace(last, is_pruned=False))
    try:
        revoke_first(tenant, name, present)
        work.bind()
        if not report.is_pruned:
            work.prune()
        work.sync_copies()
        is_labelled = not metadata_changes(tenant, namespace).get("labels")
        work.sync_objects(last.verified if last else {}, is_labelled=is_labelled)
        work.unbind()
    except ClusterError as error:
        report.problems.append(Problem("", "", message_for("", error)))
        report.may_pass = True
    reports.store(name, report)


@app.task(name=Task.SYNC_COPIES)
def sync_copies(namespace: str) -> None:
    with locked(f"copies:{namespace}"):
        _sync(namespace)
