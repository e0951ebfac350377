"""Finds and clears the RoleBindings that users made for a person, which would outlive their role."""

from collections.abc import Callable, Collection, Iterable
from functools import cache, partial
from http import HTTPStatus
from typing import NamedTuple

from enforcement.policy.tenant import Tenant
from tenants.cluster.client import cluster
from tenants.cluster.errors import ConflictError, NotFoundError, RefusedError, UnauthorizedError
from tenants.cluster.resources import NAMESPACES, ROLE_BINDINGS
from tenants.labels import TENANT, Object, is_managed, name_of, tenant_of
from tenants.models import Operation
from tenants.queries.access_changes import Principal, principals
from tenants.queries.lookups import Binding, Bindings
from tenants.runtime.queue import BusyError
from tenants.spec.people import SERVICE_ACCOUNT_PREFIX
from worker.desired.copies import entries_in, is_ours
from worker.provision.copies.pruning import identity_of
from worker.provision.copies.sync import sync_copies
from worker.provision.namespace import provision_namespace
from worker.provision.writer import read_tenant
from worker.sync.publish import publish

_MAX_PASSES = 3


class _Found(NamedTuple):
    binding: Binding
    wanted: Object
    """The RoleBinding without the people."""
    follows_the_spec: bool
    """Whether it is managed, or one of the tenant's `objects` names them. An edit would then be undone."""


def _principal(subject: Object, namespace: str) -> Principal:
    if subject["kind"] == "ServiceAccount":
        return "User", f"{SERVICE_ACCOUNT_PREFIX}{subject.get('namespace') or namespace}:{subject['name']}"
    return subject["kind"], subject["name"]


def _people_of(operation: Operation) -> set[Principal]:
    """With a tenant, the listed subjects. Without one, the person that is the operation's target."""
    if not operation.tenant_name:
        return {("User", operation.target)}
    return {(kind, name) for kind, name in operation.arguments["subjects"]}


def _named_in_entry(obj: Object, tenant: Tenant | None, namespace: Object) -> set[Principal]:
    """Only the spec can tell, since whoever may write a RoleBinding can give it the copier's mark."""
    entries = entries_in(tenant, namespace) if tenant else ()
    entry = next((each for each in entries if each.identity == identity_of(ROLE_BINDINGS, obj)), None)
    subjects = entry.as_written().get("subjects") if entry else None
    return {
        _principal(each, name_of(namespace))
        for each in (subjects if isinstance(subjects, list) else ())
        if isinstance(each, dict) and all(isinstance(each.get(key), str) for key in ("kind", "name"))
    }


def _among(people: Collection[Principal], namespaces: list[Object], places: Iterable[str]) -> list[_Found]:
    """The bindings that name these people, managed ones included."""
    by_name, tenants, found = {name_of(each): each for each in namespaces}, cache(read_tenant), []
    for obj in (each for place in places for each in cluster().items(ROLE_BINDINGS, place)):
        place = obj["metadata"]["namespace"]
        subjects = [(_principal(each, place), each) for each in obj.get("subjects") or ()]
        named = {who for who, _ in subjects if who in people}
        if named and place in by_name and (owner := tenant_of(by_name[place])):
            role, names = obj["roleRef"]["name"], sorted({name for _, name in named})
            binding = Binding(tenant=owner, namespace=place, name=name_of(obj), role=role, subjects=names)
            wanted = obj | {"subjects": [each for who, each in subjects if who not in people]}
            is_entry = is_ours(obj) and named <= _named_in_entry(obj, tenants(owner), by_name[place])
            found.append(_Found(binding, wanted, is_managed(obj) or is_entry))
    return found


def _bindings_naming(people: Collection[Principal], tenant: str) -> list[_Found]:
    namespaces = cluster().items(NAMESPACES, "", f"{TENANT}={tenant}" if tenant else TENANT)
    return _among(people, namespaces, map(name_of, namespaces) if tenant else [""])


def _made_by_users(found: list[_Found]) -> list[_Found]:
    return [each for each in found if not each.follows_the_spec]


def find_bindings(operation: Operation) -> Object:
    found = _bindings_naming(_people_of(operation), operation.tenant_name)
    return Bindings(bindings=[each.binding for each in _made_by_users(found)]).as_json()


def users_bindings(namespace: Object) -> list[tuple[Binding, set[Principal]]]:
    """Each RoleBinding that users made in the namespace, with its subjects."""
    name = name_of(namespace)
    subjects = {
        name_of(obj): {_principal(each, name) for each in obj.get("subjects") or ()}
        for obj in cluster().items(ROLE_BINDINGS, name)
    }
    found = _made_by_users(_among(set().union(*subjects.values()), [namespace], [name]))
    return [(each.binding, subjects.get(each.binding.name, set())) for each in found]


def _clear(binding: Binding, wanted: Object) -> str:
    """Writes `wanted`, or deletes the binding if no subject is left. Returns the refusal, if any."""
    try:
        if wanted["subjects"]:
            cluster().replace(ROLE_BINDINGS, wanted)
        else:
            uid, version = wanted["metadata"]["uid"], wanted["metadata"]["resourceVersion"]
            cluster().delete(ROLE_BINDINGS, binding.name, binding.namespace, uid=uid, version=version)
    except (ConflictError, NotFoundError):
        raise BusyError(binding.name) from None  # the binding has changed: retry
    except UnauthorizedError:
        raise
    except RefusedError as error:
        # Kubernetes lets us edit only bindings of the roles that we may hand out.
        return f"Allotment may not bind {binding.role}" if "not currently held" in str(error) else str(error)
    return ""


def _revoke_managed(found: list[Binding]) -> None:
    for tenant in {each.tenant for each in found}:
        publish(tenant)
    for namespace in {each.namespace for each in found}:
        provision_namespace(namespace)
        sync_copies(namespace)


def _clear_all(found: list[_Found], find: Callable[[], list[_Found]]) -> list[Binding]:
    """Lists again after each pass, since a namespace's admin could bind themselves again."""
    cleared: dict[str, Binding] = {}
    refusals: dict[str, str] = {}
    for _ in range(_MAX_PASSES):
        left = [each for each in _made_by_users(found) if each.binding.path not in refusals]
        if not left:
            break
        for binding, wanted, _follows in left:
            if reason := _clear(binding, wanted):
                refusals[binding.path] = reason
            else:
                cleared[binding.path] = binding
        found = find()
    paths = (each.binding.path for each in _made_by_users(found))
    if remaining := [f"{path} ({refusals.get(path, 'it keeps coming back')})" for path in paths]:
        message = f"cleared {len(cleared)}, but these need kubectl: {', '.join(remaining)}"
        raise RefusedError(message, HTTPStatus.FORBIDDEN)
    return list(cleared.values())


def unbind_in(namespace: Object, people: Collection[Principal]) -> list[Binding]:
    """The caller has revoked their managed roles there."""
    find = partial(_among, people, [namespace], [name_of(namespace)])
    return _clear_all(find(), find)


def unbind(operation: Operation) -> Object:
    people = _people_of(operation)
    if operation.tenant:  # they may have been given a role again while this waited
        people -= principals(operation.tenant.spec.subjects(of_creators=False))
    find = partial(_bindings_naming, people, operation.tenant_name)
    found = find()
    if managed := [each.binding for each in found if each.follows_the_spec or is_ours(each.wanted)]:
        _revoke_managed(managed)  # first, or they could make new bindings meanwhile
        found = find()
    return Bindings(bindings=_clear_all(found, find)).as_json()
