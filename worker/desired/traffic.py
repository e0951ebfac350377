"""Extracts from a namespace's objects which pods they isolate, and which they publish to the outside."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tenants.cluster.resources import (
    GRPC_ROUTES,
    HTTP_ROUTES,
    INGRESSES,
    NETWORK_POLICIES,
    SERVICES,
    Resource,
)
from tenants.labels import Object, name_of

ROUTING = (INGRESSES, HTTP_ROUTES, GRPC_ROUTES)

Port = tuple[str, int | str]
"""A protocol, and a pod's port by number or name."""


class Service(NamedTuple):
    name: str
    selector: dict[str, str]
    ports: tuple[tuple[str, int, Port], ...]
    """Each port's name, number and target."""
    is_external: bool


class Traffic(NamedTuple):
    """The part of one object that default isolation depends on. The watcher caches only this."""

    namespace: str
    isolates: Object | None = None
    """A network policy's pod selector."""
    service: Service | None = None
    backends: tuple[tuple[str, int | str], ...] = ()
    """The Services of this namespace that a route leads to, each with a port's number or name."""


def _service(obj: Object) -> Service:
    spec = obj["spec"]
    ports = tuple(
        (each.get("name", ""), each["port"], (each["protocol"], each["targetPort"]))
        for each in spec.get("ports") or ()
    )
    is_external = spec["type"] in ("NodePort", "LoadBalancer") or bool(spec.get("externalIPs"))
    return Service(name_of(obj), spec.get("selector") or {}, ports, is_external)


def _backends(resource: Resource, spec: Object, namespace: str) -> Iterator[tuple[str, int | str]]:
    rules = spec.get("rules") or ()
    if resource is INGRESSES:
        paths = (path for rule in rules for path in (rule.get("http") or {}).get("paths") or ())
        for backend in (spec.get("defaultBackend") or {}, *(path["backend"] for path in paths)):
            if service := backend.get("service"):
                yield service["name"], service["port"].get("number") or service["port"].get("name", "")
    # A route whose parents are all Services belongs to a service mesh, and publishes nothing.
    elif any(each.get("kind") != "Service" for each in spec.get("parentRefs") or ()):
        for backend in (each for rule in rules for each in rule.get("backendRefs") or ()):
            if backend.get("kind", "Service") == "Service" and backend.get("namespace") in (None, namespace):
                yield backend.get("name", ""), backend.get("port", 0)


def traffic_of(resource: Resource, obj: Object) -> Traffic:
    namespace, spec = obj["metadata"]["namespace"], obj.get("spec") or {}
    if resource is NETWORK_POLICIES:
        isolates = "Ingress" in spec["policyTypes"]
        return Traffic(namespace, isolates=spec.get("podSelector", {}) if isolates else None)
    if resource is SERVICES:
        return Traffic(namespace, service=_service(obj))
    return Traffic(namespace, backends=tuple(dict.fromkeys(_backends(resource, spec, namespace))))


def published(traffic: Iterable[Traffic]) -> Iterator[tuple[dict[str, str], set[Port]]]:
    """The pods behind each Service that is reached from outside the cluster, and their ports."""
    traffic = list(traffic)
    routed = {backend for each in traffic for backend in each.backends}
    for service in sorted((each.service for each in traffic if each.service), key=lambda each: each.name):
        ports = {
            target
            for name, number, target in service.ports
            if service.is_external or not routed.isdisjoint([(service.name, name), (service.name, number)])
        }
        if ports and service.selector:
            yield service.selector, ports
