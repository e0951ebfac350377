"""The worker's writes for when the cluster is newer than the database."""

from contextlib import suppress
from uuid import UUID

from django.db import transaction

from tenants.actions.base import audit
from tenants.actions.revisions import lock_specs, metadata_diff, store_revision
from tenants.models import Offboarding, Tenant
from tenants.permissions import CLUSTER_ACTOR
from tenants.queries.expansion import Expansion
from tenants.spec.common import Metadata
from tenants.spec.tenant import TenantSpec


@transaction.atomic
def import_tenant(
    name: str, spec: TenantSpec, revision: str | None, metadata: Metadata | None = None
) -> Tenant:
    """Copies a Tenant object. One with a `revision` was published before this database was restored."""
    lock_specs()
    uuid = None
    with suppress(ValueError):
        uuid = UUID(revision or "")
    source = Tenant.Source.PORTAL if str(uuid) == revision else Tenant.Source.MANIFEST
    tenant = Tenant.objects.select_for_update().filter(name=name).first() or Tenant(name=name, declared=None)
    is_relabelled = metadata is not None and metadata_diff(tenant, metadata)
    stays_a_manifest = tenant.source == source == Tenant.Source.MANIFEST
    if tenant.held or is_relabelled or not stays_a_manifest or tenant.declared != spec.as_written():
        tenant.source, tenant.published_revision, tenant.held = source, uuid, False
        expansion = Expansion(spec, None, [])
        store_revision(CLUSTER_ACTOR, "imported tenant", tenant, spec.as_written(), expansion, uuid, metadata)
        if source == Tenant.Source.PORTAL:
            tenant.namespaces.update(held=True)
        tenant.quota_requests.in_force().update(is_in_force=False)  # the spec already includes the grants
        # The offboarding may have been cancelled after the backup was made.
        if Offboarding.objects.filter(tenant=tenant).delete()[0]:
            audit(CLUSTER_ACTOR, "cancelled the offboarding of", name, tenant)
    return tenant


@transaction.atomic
def forget_tenant(tenant: Tenant) -> None:
    audit(CLUSTER_ACTOR, "removed record of tenant", tenant.name, tenant)
    tenant.delete()
