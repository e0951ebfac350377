"""What becomes of a database that turns out to be older than what the cluster has seen of it."""

from collections.abc import Mapping
from http import HTTPStatus

from django.contrib.sessions.models import Session
from django.db import transaction

from tenants.actions.base import Actor, audit
from tenants.actions.imports import import_tenant
from tenants.actions.operations import finish_operation
from tenants.actions.revisions import lock_specs
from tenants.database.high_water import raise_mark
from tenants.database.trust import Verdict, accept_copy, check_database
from tenants.models import ApiToken, AuditEntry, Offboarding, Operation, RefreshToken, Team, Tenant, User
from tenants.spec.tenant import TenantSpec

RECOVERED = "recovered from a restored database"

_CLUSTER = Actor(None, AuditEntry.Source.CLUSTER)
_CAUSE = "the database was restored, and this order may have been cancelled since"

Published = tuple[TenantSpec, str | None]
"""A Tenant object's spec, and its revision if the portal wrote it."""


def _void_credentials(removed_people: Mapping[str, str]) -> None:
    Session.objects.all().delete()
    ApiToken.objects.all().delete()
    RefreshToken.objects.all().delete()
    for identity, name in removed_people.items():
        fields = {"name_in_cluster": name, "display_name": name or identity}
        User.objects.get_or_create(identity=identity, defaults=fields)
    User.objects.filter(identity__in=removed_people).update(is_active=False)


def _stop_orders() -> None:
    for operation in Operation.objects.waiting():
        finish_operation(operation, _CAUSE, HTTPStatus.CONFLICT)
    Offboarding.objects.update(problem=_CAUSE)


def _take_tenants(published: Mapping[str, Published]) -> None:
    """A tenant that has not changed since the backup keeps its plan and teams."""
    revisions = {name: str(revision) for name, revision in Tenant.objects.values_list("name", "revision")}
    for name, (spec, revision) in published.items():
        if revision is None or revisions.get(name) != revision:
            import_tenant(name, spec, revision)
    Tenant.objects.exclude(name__in=published).update(held=True)
    # A team that a current tenant uses is current too: its members are in that tenant's spec.
    Team.objects.exclude(tenants__held=False).update(held=True)


def waiting_for_an_admin() -> str:
    waiting = {
        "tenant": Tenant.objects.filter(held=True).values_list("name", flat=True),
        "team": Team.objects.filter(held=True).values_list("name", flat=True),
        "the offboarding of": Offboarding.objects.filter(problem=_CAUSE).values_list(
            "tenant__name", flat=True
        ),
    }
    return ", ".join(f"{noun} {name}" for noun, names in waiting.items() for name in names)


def _reopen(cause: str) -> None:
    summary = f"Logins and API tokens are void. Waiting for an admin: {waiting_for_an_admin() or 'nothing'}."
    audit(_CLUSTER, RECOVERED, cause, detail=summary)
    raise_mark()
    accept_copy()


@transaction.atomic
def recover(marker: str, published: Mapping[str, Published], removed_people: Mapping[str, str]) -> bool:
    """The cluster's word wins, and what it cannot vouch for waits. False if this was done already."""
    lock_specs()
    if AuditEntry.objects.filter(action=RECOVERED, target=marker).exists():
        return False
    _void_credentials(removed_people)
    _stop_orders()
    _take_tenants(published)
    _reopen(marker)
    return True


@transaction.atomic
def recover_copy(removed_people: Mapping[str, str]) -> bool:
    """For a backup that has all that the cluster has seen. It may still lack a later revocation."""
    lock_specs()
    if check_database().verdict is not Verdict.RESTORED:
        return False
    _void_credentials(removed_people)
    _stop_orders()
    _reopen("loaded from a backup")
    return True
