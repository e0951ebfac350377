"""Finds and clears the RoleBindings that users made for a person, which would outlive their removal."""

from collections.abc import Collection, Iterator
from http import HTTPStatus

from tenants.cluster.client import cluster
from tenants.cluster.errors import ConflictError, NotFoundError, RefusedError, UnauthorizedError
from tenants.cluster.resources import NAMESPACES, ROLE_BINDINGS
from tenants.labels import TENANT, Object, is_managed, name_of, tenant_of
from tenants.models import Operation
from tenants.queries.access_changes import Principal, principals
from tenants.queries.lookups import Binding, Bindings
from tenants.runtime.queue import BusyError
from tenants.spec.people import SERVICE_ACCOUNT_PREFIX
from worker.desired.copies import is_ours
from worker.provision.copies.sync import sync_copies
from worker.provision.namespace import provision_namespace
from worker.sync.publish import publish

_MAX_PASSES = 3


def _follows_the_spec(obj: Object) -> bool:
    """A managed binding, or one of the tenant's `objects`. An edit of either would be undone."""
    return is_managed(obj) or is_ours(obj)


def _principal(subject: Object, namespace: str) -> Principal:
    if subject["kind"] == "ServiceAccount":
        return "User", f"{SERVICE_ACCOUNT_PREFIX}{subject.get('namespace') or namespace}:{subject['name']}"
    return subject["kind"], subject["name"]


def _people_of(operation: Operation) -> set[Principal]:
    """With a tenant, the listed subjects. Without one, the person that is the operation's target."""
    if not operation.tenant_name:
        return {("User", operation.target)}
    return {(kind, name) for kind, name in operation.arguments["subjects"]}


def _bindings_naming(people: Collection[Principal], tenant: str) -> Iterator[tuple[Binding, Object]]:
    """The bindings that name these people, managed ones included, each with a copy that leaves them out."""
    namespaces = cluster().items(NAMESPACES, "", f"{TENANT}={tenant}" if tenant else TENANT)
    tenants = {name_of(each): tenant_of(each) for each in namespaces}
    places = list(tenants) if tenant else [""]
    for obj in (each for place in places for each in cluster().items(ROLE_BINDINGS, place)):
        namespace = obj["metadata"]["namespace"]
        subjects = [(_principal(each, namespace), each) for each in obj.get("subjects") or ()]
        named = sorted({who[1] for who, _ in subjects if who in people})
        if named and (owner := tenants.get(namespace)):
            role = obj["roleRef"]["name"]
            binding = Binding(tenant=owner, namespace=namespace, name=name_of(obj), role=role, subjects=named)
            yield binding, obj | {"subjects": [each for who, each in subjects if who not in people]}


def find_bindings(operation: Operation) -> Object:
    found = _bindings_naming(_people_of(operation), operation.tenant_name)
    return Bindings(bindings=[binding for binding, obj in found if not _follows_the_spec(obj)]).as_json()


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


def unbind(operation: Operation) -> Object:
    people = _people_of(operation)
    if operation.tenant:  # they may have been given a role again while this waited
        people -= principals(operation.tenant.spec.subjects(of_creators=False))
    found = list(_bindings_naming(people, operation.tenant_name))
    # Revoke managed roles first, and list after each pass: a namespace admin could bind themselves again.
    if managed := [binding for binding, obj in found if _follows_the_spec(obj)]:
        _revoke_managed(managed)
        found = list(_bindings_naming(people, operation.tenant_name))
    cleared: dict[str, Binding] = {}
    refusals: dict[str, str] = {}
    for _ in range(_MAX_PASSES):
        left = [each for each in found if not _follows_the_spec(each[1]) and each[0].path not in refusals]
        if not left:
            break
        for binding, wanted in left:
            if reason := _clear(binding, wanted):
                refusals[binding.path] = reason
            else:
                cleared[binding.path] = binding
        found = list(_bindings_naming(people, operation.tenant_name))
    remaining = [
        f"{binding.path} ({refusals.get(binding.path, 'it keeps coming back')})"
        for binding, obj in found
        if not _follows_the_spec(obj)
    ]
    if remaining:
        message = f"cleared {len(cleared)}, but these need kubectl: {', '.join(remaining)}"
        raise RefusedError(message, HTTPStatus.FORBIDDEN)
    return Bindings(bindings=list(cleared.values())).as_json()
