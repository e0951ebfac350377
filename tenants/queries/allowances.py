"""The registries, hostnames and classes that a namespace may use, for its page and for REST."""

import time

from tenants.queries.lookups import Record
from tenants.spec.allow_lists import AllowList
from tenants.spec.tenant import TenantSpec


class Allowance(Record):
    what: str
    allowed: list[str] | None
    """Null where anything may be used."""
    default: str | None = None
    mode: str | None = None
    """Enforce, Warn or Audit."""


def allowances(spec: TenantSpec, namespace: str) -> list[Allowance]:
    ingress = spec.ingress_options
    lists: list[tuple[str, str, AllowList | None]] = [
        ("Registries", "containerRegistries", spec.container_registries),
        ("Hostnames", "ingressOptions", ingress.allowed_hostnames),
        ("Ingress classes", "ingressOptions", ingress.allowed_classes),
        ("Gateway classes", "gatewayOptions", spec.gateway_options.allowed_classes),
        ("Storage classes", "storageClasses", spec.storage_classes),
        ("Priority classes", "priorityClasses", spec.priority_classes),
        ("Runtime classes", "runtimeClasses", spec.runtime_classes),
    ]
    found = []
    for what, rule, listed in lists:
        mode = spec.mode_of(rule, namespace, time.time())
        if listed is None or mode is None:
            found.append(Allowance(what=what, allowed=None))
        else:
            allowed, default = list(dict.fromkeys(listed.descriptions())), getattr(listed, "default", None)
            found.append(Allowance(what=what, allowed=allowed, default=default, mode=mode))
    return found
