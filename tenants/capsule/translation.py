"""Translates a Capsule Tenant, of any API version, into our spec."""

import difflib
import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from tenants.capsule import allow_lists, newer, older, people
from tenants.capsule.findings import Findings, maps_in
from tenants.labels import CAPSULE_GROUP, Object
from tenants.manifests.tenant import UNQUOTED, ManifestMetadata
from tenants.spec.base import MOST_ERRORS, SpecModel
from tenants.spec.errors import FieldError, InvalidError, validate
from tenants.spec.scalars import Text
from tenants.spec.schema import Schema, structural_schema
from tenants.spec.tenant import TenantSpec

_V1BETA1_FIELDS = (
    "owners",
    "namespaceOptions",
    "serviceOptions",
    "storageClasses",
    "ingressOptions",
    "containerRegistries",
    "nodeSelector",
    "networkPolicies",
    "limitRanges",
    "resourceQuotas",
    "additionalRoleBindings",
    "imagePullPolicies",
    "priorityClasses",
)
_FIELDS: dict[str, Collection[str]] = {
    "v1alpha1": older.V1ALPHA1_FIELDS,
    "v1beta1": (*_V1BETA1_FIELDS, *older.MOVED_FIELDS),
    "v1beta2": (
        *_V1BETA1_FIELDS,
        *("podOptions", "runtimeClasses", "gatewayOptions", "deviceClasses", "permissions", "rules", "data"),
        *("cordoned", "preventDeletion", "forceTenantPrefix"),
    ),
}
# Written by tools, and saying nothing about the tenant.
_BOOKKEEPING = ("kubectl.kubernetes.io/", "kubernetes.io/metadata.name", f"used.resources.{CAPSULE_GROUP}/")
_Scalar = Annotated[Text, UNQUOTED]


class _Metadata(ManifestMetadata):
    labels: dict[str, _Scalar] = {}
    annotations: dict[str, _Scalar] = {}


class _Document(SpecModel):
    api_version: Literal[
        "capsule.clastix.io/v1alpha1", "capsule.clastix.io/v1beta1", "capsule.clastix.io/v1beta2"
    ]
    kind: Literal["Tenant"]
    metadata: _Metadata
    spec: dict[str, Any] = {}
    status: dict[str, Any] = {}


@dataclass(frozen=True)
class Translation:
    name: str
    spec: TenantSpec
    findings: Findings


def is_capsule_tenant(document: Any) -> bool:
    return (
        isinstance(document, dict)
        and str(document.get("apiVersion")).partition("/")[0] == CAPSULE_GROUP
        and str(document.get("kind")).lower() == "tenant"
    )


def _drop_unknown(holder: Object, known: Collection[str], path: str, findings: Findings) -> None:
    """An unknown field counts as a loss, since it may be a misspelt or newer restriction."""
    for key in [key for key in holder if key not in known]:
        del holder[key]
        close = difflib.get_close_matches(key, known, n=1) if len(findings.losses) < MOST_ERRORS else []
        findings.lose(
            f"{path}.{key}", f"Unknown field; did you mean {close[0]}?" if close else "Unknown field"
        )


def _prune(value: Any, schema: Schema, path: str, findings: Findings) -> None:
    if isinstance(value, dict) and "properties" in schema:
        _drop_unknown(value, schema["properties"], path, findings)
        if value.get("default") == "":  # to Capsule, a class list with no default
            del value["default"]
        for key, each in value.items():
            _prune(each, schema["properties"][key], f"{path}.{key}", findings)
    elif isinstance(value, list):
        for index, each in enumerate(value):
            _prune(each, schema.get("items", {}), f"{path}[{index}]", findings)


def _report_unread(part: str, values: dict[str, str], version: str, findings: Findings) -> None:
    others = []
    for key in (key for key in values if not key.startswith(_BOOKKEEPING)):
        if key.partition("/")[0].endswith(CAPSULE_GROUP):
            findings.warn(f"metadata.{part}[{key}]", f"left out: it sets no rule of a {version} Tenant")
        else:
            others.append(key)
    if others:
        findings.warn(f"metadata.{part}", f"left out: {', '.join(others)}")


def _as_written(errors: list[FieldError], places: older.Places) -> list[FieldError]:
    """Rewrites each error's path to the one in the author's document."""

    def place(path: str) -> str:
        moved = max((each for each in places if f"{path}.".startswith((f"{each}.", f"{each}["))), key=len)
        is_annotation = places[moved].startswith("metadata.")
        return places[moved] if is_annotation else places[moved] + path.removeprefix(moved)

    return [
        FieldError(place(each.field), each.message) if each.field.startswith("spec.") else each
        for each in errors
    ]


def translate(
    document: Any, *, tenant_owners: Sequence[Object] | None = None, force_prefix: bool = False
) -> Translation:
    """Raises InvalidError. Only a live migration can supply the keyword arguments."""
    given = validate(_Document, document)
    name, version = given.metadata.name, given.api_version.partition("/")[2]
    labels, annotations = dict(given.metadata.labels), dict(given.metadata.annotations)
    # Through JSON, since a deep copy would keep the sharing that YAML's anchors make.
    spec, findings, places = json.loads(json.dumps(given.spec)), Findings(), {"spec": "spec"}
    _drop_unknown(spec, _FIELDS[version], "spec", findings)
    try:
        if version == "v1alpha1":
            spec = older.from_v1alpha1(spec, annotations, places)
        if version != "v1beta2":
            older.from_v1beta1(spec, annotations, labels, places)
        people.add_matched_owners(name, spec, tenant_owners, findings)
        people.tidy_owners(spec, findings, is_live=tenant_owners is not None)
        for path, binding in maps_in(spec.get("additionalRoleBindings"), "spec.additionalRoleBindings"):
            people.tidy_binding(path, binding, findings)
        newer.merge_namespace_metadata(name, spec, findings)
        newer.add_rules(spec, places, findings)
        newer.add_counts(spec, annotations, places, findings)
        newer.drop_the_rest(spec, findings)
        if force_prefix and spec.get("forceTenantPrefix") is None:
            spec["forceTenantPrefix"] = True
        _prune(spec, structural_schema(TenantSpec), "spec", findings)
        ours = validate(TenantSpec, spec | {"keepCapsuleLabel": True}, "spec")
        ours = allow_lists.no_wider(allow_lists.matching_whole_values(ours, findings), findings)
    except InvalidError as error:
        raise InvalidError(_as_written([*error.errors, *findings.losses], places)) from None
    people.warn_of_other_owners(given.status, {(each.kind, each.name) for each in ours.owners}, findings)
    _report_unread("labels", labels, version, findings)
    _report_unread("annotations", annotations, version, findings)
    return Translation(
        name, ours, Findings(_as_written(findings.warnings, places), _as_written(findings.losses, places))
    )
