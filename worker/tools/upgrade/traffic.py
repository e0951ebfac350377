"""The traffic between tenants that the default network policies would cut.

The API server does not know who connects to whom, so callers are found by the Services that they name.
"""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from enforcement.policy.templates import stable_name
from tenants.cluster.resources import CONFIG_MAPS, NETWORK_POLICIES, SERVICES, Resource
from tenants.labels import GROUP, Object, name_of
from tenants.spec.tenant import TenantSpec
from worker.desired.isolation import ingress_policy, unisolated_pods
from worker.desired.selectors import Selector
from worker.provision.traffic import owners_policies
from worker.tools.upgrade.live_objects import LiveObjects, everywhere

KEEPS_TRAFFIC = f"{GROUP}/keeps-traffic"

# A lookahead, since `pod.service.namespace` holds two pairs.
_SERVICE_NAME = re.compile(r"(?<![-a-z0-9])(?=([-a-z0-9]{1,63})\.([-a-z0-9]{1,63})(?![-a-z0-9]))")


class Call(NamedTuple):
    caller: str
    """The namespace that connects."""
    callee: str
    evidence: str


def _calls_of(
    live: LiveObjects, services: set[tuple[str, str]], resource: Resource, obj: Object
) -> Iterator[Call]:
    namespace, body = obj["metadata"]["namespace"], obj.get("spec") or obj.get("data") or {}
    who = f"{resource.kind} {namespace}/{stable_name(obj['metadata'])}"
    for service, callee in set(_SERVICE_NAME.findall(json.dumps(body))) & services:
        yield Call(namespace, callee, f"{who} names {service}.{callee}")
    for parent in body.get("parentRefs") or () if "spec" in obj else ():
        if (caller := parent.get("namespace")) in live.tenants:
            yield Call(caller, namespace, f"{who} is attached to {caller}/{parent.get('name')}")


def calls_between_tenants(live: LiveObjects) -> list[Call]:
    services = {(name_of(each), name) for name, found in live.objects.items() for each in found[SERVICES]}
    calls = {
        call
        for found in live.objects.values()
        for resource, objects in found.items()
        for obj in objects
        for call in _calls_of(live, services, resource, obj)
    }
    for obj in everywhere(live.cluster, CONFIG_MAPS):
        if obj["metadata"]["namespace"] in live.tenants:
            calls.update(_calls_of(live, services, CONFIG_MAPS, obj))
    return sorted(each for each in calls if live.tenant_of(each.caller) != live.tenant_of(each.callee))


def open_pods(live: LiveObjects, spec: TenantSpec, namespace: str) -> list[Selector]:
    """Selectors for the pods that anyone can reach today, and that the default would isolate."""
    if not spec.network_policies.isolates_by_default:
        return []
    return unisolated_pods(spec, owners_policies(live.objects[namespace][NETWORK_POLICIES]))[0]


def keeping_traffic(namespace: str, pods: list[Selector]) -> Iterator[Object]:
    """Policies that leave open what is open today, and open nothing else."""
    for name, spec in (ingress_policy("keep-traffic", each, {}) for each in pods):
        metadata = {"name": name, "namespace": namespace, "labels": {KEEPS_TRAFFIC: "true"}}
        yield NETWORK_POLICIES.typed({"metadata": metadata, "spec": spec})
