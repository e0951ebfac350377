"""Shared by the rules on priority, runtime, storage, ingress and gateway classes."""

from collections.abc import Callable, Mapping

from enforcement.policy.rules.base import Case, Default, Findings, Rule
from tenants.cluster import resources as kinds
from tenants.cluster.resources import Resource
from tenants.spec.allow_lists import ClassList
from tenants.spec.errors import echo
from tenants.spec.tenant import TenantSpec

ALLOWED_CLASSES: dict[Resource, Callable[[TenantSpec], ClassList | None]] = {
    kinds.PRIORITY_CLASSES: lambda spec: spec.priority_classes,
    kinds.RUNTIME_CLASSES: lambda spec: spec.runtime_classes,
    kinds.STORAGE_CLASSES: lambda spec: spec.storage_classes,
    kinds.INGRESS_CLASSES: lambda spec: spec.ingress_options.allowed_classes,
    kinds.GATEWAY_CLASSES: lambda spec: spec.gateway_options.allowed_classes,
}


def class_rule(
    name: str,
    resource: str,
    kind: Resource,
    check: Callable[[Case], Findings],
    fill: Callable[[Case], None],
    *,
    on_update: bool = False,
) -> Rule:
    allowed_in = ALLOWED_CLASSES[kind]
    default = Default(lambda spec: (allowed := allowed_in(spec)) and allowed.default, fill, on_update)
    return Rule(name, (resource,), allowed_in, check, default)


def is_allowed(allowed: ClassList, name: str, labels: Callable[[], Mapping[str, str] | None]) -> bool:
    """`labels` returns the class's labels, or None if it is missing. It is called only for a selector."""
    if name == allowed.default or name in allowed.allowed or allowed.matches(name):
        return True
    found = labels() if allowed.has_selector else None
    return found is not None and allowed.selects(found)


def _labels(case: Case, kind: Resource, name: str) -> Mapping[str, str] | None:
    found = case.facts.class_named(kind, name)
    return found.labels if found else None


def check_class(
    case: Case, allowed: ClassList | None, kind: Resource, name: str | None, *, required: bool = False
) -> Findings:
    if allowed is None:
        return
    noun = kind.kind.removesuffix("Class").lower() + " class"
    if not name and required:
        yield "class", f"the {noun} must be set ({allowed.describe()})"
    elif name and not is_allowed(allowed, name, lambda: _labels(case, kind, name)):
        yield f"class {name}", f"the {noun} {echo(name)} is not allowed ({allowed.describe()})"


def fill_class(case: Case, allowed: ClassList | None, kind: Resource, field: str) -> bool:
    """Also replaces the cluster's default class, which Kubernetes has filled in by now. True on a change."""
    name = case.body.get(field)
    if allowed is None or allowed.default in (None, name):
        return False
    if name is not None and not ((found := case.facts.class_named(kind, name)) and found.is_default):
        return False
    case.obj["spec"] = case.body | {field: allowed.default}
    return True
