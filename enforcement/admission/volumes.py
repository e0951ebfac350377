"""Keeps a tenant's PersistentVolume from being bound to another tenant's claim.

Kubernetes binds a claim to any free volume that fits, and writes the volume's claimRef first. Refusing that
write means that the other tenant never gets the volume, and so cannot release or erase it.
"""

from enforcement.admission.cache import AdmissionCache
from enforcement.admission.request import Request
from enforcement.admission.verdict import Allowed, RefusalError
from tenants.labels import Object, name_of, tenant_of


def _claim(volume: Object) -> tuple[str, str]:
    reference = volume["spec"].get("claimRef") or {}
    return reference.get("namespace", ""), reference.get("name", "")


def validate_volume_binding(cache: AdmissionCache, request: Request) -> Allowed:
    assert request.obj is not None
    assert request.old is not None
    tenant, claim = tenant_of(request.old), _claim(request.obj)
    # An unchanged claimRef is allowed: an operator has reserved the volume for that claim.
    if tenant and claim != _claim(request.old) and cache.tenant_of(claim[0]) != tenant:
        raise RefusalError(f"the volume {name_of(request.obj)} is kept for another tenant")
    return Allowed()
