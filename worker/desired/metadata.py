"""The labels and annotations that a tenant's own objects should have. Admission gives them to new ones."""

import hashlib
import json
import time

from enforcement.policy.managed_metadata import NONE, MetadataPatch, Wanted, metadata_patch, wanted_from
from enforcement.policy.rules.backup import EXCLUDED
from enforcement.policy.tenant import Tenant
from tenants.cluster.resources import CLAIMS, ENDPOINT_SLICES, ENDPOINTS, PODS, SERVICES, Resource
from tenants.labels import TENANT, Object, tenant_of
from tenants.spec.tenant import TenantSpec

# Services come before their endpoints, whose labels Kubernetes copies from them.
KINDS_WITH_METADATA = (PODS, SERVICES, ENDPOINTS, ENDPOINT_SLICES, CLAIMS)


def object_metadata(spec: TenantSpec, namespace: str) -> dict[Resource, Wanted]:
    def unless_lifted(rule: str, wanted: Wanted) -> Wanted:
        return wanted if spec.mode_of(rule, namespace, time.time()) else NONE

    pods = unless_lifted("podOptions", wanted_from(spec.pod_options.additional_metadata))
    services = unless_lifted("serviceOptions", wanted_from(spec.service_options.additional_metadata))
    claims = NONE if spec.backup else EXCLUDED
    return dict(zip(KINDS_WITH_METADATA, (pods, services, services, services, claims), strict=True))


def fingerprint(wanted: dict[Resource, Wanted]) -> str | None:
    """Kept on the namespace once its objects are done, so that nobody has to watch them all."""
    if all(each == NONE for each in wanted.values()):
        return None
    return hashlib.sha256(json.dumps(list(wanted.values()), sort_keys=True).encode()).hexdigest()[:12]


def claimed_in(volume: Object) -> str:
    """The namespace that the volume is or was last bound to. Without a UID it is only set aside for one."""
    claim = volume["spec"].get("claimRef") or {}
    return str(claim["namespace"]) if claim.get("uid") else ""


def volume_changes(volume: Object, user: Tenant | None) -> MetadataPatch:
    """The tenant label stays when the claim is gone, because so does the data."""
    patch = metadata_patch(volume, EXCLUDED if user and not user.spec.backup else NONE)
    if user and tenant_of(volume) != user.name:
        patch.setdefault("labels", {})[TENANT] = user.name
    return patch
