"""Recovers from a restored database: one that is older than what the cluster has already seen."""

from collections.abc import Iterable, Mapping
from http import HTTPStatus
from uuid import uuid4

from django.contrib.sessions.models import Session
from django.db import transaction

from tenants.actions.base import audit
from tenants.actions.expiry import withdraw_notices
from tenants.actions.imports import import_tenant
from tenants.actions.operations import finish_operation
from tenants.actions.profiles import import_profiles
from tenants.actions.revisions import lock_specs
from tenants.database.high_water import raise_mark
from tenants.database.trust import Verdict, accept_copy, check_database
from tenants.models import (
    ApiToken,
    AuditEntry,
    Offboarding,
    Operation,
    Plan,
    RefreshToken,
    Team,
    TeamMember,
    Tenant,
    User,
)
from tenants.permissions import CLUSTER_ACTOR
from tenants.spec.merging import Spec
from tenants.spec.status import Resolved
from tenants.spec.tenant import TenantSpec

RECOVERED = "recovered from a restored database"

# Stored in Offboarding.problem, and searched for there, so the wording must not change.
_CAUSE = "the database was restored, and this order may have been cancelled since"

Published = tuple[TenantSpec, str | None]
"""A Tenant object's spec, and its revision if the portal wrote it."""


def _revoke_credentials(removed_people: Mapping[str, str]) -> None:
    Session.objects.all().delete()
    ApiToken.objects.all().delete()
    RefreshToken.objects.all().delete()
    for identity, name in removed_people.items():
        fields = {"name_in_cluster": name, "display_name": name or identity}
        User.objects.get_or_create(identity=identity, defaults=fields)
    User.objects.filter(identity__in=removed_people).update(is_active=False)


def _stop_operations() -> None:
    for operation in Operation.objects.waiting():
        finish_operation(operation, _CAUSE, HTTPStatus.CONFLICT)
    Offboarding.objects.update(problem=_CAUSE)
    withdraw_notices()


def _import_plans_and_teams(resolved: Iterable[Resolved]) -> None:
    """Manifests' tenants carry copies, which the backup's older ones must not replace."""
    plans: dict[str, Spec] = {}
    teams: dict[str, set[str]] = {}
    # A tenant with a problem may have kept an earlier version of its plan, so any other comes later and wins.
    for each in sorted(resolved, key=lambda each: not each.problems):
        plans |= {each.plan.name: each.plan.spec} if each.plan and each.plan.name else {}
        for name, members in each.teams.items():
            teams[name] = teams.get(name, set(members)).intersection(members)
    for name, spec in plans.items():
        Plan.objects.update_or_create(name=name, defaults={"spec": spec, "revision": uuid4()})
    for name, people in teams.items():
        team, _ = Team.objects.update_or_create(name=name, defaults={"held": False, "revision": uuid4()})
        team.members.all().delete()
        TeamMember.objects.bulk_create(TeamMember(team=team, name=each) for each in people)


def _import_tenants(published: Mapping[str, Published], resolved: Mapping[str, Spec]) -> None:
    """A tenant that has not changed since the backup keeps its plan and teams."""
    revisions = {name: str(revision) for name, revision in Tenant.objects.values_list("name", "revision")}
    for name, (spec, revision) in published.items():
        if revision is None or revisions.get(name) != revision:
            import_tenant(name, spec, revision, resolved=resolved.get(name))
    Tenant.objects.exclude(name__in=published).update(held=True)
    # A team is up to date if an up-to-date tenant uses it, because that tenant's spec lists its members.
    Team.objects.exclude(tenants__held=False).update(held=True)


def waiting_for_an_admin() -> str:
    waiting = [f"tenant {each}" for each in Tenant.objects.filter(held=True)]
    waiting += [f"team {each}" for each in Team.objects.filter(held=True)]
    waiting += [f"the {each}" for each in Offboarding.objects.filter(problem=_CAUSE)]
    return ", ".join(waiting)


def _reopen(cause: str) -> None:
    summary = (
        f"Logins and API tokens are revoked. Waiting for an admin: {waiting_for_an_admin() or 'nothing'}."
    )
    audit(CLUSTER_ACTOR, RECOVERED, cause, detail=summary)
    raise_mark()
    accept_copy()


@transaction.atomic
def recover(
    marker: str,
    published: Mapping[str, Published],
    removed_people: Mapping[str, str],
    profiles: Mapping[str, Spec],
    resolved: Mapping[str, Spec] = {},
) -> bool:
    """Imports the cluster's tenants, and holds the others for an admin. False if this was already done."""
    lock_specs()
    if AuditEntry.objects.filter(action=RECOVERED, target=marker).exists():
        return False
    _revoke_credentials(removed_people)
    _stop_operations()
    import_profiles(profiles)
    _import_plans_and_teams(map(Resolved.model_validate, resolved.values()))
    Tenant.objects.update(resolved=None)  # so that the cluster's copies count
    _import_tenants(published, resolved)
    _reopen(marker)
    return True


@transaction.atomic
def recover_copy(removed_people: Mapping[str, str]) -> bool:
    """For a backup that is as new as the cluster. It may still lack a later revocation of access."""
    lock_specs()
    if check_database().verdict is not Verdict.RESTORED:
        return False
    _revoke_credentials(removed_people)
    _stop_operations()
    _reopen("loaded from a backup")
    return True
