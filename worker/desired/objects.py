"""The managed objects of a tenant's namespace, written exactly as the API server stores them."""

from collections.abc import Iterable, Mapping

from enforcement.policy.tenant import Principal, Tenant
from tenants.cluster.resources import LIMIT_RANGES, NETWORK_POLICIES, RESOURCE_QUOTAS, ROLE_BINDINGS, Resource
from tenants.config import config
from tenants.labels import MANAGED_BY, MANAGER, TENANT, Object, managed_labels
from tenants.spec import quantity
from tenants.spec.people import OWNER_ROLE, service_account_of
from tenants.spec.quotas import QuotaItem
from tenants.spec.tenant import TenantSpec
from worker.desired.copies import source_readers, source_roles

RBAC_GROUP = "rbac.authorization.k8s.io"
POLICY_COUNT = f"count/{NETWORK_POLICIES.qualified}"
ENVIRONMENT_QUOTA = "allotment.environment"
SELECTOR = f"{TENANT},{MANAGED_BY}={MANAGER}"  # selects every tenant's managed objects

Inventory = dict[tuple[Resource, str], Object]
"""Objects by kind and name."""


def quota_name(index: int) -> str:
    return f"allotment.quota-{index}"


def _subject(principal: Principal) -> Object:
    kind, name = principal
    if kind == "User" and (account := service_account_of(name)) and all(account):
        return {"kind": "ServiceAccount", "name": account[1], "namespace": account[0]}
    return {"kind": kind, "apiGroup": RBAC_GROUP, "name": name}


def rbac_rule(resource: Resource, verbs: str, names: Iterable[str] = (), subresource: str = "") -> Object:
    plural = f"{resource.plural}/{subresource}" if subresource else resource.plural
    rule = {"apiGroups": [resource.group], "resources": [plural], "verbs": verbs.split()}
    return rule | ({"resourceNames": list(names)} if names else {})


def binding(role: str, principals: Iterable[Principal]) -> Object:
    return {
        "roleRef": {"apiGroup": RBAC_GROUP, "kind": "ClusterRole", "name": role},
        "subjects": [_subject(each) for each in sorted(set(principals))],
    }


def _principals_by_role(tenant: Tenant, namespace: str) -> dict[str, list[Principal]]:
    by_role: dict[str, list[Principal]] = {}
    for each in tenant.spec.role_assignments():
        if each.covers(namespace, tenant.environment):
            by_role.setdefault(each.role, []).append(each.principal)
    return by_role


def _quota(item: QuotaItem, room: Mapping[str, int]) -> Object:
    spec = item.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    if item.hard:
        spec["hard"] = {key: quantity.canonical(text) for key, text in item.hard.items()}
    for key in filter(room.get, item.hard):
        raised = quantity.parse(item.hard[key]) + room[key] * quantity.ONE
        spec["hard"][key] = quantity.canonical(quantity.render(raised, like="1"))
    return {"spec": spec}


def _room(spec: TenantSpec, quotas: int, default_policies: int) -> dict[str, int]:
    """How far to raise the limits on the kinds that we write, so that our own objects are not refused.

    Otherwise a child could keep an ancestor's limit range out of its namespaces, with a count of zero.
    """
    above = [each.spec for each in spec.ancestors]
    room = {POLICY_COUNT: default_policies}
    if any(each.network_policies.items for each in above):
        room[POLICY_COUNT] += len(spec.network_policies.items)
    if any(each.limit_ranges.items for each in above):
        room["count/limitranges"] = len(spec.limit_ranges.items)
    if any(map(_per_namespace, above)):
        room |= dict.fromkeys(("resourcequotas", "count/resourcequotas"), quotas)
    return room


def _per_namespace(ancestor: TenantSpec) -> list[QuotaItem]:
    """Its shared limits get no native quota, since each would cost the API server a write per pod."""
    return ancestor.resource_quotas.items if ancestor.resource_quotas.scope == "Namespace" else []


def _quota_items(tenant: Tenant, namespace: str) -> dict[str, QuotaItem]:
    spec = tenant.spec
    items = {quota_name(index): item for index, item in enumerate(spec.resource_quotas.items)}
    for name, above in spec.ancestors:
        items |= {f"{quota_name(index)}.{name}": item for index, item in enumerate(_per_namespace(above))}
    if hard := spec.environment(tenant.environment).hard:
        items[ENVIRONMENT_QUOTA] = QuotaItem.model_construct(hard=hard)
    if cap := spec.namespace_options.caps.get(namespace):
        items["allotment.cap"] = QuotaItem.model_construct(hard=cap.hard)
    return items


def inventory(tenant: str, namespace: str, bodies: Inventory) -> Inventory:
    place = {"namespace": namespace} if namespace else {}
    return {
        (resource, name): {"metadata": {"name": name, **place, "labels": managed_labels(tenant)}, **body}
        for (resource, name), body in bodies.items()
    }


def _quotas(tenant: Tenant, namespace: str, default_policies: int) -> Inventory:
    items = _quota_items(tenant, namespace)
    room = _room(tenant.spec, len(items), default_policies)
    return {(RESOURCE_QUOTAS, name): _quota(item, room) for name, item in items.items()}


def managed_quotas(tenant: Tenant, namespace: str) -> Inventory | None:
    """The ResourceQuotas alone. None if one of their limits depends on the namespace's default policies."""
    bodies = _quotas(tenant, namespace, 0)
    if any(POLICY_COUNT in each["spec"].get("hard", ()) for each in bodies.values()):
        return None
    return inventory(tenant.name, namespace, bodies)


def managed_objects(tenant: Tenant, namespace: str, default_policies: Mapping[str, Object]) -> Inventory:
    """`tenant` must be the tenant as it applies to that namespace."""
    spec = tenant.spec
    bodies: Inventory = {(NETWORK_POLICIES, name): {"spec": each} for name, each in default_policies.items()}
    bodies |= _quotas(tenant, namespace, len(default_policies))
    for index, limit_range in enumerate(spec.limit_ranges.items):
        bodies[LIMIT_RANGES, f"allotment.limits-{index}"] = {"spec": limit_range.native()}
    for index, policy in enumerate(spec.network_policies.items):
        bodies[NETWORK_POLICIES, f"allotment.network-{index}"] = {"spec": policy.native()}
    for role, principals in _principals_by_role(tenant, namespace).items():
        name = "allotment.owners" if role == OWNER_ROLE else f"allotment:{role}"
        bodies[ROLE_BINDINGS, name] = binding(role, principals)
    for name, role in source_roles(tenant, namespace).items():
        bodies[ROLE_BINDINGS, name] = binding(role, source_readers(config()))
    return inventory(tenant.name, namespace, bodies)
