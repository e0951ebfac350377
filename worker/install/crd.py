"""The Tenant CustomResourceDefinition."""

from tenants.cluster.resources import TENANTS
from tenants.declared.spec import declared_schema
from tenants.labels import Object
from tenants.spec.schema import Schema, structural_schema
from tenants.spec.status import TenantStatus

_CHECKS = ("enum", "required", "minimum", "maximum", "maxItems")
_NESTED = ("items", "additionalProperties")
_KEEPS_UNKNOWN = {"x-kubernetes-preserve-unknown-fields": True}
_COLUMNS = (
    ("Namespace quota", "integer", ".spec.namespaceOptions.quota"),
    ("Namespace count", "integer", ".status.size"),
    ("Owners", "string", ".status.owners"),
    ("Ready", "string", '.status.conditions[?(@.type=="Ready")].status'),
    ("Age", "date", ".metadata.creationTimestamp"),
)


def _shape_only(schema: Schema) -> Schema:
    """Drops value checks: the API server would run them first, and hide the webhook's fuller messages."""
    shape = {key: value for key, value in schema.items() if key not in _CHECKS}
    if "enum" in schema and "description" in schema:
        shape["description"] += f" One of: {', '.join(filter(None, schema['enum']))}."
    if "properties" in schema:
        shape["properties"] = {name: _shape_only(each) for name, each in schema["properties"].items()}
    return shape | {key: _shape_only(schema[key]) for key in _NESTED if key in schema}


def _lenient(schema: Schema) -> Schema:
    """Keeps unknown fields and allows nulls.

    Otherwise the API server would silently prune a mistyped field, and the rule in it, before the webhook saw
    it. Server-side apply would also refuse a key with no value, which the portal reads as absent.
    """
    kept = dict(schema)
    if "properties" in schema:
        kept["properties"] = {
            name: _lenient(each) | {"nullable": True} for name, each in schema["properties"].items()
        }
        kept |= _KEEPS_UNKNOWN
    if "additionalProperties" in schema:  # a null there clears one key of the plan's map
        return kept | {"additionalProperties": _lenient(schema["additionalProperties"]) | {"nullable": True}}
    return kept | {key: _lenient(schema[key]) for key in _NESTED if key in schema}


def tenant_definition() -> Object:
    schema = {
        "type": "object",
        **_KEEPS_UNKNOWN,
        "description": "A team's share of the cluster: its people, namespaces and limits.",
        "properties": {
            "spec": _lenient(_shape_only(declared_schema())) | {"nullable": True},
            # The default makes a new Tenant's count column read 0, and tells Flux it is not yet observed.
            "status": _shape_only(structural_schema(TenantStatus))
            | {"default": {"size": 0, "observedGeneration": 0}},
        },
    }
    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": schema},
        "subresources": {"status": {}},
        "additionalPrinterColumns": [
            {"name": name, "type": kind, "jsonPath": path} for name, kind, path in _COLUMNS
        ],
    }
    return {
        "metadata": {"name": TENANTS.qualified},
        "spec": {
            "group": TENANTS.group,
            "scope": "Cluster",
            "names": {"kind": "Tenant", "plural": "tenants", "singular": "tenant", "shortNames": ["tnt"]},
            "versions": [version],
        },
    }
