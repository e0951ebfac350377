"""What an environment's creators may do with namespaces: less than owners, and only in that environment."""

from collections.abc import Collection

from enforcement.admission.request import Caller
from enforcement.admission.verdict import RefusalError
from enforcement.policy.tenant import Tenant
from tenants.labels import ENVIRONMENT
from tenants.spec.environments import outside_their_environments


def environments_of(tenant: Tenant, caller: Caller) -> list[str]:
    """Those to which the caller is confined. Empty for an owner or operator, and for a stranger."""
    if caller.is_operator or tenant.is_owned_by(caller.principals):
        return []
    if caller.token_environment in tenant.spec.environments:
        return [caller.token_environment]
    return tenant.spec.environments_of(caller.principals)


def check_environment(tenant: Tenant, caller: Caller) -> None:
    """The refusal is the same whether the environment is someone else's or does not exist."""
    if (theirs := environments_of(tenant, caller)) and tenant.environment not in theirs:
        raise RefusalError(outside_their_environments(tenant.name, caller.username, theirs))


def unlabelled_environment(tenant: Tenant, caller: Caller) -> str:
    """The environment of a new namespace that names none."""
    theirs = environments_of(tenant, caller)
    if (chosen := tenant.spec.environment_for(theirs)) is None:
        raise RefusalError(
            f"tenant {tenant.name}: {caller.username} is a creator of several environments: "
            f"{', '.join(theirs)}. Set the label {ENVIRONMENT}"
        )
    return chosen


def with_environment(tenants: Collection[Tenant], caller: Caller, name: str) -> list[Tenant]:
    """Those of the caller's tenants in which they may create a namespace of that environment."""
    return [each for each in tenants if name in (environments_of(each, caller) or each.spec.environments)]
