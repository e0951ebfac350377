"""What a tenant's labels and annotations would do to a namespace that it adopts."""

from collections.abc import Mapping

from enforcement.impact.baseline import beyond_baseline
from enforcement.impact.restricted import beyond_restricted
from enforcement.impact.workloads import Judge
from enforcement.namespaces.metadata import metadata_changes
from enforcement.namespaces.overwritten import own_values
from enforcement.rules.base import Case, Facts, Findings, Rule
from enforcement.stamping import PARTS, merge_into, part_of
from enforcement.tenant import Tenant
from tenants.cluster.resources import Resource
from tenants.labels import POD_SECURITY_ENFORCE, Object, labels_of
from tenants.queries.lookups import Overwrite, RefusedWorkload
from tenants.spec.tenant import TenantSpec

_BEYOND = {"baseline": beyond_baseline, "restricted": beyond_restricted}


def as_adopted(tenant: Tenant, namespace: Object) -> Object:
    adopted = {"metadata": dict(namespace["metadata"])}
    merge_into(adopted, metadata_changes(tenant, namespace))
    return adopted


def overwrites(adopted: Object) -> list[Overwrite]:
    return [
        Overwrite(kind=part.removesuffix("s"), key=key, own=own, value=value)
        for part in PARTS
        for key, own in sorted(own_values(adopted, part).items())
        if (value := part_of(adopted, part)[key]) != own
    ]


def refused_workloads(
    adopted: Object, objects: Mapping[Resource, list[Object]], facts: Facts
) -> list[RefusedWorkload]:
    level = labels_of(adopted).get(POD_SECURITY_ENFORCE, "")
    if level not in _BEYOND:
        return []

    def check(case: Case) -> Findings:
        if uses := _BEYOND[level](case.obj):
            yield level, f"Pod Security {level} forbids {', '.join(uses)}"

    # A blank spec, since the label is enforced whatever the mode of the tenant's rules.
    rule = Rule("podSecurityLevel", ("pods",), lambda _: True, check)
    judge = Judge("", TenantSpec(), facts, lambda _: "", lambda _: {}, [rule])
    return [
        RefusedWorkload(kind=kind, name=name, message=violation.message)
        for kind, name, violation in judge.objections(objects)
    ]
