"""Admission of Tenant objects that someone other than our worker writes."""

from enforcement.admission.cache import AdmissionCache
from enforcement.admission.request import Request
from enforcement.admission.verdict import Allowed, InvalidObjectError, RefusalError, refuse_all
from tenants.config import config
from tenants.labels import REVISION, Object, annotations_of, name_of
from tenants.manifests.tenant import TenantManifest
from tenants.manifests.warnings import advise
from tenants.spec.errors import FieldError, InvalidError, validate


def deletion_obstacles(*, prevented: bool, has_namespaces: bool) -> list[str]:
    obstacles = ["it has preventDeletion set"] if prevented else []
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


def _with_hint(error: FieldError) -> FieldError:
    if error.field == "spec.plan" or error.message.startswith('Unsupported value: "Team"'):
        hint = "plans and teams exist only in the portal; `allotment export --effective` writes them out"
        return FieldError(error.field, f"Forbidden: {hint}")
    return error


def validate_tenant(cache: AdmissionCache, request: Request) -> Allowed:
    obj, old = request.obj, request.old
    if old is not None:
        _check_source(obj, old)
    if obj is None:
        assert old is not None
        prevented = bool((old.get("spec") or {}).get("preventDeletion"))
        name = name_of(old)
        refuse_all(name, deletion_obstacles(prevented=prevented, has_namespaces=cache.has_namespaces(name)))
        return Allowed()
    if old is not None and _published_fields(obj) == _published_fields(old):
        return Allowed()
    try:
        spec = validate(TenantManifest, obj).spec
    except InvalidError as error:
        raise InvalidObjectError(str(InvalidError(map(_with_hint, error.errors)))) from None
    warnings = [str(each) for each in advise(spec, config().cluster_roles)]
    if REVISION in annotations_of(obj):
        warnings.append(f"with the annotation {REVISION}, this tenant is restored as the portal's")
    return Allowed(warnings)
