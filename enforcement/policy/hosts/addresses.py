"""Reads the hosts and paths of Ingresses and of the Gateway API's objects."""

from collections.abc import Iterator

from tenants.cluster.resources import GATEWAY_GROUP, GATEWAYS, GRPC_ROUTES, HTTP_ROUTES, INGRESSES
from tenants.labels import Object

ANY_HOST = ""
WITH_LISTENERS = {GATEWAYS.qualified: GATEWAYS.kind, f"listenersets.{GATEWAY_GROUP}": "ListenerSet"}
_ROUTES = {each.qualified: each.kind for each in (HTTP_ROUTES, GRPC_ROUTES)}
_ROUTES[f"tlsroutes.{GATEWAY_GROUP}"] = "TLSRoute"
KINDS = {INGRESSES.qualified: INGRESSES.kind, **WITH_LISTENERS, **_ROUTES}
WITH_HOSTNAMES = tuple(KINDS)


def _served(resource: str, spec: Object) -> Iterator[str]:
    if resource in WITH_LISTENERS:
        for listener in spec.get("listeners") or ():
            if listener.get("protocol") not in ("TCP", "UDP"):
                yield listener.get("hostname", ANY_HOST)
    elif resource in _ROUTES:
        # A route for a service mesh is attached to a Service, and hostnames mean nothing to it.
        is_mesh = all(each.get("kind") == "Service" for each in spec.get("parentRefs") or [{}])
        yield from spec.get("hostnames") or ([] if is_mesh else [ANY_HOST])
    else:
        yield from (rule.get("host", ANY_HOST) for rule in spec.get("rules") or [{}])


def _tls_hosts(resource: str, spec: Object) -> Iterator[str]:
    if resource == INGRESSES.qualified:
        yield from (host for tls in spec.get("tls") or () for host in tls.get("hosts") or ())


def hostnames_of(resource: str, spec: Object) -> list[str]:
    return list(dict.fromkeys(map(str.lower, (*_served(resource, spec), *_tls_hosts(resource, spec)))))


def claimed_hosts(resource: str, spec: Object) -> set[str]:
    """The hosts whose traffic the object takes. An Ingress with no host matches all, and so claims `*`."""
    # Without a hostname, a route has its listener's, and a listener has only its own Gateway's traffic.
    hosts = (host or ("*" if resource == INGRESSES.qualified else "") for host in _served(resource, spec))
    # Many tenants can name one wildcard certificate, each for hosts of its own.
    exact = (host for host in _tls_hosts(resource, spec) if not host.startswith("*"))
    return {host.lower() for host in (*hosts, *exact) if host}


def _pairs(resource: str, spec: Object) -> Iterator[tuple[str, str]]:
    if resource == INGRESSES.qualified:
        for rule in spec.get("rules") or ():
            for path in (rule.get("http") or {}).get("paths") or [{}]:
                yield rule.get("host") or "*", path.get("path", "")
    elif resource == HTTP_ROUTES.qualified:
        matches = [match for rule in spec.get("rules") or [{}] for match in rule.get("matches") or [{}]]
        for host in spec.get("hostnames") or ():
            yield from ((host, (match.get("path") or {}).get("value", "")) for match in matches)


def addresses_of(resource: str, spec: Object) -> set[str]:
    """Each host and path, such as `app.example.com/api`. A trailing slash is ignored."""
    return {f"{host.lower()}/{path.strip('/')}" for host, path in _pairs(resource, spec)}
