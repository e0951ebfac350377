"""Checks an owner's edit of a tenant's copies."""

from collections.abc import Collection, Iterator

from tenants.config import config
from tenants.declared.copies import holder_of, holders
from tenants.declared.expansion import on_top_of
from tenants.spec.errors import FieldError, invalid
from tenants.spec.merging import Spec


def _field(environment: str) -> str:
    return f"spec.environments[{environment}].copies" if environment else "spec.copies"


def _for_admins(spec: Spec, environment: str) -> set[tuple[str, str, str]]:
    """The kind, name and source of the entries that apply in an environment, and that are not the owners'."""
    found: dict[tuple[str, str], str] = {}
    for holder in (spec, holder_of(spec, environment)):
        found |= {(each["kind"], each["name"]): each["from"] for each in holder.get("copies") or ()}
        found |= {(each["kind"], each["metadata"]["name"]): "" for each in holder.get("objects") or ()}
    return {(*key, source) for key, source in found.items() if source in ("", *config().source_namespaces)}


def forbidden_copies(plan: Spec, before: Spec, after: Spec, own: Collection[str]) -> Iterator[FieldError]:
    """Owners may add what comes from their namespaces, and remove all but what the installation offers."""
    for name, holder in holders(after):
        earlier = holder_of(before, name).get("copies") or ()
        for index, entry in enumerate(holder.get("copies") or ()):
            if entry["from"] not in (None, *own) and entry not in earlier:
                reason = "owners can add only copies from the tenant's own namespaces"
                if entry in (holder_of(plan, name).get("copies") or ()):
                    reason = (
                        "the plan has this copy already, and the tenant's add to the plan's; leave it out"
                    )
                yield invalid(f"{_field(name)}[{index}].from", entry["from"], reason)
    old, new = on_top_of(plan, before), on_top_of(plan, after)
    told: set[tuple[str, str, str]] = set()
    for name, _ in holders(old):
        for kind, lost, source in sorted(_for_admins(old, name) - _for_admins(new, name) - told):
            told.add((kind, lost, source))
            yield FieldError(
                _field(name), f"Forbidden: only an admin can remove or replace the {kind} {lost}"
            )
