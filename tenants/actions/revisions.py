"""Stores a tenant's new revision. Every change of a spec ends here, whatever its origin."""

from uuid import UUID, uuid4

from django.db import connection
from django.db.models import QuerySet

from tenants.actions.base import EditConflictError, ManagedByManifestError, after_commit, audit
from tenants.declared.size import check_size
from tenants.declared.spec import DeclaredSpec
from tenants.manifests.diffs import text_diff
from tenants.manifests.reader import to_yaml
from tenants.manifests.tenant import manifest
from tenants.models import ApiToken, CreatorGrant, Grant, Offboarding, Tenant
from tenants.models.tenant import prefetch_ancestors
from tenants.permissions import Actor, AnyActor
from tenants.queries.expansion import Expansion, expand, for_manifest
from tenants.queries.resolution import resolve
from tenants.runtime.queue import Lane, Task
from tenants.spec.base import STORED
from tenants.spec.common import Metadata
from tenants.spec.errors import FieldError, InvalidError
from tenants.spec.merging import Spec
from tenants.spec.tenant import TenantSpec

_SPECS_LOCK = 0xA1107

_ACCESS = ("owners", "members", "additionalRoleBindings", "environments", "cordoned", "parent")


def lock_specs() -> None:
    """Serializes edits until the transaction ends, or a tenant could be saved over a plan's old values."""
    lock_until_commit(_SPECS_LOCK)


def lock_until_commit(number: int) -> None:
    """SQLite needs no lock, because it allows only one writer at a time."""
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SET LOCAL lock_timeout = '20s'")  # as long as SQLite waits
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [number])


def spec_yaml(spec: object) -> str:
    # The model restores the order of fields, which PostgreSQL does not keep in JSON.
    return to_yaml(DeclaredSpec.model_validate(spec, context=STORED).as_written()) if spec else ""


def spec_diff(before: object, after: object) -> str:
    return "" if before == after else text_diff(spec_yaml(before), spec_yaml(after))


def metadata_diff(tenant: Tenant, metadata: Metadata) -> str:
    def text(labels: Spec, annotations: Spec) -> str:
        parts = {"labels": dict(sorted(labels.items())), "annotations": dict(sorted(annotations.items()))}
        return "".join(to_yaml({name: part}) for name, part in parts.items() if part)

    return text_diff(text(tenant.labels, tenant.annotations), text(metadata.labels, metadata.annotations))


def store_revision(
    actor: AnyActor,
    action: str,
    tenant: Tenant,
    declared: Spec,
    expansion: Expansion,
    uuid: UUID | None = None,
    metadata: Metadata | None = None,
) -> str:
    """Call this after `lock_specs`. Returns the declared spec's diff, or else the effective spec's."""
    spec = expansion.spec
    diff = spec_diff(tenant.declared, declared) or spec_diff(tenant.effective, spec.as_written())
    if metadata is not None:
        diff = "\n".join(filter(None, (metadata_diff(tenant, metadata), diff)))
        tenant.labels, tenant.annotations = metadata.labels, metadata.annotations
    tenant.declared, tenant.effective, tenant.plan = declared, spec.as_written(), expansion.plan
    tenant.revision, tenant.spec, tenant.publish_error = uuid or uuid4(), spec, ""
    tenant.resolved, tenant.parent_id = expansion.resolved, spec.parent
    tenant.save()
    prefetch_ancestors([tenant])
    revision, _ = tenant.revisions.get_or_create(
        uuid=tenant.revision, defaults={"declared": tenant.declared, "effective": tenant.effective}
    )
    tenant.teams.set(expansion.teams)
    tenant.grants.all().delete()
    people = {each.principal: False for each in spec.members} | {each.principal: True for each in spec.owners}
    Grant.objects.bulk_create(
        Grant(tenant=tenant, kind=kind, name=name, is_owner=owns) for (kind, name), owns in people.items()
    )
    tenant.creator_grants.all().delete()
    creators = {each.principal for _, each in spec.creators()}
    CreatorGrant.objects.bulk_create(
        CreatorGrant(tenant=tenant, kind=kind, name=name) for kind, name in creators
    )
    audit(actor, action, tenant.name, tenant, diff, revision)
    # Otherwise they would work again in the next environment of that name.
    orphaned = tenant.tokens.exclude(environment__in=spec.environments)
    revoke_tokens(actor, tenant, orphaned, "its environment was removed")
    return diff


def revoke_tokens(actor: AnyActor, tenant: Tenant, tokens: QuerySet[ApiToken], reason: str) -> None:
    for token in tokens.select_related("user"):
        audit(actor, "revoked token", f"{token} for {token.user}", tenant, reason)
        token.delete()


def _undoes_offboarding(tenant: Tenant, spec: TenantSpec) -> bool:
    means_to_stay = spec.prevent_deletion or (tenant.spec.cordoned and not spec.cordoned)
    return means_to_stay and Offboarding.objects.filter(tenant=tenant).exists()


def revise(
    actor: AnyActor, action: str, tenant: Tenant, declared: Spec, metadata: Metadata | None = None
) -> str:
    """Stores and publishes a change that the caller has checked. Returns its diff.

    Refuses to edit a tenant that a manifest manages, or to undo the cordon of an offboarding.
    """
    expansion = expand(declared, tenant)
    if tenant.source == Tenant.Source.MANIFEST:
        edited = manifest(tenant.name, for_manifest(declared, tenant), metadata=metadata or tenant.metadata)
        raise ManagedByManifestError(tenant.name, to_yaml(edited))
    if tenant.pk and _undoes_offboarding(tenant, expansion.spec):
        raise EditConflictError(f"tenant {tenant.name} is being offboarded. Cancel that first")
    before = tenant.effective or {}
    check_size(before, expansion.spec.as_written())
    diff = store_revision(actor, action, tenant, declared, expansion, metadata=metadata)
    _publish(tenant, before)
    return diff


def _publish(tenant: Tenant, before: Spec) -> None:
    may_revoke = any(before.get(field) != tenant.effective.get(field) for field in _ACCESS)
    after_commit(Task.PUBLISH, tenant.name, Lane.URGENT if may_revoke else Lane.ROUTINE)


def store_resolved(tenant: Tenant, expansion: Expansion) -> None:
    """For a change to a manifest's plan or teams that leaves the effective spec as it is."""
    if tenant.resolved != expansion.resolved:
        tenant.plan, tenant.resolved, tenant.published_revision = expansion.plan, expansion.resolved, None
        tenant.save(update_fields=["plan", "resolved", "published_revision"])
        tenant.teams.set(expansion.teams)
        _publish(tenant, tenant.effective)


def _resolve_again(actor: Actor, action: str, tenant: Tenant) -> str:
    """A tenant that had a problem already blocks no change, since only its manifest may solve that."""
    before, expansion = tenant.effective, resolve(tenant.declared, tenant)
    if not tenant.problems and (problems := (expansion.resolved or {}).get("problems")):
        raise InvalidError(FieldError("", each) for each in problems)
    if expansion.spec.as_written() == before:
        store_resolved(tenant, expansion)
        return ""
    diff = store_revision(actor, action, tenant, tenant.declared, expansion)
    _publish(tenant, before)
    return diff


def expand_again(actor: Actor, action: str, tenants: list[Tenant]) -> dict[str, str]:
    """Updates tenants after a change to their plan or team. Returns the diff of each one that changed."""
    diffs, errors = {}, []
    for tenant in tenants:
        try:
            if tenant.source == Tenant.Source.MANIFEST:
                if diff := _resolve_again(actor, action, tenant):
                    diffs[tenant.name] = diff
            elif expand(tenant.declared, tenant).spec.as_written() != tenant.effective:
                diffs[tenant.name] = revise(actor, action, tenant, tenant.declared)
        except InvalidError as error:
            errors += [FieldError("", f"in tenant {tenant.name}, {each}") for each in error.errors]
    if errors:
        raise InvalidError(errors)
    return diffs
