"""One pass over a namespace's copies and objects. An entry that fails does not stop the others."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

import msgspec

from enforcement.policy.namespaces.metadata import metadata_changes
from enforcement.policy.tenant import Tenant
from tenants.cluster.client import Cluster, cluster
from tenants.cluster.errors import (
    ClusterError,
    UnauthorizedError,
    VerdictError,
)
from tenants.cluster.resources import NAMESPACES, ROLE_BINDINGS, SECRETS, SERVICE_ACCOUNTS, Resource
from tenants.labels import COPIED, Object, is_terminating, name_of, tenant_of
from tenants.runtime.queue import BusyError, Task, locked
from tenants.spec.copies import Copy, Entry, TenantObject
from worker.celery import app
from worker.desired.copies import (
    COPYABLE,
    OBJECTS_ROLE,
    SECRETS_ROLE,
    copier_roles,
    desired_object,
    digest,
    entries_in,
    goal_of,
    is_ours,
)
from worker.desired.objects import Inventory
from worker.provision.copies import reports, writes
from worker.provision.copies.copier import (
    EntryError,
    bind,
    copier,
    listed_resources,
    own_bindings,
    patiently,
    resource_for,
    unbind,
)
from worker.provision.copies.reports import Problem, Report
from worker.provision.writer import read_tenant

# How long a new namespace's access may wait for its copies, and a pass for its new RoleBindings.
_WAIT_SECONDS = 1
_LONGEST_MESSAGE = 400
_OF_QUOTA = re.compile(r'secrets "[^"]*" is forbidden: (exceeded|status unknown for) quota')
_OF_CUSTOM_RULE = re.compile(r"ValidatingAdmissionPolicy 'allotment\.(?:[^.']+\.)+([^.']+)'")
_OF_WEBHOOK = re.compile(r'(?:admission|failed calling) webhook "([-\w.]+)"')


def message_for(kind: str, error: ClusterError) -> str:
    """Other admission controllers can quote what they refuse, so of a Secret we repeat only known words."""
    text = str(error)
    if kind != SECRETS.kind or isinstance(error, EntryError | VerdictError | UnauthorizedError):
        return text[:_LONGEST_MESSAGE]
    if _OF_QUOTA.match(text):
        return text[:_LONGEST_MESSAGE]
    if rule := _OF_CUSTOM_RULE.search(text):
        return f"the custom rule {rule[1]} refuses it"
    if webhook := _OF_WEBHOOK.search(text):
        return f"the webhook {webhook[1]} did not admit it"
    if not error.status:
        return "the API server did not answer"
    return f"the API server answered {error.status}; its message is left out, since it could quote the data"


def _kept_in(client: Cluster, namespace: str, bindings: Inventory) -> Iterator[tuple[Resource, Object]]:
    roles = {each["roleRef"]["name"] for each in bindings.values()}
    resources = [SECRETS] if SECRETS_ROLE in roles else []
    for resource in resources + (listed_resources() if OBJECTS_ROLE in roles else []):
        found = client.iterate(resource, namespace, metadata_only=True, labelSelector=COPIED)
        yield from ((resource, obj) for obj in found if is_ours(obj))


def _identity(resource: Resource, obj: Object) -> tuple[str, str, str]:
    return resource.group, resource.kind, name_of(obj)


class _Pass:
    def __init__(self, client: Cluster, tenant: Tenant, namespace: Object, bindings: Inventory) -> None:
        self.entries = entries_in(tenant, namespace)
        self.report = Report(0, goal_of(tenant, namespace, self.entries))
        self._client, self._tenant, self._name = client, tenant, name_of(namespace)
        self._bindings = bindings
        self._roles = copier_roles(tenant, self.entries)
        self._patient_until = 0.0
        self._pull_secrets: list[str] = []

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

    def steps(self, verified: dict[str, str], *, with_objects: bool = True) -> Iterator[None]:
        """Yields after each entry, so that the caller can stop early."""
        for copy in (each for each in self.entries if isinstance(each, Copy)):
            self.report.resources.add(COPYABLE[copy.kind])
            step = partial(writes.sync_copy, self._client, self._tenant.name, self._name, copy)
            error = self.attempt(copy.kind, copy.name, step)
            if copy.image_pull_secret and not isinstance(error, writes.TakenError):
                self._pull_secrets.append(copy.name)
            yield
        if any(each["roleRef"]["name"] == SECRETS_ROLE for each in self._bindings.values()):
            step = partial(writes.sync_pull_secrets, self._client, self._name, self._pull_secrets)
            self.attempt(SERVICE_ACCOUNTS.kind, "default", step)
        objects = [each for each in self.entries if isinstance(each, TenantObject) and with_objects]
        # A RoleBinding can be checked for escalation only once its Role exists.
        for obj in sorted(objects, key=lambda each: each.kind == ROLE_BINDINGS.kind):
            yield
            self.attempt(obj.kind, obj.metadata.name, partial(self._sync_object, obj, verified))

    def _sync_object(self, obj: TenantObject, verified: dict[str, str]) -> None:
        resource = resource_for(obj)
        self.report.resources.add(resource)
        wanted = desired_object(self._tenant.name, self._name, obj.as_written())
        key = digest(wanted)
        self.report.verified[key] = writes.sync_object(self._client, resource, wanted, verified.get(key, ""))

    def prune(self) -> None:
        wanted, failures = {each.identity for each in self.entries}, len(self.report.problems)
        for resource, obj in patiently(
            self._patient_until, lambda: list(_kept_in(self._client, self._name, self._bindings))
        ):
            if _identity(resource, obj) not in wanted:
                self.attempt(resource.kind, name_of(obj), partial(writes.delete, self._client, resource, obj))
        self.report.is_pruned = len(self.report.problems) == failures

    def unbind(self) -> None:
        """Gives up the roles that are no longer needed, unless something is left to prune or to detach."""
        is_detached = all(
            each.kind != SERVICE_ACCOUNTS.kind or each.name != "default" for each in self.report.problems
        )
        if self.report.is_pruned and is_detached:
            unbind(self._roles.__contains__, self._bindings)


def _sync(name: str) -> None:
    started, last = reports.now(), reports.read([name]).get(name)
    namespace = cluster().get(NAMESPACES, name)
    if namespace is None or is_terminating(namespace) or not (tenant_name := tenant_of(namespace)):
        return
    bindings, tenant = own_bindings(name), read_tenant(tenant_name)
    if tenant is None or tenant.error:
        return
    tenant = tenant.in_namespace(namespace)
    work = _Pass(copier(), tenant, namespace, bindings)
    report = work.report
    report.started = started
    # Listing every kind is most of a pass, and only a change of the entries leaves anything to prune.
    report.is_pruned = bool(last and last.goal == report.goal and last.is_pruned)
    if last and not report.is_pruned:
        reports.store(name, msgspec.structs.replace(last, is_pruned=False))
    # The namespace's labels decide which rules and which Pod Security level its objects meet.
    is_labelled = not metadata_changes(tenant, namespace).get("labels")
    try:
        work.bind()
        if not report.is_pruned:
            work.prune()
        for _ in work.steps(last.verified if last else {}, with_objects=is_labelled):
            pass
        work.unbind()
    except ClusterError as error:
        report.problems.append(Problem("", "", str(error)[:_LONGEST_MESSAGE]))
        report.may_pass = True
    if not is_labelled:
        report.problems.append(
            Problem("", "", "its objects wait until the namespace has the tenant's labels")
        )
        report.may_pass = True
    reports.store(name, report)


@app.task(name=Task.SYNC_COPIES)
def sync_copies(namespace: str) -> None:
    with locked(f"copies:{namespace}"):
        _sync(namespace)


def fill_new_namespace(tenant: Tenant, namespace: Object, present: Inventory) -> None:
    """Runs just before a namespace's first RoleBindings, so that it is complete when it becomes usable.

    It gives up quickly and in silence, since `sync_copies` follows.
    """
    if any(resource is ROLE_BINDINGS for resource, _ in present) or not entries_in(tenant, namespace):
        return
    deadline = time.monotonic() + _WAIT_SECONDS
    with suppress(ClusterError, BusyError), locked(f"copies:{name_of(namespace)}"):
        work = _Pass(copier(_WAIT_SECONDS), tenant, namespace, {})
        work.bind()
        for _ in work.steps({}):
            if time.monotonic() > deadline:
                return


def remove_copies(namespace: Object, coming: list[Entry]) -> None:
    """For a namespace that is about to leave its tenant. What its next tenant would get anyway stays.

    The caller holds the lock on the namespace's copies until the namespace has left.
    """
    name, next_entries = name_of(namespace), {each.identity: each for each in coming}
    if not (bindings := own_bindings(name)):
        return
    for resource, obj in list(_kept_in(copier(), name, bindings)):
        entry = next_entries.get(_identity(resource, obj))
        # An account stays, because the tokens of running pods would end with it.
        stays = (
            writes.may_stay(obj, entry) if isinstance(entry, Copy) else entry and resource != ROLE_BINDINGS
        )
        if not stays:
            try:
                writes.delete(copier(), resource, obj)
            except ClusterError as error:
                message = f"{resource.kind} {name_of(obj)}: {message_for(resource.kind, error)}"
                raise type(error)(message, error.status) from None
    if any(each["roleRef"]["name"] == SECRETS_ROLE for each in bindings.values()):
        attached = [each.name for each in coming if isinstance(each, Copy) and each.image_pull_secret]
        writes.sync_pull_secrets(copier(), name, attached)
