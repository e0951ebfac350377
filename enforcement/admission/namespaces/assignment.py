"""Chooses the tenant of a new namespace, and refuses when the choice is ambiguous."""

from collections.abc import Collection

from enforcement.admission.namespaces.creators import with_environment
from enforcement.admission.request import Caller
from enforcement.admission.verdict import RefusalError
from enforcement.policy.tenant import Tenant
from tenants.config import config
from tenants.labels import TENANT
from tenants.spec.namespaces import longest_prefix


def has_prefix(namespace: str, tenant: str) -> bool:
    return namespace == tenant or namespace.startswith(f"{tenant}-")


def not_an_owner(caller: Caller, tenant: str) -> RefusalError:
    """The message is the same whether the tenant is someone else's or does not exist."""
    return RefusalError(f"{caller.username} does not own a tenant named {tenant}. See {config().public_url}/")


def choose_tenant(namespace: str, caller: Caller, owned: Collection[str]) -> str | None:
    """For a namespace with no tenant label. None leaves it outside all tenants."""
    if len(owned) == 1:
        return next(iter(owned))
    if matching := longest_prefix(namespace, owned.__contains__):
        return matching
    if owned:
        raise RefusalError(
            f"{caller.username} owns several tenants: {', '.join(sorted(owned))}. "
            f"Start the name with one of them and a dash, or set the label {TENANT}"
        )
    tenant_users = config().tenant_user_groups
    if tenant_users and set(tenant_users).isdisjoint(caller.groups):
        return None
    raise RefusalError(
        f"{caller.username} owns no tenant, so cannot create namespaces. See {config().public_url}/"
    )


def choose_among(namespace: str, environment: str, caller: Caller, theirs: Collection[Tenant]) -> str | None:
    """As `choose_tenant`, for someone who may also be a creator. A tenant that they own comes first."""
    owned = [each.name for each in theirs if each.is_owned_by(caller.principals)]
    if len(owned) == len(theirs):
        return choose_tenant(namespace, caller, owned)
    if matching := longest_prefix(namespace, {each.name for each in theirs}.__contains__):
        return matching
    fitting = [each.name for each in with_environment(theirs, caller, environment) or theirs]
    if owned := [name for name in owned if name in fitting]:
        return choose_tenant(namespace, caller, owned)
    if fitting[1:]:
        raise RefusalError(
            f"{caller.username} is a creator in several tenants: {', '.join(sorted(fitting))}. "
            f"Start the name with one of them and a dash, or set the label {TENANT}"
        )
    return fitting[0]
