"""Pure checks on a tenant's namespace. Each returns its violations."""

from collections.abc import Iterator

from enforcement.admission.guards import cordon_message
from enforcement.admission.namespaces.assignment import has_prefix, not_an_owner
from enforcement.admission.namespaces.creators import check_environment, environments_of
from enforcement.admission.request import Caller
from enforcement.admission.verdict import RefusalError, refuse_all
from enforcement.policy.managed_metadata import PARTS, part_of
from enforcement.policy.namespaces.metadata import wanted_metadata
from enforcement.policy.tenant import Tenant
from tenants import labels
from tenants.config import config
from tenants.labels import Object
from tenants.spec.environments import protected_refusal
from tenants.spec.errors import echo
from tenants.spec.privileged_keys import OWNERS_KEYS, is_privileged
from tenants.spec.scalars import fullmatch, search

_SET_ON_CREATE = ("kubernetes.io/metadata.name", labels.TENANT, labels.ENVIRONMENT, labels.MANAGED_KEYS)


def check_belongs(tenant: Tenant, caller: Caller) -> None:
    if not (caller.is_operator or tenant.is_owned_by(caller.principals) or environments_of(tenant, caller)):
        raise not_an_owner(caller, tenant.name)


def check_caller(tenant: Tenant, caller: Caller) -> None:
    """Raises unless the caller may now create, edit or delete the namespaces that `tenant` is a view for."""
    if caller.is_operator:
        return
    check_belongs(tenant, caller)
    check_environment(tenant, caller)
    refuse_all(tenant.name, [cordon_message(tenant.name)] if tenant.spec.cordoned else [], "cordoned")


def check_unprotected(tenant: Tenant, namespace: Object) -> None:
    if tenant.spec.environment(tenant.environment).protected and not labels.is_terminating(namespace):
        raise RefusalError(protected_refusal(tenant.name, labels.name_of(namespace), tenant.environment))


def protected_name(name: str) -> Iterator[str]:
    pattern = config().protected_namespace_regex
    is_ours = name == config().namespace or name in config().source_namespaces
    if name.startswith("kube-") or is_ours or (pattern and search(pattern, name)):
        yield f"the name {name} is reserved for the cluster's operators"


def missing_prefix(tenant: Tenant, name: str) -> Iterator[str]:
    if tenant.spec.force_tenant_prefix and not has_prefix(name, tenant.name):
        yield f"a namespace's name must start with {tenant.name}-, such as {tenant.name}-{name}"


def unknown_environment(tenant: Tenant, namespace: Object) -> Iterator[str]:
    name, known = labels.labels_of(namespace).get(labels.ENVIRONMENT), tenant.spec.environments
    if name is not None and name not in known:
        choices = f"choose from {', '.join(sorted(known))}" if known else "the tenant has none"
        yield f"the label {labels.ENVIRONMENT} names no environment: {echo(name)}; {choices}"


def owner_references(new: Object, old: Object | None) -> Iterator[str]:
    """The garbage collector would delete the namespace along with its owner."""
    before = [] if old is None else old["metadata"].get("ownerReferences") or []
    if any(each not in before for each in new["metadata"].get("ownerReferences") or ()):
        yield "a tenant's namespace cannot have ownerReferences"


def required_metadata(tenant: Tenant, new: Object, old: Object | None) -> Iterator[str]:
    for part in PARTS:
        now, before = part_of(new, part), part_of(old, part)
        required = (getattr(each.namespace_options.required_metadata, part) for each in tenant.spec.lineage)
        for key, pattern in dict.fromkeys(pair for each in required for pair in each.items()):
            if old is not None and now.get(key) == before.get(key):
                continue
            if key not in now:
                must_match = f", and must match {pattern}" if pattern else ""
                yield f"the {part[:-1]} {key} is required{must_match}"
            elif pattern and not fullmatch(pattern, now[key]):
                yield f"the {part[:-1]} {key} must match {pattern}, and {echo(now[key])} does not"


def touched_metadata(tenant: Tenant, new: Object, old: Object | None) -> Iterator[str]:
    """Finds changes to keys that owners may not touch. Restoring the tenant's value is always allowed."""
    wanted = wanted_metadata(tenant, old or new)
    for part in PARTS:
        denied = [getattr(each.namespace_options, f"forbidden_{part}") for each in tenant.spec.lineage]
        now, before = part_of(new, part), part_of(old, part)
        for key in sorted(now.keys() | before.keys()):
            value = now.get(key)
            if value == before.get(key) or (old is None and key in _SET_ON_CREATE):
                continue
            if key in OWNERS_KEYS and part == "annotations":  # no deny list may prevent extending or waking
                continue
            if key == labels.ENVIRONMENT and part == "labels":
                yield "only an admin can change a namespace's environment"
            elif key in wanted[part]:
                if value != wanted[part][key]:
                    yield f"the {part[:-1]} {key} is set by the tenant, and owners cannot change it"
            elif is_privileged(key) or any(each.denies(key) for each in denied):
                yield f"the {part[:-1]} {key} is forbidden: owners cannot add, change or remove it"
