"""Reports for each tenant what the defaults would refuse or cut off, and the spec that keeps it working."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from enforcement.policy.managed_metadata import PARTS, managed_keys, part_of
from tenants.cluster.client import Cluster
from tenants.labels import CAPSULE_TENANT, GROUP, POD_SECURITY_PREFIX, Object, name_of
from tenants.manifests.reader import to_yaml
from tenants.spec.merging import Spec
from tenants.spec.namespaces import longest_prefix
from tenants.spec.privileged_keys import is_privileged
from tenants.spec.tenant import TenantSpec
from worker.tools.upgrade.live_objects import LiveObjects
from worker.tools.upgrade.refusals import find_refusals
from worker.tools.upgrade.traffic import Call, calls_between_tenants, keeping_traffic, open_pods

_ALLOWED_TENANTS = "networkPolicies.allowedTenants"
_NEW_FIELDS = (_ALLOWED_TENANTS, "ingressOptions.sharedHostnames")
_ALREADY_PRIVILEGED = (
    f"{GROUP}/",
    POD_SECURITY_PREFIX,
    CAPSULE_TENANT,
    "scheduler.alpha.kubernetes.io/node-selector",
)


class Candidate(NamedTuple):
    spec: TenantSpec
    namespaces: Sequence[Object]
    is_migrated: bool = True
    """Whether the upgrade rewrites the spec's regexes. It cannot rewrite those in a manifest."""


def _nested(values: Mapping[str, object]) -> Spec:
    spec: Spec = {}
    for path, value in values.items():
        dotted, _, key = path.removesuffix("]").partition("[")
        *parents, last = [*dotted.split("."), *filter(None, [key])]
        holder = spec
        for step in parents:
            holder = holder.setdefault(step, {})
        holder[last] = value
    return spec


@dataclass
class Report:
    breaks: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    remedies: dict[str, object] = field(default_factory=dict)
    policies: list[Object] = field(default_factory=list)
    """NetworkPolicies that keep today's traffic flowing for as long as they exist."""

    def _remedy_lines(self, heading: str, *paths: str) -> Iterator[str]:
        if paths:
            lines = to_yaml(_nested({path: self.remedies[path] for path in paths})).splitlines()
            yield from (heading, *(f"  {line}" for line in lines))

    def lines(self, *, is_upgrade: bool) -> Iterator[str]:
        yield from (*self.breaks, *(f"note: {each}" for each in self.notes))
        later = [path for path in self.remedies if is_upgrade and path in _NEW_FIELDS]
        sooner = (path for path in self.remedies if path not in later)
        yield from self._remedy_lines("To keep these working, put this in its spec beforehand:", *sooner)
        yield from self._remedy_lines(
            "Put this in its spec after the upgrade, which adds these fields:", *later
        )


def _namespace_notes(tenant: str, namespace: Object, tenants: Mapping[str, object]) -> Iterator[str]:
    name = name_of(namespace)
    if (namesake := longest_prefix(name, tenants.__contains__)) not in (None, tenant):
        yield f"{name} stays, but the name is tenant {namesake}'s, so only an admin could create it again"
    keys = (
        key for part in PARTS for key in part_of(namespace, part) if key not in managed_keys(namespace, part)
    )
    if found := sorted(key for key in keys if is_privileged(key) and not key.startswith(_ALREADY_PRIVILEGED)):
        yield f"{name} keeps {', '.join(found)}, which owners may no longer set. Check that an operator did"


def _add_traffic(report: Report, live: LiveObjects, candidate: Candidate, calls: Sequence[Call]) -> None:
    opened = {name: open_pods(live, candidate.spec, name) for name in map(name_of, candidate.namespaces)}
    opened = {name: pods for name, pods in opened.items() if pods}
    report.policies = [policy for name, pods in opened.items() for policy in keeping_traffic(name, pods)]
    allowed = candidate.spec.network_policies.allowed_tenants
    cut = [each for each in calls if each.callee in opened and live.tenant_of(each.caller) not in allowed]
    report.breaks += (
        f"{each.callee}: traffic from {each.caller} will be cut: {each.evidence}" for each in cut
    )
    if cut:
        report.remedies[_ALLOWED_TENANTS] = sorted({*allowed, *(live.tenant_of(each.caller) for each in cut)})
    if opened:
        report.notes.append(
            f"other tenants will no longer reach the pods in {', '.join(opened)}, and traffic from outside "
            "will reach only what a Service, an Ingress or a route publishes"
        )


def examine(cluster: Cluster, candidates: Mapping[str, Candidate]) -> dict[str, Report]:
    tenants = {name_of(each): name for name, candidate in candidates.items() for each in candidate.namespaces}
    live = LiveObjects(cluster, tenants)
    calls, reports = calls_between_tenants(live), {}
    for name, candidate in sorted(candidates.items()):
        found = find_refusals(
            live, name, candidate.spec, candidate.namespaces, is_migrated=candidate.is_migrated
        )
        report = reports[name] = Report(remedies=found.remedies)
        report.breaks += (
            f"{namespace}: {each.kind} {each.name} would be refused: {each.violation.message}"
            for namespace, each in found.objects
        )
        _add_traffic(report, live, candidate, calls)
        report.notes += (
            note for each in candidate.namespaces for note in _namespace_notes(name, each, candidates)
        )
    return reports
