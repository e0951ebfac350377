"""Creates the demo's plans, teams, tenants, quota requests and namespaces, with made-up usage history."""

import math
import random
import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any

from django.utils import timezone

from portal.cli.sandbox.demo import read_demo
from portal.cli.sandbox.demo_costs import make_up_costs
from portal.cli.sandbox.people import COLLEAGUES, PEOPLE, Person
from tenants.actions.accounts import Profile, record_login
from tenants.actions.groups import GroupNaming, name_group, save_team
from tenants.actions.operations import NewNamespace, create_namespace
from tenants.actions.plans import save_plan
from tenants.actions.profiles import save_profile
from tenants.actions.quota_requests import QuotaRequestDraft, request_quota
from tenants.actions.tenants import save_tenant
from tenants.config import config
from tenants.declared.drafts import PlanDraft, ProfileDraft, TeamDraft
from tenants.declared.limits import plain_limits
from tenants.declared.spec import DeclaredSpec
from tenants.models import AuditEntry, Namespace, Operation, ProviderGroup, Tenant, UsageSample
from tenants.permissions import Actor
from tenants.spec import quantity
from tenants.spec.errors import validate
from worker.sync.samples import DAY, FINEST, HOUR, floor_to

_TIMEOUT_SECONDS = 120
_DAYS = 90


def _log_in(person: Person) -> Actor:
    identity = f"{config().oidc_issuer}#{person.email}"
    profile = Profile(identity, person.email, person.name, list(person.groups), "", person.email)
    return Actor(record_login(profile), AuditEntry.Source.PORTAL)


def _spans(now: datetime) -> Iterator[tuple[datetime, int]]:
    """Each sample's start and length: coarser with age, as after downsampling, and with an 8-hour gap."""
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
    """Usage with a daily cycle, which grows towards that of the demo's current workloads."""
    now, rng = timezone.now(), random.Random(tenant.name)
    limits = {key: quantity.parse(text) for key, text in plain_limits(tenant.spec).items()}
    noise = [rng.uniform(0.85, 1) for _ in range(_DAYS * 24 + 48)]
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


def _wait_for(operation: Operation) -> None:
    deadline, rows = time.monotonic() + _TIMEOUT_SECONDS, Operation.objects.filter(pk=operation.pk)
    while rows.waiting().exists() and time.monotonic() < deadline:
        time.sleep(0.05)
    if failed := rows.exclude(state=Operation.State.DONE).first():
        raise SystemExit(f"{failed}: {failed.message or 'the worker did not answer'}")


def play() -> None:
    demo, actors = read_demo(), {person.login: _log_in(person) for person in (*PEOPLE, *COLLEAGUES)}
    admin = actors["admin"]
    for group, display_name in demo["groups"].items():
        naming = validate(GroupNaming, {"displayName": display_name})
        name_group(admin, ProviderGroup.objects.get(name=group), naming)
    for profile in demo["profiles"]:
        save_profile(admin, validate(ProfileDraft, profile))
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
        covered = {name, *Tenant.objects.below(tenant).values_list("name", flat=True)}
        history = _history(tenant, [each for each in demo["workloads"] if each.get("tenant") in covered])
        UsageSample.objects.bulk_create(history, ignore_conflicts=True)
    make_up_costs(admin, demo)
    for draft in demo["requests"]:
        tenant, requester = tenants[draft.pop("tenant")], actors[draft.pop("by")]
        if not tenant.quota_requests.exists():
            request_quota(requester, tenant, validate(QuotaRequestDraft, draft))
    for each in demo["workloads"]:
        if "tenant" in each and not Namespace.objects.filter(name=each["namespace"]).exists():
            namespace = NewNamespace(name=each["namespace"], environment=each.get("environment"))
            _wait_for(create_namespace(actors[each["by"]], tenants[each["tenant"]], namespace))
