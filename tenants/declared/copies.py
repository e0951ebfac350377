"""Merges a tenant's copies onto its plan's by kind and name, where `from: null` takes one of the plan's out.

If the list replaced the plan's, an owner who added one entry would cut the tenant off from the plan's others.
"""

from collections.abc import Iterator
from copy import deepcopy

from tenants.spec.merging import Spec


def holder_of(spec: Spec, environment: str) -> Spec:
    """The part of a spec that has an environment's copies. The empty name stands for the tenant's own."""
    return ((spec.get("environments") or {}).get(environment) or {}) if environment else spec


def holders(spec: Spec) -> Iterator[tuple[str, Spec]]:
    return ((name, holder_of(spec, name)) for name in ("", *(spec.get("environments") or ())))


def _by_key(holder: Spec) -> dict[tuple[str, str], Spec]:
    return {(each["kind"], each["name"]): each for each in holder.get("copies") or ()}


def with_merged_copies(spec: Spec, plan: Spec, own: Spec) -> Spec:
    """Corrects `spec` in place, where the tenant's list has replaced the plan's."""
    for name, holder in holders(own):
        if holder.get("copies") is not None:
            entries = (_by_key(holder_of(plan, name)) | _by_key(holder)).values()
            holder_of(spec, name)["copies"] = [deepcopy(each) for each in entries if each["from"] is not None]
    return spec


def copy_overrides(own: Spec, plan: Spec, wanted: Spec, earlier: Spec) -> Spec:
    """Corrects the patch `own` in place, so that it lists only the copies that differ from the plan's."""
    for name, holder in holders(wanted):
        base, after, before = (
            _by_key(each) for each in (holder_of(plan, name), holder, holder_of(earlier, name))
        )
        entries = [each for key, each in after.items() if each != base.get(key) or each == before.get(key)]
        entries += [
            {"kind": kind, "name": key, "from": None} for kind, key in base if (kind, key) not in after
        ]
        patch = holder_of(own, name)
        if not base or (not after and holder_of(earlier, name).get("copies", ()) is None):
            continue
        if entries:
            patch["copies"] = entries
        elif "copies" in patch:
            del patch["copies"]
            if name and not patch:
                del own["environments"][name]
    if own.get("environments") == {} and plan.get("environments"):
        del own["environments"]
    return own


def without_copies(declared: Spec, plan: Spec) -> Spec:
    """The rest of a declared spec. A null stays, since it also clears the copies that the plan gets later."""
    rest = deepcopy(declared)
    for name, holder in holders(rest):
        if holder.get("copies") is not None:
            del holder["copies"]
        if name in (plan.get("environments") or ()) and rest["environments"][name] == {}:
            del rest["environments"][name]
    return {key: value for key, value in rest.items() if (key, value) != ("environments", {})}
