"""Evaluates live objects as the webhook would if each were created again."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from copy import deepcopy
from functools import partial
from typing import NamedTuple

from enforcement.policy.engine import RULES, Engine
from enforcement.policy.hosts.addresses import WITH_HOSTNAMES
from enforcement.policy.hosts.claims import Holder, Holders, claims_of
from enforcement.policy.hosts.conflicts import HostConflicts
from enforcement.policy.impact.native import NativeAdmission
from enforcement.policy.managed_metadata import NONE, merge_into, metadata_patch
from enforcement.policy.rules.base import Case, Facts, Rule
from enforcement.policy.templates import pod_from, stable_name
from enforcement.policy.violation import Violation
from enforcement.quota.pods import has_finished
from tenants.cluster.resources import PODS, WORKLOADS, Resource
from tenants.labels import Object, is_terminating, labels_of
from tenants.spec.tenant import TenantSpec

# A controller's pod has the present defaults filled in, which its replacement would not. So its template is
# evaluated, and the pod only by these rules, which find injected and outdated containers.
_ON_CONTAINERS = (
    "containerRegistries",
    "imagePullPolicies",
    "podSecurity",
    "podSecurityLevel",
    "systemPriorityClasses",
)
_EVALUATED_BY_TEMPLATE = {"ReplicaSet", *(each.kind for each in WORKLOADS)}


class ObjectViolation(NamedTuple):
    kind: str
    name: str
    violation: Violation


def is_live(obj: Object) -> bool:
    status = obj.get("status") or {}
    ended = has_finished(obj) or any(
        each["type"] in ("Complete", "Failed") and each["status"] == "True"
        for each in status.get("conditions") or ()
    )
    return not (ended or is_terminating(obj))


def _has_evaluated_owner(obj: Object) -> bool:
    kinds = {each["kind"] for each in obj["metadata"].get("ownerReferences") or ()}
    if "pod-template-hash" not in labels_of(obj):  # its ReplicaSet belongs to no Deployment
        kinds.discard("ReplicaSet")
    return not kinds.isdisjoint(_EVALUATED_BY_TEMPLATE)


class ImpactEvaluator:
    def __init__(
        self,
        tenant: str,
        spec: TenantSpec,
        facts: Facts,
        tenant_of: Callable[[str], str],
        holders_of: Callable[[Collection[str]], Holders],
        rules: Sequence[Rule] = RULES,
    ) -> None:
        self._engine = Engine(spec, rules)
        self._case = partial(Case, tenant, spec, facts)
        self._tenant = tenant
        self._conflicts = HostConflicts(tenant, spec.ingress_options, tenant_of)
        self._tenant_of = tenant_of
        self._holders_of = holders_of

    def violations(
        self, objects: Mapping[Resource, list[Object]], native: NativeAdmission | None = None
    ) -> list[ObjectViolation]:
        """The violations in one namespace. One that a workload has is not repeated for its pods."""
        found = [
            ObjectViolation(resource.kind, stable_name(obj["metadata"]), violation)
            for resource, listed in objects.items()
            for obj in filter(is_live, listed)
            for violation in self._violations(resource, obj, native)
        ]
        of_workloads: dict[Violation, list[str]] = {}
        for each in found:
            if each.kind in _EVALUATED_BY_TEMPLATE:
                of_workloads.setdefault(each.violation, []).append(f"{each.name}-")
        return [
            each
            for each in dict.fromkeys(found)
            if each.kind != PODS.kind or not each.name.startswith(tuple(of_workloads.get(each.violation, ())))
        ]

    def _conflicts_of(self, case: Case) -> dict[str, str]:
        """Ignores the tenant's own hold on a host, which it would lose if its objects were recreated."""
        claims = claims_of(case.resource, case.obj)
        holders = {
            key: found if key in claims.addresses else {each for each in found if not self._is_own(each)}
            for key, found in self._holders_of(self._conflicts.keys(claims)).items()
        }
        return self._conflicts.of(claims, holders)

    def _is_own(self, holder: Holder) -> bool:
        return self._tenant_of(holder.namespace) == self._tenant

    def _violations(
        self, resource: Resource, obj: Object, native: NativeAdmission | None
    ) -> Iterator[Violation]:
        case = self._case(resource.qualified, obj["metadata"]["namespace"], deepcopy(obj))
        if resource in WORKLOADS:
            if _has_evaluated_owner(obj):
                return
            case.resource, case.obj = PODS.qualified, pod_from(obj, case.facts)
        elif resource == PODS:
            case.body.pop("nodeName", None)  # set by the scheduler, not by the pod's author
        elif case.resource in WITH_HOSTNAMES:
            case.conflicts = self._conflicts_of(case)
        merge_into(case.obj, metadata_patch(case.obj, NONE))
        case.obj = self._engine.filled(case)
        violations = self._engine.violations(case)
        violations += native.violations(case.resource, case.obj) if native else ()
        for violation in violations:
            if resource != PODS or violation.rule in _ON_CONTAINERS or not _has_evaluated_owner(obj):
                yield violation
