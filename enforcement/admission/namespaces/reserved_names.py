"""Namespace names that are unused but reserved: by a tenant's prefix, or by a role binding."""

import time
from collections.abc import Iterator

from enforcement.admission.cache import AdmissionCache
from enforcement.admission.namespaces.assignment import has_prefix
from enforcement.policy.tenant import Tenant
from tenants.manifests.copies import all_copies
from tenants.spec.namespaces import longest_prefix
from tenants.spec.people import account_namespace
from tenants.spec.tenant import TenantSpec


def _gives_access(cache: AdmissionCache, name: str, tenant: str | None, *, has_own_prefix: bool) -> bool:
    """Whoever creates a namespace controls its service accounts, and so gets what was granted to them."""
    if any(each.name != tenant for each in cache.tenants.with_accounts_in(name)):
        return True
    for binding in (each for bindings in cache.bindings for each in bindings.under(name)):
        granter = (binding.namespace and cache.tenant_of(binding.namespace)) or None
        # A binding in one tenant must not reserve a name that has another tenant's prefix.
        if granter != tenant and not (granter and has_own_prefix):
            return True
    return False


def reserved_name(cache: AdmissionCache, name: str, tenant: str | None) -> Iterator[str]:
    """`tenant` is None outside the tenants. The message does not reveal whose the name is, or why."""
    owner = longest_prefix(name, lambda each: each == tenant or cache.tenants.get(each) is not None)
    # A parent's owners name its children, so a child's prefix proves nothing unless it has the root's too.
    found = cache.tenants.get(owner) if owner else None
    has_own_prefix = bool(owner) and (not found or has_prefix(name, found.lineage_names[-1]))
    if owner not in (None, tenant) or _gives_access(cache, name, tenant, has_own_prefix=has_own_prefix):
        yield f"the name {name} is reserved for someone else, so only an admin can create this namespace"


def _names_in(spec: TenantSpec) -> Iterator[str]:
    """The namespaces that the spec trusts by name. Caps are left out, since they only restrict."""
    yield from (account_namespace(*each.principal) for each in spec.subjects())
    yield from (name for each in spec.members for name in each.namespaces or ())
    yield from (each.source for _, each in all_copies(spec))
    yield from (each.namespace for each in spec.exceptions if time.time() < each.end)


def reserved_from_creators(cache: AdmissionCache, name: str, tenant: Tenant) -> Iterator[str]:
    """The further names that would take a creator beyond its environment, inside its own tenant."""
    granters = {each.namespace for bindings in cache.bindings for each in bindings.under(name)} - {""}
    views = filter(None, map(cache.tenant_for, granters))
    is_bound = any(each.name == tenant.name and each.environment != tenant.environment for each in views)
    if is_bound or name in _names_in(tenant.spec):
        yield f"the name {name} is reserved in this tenant, so only an owner can create this namespace"
