"""The registries, hostnames and classes that a namespace may use, for its page and for REST."""

import time

from pydantic import Field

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
    set_by: str | None = Field(None, exclude_if=lambda name: name is None)
    """The ancestor that sets the list. It is missing for the tenant's own."""


def allowances(spec: TenantSpec, namespace: str) -> list[Allowance]:
    """Each list of an ancestor gets an entry of its own, since a value must be in all of them."""
    levels = [("", spec), *spec.ancestors]
    found: list[Allowance] = []
    for entries in zip(*(_own_allowances(level, namespace) for _, level in levels), strict=True):
        found += [
            each.model_copy(update={"set_by": whose or None})
            for (whose, _), each in zip(levels, entries, strict=True)
            if each.allowed is not None
        ] or entries[:1]
    return found


def _own_allowances(spec: TenantSpec, namespace: str) -> list[Allowance]:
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
