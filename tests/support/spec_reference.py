"""Writes docs/spec.md from the schema. `./dev docs` runs it."""

import re
from pathlib import Path

from tenants.declared.spec import declared_schema
from tenants.spec.schema import structural_schema
from tenants.spec.status import TenantStatus

PAGE = Path(__file__).parents[2] / "docs/spec.md"
INTRODUCTION = """# Tenant reference

This page lists every field of a Tenant. `./dev docs` generates it from the schema that validates each save,
and `kubectl explain tenants.allotment.dev.spec` shows the same text. [Tenants](tenants.md),
[Quotas](quotas.md) and [Rules](rules.md) explain the fields with examples.

Every field is optional unless its type says otherwise. A *quantity* is a Kubernetes amount, such as `10`,
`500m` or `16Gi`. A `plan` and a subject of the kind `Team` name a [plan](portal.md#plans) and a team of the
portal, also in a Tenant that [comes from Git](gitops.md#plans-and-teams).
"""


def _type(schema):
    if "enum" in schema:
        return " or ".join(f"`{each}`" if each else '`""`' for each in schema["enum"])
    if "items" in schema:
        return f"list of {_type(schema['items'])}"
    if "additionalProperties" in schema:
        return f"map to {_type(schema['additionalProperties'])}"
    if "type" not in schema:
        return "integer or string" if schema.get("x-kubernetes-int-or-string") else "quantity"
    return schema["type"]


def _inner(path, schema):
    if "items" in schema:
        return _inner(f"{path}[]", schema["items"])
    if "additionalProperties" in schema:
        return _inner(f"{path}.*", schema["additionalProperties"])
    return path, schema


def _text(schema):
    return re.sub(r"([*<|])", r"\\\1", schema["description"])


def _rows(path, schema, seen):
    """A shape that occurs several times, such as a label selector, is spelt out only the first time."""
    for name, field in schema["properties"].items():
        place = f"{path}.{name}".lstrip(".")
        inner_path, inner = _inner(place, field)
        first = seen.setdefault(str(inner["properties"]), inner_path) if "properties" in inner else None
        again = f" It has the same fields as `{first}`." if first not in (None, inner_path) else ""
        required = ", required" if name in schema.get("required", ()) else ""
        yield f"| `{place}` | {_type(field)}{required} | {_text(field)}{again} |"
        if first == inner_path:
            yield from _rows(inner_path, inner, seen)


def _table(title, rows):
    return "\n".join([f"## {title}\n", "| Field | Type | Meaning |", "|---|---|---|", *rows, ""])


def reference():
    fields, seen = declared_schema()["properties"], {}
    rows = {name: list(_rows("", {"properties": {name: field}}, seen)) for name, field in fields.items()}
    sections = [
        INTRODUCTION,
        _table("Single fields", [each[0] for each in rows.values() if len(each) == 1]),
        *(_table(name, each) for name, each in rows.items() if len(each) > 1),
        _table("status", _rows("status", structural_schema(TenantStatus), {})),
    ]
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(reference())
