"""All that is written to a namespace while its tenant's plan or parent is missing: revocations, a cordon."""

from enforcement.policy.managed_metadata import MetadataPatch
from enforcement.policy.namespaces.metadata import metadata_changes
from enforcement.policy.tenant import Tenant
from tenants.labels import CORDONED, Object, environment_of, name_of
from worker.desired.changes import Change, revocations
from worker.desired.objects import Inventory, managed_objects


def lockdown(tenant: Tenant, namespace: Object, present: Inventory) -> tuple[list[Change], MetadataPatch]:
    own = tenant.without_plan().in_environment(environment_of(namespace))
    cordon = metadata_changes(own, namespace).get("labels", {}).get(CORDONED)
    revoked = revocations(managed_objects(own, name_of(namespace), {}), present)
    return revoked, {"labels": {CORDONED: cordon}} if cordon else {}
