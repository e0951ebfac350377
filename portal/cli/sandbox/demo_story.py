"""What the demo's people did before you came. Its usage history is invented."""

import math
import random
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from portal.cli.sandbox.demo import read_demo
from portal.cli.sandbox.people import COLLEAGUES, PEOPLE, Person
from tenants.actions.accounts import Profile, record_login
from tenants.actions.groups import GroupNaming, name_group, save_team
from tenants.actions.operations import NewNamespace, create_namespace
from tenants.actions.plans import save_plan
from tenants.actions.quota_requests import QuotaRequestDraft, request_quota
from tenants.actions.tenants import save_tenant
from tenants.config import config
from tenants.declared.drafts import PlanDraft, TeamDraft
from tenants.declared.limits import plain_limits
from tenants.declared.spec import DeclaredSpec
from tenants.models import AuditEntry, Namespace, Operation, ProviderGroup, Tenant, UsageSample
from tenants.permissions import Actor
from tenants.spec import quantity
from tenants.spec.errors import validate
from worker.sync.samples import DAY, FINEST, HOUR, floor_to

_PATIENCE_SECONDS = 120
_DAYS = 90


def _log_in(person: Person) -> Actor:
    identity = f"{config().oidc_issuer}#{person.email}"
    profile = Profile(identity, person.email, person.name, list(person.groups), "", person.email)
    return Actor(record_login(profile), AuditEntry.Source.PORTAL)


def _spans(now: datetime) -> Iterator[tuple[datetime, int]]:
    """As thinning would have left them, with one night missing."""
    at = floor_to(now - timedelta(days=_DAYS), DAY)
    for seconds, until in (
        (DAY, floor_to(now - timedelta(days=31), DAY)),
        (HOUR, floor_to(now - timedelta(days=1), HOUR)),
        (FINEST, floor_to(now, FINEST)),
    ):
        while at < until:
            if not timedelta(hours=98) < now - at < timedelta(hours=106):
                yield at, seconds
            at += timedelta(seconds=seconds)


def _history(tenant: Tenant, workloads: list[dict[str, Any]]) -> Iterator[UsageSample]:
    """Busier by day, and growing towards what runs now."""
    now, chance = timezone.now(), random.Random(tenant.name)
    limits = {key: quantity.parse(text) for key, text in plain_limits(tenant.spec).items()}
    noise = [chance.uniform(0.85, 1) for _ in range(_DAYS * 24 + 48)]
    for at, seconds in _spans(now):
        hours = int((now - at).total_seconds() // HOUR)
        daily = 1 if seconds == DAY else 0.8 + 0.2 * math.cos(hours / 24 * math.tau)
        share = daily * (noise[hours] if hours else 1) * (0.45 + 0.55 * math.exp(-hours / 400))
        pods = [(round(each["replicas"] * share), each) for each in workloads]
        used = {
            "namespaces": len(workloads) * quantity.ONE,
            "pods": sum(count for count, _ in pods) * quantity.ONE,
            "requests.cpu": sum(count * quantity.parse(each["cpu"]) for count, each in pods),
            "requests.memory": sum(count * quantity.parse(each["memory"]) for count, each in pods),
        }
        readings = {key: [min(used.get(key, 0), hard), hard] for key, hard in limits.items()}
        yield UsageSample(tenant=tenant, at=at, seconds=seconds, readings=readings)


def _wait_for(order: Operation) -> None:
    deadline, rows = time.monotonic() + _PATIENCE_SECONDS, Operation.objects.filter(pk=order.pk)
    while rows.waiting().exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    if failed := rows.exclude(state=Operation.State.DONE).first():
        raise SystemExit(f"{failed}: {failed.message or 'the worker did not answer'}")


def play() -> None:
    demo, cast = read_demo(), {person.login: _log_in(person) for person in (*PEOPLE, *COLLEAGUES)}
    admin = cast["admin"]
    for group, words in demo["groups"].items():
        name_group(
            admin, ProviderGroup.objects.get(name=group), validate(GroupNaming, {"displayName": words})
        )
    for plan in demo["plans"]:
        save_plan(admin, validate(PlanDraft, plan))
    for team in demo["teams"]:
        save_team(admin, validate(TeamDraft, team))
    tenants = {
        name: Tenant.objects.filter(name=name).first()
        or save_tenant(admin, name, validate(DeclaredSpec, spec)).tenant
        for name, spec in demo["tenants"].items()
    }
    for name, tenant in tenants.items():
        history = _history(tenant, [each for each in demo["workloads"] if each.get("tenant") == name])
        UsageSample.objects.bulk_create(history, ignore_conflicts=True)
    for draft in demo["requests"]:
        tenant, asker = tenants[draft.pop("tenant")], cast[draft.pop("by")]
        if not tenant.quota_requests.exists():
            request_quota(asker, tenant, validate(QuotaRequestDraft, draft))
    for each in demo["workloads"]:
        if "tenant" in each and not Namespace.objects.filter(name=each["namespace"]).exists():
            order = NewNamespace(name=each["namespace"])
            _wait_for(create_namespace(cast[each["by"]], tenants[each["tenant"]], order))
