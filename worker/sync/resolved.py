"""Writes the plan and the teams that a manifest names to its Tenant object's status."""

from enforcement.policy.tenant import parse_tenant
from tenants.cluster.client import cluster
from tenants.cluster.resources import TENANTS
from tenants.declared.objects import resolved_generation, resolved_in
from tenants.labels import Object
from tenants.models import Tenant
from tenants.spec.status import Condition
from worker.provision.status import with_transition_times


def has_resolved(record: Tenant, obj: Object) -> bool:
    return resolved_in(obj) == (record.resolved or {})


def _next_generation(obj: Object) -> int:
    """Without its plan, a tenant's objects were not counted, and its status may have been lost.

    The resourceVersion is well above any earlier generation, so no old marker in the ledger stays valid.
    """
    is_after_a_break = parse_tenant(obj).reading.lacks_plan
    floor = int(obj["metadata"]["resourceVersion"]) if is_after_a_break else 0
    return max(resolved_generation(obj), floor) + 1


def write_resolved(record: Tenant, obj: Object) -> Object:
    """Returns the new object. Ready turns false in the same write, as `metadata.generation` stays."""
    if has_resolved(record, obj):
        return obj
    before = obj.get("status") or {}
    applying = Condition(
        status="False",
        reason="Applying",
        message="waiting for its plan and teams to be applied",
        observed_generation=obj["metadata"]["generation"],
    )
    changes = {
        # The generation stays even when nothing else does, because the ledger's markers include it.
        "resolved": (record.resolved or {}) | {"generation": _next_generation(obj)},
        "conditions": [applying.model_dump(by_alias=True)],
    }
    status = with_transition_times(before | changes, before)
    return cluster().replace(TENANTS, obj | {"status": status}, "status")
