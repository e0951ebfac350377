"""The worker's writes for when the cluster is newer than the database."""

from contextlib import suppress
from dataclasses import replace
from uuid import UUID

from django.db import transaction

from tenants.actions.base import audit
from tenants.actions.revisions import lock_specs, metadata_diff, revoke_tokens, store_resolved, store_revision
from tenants.models import Offboarding, Tenant
from tenants.permissions import CLUSTER_ACTOR
from tenants.queries.delegation import FORGOT_TENANT, was_child_of
from tenants.queries.resolution import resolve
from tenants.spec.common import Metadata
from tenants.spec.merging import Spec
from tenants.spec.tenant import TenantSpec


@transaction.atomic
def import_tenant(
    name: str,
    spec: TenantSpec,
    revision: str | None,
    metadata: Metadata | None = None,
    resolved: Spec | None = None,
) -> Tenant:
    """Copies a Tenant object. One with a `revision` was published before this database was restored.

    `spec` may name a plan and teams, and `resolved` is what the object's status has of them.
    """
    lock_specs()
    uuid = None
    with suppress(ValueError):
        uuid = UUID(revision or "")
    source = Tenant.Source.PORTAL if str(uuid) == revision else Tenant.Source.MANIFEST
    tenant = Tenant.objects.select_for_update().filter(name=name).first() or Tenant(name=name, declared=None)
    is_relabelled = metadata is not None and metadata_diff(tenant, metadata)
    stays_a_manifest = tenant.source == source == Tenant.Source.MANIFEST
    declared = spec.as_written()
    expansion = resolve(declared, tenant, resolved)
    if source == Tenant.Source.PORTAL:
        expansion = replace(expansion, resolved=None)
    is_same = (tenant.declared, tenant.effective) == (declared, expansion.spec.as_written())
    if stays_a_manifest and is_same and not (tenant.held or is_relabelled):
        store_resolved(tenant, expansion)
    else:
        tenant.source, tenant.published_revision, tenant.held = source, uuid, False
        store_revision(CLUSTER_ACTOR, "imported tenant", tenant, declared, expansion, uuid, metadata)
        if source == Tenant.Source.PORTAL:
            tenant.namespaces.update(held=True)
        tenant.quota_requests.in_force().update(is_in_force=False)  # the spec already includes the grants
        # The offboarding may have been cancelled after the backup was made.
        if Offboarding.objects.filter(tenant=tenant).delete()[0]:
            audit(CLUSTER_ACTOR, "cancelled the offboarding of", name, tenant)
    return tenant


@transaction.atomic
def record_uid(tenant: Tenant, uid: str) -> None:
    """A manifest's tenant with a new UID was deleted meanwhile, and its name may now be someone else's."""
    if tenant.uid and tenant.source == Tenant.Source.MANIFEST:
        lock_specs()
        revoke_tokens(CLUSTER_ACTOR, tenant, tenant.tokens.all(), "its tenant was deleted and created again")
    tenant.note(uid=uid)


@transaction.atomic
def forget_tenant(tenant: Tenant) -> None:
    audit(CLUSTER_ACTOR, FORGOT_TENANT, tenant.name, tenant, was_child_of(tenant.parent_id))
    tenant.delete()
