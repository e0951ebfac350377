"""Checks that depend on who is writing: a cordoned tenant, and the objects that Allotment manages."""

from enforcement.admission.cache import AdmissionCache
from enforcement.admission.request import Caller, Request
from enforcement.policy.counted_kinds import RUNTIME_KINDS
from enforcement.policy.tenant import Tenant
from tenants.cluster.resources import MANAGED_KINDS
from tenants.config import config
from tenants.labels import MANAGED_NAME_PREFIXES, is_managed, name_of
from tenants.spec.people import service_account_of

EVENTS = ("events", "events.events.k8s.io")
CONTROL_PLANE_USERS = ("system:kube-controller-manager", "system:kube-scheduler", "system:apiserver")
CONTROL_PLANE_PREFIXES = ("system:node:", "system:serviceaccount:kube-system:")

_EVERYONE = {("Group", "system:authenticated"), ("Group", "system:serviceaccounts")}
_MANAGED_KINDS = {each.qualified: each.kind for each in MANAGED_KINDS}


def cordon_message(tenant: str) -> str:
    return f"it is cordoned, so nothing in it can be changed. See {config().tenant_url(tenant)}"


def _is_named_in(tenant: Tenant, caller: Caller) -> bool:
    return not (caller.principals - _EVERYONE).isdisjoint(each.principal for each in tenant.spec.subjects())


def cordon_violation(tenant: Tenant, request: Request, cache: AdmissionCache) -> str | None:
    """A cordon blocks the tenant's people, its service accounts and anyone they bound, but no controller."""
    if not tenant.spec.cordoned:
        return None
    username = request.caller.username
    if username in CONTROL_PLANE_USERS or username.startswith(CONTROL_PLANE_PREFIXES):
        return None
    account = service_account_of(username)
    # Running workloads need their leases, endpoints, events and status updates.
    if account and (request.resource in RUNTIME_KINDS + EVENTS or request.subresource == "status"):
        return None
    own_tenant = cache.tenant_of(account[0]) if account else None
    is_deployer = username in config().deployers
    is_insider = own_tenant == tenant.name or is_deployer or _is_named_in(tenant, request.caller)
    # Some controllers are Users, such as EKS's node manager. Their cluster-wide rights identify them,
    # since no owner can grant those.
    if not is_insider and (own_tenant == "" or cache.may_everywhere(request)):
        return None
    return cordon_message(tenant.name)


def managed_object_violation(tenant: Tenant, request: Request) -> str | None:
    kind = _MANAGED_KINDS.get(request.resource)
    if kind is None or request.subresource:
        return None
    if request.old is not None and is_managed(request.old):
        where = config().tenant_url(tenant.name)
        return f"{kind} {name_of(request.old)} is managed by Allotment. An admin can change it at {where}"
    if request.obj is None:
        return None
    if is_managed(request.obj):
        return "the label app.kubernetes.io/managed-by=allotment is reserved"
    if request.old is None and name_of(request.obj).startswith(MANAGED_NAME_PREFIXES):
        return f"names that start with {' or '.join(map(repr, MANAGED_NAME_PREFIXES))} are reserved"
    return None
