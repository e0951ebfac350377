"""The copier: the account under which the worker writes copies and objects.

No process has its token. It has no cluster-wide right, and no exemption from a tenant's rules and quotas.
"""

import json

from tenants.cluster import resources as kinds
from tenants.cluster.client import Cluster
from tenants.cluster.resources import Resource
from tenants.config import Config
from tenants.labels import COPIED, COPIED_FROM, COPIED_TO, TENANT, Object
from worker.desired.copies import (
    COPYABLE,
    OBJECTS_ROLE,
    SECRETS_ROLE,
    TOKEN_TYPES,
    source_readers,
    source_role,
)
from worker.desired.objects import binding, rbac_rule
from worker.desired.policies import match_rule
from worker.install import conditions as cel
from worker.install.break_glass import IS_ENFORCING
from worker.install.policy import policy_with_binding

COPIER = "allotment-copier"

_WRITE = "get list create update patch delete"
_OPERATIONS = ("CREATE", "UPDATE", "DELETE")


def object_kinds(config: Config) -> list[Resource]:
    """Each has a placeholder for its version, which RBAC does not need."""
    parts = (each.partition(".") for each in config.object_kinds)
    return [Resource(f"{group}/*", plural, "") for plural, _, group in parts]


def _roles(config: Config) -> list[tuple[Resource, Object]]:
    rules = {
        SECRETS_ROLE: [rbac_rule(kinds.SECRETS, _WRITE)],
        OBJECTS_ROLE: [rbac_rule(each, _WRITE) for each in (kinds.CONFIG_MAPS, *object_kinds(config))],
        **{source_role(kind): [rbac_rule(each, "get list watch")] for kind, each in COPYABLE.items()},
    }
    return [
        (kinds.CLUSTER_ROLES, {"metadata": {"name": name}, "rules": each}) for name, each in rules.items()
    ]


def _offers(config: Config) -> list[tuple[Resource, Object]]:
    return [
        (
            kinds.ROLE_BINDINGS,
            {"metadata": {"name": role, "namespace": namespace}} | binding(role, source_readers(config)),
        )
        for namespace in config.source_namespaces
        for role in map(source_role, COPYABLE)
    ]


def offers_in(cluster: Cluster) -> list[tuple[Resource, Object]]:
    """The bindings of every namespace that is offered now, whatever the settings say."""
    names = (f"metadata.name={source_role(kind)}" for kind in COPYABLE)
    found = (obj for each in names for obj in cluster.iterate(kinds.ROLE_BINDINGS, fieldSelector=each))
    return [(kinds.ROLE_BINDINGS, obj) for obj in found]


def _is_ours(obj: str) -> str:
    place = f"request.namespace + '/' + {obj}.metadata.name"
    return f"{obj}.metadata.?annotations[?'{COPIED_TO}'].orValue('') == {place}"


def _validation(expression: str, message: str) -> Object:
    return {"expression": expression, "message": message, "reason": "Forbidden"}


def _confinement(config: Config) -> list[tuple[Resource, Object]]:
    written = (kinds.SECRETS, kinds.CONFIG_MAPS, *object_kinds(config))
    rules = [match_rule(_OPERATIONS, each.group, [each.plural], "Namespaced") for each in written]
    validations = [
        _validation(
            f"namespaceObject.metadata.?labels[?'{TENANT}'].hasValue()",
            "Allotment's copier may write only in tenants' namespaces",
        ),
        _validation(
            f"[object, oldObject].all(o, o == null || {_is_ours('o')})",
            "Allotment's copier may write only its own copies and objects",
        ),
        _validation(
            "request.resource.resource != 'secrets' || object == null"
            f" || !(object.?type.orValue('') in {json.dumps(TOKEN_TYPES)})",
            "Allotment's copier may not write a token",
        ),
    ]
    is_copier = {"copier": f"{cel.USER} == '{config.service_account('copier')}'"}
    return policy_with_binding(COPIER, rules, is_copier, {}, validations)


def _protection(config: Config) -> list[tuple[Resource, Object]]:
    """A policy and not the webhook, which would then be sent the Secrets' data."""
    rules = [match_rule(("UPDATE", "DELETE"), "", [each.plural for each in COPYABLE.values()], "Namespaced")]
    marks = (
        f"metadata.?labels[?'{COPIED}']",
        *(f"metadata.?annotations[?'{each}']" for each in (COPIED_FROM, COPIED_TO)),
    )
    source = f"oldObject.metadata.?annotations[?'{COPIED_FROM}']"
    conditions = {
        "copy": f"{source}.hasValue() && {_is_ours('oldObject')}",
        "not-copier": f"{cel.USER} != '{config.service_account('copier')}'",
        "not-cleaning-up": f"!{cel.IS_CLEANUP}",
        "not-operator": f"!{cel.is_operator(config)}",
        "enforcing": IS_ENFORCING,
    }
    changes = cel.changes("?data", "?binaryData", "?immutable", *marks)
    validation = _validation(
        f"object != null && !({changes}) || !namespaceObject.metadata.?labels[?'{TENANT}'].hasValue()",
        "this is a copy that Allotment keeps",
    )
    validation["messageExpression"] = (
        "'this is a copy that Allotment keeps. Change its source in the namespace ' + variables.source"
        """ + ", or take it out of the tenant's copies\""""
    )
    found = policy_with_binding(
        "allotment-copies", rules, conditions, {"source": f"{source}.orValue('')"}, [validation]
    )
    selector = {"matchExpressions": [{"key": COPIED, "operator": "Exists"}]}
    found[0][1]["spec"]["matchConstraints"]["objectSelector"] = selector
    return found


def copier_objects(config: Config) -> list[tuple[Resource, Object]]:
    account = (kinds.SERVICE_ACCOUNTS, {"metadata": {"name": COPIER, "namespace": config.namespace}})
    return [*_confinement(config), *_protection(config), account, *_roles(config), *_offers(config)]
