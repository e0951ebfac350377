"""The parts of v1beta2 that have no field of the same shape in our spec."""

import re
from typing import Any

from tenants.capsule.findings import Findings, as_map, extend, maps_in, section
from tenants.capsule.older import Places
from tenants.capsule.people import tidy_binding
from tenants.labels import CAPSULE_GROUP, CAPSULE_TENANT, Object
from tenants.spec.errors import InvalidError, invalid

_COUNT_PREFIX = f"quota.resources.{CAPSULE_GROUP}/"
_TENANT_NAME = re.compile(r"\{\{\s*tenant\.name\s*\}\}")
_TEMPLATE = re.compile(r"\{\{\s*namespace\s*\}\}")
_RESTRICTING_KEYS = ("pod-security.kubernetes.io/", "scheduler.alpha.kubernetes.io/")
_NO_EQUAL = "Allotment has nothing with the same meaning"
_NO_SELECTOR = "Allotment treats all of a tenant's namespaces alike, so it has no namespaceSelector"


def _has_selector(holder: Object, path: str) -> bool:
    return any(as_map(holder.pop("namespaceSelector", None), f"{path}.namespaceSelector").values())


def _leave_out_key(path: str, key: str, reason: str, findings: Findings) -> None:
    if key.startswith(_RESTRICTING_KEYS):
        findings.lose(path, reason)
    else:
        findings.warn(path, f"left out: {reason}")


def _kept_metadata(name: str, path: str, source: Object, findings: Findings) -> dict[str, Object]:
    kept: dict[str, Object] = {}
    is_selective = _has_selector(source, path)
    for part in ("labels", "annotations"):
        for key, value in as_map(source.pop(part, None), f"{path}.{part}").items():
            place = f"{path}.{part}[{key}]"
            value = _TENANT_NAME.sub(name, value) if isinstance(value, str) else value
            if is_selective:
                _leave_out_key(place, key, _NO_SELECTOR, findings)
            elif isinstance(value, str) and _TEMPLATE.search(value):
                _leave_out_key(place, key, "a value cannot depend on the namespace", findings)
            elif (part, key, value) != ("labels", CAPSULE_TENANT, name):  # keepCapsuleLabel sets that one
                kept.setdefault(part, {})[key] = value
    for key in source:
        findings.lose(f"{path}.{key}", "Unknown field")
    return kept


def merge_namespace_metadata(name: str, spec: Object, findings: Findings) -> None:
    path = "spec.namespaceOptions"
    options = as_map(spec.get("namespaceOptions"), path)
    if options.pop("managedMetadataOnly", None):
        findings.lose(f"{path}.managedMetadataOnly", f"{_NO_EQUAL}; forbiddenLabels comes closest")
    plain = f"{path}.additionalMetadata"
    sources = [
        (plain, as_map(options.pop("additionalMetadata", None), plain)),
        *maps_in(options.pop("additionalMetadataList", None), f"{plain}List"),
    ]
    for place, source in sources:
        for part, values in _kept_metadata(name, place, source, findings).items():
            section(spec, f"namespaceOptions.additionalMetadata.{part}").update(values)


def _add_shared_quota(spec: Object, path: str, item: Object, places: Places, findings: Findings) -> None:
    quotas = section(spec, "resourceQuotas")
    if quotas.get("scope") == "Namespace":
        if quotas.get("items"):
            findings.lose(path, "it is tenant-wide, and all of a tenant's quotas share one scope: Namespace")
            return
        quotas["scope"] = "Tenant"
    extend(quotas, "items", "spec.resourceQuotas.items", [item])
    places[f"spec.resourceQuotas.items[{len(quotas['items']) - 1}]"] = path


def add_counts(spec: Object, annotations: dict[str, str], places: Places, findings: Findings) -> None:
    """Turns Capsule's count annotations, which end in <plural>.<group>_<version>, into quota items."""
    for key in [key for key in annotations if key.startswith(_COUNT_PREFIX)]:
        path, text = f"metadata.annotations[{key}]", annotations.pop(key).strip()
        if not re.fullmatch(r"[0-9]+", text):
            raise InvalidError([invalid(path, text, "must be a whole number")])
        resource = key.removeprefix(_COUNT_PREFIX).partition("_")[0].rstrip(".")
        _add_shared_quota(spec, path, {"hard": {f"count/{resource}": text}}, places, findings)


def _add_bindings(spec: Object, path: str, given: Any, places: Places, findings: Findings) -> None:
    for place, binding in maps_in(given, path):
        tidy_binding(place, binding, findings)
        extend(spec, "additionalRoleBindings", "spec.additionalRoleBindings", [binding])
        places[f"spec.additionalRoleBindings[{len(spec['additionalRoleBindings']) - 1}]"] = place


def add_rules(spec: Object, places: Places, findings: Findings) -> None:
    for path, rule in maps_in(spec.pop("rules", None), "spec.rules"):
        is_selective = _has_selector(rule, path)
        for place, quota in maps_in(rule.pop("quota", None), f"{path}.quota"):
            if is_selective:
                findings.lose(place, _NO_SELECTOR)
            else:
                item = {key: value for key, value in quota.items() if key != "name"}
                _add_shared_quota(spec, place, item, places, findings)
        for key, value in as_map(rule.pop("permissions", None), f"{path}.permissions").items():
            place = f"{path}.permissions.{key}"
            if key == "bindings" and not is_selective:
                _add_bindings(spec, place, value, places, findings)
            elif value:
                findings.warn(place, f"left out: {_NO_SELECTOR if key == 'bindings' else _NO_EQUAL}")
        for key, value in rule.items():
            if key == "enforce" and isinstance(value, dict) and value.get("action") == "audit":
                findings.warn(f"{path}.{key}", f"left out: it only audits, and {_NO_EQUAL}")
            elif value:
                findings.lose(f"{path}.{key}", _NO_EQUAL)


def drop_the_rest(spec: Object, findings: Findings) -> None:
    if spec.pop("deviceClasses", None) is not None:
        findings.lose("spec.deviceClasses", f"{_NO_EQUAL}; a custom rule on resourceclaims comes closest")
    if spec.pop("data", None):
        findings.warn("spec.data", "left out: it only feeds Capsule's templates")
    if spec.get("imagePullPolicies") == []:  # to Capsule that is no rule, and to us it allows nothing
        del spec["imagePullPolicies"]
