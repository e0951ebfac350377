"""A namespace's copies and objects with their last reported state, and warnings about their sources."""

from collections.abc import Iterator
from typing import Literal

from tenants.manifests.copies import all_copies, entries_for, may_copy_from, not_a_source
from tenants.models import Namespace
from tenants.queries.lookups import Record
from tenants.spec.copies import Copy
from tenants.spec.errors import FieldError
from tenants.spec.tenant import TenantSpec


class CopyState(Record):
    kind: str
    name: str
    """Both are empty for a problem that all the entries have."""
    source: str = ""
    """The namespace that a copy comes from. Empty for one of the spec's objects."""
    image_pull_secret: bool = False
    state: Literal["ready", "applying", "failed"]
    problem: str = ""


def copies_in(namespace: Namespace) -> list[CopyState]:
    """Also lists what is in no entry but has a problem, such as an object that could not be pruned."""
    tenant, status = namespace.tenant, namespace.tenant.reported
    problems = {
        (each.kind, each.name): each.problem for each in status.copies if namespace.name in each.namespaces
    }
    is_current = tenant.condition is not None and namespace.name in status.namespaces
    is_settled = is_current and all(each.name != namespace.name for each in status.unready)
    is_ready = is_settled and ("", "") not in problems
    found = []
    for entry in entries_for(tenant.spec, tenant.name, namespace.name, namespace.environment):
        _, kind, name = entry.identity
        problem = problems.pop((kind, name), "")
        found.append(
            CopyState(
                kind=kind,
                name=name,
                source=entry.source if isinstance(entry, Copy) else "",
                image_pull_secret=isinstance(entry, Copy) and entry.image_pull_secret,
                state="failed" if problem else "ready" if is_ready else "applying",
                problem=problem,
            )
        )
    others = (
        CopyState(kind=kind, name=name, state="failed", problem=text)
        for (kind, name), text in problems.items()
    )
    return [*found, *others]


def closed_sources(tenant: str, spec: TenantSpec) -> Iterator[FieldError]:
    """Only warnings, since the tenant may get the namespace later. The worker checks again at every copy."""
    copies = list(all_copies(spec))
    sources = Namespace.objects.filter(name__in={each.source for _, each in copies})
    owners = dict(sources.values_list("name", "tenant__name"))
    for field, copy in copies:
        if not may_copy_from(tenant, copy.source, owners.get(copy.source)):
            yield FieldError(f"{field}.from", f"nothing is copied while {not_a_source(copy.source)}")
