"""The labels and annotations that a tenant's own objects should have. Admission adds them to new objects."""

import hashlib
import json
import time
from collections.abc import Callable
from itertools import takewhile

from enforcement.policy.managed_metadata import NONE, MetadataPatch, Wanted, metadata_patch, wanted_from
from enforcement.policy.rules.backup import EXCLUDED
from enforcement.policy.tenant import Tenant
from tenants.cluster.resources import CLAIMS, ENDPOINT_SLICES, ENDPOINTS, PODS, SERVICES, Resource
from tenants.labels import TENANT, Object, tenant_of
from tenants.spec.common import UnreservedMetadata
from tenants.spec.tenant import TenantSpec

# Services come before their endpoints, whose labels Kubernetes copies from them.
KINDS_WITH_METADATA = (PODS, SERVICES, ENDPOINTS, ENDPOINT_SLICES, CLAIMS)


def _service_metadata(level: TenantSpec, lineage: list[TenantSpec]) -> UnreservedMetadata:
    """Without the keys that an ancestor forbids, since the worker's writes are not checked."""
    above = [each.service_options for each in takewhile(lambda each: each is not level, reversed(lineage))]
    parts = {
        part: {
            key: value
            for key, value in getattr(level.service_options.additional_metadata, part).items()
            if not any(getattr(each, f"forbidden_{part}").denies(key) for each in above)
        }
        for part in NONE
    }
    return UnreservedMetadata.model_construct(labels=parts["labels"], annotations=parts["annotations"])


def object_metadata(spec: TenantSpec, namespace: str) -> dict[Resource, Wanted]:
    def kept(rule: str, metadata_of: Callable[[TenantSpec], UnreservedMetadata]) -> Wanted:
        """An ancestor's value wins."""
        levels = [
            wanted_from(metadata_of(each)) for each in spec.lineage if each.mode_of(rule, namespace, now)
        ]
        return {part: {key: value for each in levels for key, value in each[part].items()} for part in NONE}

    now = time.time()
    pods = kept("podOptions", lambda each: each.pod_options.additional_metadata)
    services = kept("serviceOptions", lambda each: _service_metadata(each, spec.lineage))
    claims = NONE if spec.backup else EXCLUDED
    return dict(zip(KINDS_WITH_METADATA, (pods, services, services, services, claims), strict=True))


def metadata_hash(wanted: dict[Resource, Wanted]) -> str | None:
    """Stored on a namespace once its objects are in sync, so that the watcher need not watch them all."""
    if all(each == NONE for each in wanted.values()):
        return None
    return hashlib.sha256(json.dumps(list(wanted.values()), sort_keys=True).encode()).hexdigest()[:12]


def claimed_in(volume: Object) -> str:
    """The namespace of the volume's current or last claim. A claimRef with no UID is only a reservation."""
    claim = volume["spec"].get("claimRef") or {}
    return str(claim["namespace"]) if claim.get("uid") else ""


def volume_changes(volume: Object, tenant: Tenant | None) -> MetadataPatch:
    """The volume's metadata patch. The tenant label stays after the claim is gone, since the data does."""
    patch = metadata_patch(volume, EXCLUDED if tenant and not tenant.spec.backup else NONE)
    if tenant and tenant_of(volume) != tenant.name:
        patch.setdefault("labels", {})[TENANT] = tenant.name
    return patch
