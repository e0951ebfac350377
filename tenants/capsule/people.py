"""Translates owners and role bindings. Leaving one out only removes access, so it is only a warning."""

from collections.abc import Sequence

from tenants.capsule.findings import Findings, as_map, extend, maps_in
from tenants.labels import Object, labels_of
from tenants.spec.common import LabelSelector
from tenants.spec.errors import validate
from tenants.spec.people import service_account_of

_DELETER = "capsule-namespace-deleter"
_CAPSULES_OWN_ROLES = (_DELETER, "capsule-namespace-provisioner")
# A TenantOwner with this label owns that tenant, whatever its `matchOwners` say.
_OWNS = "projectcapsule.dev/tenant"


def _drop_binding_metadata(path: str, holder: Object, findings: Findings) -> None:
    for part in ("labels", "annotations"):
        if holder.pop(part, None):
            findings.warn(f"{path}.{part}", "left out: our RoleBindings take no metadata")


def add_matched_owners(
    name: str, spec: Object, tenant_owners: Sequence[Object] | None, findings: Findings
) -> None:
    """Adds the matching TenantOwner objects as owners. `tenant_owners` is None when reading a file."""
    permissions = as_map(spec.pop("permissions", None), "spec.permissions")
    given = maps_in(permissions.pop("matchOwners", None), "spec.permissions.matchOwners")
    for key, value in permissions.items():
        if value:
            findings.warn(f"spec.permissions.{key}", "left out: list each owner under spec.owners")
    if tenant_owners is None:
        if given:
            findings.warn(
                "spec.permissions.matchOwners",
                "left out: list those owners under spec.owners, or let `allotment migrate-capsule` find them",
            )
        return
    selectors = [validate(LabelSelector, selector, path) for path, selector in given]
    for each in tenant_owners:
        labels = labels_of(each)
        if labels.get(_OWNS) == name or any(selector.selects(labels) for selector in selectors):
            owner = {
                key: each["spec"][key] for key in ("kind", "name", "clusterRoles") if key in each["spec"]
            }
            extend(spec, "owners", "spec.owners", [owner])


def tidy_owners(spec: Object, findings: Findings, *, is_live: bool) -> None:
    # The new right to delete matters only in a live migration, which hands over running namespaces.
    may_now_delete = findings.lose if is_live else findings.warn
    left_out = set()
    for path, owner in maps_in(spec.get("owners"), "spec.owners"):
        _drop_binding_metadata(path, owner, findings)
        if owner.pop("proxySettings", None):
            findings.warn(f"{path}.proxySettings", "left out: grant cluster-wide reads with a ClusterRole")
        if isinstance(roles := owner.get("clusterRoles"), list):
            owner["clusterRoles"] = [role for role in roles if role not in _CAPSULES_OWN_ROLES]
            left_out |= {role for role in roles if role in _CAPSULES_OWN_ROLES}
            if _DELETER not in roles:
                may_now_delete(
                    f"{path}.clusterRoles",
                    f"lacks {_DELETER}, but here every owner may delete the tenant's namespaces. "
                    "Make this one a member if they must not",
                )
    if left_out:
        findings.warn("spec.owners", f"left out {' and '.join(sorted(left_out))}: every owner has that right")


def _lacks_namespace(subject: Object) -> bool:
    """In Capsule's RoleBindings, such a subject means a different service account in each namespace."""
    is_short = isinstance(subject.get("name"), str) and not service_account_of(subject["name"])
    return subject.get("kind") == "ServiceAccount" and is_short and not subject.get("namespace")


def tidy_binding(path: str, binding: Object, findings: Findings) -> None:
    _drop_binding_metadata(path, binding, findings)
    kept = []
    for place, subject in maps_in(binding.get("subjects"), f"{path}.subjects"):
        if _lacks_namespace(subject):
            findings.warn(place, f"left out: service account {subject['name']} needs its namespace")
        else:
            kept.append({key: value for key, value in subject.items() if (key, value) != ("namespace", "")})
    binding["subjects"] = kept


def warn_of_other_owners(status: Object, owners: set[tuple[str, str]], findings: Findings) -> None:
    """Capsule's status also has its administrators, and the service accounts that owners promoted."""
    for path, owner in maps_in(status.get("owners"), "status.owners"):
        kind, name = str(owner.get("kind")), str(owner.get("name"))
        if (kind, name) not in owners:
            findings.warn(path, f"{kind} {name} is an owner under Capsule, and will not be one here")
