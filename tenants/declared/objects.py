"""The effective spec of a Tenant object, whose spec may name a plan and teams.

The worker copies those from the database to `status.resolved`. It does not copy the result, so a change to
the manifest, such as a cordon, needs no database to take effect.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from tenants.declared.expansion import on_top_of, teams_named, write_out_teams
from tenants.declared.spec import DeclaredSpec
from tenants.declared.variables import filled_in
from tenants.labels import REVISION, Object, annotations_of, name_of
from tenants.spec.errors import InvalidError, validate
from tenants.spec.merging import Spec
from tenants.spec.schema import Schema, structural_schema
from tenants.spec.status import Resolved
from tenants.spec.tenant import TenantSpec, stored_spec


class Reading(NamedTuple):
    spec: TenantSpec
    awaited: tuple[str, ...] = ()
    """The plan and the teams that the spec names, and that have not been resolved."""
    problems: tuple[str, ...] = ()
    """Why the worker could not resolve them."""
    lacks_plan: bool = False
    """Whether not even an earlier plan is known. The spec then has only the tenant's own values."""


def has_references(declared: Spec) -> bool:
    return bool(declared.get("plan") or teams_named(declared))


def with_resolved(declared: Spec, name: str, resolved: Resolved) -> Spec:
    """An earlier plan stays in force until the one that the spec names is resolved."""
    plan = resolved.plan if declared.get("plan") else None
    spec = on_top_of(filled_in(plan.spec, name) if plan else {}, declared)
    spec.pop("plan", None)
    write_out_teams(spec, resolved.teams)
    return spec


def resolved_in(obj: Object) -> Spec:
    """The object's `status.resolved` without its generation, which is how the database has it."""
    written = (obj.get("status") or {}).get("resolved") or {}
    return {key: value for key, value in written.items() if key != "generation"}


def resolved_generation(obj: Object) -> int:
    return int(((obj.get("status") or {}).get("resolved") or {}).get("generation", 0))


def _without_null_entries(value: Any, schema: Schema) -> Any:
    if isinstance(value, list):
        return [_without_null_entries(each, schema.get("items", {})) for each in value]
    if not isinstance(value, dict):
        return value
    if entry := schema.get("additionalProperties"):
        return {key: _without_null_entries(each, entry) for key, each in value.items() if each is not None}
    # An environment's rules are a patch, whose nulls clear the tenant's values.
    fields = schema.get("properties", {}) | {"rules": {}}
    return {key: _without_null_entries(each, fields.get(key, {})) for key, each in value.items()}


def written_spec(obj: Object) -> Spec:
    """The CRD keeps a map's null entry, since it may clear a plan's. With no plan, it reads as absent."""
    spec: Spec = obj.get("spec") or {}
    if not spec.get("plan") and b":null" in msgspec.json.encode(spec):
        spec = _without_null_entries(spec, structural_schema(TenantSpec))
    return spec


def declared_in(obj: Object) -> DeclaredSpec:
    return validate(DeclaredSpec, written_spec(obj), "spec", stored=True)


def is_importable(obj: Object) -> bool:
    """Whether the database can hold the object's spec. One that the portal published names nothing."""
    try:
        declared = declared_in(obj).as_written()
    except InvalidError:
        return False
    return not (REVISION in annotations_of(obj) and has_references(declared))


@lru_cache(maxsize=2048)
def _read(name: str, spec: bytes, status: bytes) -> Reading:
    declared = declared_in({"spec": msgspec.json.decode(spec)}).as_written()
    if not has_references(declared):
        return Reading(stored_spec(declared))
    resolved = validate(Resolved, msgspec.json.decode(status), "status.resolved", stored=True)
    plan, teams = declared.get("plan"), sorted(set(teams_named(declared).values()))
    awaited = [f"plan {plan}"] if plan and not (resolved.plan and resolved.plan.name == plan) else []
    awaited += [f"team {each}" for each in teams if each not in resolved.teams]
    effective = stored_spec(with_resolved(declared, name, resolved))
    return Reading(effective, tuple(awaited), tuple(resolved.problems), bool(plan and not resolved.plan))


def read_spec(obj: Object) -> Reading:
    """Raises InvalidError. It is cached, since an object's status changes far more often than its spec."""
    spec = obj.get("spec") or {}
    text = msgspec.json.encode(spec)
    if "plan" not in spec and b'"kind":"Team"' not in text and b":null" not in text:
        return Reading(stored_spec(spec))
    return _read(name_of(obj), text, msgspec.json.encode(resolved_in(obj)))
