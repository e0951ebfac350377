"""Replays every write to a tenant's pods or claims, to find the most that it used at any moment.

It counts by itself, so that a mistake in Allotment's counting cannot hide here too.
"""

from datetime import datetime

from tenants.cluster.resources import CLAIMS, PODS
from tenants.spec import quantity
from tests.support.objects import claim, pod


def _time(obj, field):
    return datetime.fromisoformat(obj["metadata"][field]).timestamp()


def _counts(obj, now):
    """Kubernetes gives up on a deleted pod one grace period after its deletionTimestamp."""
    grace = obj["metadata"].get("deletionGracePeriodSeconds")
    is_given_up = grace and now > _time(obj, "deletionTimestamp") + grace
    return obj["status"]["phase"] not in ("Succeeded", "Failed") and not is_given_up


def _cpu(obj):
    (container,), (status,) = obj["spec"]["containers"], obj["status"].get("containerStatuses", [{}])
    stated = [each.get("resources", {}).get("requests", {}) for each in (container, status)]
    return max(
        quantity.parse(each.get("cpu", "0")) for each in (*stated, status.get("allocatedResources", {}))
    )


_AMOUNTS = {
    "pods": (PODS, lambda _: quantity.ONE),
    "requests.cpu": (PODS, _cpu),
    "requests.storage": (CLAIMS, lambda obj: quantity.parse(obj["spec"]["resources"]["requests"]["storage"])),
}
_MARKERS = {PODS: pod, CLAIMS: claim}


class History:
    """Create it before the work, while the tenant is still empty."""

    def __init__(self, team):
        self._team = team
        self._admin = team.platform.admin
        self._since = {kind: self._admin.request("GET", kind.path())["metadata"] for kind in _MARKERS}

    def events(self, kind):
        marker = self._admin.create(kind, _MARKERS[kind]("default"))
        self._admin.remove(kind, marker)
        for action, obj in self._admin.watch(kind, self._since[kind]["resourceVersion"]):
            if obj["metadata"].get("uid") == marker["metadata"]["uid"]:
                return
            if obj["metadata"].get("namespace") in self._team.namespaces:
                yield action, obj
        raise AssertionError("the watch ended before the history did")

    def peak(self, key):
        (kind, amount_of), existing, now, peak = _AMOUNTS[key], {}, 0, 0
        for action, obj in self.events(kind):
            existing[obj["metadata"]["uid"]] = obj
            if action == "DELETED":
                del existing[obj["metadata"]["uid"]]
            now = max(now, _time(obj, "creationTimestamp") + 1)  # timestamps are rounded down
            peak = max(peak, sum(amount_of(each) for each in existing.values() if _counts(each, now)))
        return peak

    def assert_held(self, at_rest, peak):
        """Usage settles at `at_rest`, as the native quotas' sum does, and its highest point was `peak`."""
        self._team.wait_for_usage(at_rest)
        self._team.wait_until_exact()
        expected = {key: quantity.parse(text) for key, text in peak.items()}
        found = {key: self.peak(key) for key in peak}
        assert found == expected, f"the peak was {found}, and not {expected}"
