"""What Kubernetes itself would refuse in a namespace, once a spec has been applied to it."""

import time
from collections.abc import Iterable, Iterator

from enforcement.policy.impact.baseline import beyond_baseline
from enforcement.policy.impact.limit_ranges import claim_breaches, pod_breaches, with_defaults
from enforcement.policy.impact.limits import QUOTA_RULE, limits_in_namespace, oversized, unstated_violations
from enforcement.policy.impact.restricted import missing_for_restricted
from enforcement.policy.namespaces.metadata import pod_security_labels
from enforcement.policy.violation import Violation
from enforcement.quota.usage import usage_of
from tenants.labels import POD_SECURITY_PREFIX, Object, environment_of, is_managed, labels_of, name_of
from tenants.spec.quota_keys import CLAIMS, PODS
from tenants.spec.rollout import Mode
from tenants.spec.tenant import TenantSpec

_STRICTEST_FIRST: tuple[Mode, ...] = ("Enforce", "Warn", "Audit")
# A Pod Security level, the levels that include it, the verb for its message, and its check.
_LEVELS = (
    ("baseline", ("baseline", "restricted"), "forbids", beyond_baseline),
    ("restricted", ("restricted",), "needs", missing_for_restricted),
)


class NativeAdmission:
    """Pod Security, LimitRanger, and what ResourceQuota asks of a single pod."""

    def __init__(self, spec: TenantSpec, namespace: Object, limit_ranges: Iterable[Object]) -> None:
        """`limit_ranges` are the namespace's present ones. The spec's replace the managed ones."""
        self._labels = labels_of(namespace) | pod_security_labels(spec, namespace, time.time())
        self._limits = limits_in_namespace(spec, name_of(namespace), environment_of(namespace))
        ranges = [each.native() for each in spec.limit_ranges.items]
        ranges += (each["spec"] for each in limit_ranges if not is_managed(each))
        self._items = [item for each in ranges for item in each.get("limits") or ()]

    def remade(self, pod: Object) -> Object:
        return with_defaults(pod, self._items)

    def violations(self, resource: str, obj: Object) -> Iterator[Violation]:
        if resource == CLAIMS:
            yield from (Violation("limitRanges", *each) for each in claim_breaches(obj, self._items))
        elif resource == PODS:
            yield from self._pod_security(obj)
            pod = self.remade(obj)
            yield from (Violation("limitRanges", *each) for each in pod_breaches(pod, self._items))
            usage = usage_of(PODS, pod, time.time())
            yield from unstated_violations(pod, usage.scope_class, self._limits)
            yield from (Violation(QUOTA_RULE, *each) for each in oversized("pod", usage, self._limits))

    def _pod_security(self, pod: Object) -> Iterator[Violation]:
        for level, including, verb, check in _LEVELS:
            modes = [
                mode
                for mode in _STRICTEST_FIRST
                if self._labels.get(POD_SECURITY_PREFIX + mode.lower()) in including
            ]
            if modes and (found := check(pod)):
                message = f"Pod Security {level} {verb} {', '.join(found)}"
                yield Violation("podSecurity", level, message, modes[0])
