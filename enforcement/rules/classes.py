"""What the rules on priority, runtime, storage, ingress and gateway classes share."""

from enforcement.rules.base import Case, Findings
from tenants.cluster.resources import Resource
from tenants.spec.allow_lists import ClassList
from tenants.spec.errors import echo


def _is_allowed(case: Case, allowed: ClassList, kind: Resource, name: str) -> bool:
    if name == allowed.default or name in allowed.allowed or allowed.matches(name):
        return True
    found = case.facts.class_named(kind, name) if allowed.has_selector else None
    return found is not None and allowed.selects(found.labels)


def check_class(
    case: Case, allowed: ClassList | None, kind: Resource, name: str | None, *, required: bool = False
) -> Findings:
    if allowed is None:
        return
    noun = kind.kind.removesuffix("Class").lower() + " class"
    if not name and required:
        yield "class", f"the {noun} must be set ({allowed.describe()})"
    elif name and not _is_allowed(case, allowed, kind, name):
        yield f"class {name}", f"the {noun} {echo(name)} is not allowed ({allowed.describe()})"


def fill_class(case: Case, allowed: ClassList | None, kind: Resource, field: str) -> bool:
    """Kubernetes has already filled in its own default, which looks just like a choice. True on a change."""
    name = case.body.get(field)
    if allowed is None or allowed.default in (None, name):
        return False
    if name is not None and not ((found := case.facts.class_named(kind, name)) and found.is_default):
        return False
    case.obj["spec"] = case.body | {field: allowed.default}
    return True
