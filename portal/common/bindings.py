"""Reports the RoleBindings that still name people who are being removed from a tenant."""

from collections.abc import Iterable, Iterator

from django.http import HttpRequest

from portal.common.shortcuts import actor_of
from portal.common.waiting import await_results
from tenants.actions.leaving import Access
from tenants.actions.lookups import look_up
from tenants.models import Operation, Tenant
from tenants.queries.access_changes import AccessChange
from tenants.queries.lookups import Binding, Bindings
from tenants.queries.people import Person


def _ask(request: HttpRequest, change: AccessChange) -> Operation:
    tenant, subjects = Tenant.objects.get(name=change.tenant), [list(each) for each in change.leaving]
    return look_up(actor_of(request), Operation.Kind.FIND_BINDINGS, tenant, subjects=subjects)


def _bindings(operation: Operation) -> list[Binding]:
    return Bindings.model_validate(operation.result).bindings if operation.result else []


def bindings_naming(request: HttpRequest, changes: Iterable[AccessChange]) -> list[Binding]:
    """Only the bindings that the worker reports in time: an outage must never hold up a removal."""
    lookups = await_results([_ask(request, each) for each in changes if each.leaving])
    return [binding for each in lookups for binding in _bindings(each)]


def _outcome(operation: Operation, verb: str) -> Iterator[str]:
    where = f"tenant {operation.tenant_name}" if operation.tenant_name else "tenants' namespaces"
    if operation.is_unsuccessful:
        yield f"RoleBindings in {where}: {operation.message}"
    elif operation.state == Operation.State.WAITING and operation.kind != Operation.Kind.FIND_BINDINGS:
        yield f"{operation.target} will be taken out of any RoleBindings in {where} when the cluster answers"
    for each in _bindings(operation):
        yield f"{', '.join(each.subjects)}: {verb} RoleBinding {each.path} ({each.role})"


def binding_warnings(request: HttpRequest, accesses: Iterable[Access], *, dry_run: bool = False) -> list[str]:
    """Says what a save did to each binding, or what a dry run would do."""
    leaving = [each for each in accesses if each.change.leaving]
    operations = await_results(
        [each.unbinding if each.unbinding and not dry_run else _ask(request, each.change) for each in leaving]
    )
    taken = "would be taken out of" if dry_run else "taken out of"
    return [
        warning
        for access, operation in zip(leaving, operations, strict=True)
        for warning in _outcome(operation, taken if access.unbinding else "still named in")
    ]


def removal_warnings(before: Person, unbinding: Operation | None) -> list[str]:
    """The warnings to show after a person has been removed everywhere."""
    orphans = [f"tenant {name} now has no owner" for name in before.sole_owner_of]
    answered = await_results([unbinding] if unbinding else [])
    return orphans + [warning for each in answered for warning in _outcome(each, "taken out of")]
