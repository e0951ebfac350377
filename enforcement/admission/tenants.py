"""Admission of Tenant objects that someone other than our worker writes."""

import time
from collections.abc import Collection

from enforcement.admission.cache import AdmissionCache
from enforcement.admission.nulls import lost_nulls
from enforcement.admission.request import Request
from enforcement.admission.verdict import Allowed, InvalidObjectError, RefusalError, refuse_all
from tenants.config import config
from tenants.declared.ancestors_warnings import advise_on_ancestors
from tenants.declared.objects import read_spec, written_spec
from tenants.declared.spec import DeclaredManifest
from tenants.declared.tree import added_problems
from tenants.labels import REVISION, Object, annotations_of, name_of
from tenants.manifests.tenant import TenantManifest
from tenants.manifests.warnings import advise
from tenants.spec.errors import InvalidError, validate
from tenants.spec.inheritance import Lineage
from tenants.spec.tenant import TenantSpec, errors_on_save, stored_spec


def deletion_obstacles(*, prevented: bool, has_namespaces: bool, children: Collection[str]) -> list[str]:
    obstacles = ["it has preventDeletion set"] if prevented else []
    if children:
        obstacles.append(f"it still has children; first delete or move {', '.join(sorted(children))}")
    if has_namespaces:
        obstacles.append("it still has namespaces; delete them first")
    return obstacles


def _published_fields(obj: Object) -> tuple[object, ...]:
    return obj.get("spec") or {}, annotations_of(obj).get(REVISION)


def _check_source(obj: Object | None, old: Object) -> None:
    name, url = name_of(old), config().tenant_url(name_of(old))
    if REVISION in annotations_of(old):
        if obj is None or _published_fields(obj) != _published_fields(old):
            raise RefusalError(
                f"tenant {name}: it is managed in the portal. Change it at {url}, "
                f"or have an admin hand it to a manifest at {url}source/"
            )
    elif obj is not None and REVISION in annotations_of(obj):  # a copy from when the portal managed it
        raise RefusalError(
            f"tenant {name}: it is managed by a manifest, so take the annotation {REVISION} out. "
            f"An admin can hand it to the portal at {url}source/"
        )


def _check_status(obj: Object, old: Object) -> None:
    if (obj.get("status") or {}).get("resolved") != (old.get("status") or {}).get("resolved"):
        cause = "only Allotment may write status.resolved, which holds the tenant's plan and teams"
        raise RefusalError(f"tenant {name_of(old)}: {cause}")


def _in_force(obj: Object) -> TenantSpec:
    try:
        return read_spec(obj).spec
    except InvalidError:
        return stored_spec({"preventDeletion": bool((obj.get("spec") or {}).get("preventDeletion"))})


def _check_tree(cache: AdmissionCache, name: str, spec: TenantSpec, *, is_restored: bool) -> list[str]:
    """A missing parent only gets a warning, because tools apply a folder in any order. So does a restore."""
    is_in_tree = spec.parent or cache.tenants.children_of(name)
    before = {each.name: each.reading.spec for each in cache.tenants.all()} if is_in_tree else {}
    after = before | {name: spec}
    problems = added_problems(before, after)
    if errors := [each.as_error(name) for each in problems if not (each.lacks_ancestor or is_restored)]:
        raise InvalidError(errors)
    advice = [] if problems else advise_on_ancestors(Lineage.of(name, after), time.time())
    waits = ", so it can run nothing new until that one does"
    return [*(each.message + waits * each.lacks_ancestor for each in problems), *map(str, advice)]


def _check_spec(cache: AdmissionCache, obj: Object, old: Object | None) -> list[str]:
    """Returns the warnings. Raises InvalidError."""
    # The portal publishes no plan and no team, so an object with its annotation has neither.
    is_restored = REVISION in annotations_of(obj)
    spec = written_spec(obj)
    validate(TenantManifest if is_restored else DeclaredManifest, obj | {"spec": spec})
    reading = read_spec(obj | {"status": (old or {}).get("status")})
    if f"plan {spec.get('plan')}" not in reading.awaited:
        # As in the portal, an error that the plan brought in blocks no edit.
        earlier = errors_on_save(_in_force(old).as_written()) if old and spec.get("plan") else []
        known = {each.message for each in earlier}
        if added := [each for each in errors_on_save(reading.spec.as_written()) if each.message not in known]:
            raise InvalidError(added)
    warnings = [] if reading.lacks_plan else list(map(str, advise(reading.spec, config().cluster_roles)))
    warnings += _check_tree(cache, name_of(obj), reading.spec, is_restored=is_restored)
    if is_restored:
        warnings.append(f"with the annotation {REVISION}, this tenant is restored as the portal's")
    return warnings


def validate_tenant(cache: AdmissionCache, request: Request) -> Allowed:
    obj, old = request.obj, request.old
    if obj and old and request.subresource == "status":
        _check_status(obj, old)
        return Allowed()
    if old is not None:
        _check_source(obj, old)
    if obj is None:
        assert old is not None
        name, prevented = name_of(old), _in_force(old).prevent_deletion
        # Read again, since a tool that deletes a whole tree has deleted the children a moment ago.
        live = (cache.tenants.fetch(each.name) for each in cache.tenants.children_of(name))
        children = [each.name for each in live if each and each.parent == name != each.name]
        has_namespaces = cache.has_namespaces(name)
        refuse_all(
            name, deletion_obstacles(prevented=prevented, has_namespaces=has_namespaces, children=children)
        )
        return Allowed()
    try:
        if (lost := InvalidError(lost_nulls(obj, old))).errors:
            raise lost
        if old is not None and _published_fields(obj) == _published_fields(old):
            return Allowed()
        return Allowed(_check_spec(cache, obj, old))
    except InvalidError as error:
        raise InvalidObjectError(str(error)) from None
