"""The dashboard's data, for pages and the REST API: problems, allocated quota, and component health."""

from collections import Counter
from datetime import datetime
from typing import Literal

from django.db.models import Min
from django.urls import reverse
from django.utils import timezone

from portal.status.gauges import Gauge, namespace_gauge, quota_gauges
from portal.status.health import liveness
from portal.status.tenants import LiveStatus
from tenants.declared.limits import by_counter, plain_limits
from tenants.declared.tree import lowest_limits
from tenants.models import Capacity, Notice, Offboarding, Operation, Tenant, User
from tenants.models.offboarding import obstacles
from tenants.queries.lookups import Record
from tenants.spec import quantity


class Concern(Record):
    tenant: str
    """Empty for a concern about logins."""
    level: Literal["error", "warning"]
    message: str
    path: str
    """The page to go to."""


class Allocation(Record):
    resource: str
    handed_out: str
    """The sum of the tenants' limits, except those that an ancestor's limit covers."""
    guaranteed: str
    """The sum of the guarantees. One inside an ancestor's counts once."""
    capacity: str | None
    """The total allocatable amount of the schedulable nodes."""
    unlimited: int
    """How many tenants have no such limit."""

    @property
    def gauge(self) -> Gauge:
        capacity = quantity.parse(self.capacity) if self.capacity else None
        return Gauge.of(self.resource, quantity.parse(self.handed_out), capacity)

    @property
    def guaranteed_gauge(self) -> Gauge:
        return self.gauge.using(quantity.parse(self.guaranteed))


class Health(Record):
    name: str
    healthy: bool | None
    """Null if unknown: while Redis is unreachable, and for the cluster while no worker is running."""
    replicas: int
    behind: str
    """The work that is waiting for this component."""


def concerns(live_statuses: list[LiveStatus], user: User) -> list[Concern]:
    """Errors first, then warnings."""
    offboardings = Offboarding.objects.filter(tenant__in=[each.tenant for each in live_statuses])
    leaving = {each.tenant_id: each for each in offboardings.select_related("actor", "tenant")}
    stopping = obstacles(leaving.values())
    found = _login_concerns() if user.sees_all else []
    for status in live_statuses:
        tenant = status.tenant
        notes: list[tuple[Literal["error", "warning"], str]] = []
        if status.state == "failed":
            notes.append(("error", status.message))
        notes += [("warning", each) for each in tenant.reported.notices]
        unmet = (each for each in status.guarantees if each.used and not each.met)
        notes += [
            ("warning", f"its guarantee of {each.key}={each.guaranteed} is not yet met") for each in unmet
        ]
        if offboarding := leaving.get(tenant.pk):
            when = f"being offboarded, with effect from {offboarding.due_at:%-d %b %Y}"
            if offboarding.problem:
                notes.append(("error", f"offboarding has stopped: {offboarding.problem}"))
            elif obstacle := stopping[tenant.pk]:
                notes.append(("error", f"offboarding will stop: {obstacle}"))
            else:
                notes.append(("warning", when))
        elif tenant.spec.cordoned:
            notes.append(("warning", "cordoned, so its people can change nothing"))
        found += [
            Concern(tenant=tenant.name, level=level, message=text, path=tenant.get_absolute_url())
            for level, text in notes
        ]
        gauges = (namespace_gauge(status), *quota_gauges(status))
        if near_limit := [each for each in gauges if each.level != "fine"]:
            is_full = any(each.level == "full" for each in near_limit)
            where = "over" if any(each.is_over for each in near_limit) else "at" if is_full else "near"
            readings = ", ".join(f"{each.label} {each.reading}" for each in near_limit)
            found.append(
                Concern(
                    tenant=tenant.name,
                    level="error" if is_full else "warning",
                    message=f"{where} a limit: {readings}",
                    path=reverse("tenant-usage", args=[tenant.name]),
                )
            )
    return sorted(found, key=lambda concern: concern.level)


def _login_concerns() -> list[Concern]:
    """Warns of a claim that the ID token lacks. Only an admin can fix that, at the identity provider."""
    latest = User.objects.filter(is_active=True).exclude(userinfo_claims="").order_by("last_login").last()
    if latest is None:
        return []
    message = (
        f"the ID token of {latest} lacks the claim {latest.userinfo_claims}, which came only from userinfo. "
        "The claim works in the portal and never in kubectl. Have the provider put it in the ID token"
    )
    path = reverse("person", args=[latest.handle])
    return [Concern(tenant="", level="warning", message=message, path=path)]


def _handed_out(status: LiveStatus) -> dict[str, int]:
    spec = status.tenant.spec
    shares = 1
    if spec.resource_quotas.scope == "Namespace":
        shares = max(spec.namespace_options.quota or 0, len(status.namespaces))
    return {counter: quantity.parse(limit) * shares for counter, limit in plain_limits(spec).items()}


def _guaranteed(tenants: list[Tenant], counter: str) -> int:
    of_children: Counter[str | None] = Counter()
    for tenant in sorted(tenants, key=lambda each: -len(each.ancestors)):
        own = (
            by_counter(tenant.spec.resource_quotas.guaranteed).get(counter, "0") if tenant.ancestors else "0"
        )
        parent = tenant.parent_id if tenant.ancestors else None
        of_children[parent] += max(quantity.parse(own), of_children[tenant.name])
    return of_children[None]


def allocations(live_statuses: list[LiveStatus]) -> list[Allocation]:
    capacity, found = Capacity.objects.filter(nodes__gt=0).first(), []
    handed_out = [(_handed_out(each), lowest_limits(each.tenant.lineage.ancestors)) for each in live_statuses]
    for counter, like in (("requests.cpu", ""), ("requests.memory", "Gi"), ("pods", "")):
        limits = [own.get(counter) for own, above in handed_out if counter not in above]
        guaranteed = _guaranteed([each.tenant for each in live_statuses], counter)
        found.append(
            Allocation(
                resource=counter,
                handed_out=quantity.render(sum(filter(None, limits)), like=like),
                guaranteed=quantity.render(guaranteed, like=like),
                capacity=quantity.render(capacity.allocatable[counter], like=like) if capacity else None,
                unlimited=limits.count(None),
            )
        )
    return found


def _counted(count: int, noun: str) -> list[str]:
    return [f"{count} {noun}{'' if count == 1 else 's'}"] if count else []


def _oldest_wait() -> list[str]:
    since: list[datetime | None] = [
        Operation.objects.waiting().changes().aggregate(at=Min("created_at"))["at"],
        Tenant.objects.unpublished().filter(publish_error="").aggregate(at=Min("revised_at"))["at"],
    ]
    oldest = min(filter(None, since), default=None)
    return [f"the oldest change for {(timezone.now() - oldest).total_seconds():,.0f} s"] if oldest else []


def health(live_statuses: list[LiveStatus]) -> list[Health]:
    now = liveness()
    applying = [each for each in live_statuses if each.state == "applying"]
    undelivered = Notice.objects.exclude(problem="")
    behind = {
        "cluster": [],
        "worker": _counted(now.queued, "task") + _oldest_wait(),
        "watcher": _counted(sum(each.tenant.condition is None for each in applying), "tenant"),
        "webhook": _counted(sum("the webhook" in each.message for each in applying), "tenant"),
    }
    found = [Health(name="redis", healthy=now.replicas is not None, replicas=0, behind="")]
    for name, waiting in behind.items():
        replicas = 0 if now.replicas is None else now.replicas[name]
        # The worker reports the cluster's heartbeat, so without a worker the cluster's health is unknown.
        is_unknown = now.replicas is None or (name == "cluster" and not now.replicas["worker"])
        healthy = None if is_unknown else replicas > 0
        count = 0 if name == "cluster" else replicas
        found.append(Health(name=name, healthy=healthy, replicas=count, behind=", ".join(waiting)))
    if failed := undelivered.last():
        waits = f"{_counted(undelivered.count(), 'notice')[0]}: {failed.problem}"
        found.append(Health(name="notices", healthy=False, replicas=0, behind=waits))
    return found
