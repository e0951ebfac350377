"""The NetworkPolicies that keep other tenants out of a namespace by default.

NetworkPolicies are additive, so these allow traffic only to pods that no other policy isolates. Otherwise
they would reopen what an owner or the spec has closed.
"""

import hashlib
import json
from collections.abc import Collection, Iterable
from itertools import islice
from typing import NamedTuple

from enforcement.policy.tenant import Tenant
from tenants.labels import TENANT, Object
from tenants.spec.tenant import TenantSpec
from worker.desired.selectors import Selector, narrowed, native_selector, requirements_of, without
from worker.desired.traffic import Port, Traffic, published

ISOLATION = "allotment.isolation"

# Owners control the input, so the work and the result are bounded. Past a bound, less traffic is allowed.
MOST_SELECTOR_VALUES = 500
MOST_SELECTORS = 50
MOST_PUBLISHED = 100

_OUTSIDE = [{"ipBlock": {"cidr": cidr}} for cidr in ("0.0.0.0/0", "::/0")]


class Isolation(NamedTuple):
    policies: dict[str, Object]
    """Policy specs by name. Writing them in this order never interrupts traffic that stays allowed."""
    is_complete: bool = True
    """False when a limit has left some pods with less traffic than they should get."""


def unisolated_pods(spec: TenantSpec, traffic: Iterable[Traffic]) -> tuple[list[Selector], bool]:
    """Selectors for the pods that no spec or owner policy isolates, and whether they cover all of those."""
    native = [each.native()["podSelector"] for each in spec.network_policies.items if each.isolates_ingress]
    native += [each.isolates for each in traffic if each.isolates is not None]
    distinct = {json.dumps(each, sort_keys=True): each for each in native}
    isolated = [requirements_of(distinct[text]) for text in sorted(distinct)]
    if [] in isolated:
        return [], True
    if sum(len(values.listed) for each in isolated for _, values in each) > MOST_SELECTOR_VALUES:
        return [], False
    rest: list[Selector] = [{}]
    is_complete = True
    for other in isolated:
        rest = list(islice((part for each in rest for part in without(each, other)), MOST_SELECTORS + 1))
        is_complete = is_complete and len(rest) <= MOST_SELECTORS
        del rest[MOST_SELECTORS:]
    return rest, is_complete


def ingress_policy(prefix: str, selector: Selector, rule: Object | None) -> tuple[str, Object]:
    """A policy's name and spec. The name hashes the selector, so a new policy can exist beside the old."""
    spec: Object = {"podSelector": native_selector(selector), "policyTypes": ["Ingress"]}
    digest = hashlib.sha256(json.dumps(spec).encode()).hexdigest()[:10]
    return f"{prefix}-{digest}" if selector else prefix, spec | ({} if rule is None else {"ingress": [rule]})


def _from_inside(tenant: Tenant) -> Object:
    tenants = sorted({tenant.name, *tenant.spec.network_policies.allowed_tenants})
    requirements = ({"operator": "In", "values": tenants}, {"operator": "DoesNotExist"})
    selectors = ({"matchExpressions": [{"key": TENANT, **each}]} for each in requirements)
    return {"from": [{"namespaceSelector": each} for each in selectors]}


def _from_outside(rest: list[Selector], traffic: Collection[Traffic]) -> tuple[dict[str, Object], bool]:
    opened: dict[frozenset[object], tuple[Selector, set[Port]]] = {}
    services = list(islice(published(traffic), MOST_PUBLISHED + 1))
    for labels, ports in services:
        requirements = requirements_of({"matchLabels": labels})
        for selector in filter(None, (narrowed(each, requirements) for each in rest)):
            opened.setdefault(frozenset(selector.items()), (selector, set()))[1].update(ports)
    policies: dict[str, Object] = {}
    for selector, ports in islice(opened.values(), MOST_PUBLISHED):
        listed = [{"protocol": protocol, "port": port} for protocol, port in sorted(ports, key=str)]
        name, spec = ingress_policy("allotment.published", selector, {"from": _OUTSIDE, "ports": listed})
        policies[name] = spec
    return policies, max(len(services), len(opened)) <= MOST_PUBLISHED


def isolation(tenant: Tenant, traffic: Collection[Traffic]) -> Isolation:
    if not tenant.spec.network_policies.isolates_by_default:
        return Isolation({})
    rest, has_all_pods = unisolated_pods(tenant.spec, traffic)
    policies, has_all_services = _from_outside(rest, traffic)
    policies.update(ingress_policy(ISOLATION, each, _from_inside(tenant)) for each in rest)
    if ISOLATION not in policies:
        # A deny-all policy keeps pods isolated between the deletion of an owner's policy and our next pass.
        policies.update([ingress_policy(ISOLATION, {}, None)])
    return Isolation(policies, has_all_pods and has_all_services)
