"""Converts Capsule's v1alpha1 and v1beta1 to v1beta2. Both keep many settings in annotations."""

from collections.abc import Callable
from typing import Any

from tenants.capsule.findings import as_map, extend, maps_in, section
from tenants.labels import CAPSULE_GROUP, Object
from tenants.spec.errors import InvalidError, invalid

Places = dict[str, str]
"""Maps a path in the translated spec to the path in the author's document, for error messages."""

CORDON = f"{CAPSULE_GROUP}/cordon"

_TRUE, _FALSE = ("true", "t", "1"), ("false", "f", "0")
_OWNER_KINDS = ("User", "Group", "ServiceAccount")
_ROLES_PREFIX = f"clusterrolenames.{CAPSULE_GROUP}/"


def _words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


def _truth(text: str) -> bool:
    if text.lower() not in _TRUE + _FALSE:
        raise ValueError("must be true or false")
    return text.lower() in _TRUE


_Annotations = dict[str, tuple[str, Callable[[str], object]]]

_ONLY_IN_V1ALPHA1: _Annotations = {
    f"{CAPSULE_GROUP}/enable-node-ports": ("serviceOptions.allowedServices.nodePort", _truth),
    f"{CAPSULE_GROUP}/enable-external-name": ("serviceOptions.allowedServices.externalName", _truth),
    f"{CAPSULE_GROUP}/enable-loadbalancer-service": ("serviceOptions.allowedServices.loadBalancer", _truth),
    f"{CAPSULE_GROUP}/resource-quota-scope": ("resourceQuotas.scope", str),
    f"{CAPSULE_GROUP}/allowed-image-pull-policy": ("imagePullPolicies", _words),
    f"priorityclass.{CAPSULE_GROUP}/allowed": ("priorityClasses.allowed", _words),
    f"priorityclass.{CAPSULE_GROUP}/allowed-regex": ("priorityClasses.allowedRegex", str),
    f"ingress.{CAPSULE_GROUP}/hostname-collision-scope": ("ingressOptions.hostnameCollisionScope", str),
}
_FORBIDDEN = f"{CAPSULE_GROUP}/forbidden-namespace"
_BEFORE_V1BETA2: _Annotations = {
    f"{_FORBIDDEN}-labels": ("namespaceOptions.forbiddenLabels.denied", _words),
    f"{_FORBIDDEN}-labels-regexp": ("namespaceOptions.forbiddenLabels.deniedRegex", str),
    f"{_FORBIDDEN}-annotations": ("namespaceOptions.forbiddenAnnotations.denied", _words),
    f"{_FORBIDDEN}-annotations-regexp": ("namespaceOptions.forbiddenAnnotations.deniedRegex", str),
    f"{CAPSULE_GROUP}/deny-wildcard": (
        "ingressOptions.allowWildcardHostnames",
        lambda text: not _truth(text),
    ),
    CORDON: ("cordoned", lambda text: text == "enabled" or (text != "disabled" and _truth(text))),
    f"{CAPSULE_GROUP}/protected": ("preventDeletion", lambda _: True),  # Capsule ignores the value
}


def _class_list(value: Any) -> Any:
    return {"allowed": value} if isinstance(value, list) else value


def _metadata(value: Any) -> Any:
    names = {"additionalLabels": "labels", "additionalAnnotations": "annotations"}
    return {names.get(key, key): each for key, each in value.items()} if isinstance(value, dict) else value


def _unchanged(value: Any) -> Any:
    return value


_Fields = dict[str, tuple[str, Callable[[Any], Any]]]

# Early v1beta1 manifests still have these fields.
MOVED_FIELDS: _Fields = {
    "namespaceQuota": ("namespaceOptions.quota", _unchanged),
    "namespacesMetadata": ("namespaceOptions.additionalMetadata", _metadata),
    "servicesMetadata": ("serviceOptions.additionalMetadata", _metadata),
    "externalServiceIPs": ("serviceOptions.externalIPs", _unchanged),
    "enableNodePorts": ("serviceOptions.allowedServices.nodePort", _unchanged),
    "ingressClasses": ("ingressOptions.allowedClasses", _class_list),
    "ingressHostnames": ("ingressOptions.allowedHostnames", _class_list),
}
V1ALPHA1_FIELDS: _Fields = MOVED_FIELDS | {
    "owner": ("owners", lambda each: [{"kind": "User", "name": each} if isinstance(each, str) else each]),
    "storageClasses": ("storageClasses", _class_list),
    "containerRegistries": ("containerRegistries", _class_list),
    "resourceQuotas": ("resourceQuotas.items", _unchanged),
    "limitRanges": ("limitRanges.items", _unchanged),
    "networkPolicies": ("networkPolicies.items", _unchanged),
    "nodeSelector": ("nodeSelector", _unchanged),
    "additionalRoleBindings": ("additionalRoleBindings", _unchanged),
}


def _put(spec: Object, path: str, value: object) -> None:
    parent, _, key = path.rpartition(".")
    section(spec, parent)[key] = value


def _move(table: _Fields, old: Object, spec: Object, places: Places) -> None:
    for key, (path, read) in table.items():
        if (value := old.pop(key, None)) is not None:
            parent, _, name = path.rpartition(".")
            if name in section(spec, parent):
                raise InvalidError([invalid(f"spec.{key}", value, f"is also set as spec.{path}")])
            _put(spec, path, read(value))
            places[f"spec.{path}"] = f"spec.{key}"


def _take(table: _Annotations, annotations: dict[str, str], spec: Object, places: Places) -> None:
    for key, (path, read) in table.items():
        if key in annotations:
            text, places[f"spec.{path}"] = annotations.pop(key), f"metadata.annotations[{key}]"
            try:
                _put(spec, path, read(text))
            except ValueError as error:
                raise InvalidError([invalid(places[f"spec.{path}"], text, str(error))]) from None


def from_v1alpha1(old: Object, annotations: dict[str, str], places: Places) -> Object:
    """Converts the spec to v1beta1, and removes the annotations that it used."""
    spec: Object = {}
    _move(V1ALPHA1_FIELDS, old, spec, places)
    if "owners" in spec:
        as_map(spec["owners"][0], "spec.owner")
        places["spec.owners[0]"] = "spec.owner"
    for kind in _OWNER_KINDS:
        key = f"owners.{CAPSULE_GROUP}/{kind.lower()}"
        for name in _words(annotations.pop(key, "")):
            extend(spec, "owners", "spec.owner", [{"kind": kind, "name": name}])
            places[f"spec.owners[{len(spec['owners']) - 1}]"] = f"metadata.annotations[{key}]"
    _take(_ONLY_IN_V1ALPHA1, annotations, spec, places)
    return spec


def from_v1beta1(spec: Object, annotations: dict[str, str], labels: dict[str, str], places: Places) -> None:
    """Converts the spec to v1beta2 in place, and removes the annotations and labels that it used."""
    _move(MOVED_FIELDS, spec, spec, places)
    for field in ("namespaceOptions", "serviceOptions"):
        if "additionalMetadata" in (options := as_map(spec.get(field), f"spec.{field}")):
            options["additionalMetadata"] = _metadata(options["additionalMetadata"])
    section(spec, "ingressOptions").setdefault("allowWildcardHostnames", True)
    _take(_BEFORE_V1BETA2, annotations, spec, places)
    if labels.pop(CORDON, "") == "enabled":
        spec["cordoned"] = True
    keys = {
        key.removeprefix(_ROLES_PREFIX).replace("__AT__", "@"): key
        for key in annotations
        if key.startswith(_ROLES_PREFIX)
    }
    used = set()
    for index, (path, owner) in enumerate(maps_in(spec.get("owners"), "spec.owners")):
        if key := keys.get(f"{owner.get('kind')}.{owner.get('name')}".lower()) or keys.get(str(index)):
            owner["clusterRoles"] = _words(annotations[key])
            places[f"{path}.clusterRoles"] = f"metadata.annotations[{key}]"
            used.add(key)
    for key in used:
        del annotations[key]
