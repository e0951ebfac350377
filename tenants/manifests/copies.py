"""Which copies and objects a namespace gets, and which of them the installation's settings allow."""

from collections.abc import Iterable, Iterator

from tenants.config import config
from tenants.spec.base import STORED
from tenants.spec.copies import Copy, Entry, TenantObject
from tenants.spec.environments import Environment
from tenants.spec.errors import FieldError
from tenants.spec.tenant import TenantSpec
from tenants.spec.variables import expanded


def entries_for(spec: TenantSpec, tenant: str, namespace: str, environment: str) -> list[Entry]:
    """The environment's entries replace the tenant's of the same kind and name. Variables are filled in."""
    found: dict[tuple[str, str, str], Entry] = {}
    variables = {"tenant": tenant, "namespace": namespace}
    for holder in (spec, spec.environment(environment)):
        found |= {each.identity: each for each in holder.copies}
        for each in holder.objects:
            filled = TenantObject.model_validate(expanded(each.as_written(), variables), context=STORED)
            found[filled.identity] = filled
    return [each for each in found.values() if not (isinstance(each, Copy) and each.source == namespace)]


def all_copies(spec: TenantSpec) -> Iterator[tuple[str, Copy]]:
    """The tenant's and its environments' copies, each with its field."""
    for prefix, holder in _holders(spec):
        yield from ((f"{prefix}.copies[{index}]", each) for index, each in enumerate(holder.copies))


def _holders(spec: TenantSpec) -> list[tuple[str, TenantSpec | Environment]]:
    return [
        ("spec", spec),
        *((f"spec.environments[{name}]", each) for name, each in spec.environments.items()),
    ]


def may_copy_from(tenant: str, source: str, owner: str | None) -> bool:
    """`owner` is the tenant that the source is in. Not even an offered one is open once a tenant has it."""
    return owner == tenant or (owner is None and source in config().source_namespaces)


def not_a_source(source: str) -> str:
    """The same words whether the namespace is missing or another tenant's."""
    return f"{source} is neither one of the tenant's namespaces nor one that the installation offers"


def kind_not_listed(obj: TenantObject) -> str:
    return (
        f"the installation does not list the kind {obj.kind}; an admin can add it to the chart's objectKinds"
    )


def is_listed(obj: TenantObject, kinds: Iterable[str]) -> bool:
    """Only the cluster knows a kind's plural, so this looks for one that begins like the kind."""
    stem, listed = obj.kind.lower()[:-1], (each.partition(".") for each in kinds)
    return any(plural.startswith(stem) and group == obj.group for plural, _, group in listed)


def unlisted_kinds(spec: TenantSpec) -> Iterator[FieldError]:
    for prefix, holder in _holders(spec):
        for index, obj in enumerate(holder.objects):
            if not is_listed(obj, config().object_kinds):
                yield FieldError(f"{prefix}.objects[{index}].kind", kind_not_listed(obj))
