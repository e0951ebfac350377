"""What falling asleep and waking change, as pure functions of a namespace and its pods."""

from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import NamedTuple

from msgspec.structs import replace

from enforcement.policy.impact.workloads import is_live
from enforcement.policy.sleep.pods import created_at, is_gated, why_kept, workload_of
from enforcement.policy.sleep.record import SleepRecord, asleep_since, record_of
from enforcement.policy.sleep.schedule import override_at, state_at
from enforcement.policy.tenant import Tenant
from enforcement.quota.pods import larger
from enforcement.quota.usage import usage_of
from tenants.cluster.resources import DEPLOYMENTS, PODS, STATEFUL_SETS
from tenants.labels import ASLEEP, SLEEP_RECORD, STAY, Object, annotations_of, is_terminating, labels_of

# The API servers and the webhooks learn within this time that a namespace is asleep. A later pod without the
# gate has evaded it, and so would its replacement.
NOTICE_SECONDS = 10
# After waking, a workload whose pods do not come back loses their room.
HOLD_SECONDS = 3600
WITH_REPLICAS = (DEPLOYMENTS, STATEFUL_SETS)


class Desired(NamedTuple):
    record: SleepRecord
    override: str | None
    until: datetime | None
    """When the clock changes this."""

    @property
    def asleep(self) -> bool:
        return bool(self.record.since)

    def changes(self, namespace: Object) -> dict[str, dict[str, str | None]]:
        """A merge patch for the namespace's metadata. Empty when there is nothing to change."""
        wanted = {
            "labels": {ASLEEP: "true" if self.asleep else None},
            "annotations": {STAY: self.override, SLEEP_RECORD: self.record.text},
        }
        present = {"labels": labels_of(namespace), "annotations": annotations_of(namespace)}
        return {
            part: keys for part, keys in wanted.items() if keys != {k: present[part].get(k) for k in keys}
        }


def desired_sleep(tenant: Tenant, namespace: Object, now: datetime, *, is_enforcing: bool = True) -> Desired:
    """No namespace falls asleep during break glass, since nothing would gate its pods."""
    window, text = tenant.spec.environment(tenant.environment).awake, annotations_of(namespace).get(STAY, "")
    state, override = state_at(window, text, now), override_at(window, text, now)
    record, seconds = record_of(namespace), int(now.timestamp())
    holding = SleepRecord(removed=record.removed, held=record.held)
    if state.asleep and is_enforcing and not asleep_since(namespace):
        record = replace(holding, since=seconds)
    elif not (state.asleep and asleep_since(namespace)):
        record = replace(holding, woke=record.woke or seconds)
    return Desired(record, override and str(override), state.until)


def removable(pods: Iterable[Object], record: SleepRecord) -> list[Object]:
    return [
        pod
        for pod in filter(is_live, pods)
        if not (is_gated(pod) or why_kept(pod) or workload_of(pod) in record.refused)
        and created_at(pod) < record.since + NOTICE_SECONDS
    ]


def _live_counts(pods: Iterable[Object]) -> Counter[str]:
    return Counter(map(workload_of, filter(is_live, pods)))


def with_hold(record: SleepRecord, pods: list[Object], leaving: list[Object], now: float) -> SleepRecord:
    """Holds all that the namespace's pods use now, since the ledger counts those that stay against it too."""
    used: dict[str, Counter[str]] = {}
    for usage in (usage_of(PODS.qualified, pod, now) for pod in pods if not is_terminating(pod)):
        used.setdefault(usage.scope_class, Counter()).update(usage.amounts)
    held = {each: larger(record.held.get(each, {}), used.get(each, {})) for each in {*record.held, *used}}
    counts = _live_counts(pods)
    removed = larger(record.removed, {each: counts[each] for each in map(workload_of, leaving)})
    return replace(record, removed=removed, held=held)


def needs_hold(record: SleepRecord, pods: list[Object], replicas: Mapping[str, int], now: float) -> bool:
    """Whether a removed pod is still to be replaced. `replicas` has each workload of WITH_REPLICAS."""
    if record.woke and now > record.woke + HOLD_SECONDS:
        return False
    counts, scalable = _live_counts(pods), tuple(f"{each.kind}/" for each in WITH_REPLICAS)
    return any(
        counts[name] < (min(had, replicas.get(name, 0)) if name.startswith(scalable) else had)
        for name, had in record.removed.items()
    )
