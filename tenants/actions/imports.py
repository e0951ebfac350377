"""The worker's writes, when the cluster knows better than the database."""

from contextlib import suppress
from uuid import UUID

from django.db import transaction

from tenants.actions.base import Actor, audit
from tenants.actions.revisions import lock_specs, metadata_diff, store_revision
from tenants.models import AuditEntry, Offboarding, Tenant
from tenants.queries.expansion import Expansion
from tenants.spec.common import Metadata
from tenants.spec.tenant import TenantSpec

_CLUSTER = Actor(None, AuditEntry.Source.CLUSTER)


@transaction.atomic
def import_tenant(
    name: str, spec: TenantSpec, revision: str | None, metadata: Metadata | None = None
) -> Tenant:
    """An object with a revision was published from a database that was ahead of this one."""
    lock_specs()
    uuid = None
    with suppress(ValueError):
        uuid = UUID(revision or "")
    source = Tenant.Source.PORTAL if str(uuid) == revision else Tenant.Source.MANIFEST
    tenant = Tenant.objects.select_for_update().filter(name=name).first() or Tenant(name=name, declared=None)
    is_relabelled = metadata is not None and metadata_diff(tenant, metadata)
    if (
        tenant.held
        or is_relabelled
        or (tenant.source, source, tenant.declared)
        != (
            Tenant.Source.MANIFEST,
            Tenant.Source.MANIFEST,
            spec.as_written(),
        )
    ):
        tenant.source, tenant.published_revision, tenant.held = source, uuid, False
        store_revision(
            _CLUSTER, "imported tenant", tenant, spec.as_written(), Expansion(spec, None, []), uuid, metadata
        )
        if source == Tenant.Source.PORTAL:
            tenant.namespaces.update(held=True)
        tenant.quota_requests.in_force().update(is_in_force=False)  # the spec has them written out
        # The order may have been cancelled in the database that was ahead.
        if Offboarding.objects.filter(tenant=tenant).delete()[0]:
            audit(_CLUSTER, "cancelled the offboarding of", name, tenant)
    return tenant


@transaction.atomic
def forget_tenant(tenant: Tenant) -> None:
    audit(_CLUSTER, "removed record of tenant", tenant.name, tenant)
    tenant.delete()
