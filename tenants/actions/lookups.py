"""Lookups: read-only questions for the cluster. The worker answers them, and they are not audited."""

from collections.abc import Iterable, Iterator
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from tenants import permissions
from tenants.actions.base import after_commit
from tenants.actions.transfers import check_environment
from tenants.manifests.diffs import text_diff
from tenants.manifests.reader import to_yaml
from tenants.models import Lookup, Namespace, Operation, Tenant
from tenants.models.operation_kinds import Kind
from tenants.permissions import Actor
from tenants.queries.expiry import expiry_warnings, new_end_warning
from tenants.runtime.queue import Task
from tenants.spec.errors import FieldError
from tenants.spec.merging import Spec

_FRESH = timedelta(seconds=5)
_KEPT = timedelta(minutes=10)


@transaction.atomic
def look_up(
    actor: Actor, kind: Kind, tenant: Tenant | None = None, target: str = "", **arguments: Any
) -> Lookup:
    """Queues a lookup, unless the actor has an identical one that is waiting or has just been answered."""
    kind.definition.permission.require(actor, tenant, target)
    question = {"actor": actor.user, "kind": kind, "tenant": tenant, "target": target}
    waiting = Q(state=Operation.State.WAITING)
    changes = Operation.objects.changes().filter(actor=actor.user).exclude(waiting)
    since, last = timezone.now() - _FRESH, changes.order_by("finished_at").last()
    if last and last.finished_at:  # people expect to see what they have just done
        since = max(since, last.finished_at)
    for earlier in Lookup.objects.filter(waiting | Q(finished_at__gt=since), **question):
        if earlier.arguments == arguments:
            return earlier
    name = tenant.name if tenant else ""
    lookup = Lookup.objects.create(**question, source=actor.source, tenant_name=name, arguments=arguments)
    after_commit(Task.OPERATION, str(lookup.pk), kind.definition.queue)
    return lookup


def forget_old_lookups() -> None:
    old = Lookup.objects.filter(created_at__lt=timezone.now() - _KEPT)
    if old.exists():
        old.delete()


def scan_compliance(actor: Actor, tenant: Tenant) -> Lookup:
    only = permissions.readable_namespaces(actor.user, tenant)
    return look_up(actor, Kind.SCAN, tenant, tenant.name, spec=tenant.effective, only=only)


def _effects_of_move(tenant: Tenant, proposed: Tenant) -> Iterator[str]:
    if left := ", ".join(each.name for each in tenant.ancestors if each not in proposed.ancestors):
        yield f"Its usage leaves {left}, whose rules no longer bind it, and whose owners no longer manage it."
    if joined := ", ".join(each.name for each in proposed.ancestors if each not in tenant.ancestors):
        yield f"Its usage joins that of {joined}, whose limits and rules bind it, and whose owners manage it."
    if (left or joined) and (below := ", ".join(Tenant.objects.below(tenant).values_list("name", flat=True))):
        yield f"Its descendants move with it: {below}."


def preview_change(
    actor: Actor, tenant: Tenant, proposed: Tenant, diff: str, warnings: Iterable[FieldError] = ()
) -> Lookup:
    """Scans the live objects against a spec that is not saved yet. `proposed` comes from a dry run."""
    permissions.PREVIEW_CHANGE.require(actor, tenant)
    notes = [*_effects_of_move(tenant, proposed), *map(str, warnings)]
    proposal = {"spec": proposed.effective, "diff": diff, "warnings": notes, "with_descendants": True}
    joined = (each for each in proposed.ancestors if each not in tenant.ancestors)
    proposal["joins"] = [each.name for each in joined if permissions.READ_TENANT.allows(actor.user, each)]
    proposal["expiring"] = list(expiry_warnings(tenant, proposed.spec))
    return look_up(actor, Kind.SCAN, tenant, tenant.name, **proposal)


def preview_environment(actor: Actor, namespace: Namespace, environment: str) -> Lookup:
    """Scans the namespace as if it were in the environment, with those that it would share limits with."""
    permissions.CHANGE_ENVIRONMENT.require(actor)
    tenant = namespace.tenant
    check_environment(tenant, environment)
    others = [name for name, each in tenant.namespace_environments.items() if each and each == environment]
    before, after = (_rules_in(tenant, each) for each in (namespace.environment, environment))
    proposal = {"spec": tenant.effective, "diff": text_diff(to_yaml(before), to_yaml(after)), "warnings": []}
    if lifetime := tenant.spec.environment(environment).lifetime:
        proposal["expiring"] = [new_end_warning([namespace.name], lifetime)]
    only, environments = sorted({namespace.name, *others}), {namespace.name: environment}
    return look_up(actor, Kind.SCAN, tenant, tenant.name, only=only, environments=environments, **proposal)


def _rules_in(tenant: Tenant, environment: str) -> Spec:
    """All that applies in an environment's namespaces, in a shape that compares well with another's."""
    spec = tenant.spec.in_environment(environment)
    written = spec.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude={"environments"})
    for part in ("members", "additionalRoleBindings"):
        rows = written.get(part, ())
        written[part] = [each for each in rows if environment in (each.get("environments") or [environment])]
    own = {key: value for key, value in spec.environment(environment).as_written().items() if key != "rules"}
    return {"environment": {"name": environment} | own} | written
