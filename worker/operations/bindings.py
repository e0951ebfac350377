"""RoleBindings that others made for a person in tenants' namespaces. They would outlive a removal."""

from collections.abc import Iterator

from tenants.cluster.client import cluster
from tenants.cluster.errors import ConflictError, NotFoundError, RefusedError, UnauthorizedError
from tenants.cluster.resources import NAMESPACES, ROLE_BINDINGS
from tenants.labels import TENANT, Object, is_stamped, name_of, tenant_of
from tenants.models import Operation
from tenants.queries.lookups import Binding, Bindings
from tenants.queue import BusyError
from tenants.spec.people import SERVICE_ACCOUNT_PREFIX


def _others(binding: Object, person: str) -> list[Object]:
    def username(subject: Object) -> str | None:
        if subject["kind"] == "ServiceAccount":
            namespace = subject.get("namespace") or binding["metadata"]["namespace"]
            return f"{SERVICE_ACCOUNT_PREFIX}{namespace}:{subject['name']}"
        return str(subject["name"]) if subject["kind"] == "User" else None

    return [each for each in binding.get("subjects") or () if username(each) != person]


def _naming(person: str) -> Iterator[tuple[Binding, Object]]:
    tenants = {name_of(each): tenant_of(each) for each in cluster().items(NAMESPACES, "", TENANT)}
    for obj in cluster().items(ROLE_BINDINGS):
        namespace = obj["metadata"]["namespace"]
        names_them = len(_others(obj, person)) < len(obj.get("subjects") or ())
        if names_them and not is_stamped(obj) and (tenant := tenants.get(namespace)):
            yield (
                Binding(tenant=tenant, namespace=namespace, name=name_of(obj), role=obj["roleRef"]["name"]),
                obj,
            )


def find_bindings(operation: Operation) -> Object:
    return Bindings(bindings=[binding for binding, _ in _naming(operation.target)]).as_json()


def unbind_person(operation: Operation) -> Object:
    """A binding for them alone is deleted. In a shared one, the others stay."""
    cleared, refusals = [], []
    for binding, obj in _naming(operation.target):
        try:
            if others := _others(obj, operation.target):
                cluster().replace(ROLE_BINDINGS, obj | {"subjects": others})
            else:
                uid, version = obj["metadata"]["uid"], obj["metadata"]["resourceVersion"]
                cluster().delete(ROLE_BINDINGS, binding.name, binding.namespace, uid=uid, version=version)
        except (ConflictError, NotFoundError):
            raise BusyError(binding.name) from None  # it changed under us: start again
        except UnauthorizedError:
            raise
        except RefusedError as error:
            # Kubernetes lets us edit only bindings of the roles that we may hand out.
            reason = f"Allotment may not bind {binding.role}" if "not currently held" in str(error) else error
            refusals.append(f"{binding.namespace}/{binding.name} ({reason})")
        else:
            cleared.append(binding)
    if refusals:
        raise RefusedError(f"cleared {len(cleared)}, but these need kubectl: {', '.join(refusals)}", 403)
    return Bindings(bindings=cleared).as_json()
