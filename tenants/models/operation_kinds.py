"""Every kind of operation, declared once. `worker.operations.run` binds a handler to each."""

from dataclasses import dataclass, field
from typing import Self

from django.db import models

from tenants import permissions
from tenants.runtime.queue import Lane


@dataclass(frozen=True)
class Definition:
    name: str
    """Stored in the database and shown by REST, so it can never change."""
    permission: permissions.Permission
    queue: Lane = field(default=Lane.URGENT, kw_only=True)


class ClusterQuery(Definition):
    """A lookup. It only reads the cluster, so it is not audited, and an error is not retried."""


@dataclass(frozen=True)
class Change(Definition):
    verb: str
    past_tense: str
    """The audit log's words for the request, and for its success."""
    is_rechecked: bool = True
    """Whether the author must still have the permission when the worker runs the operation."""


class NamespaceChange(Change):
    """Waits for the earlier changes of the same namespace, and for those of its tenant as a whole."""


class TenantChange(Change):
    """Waits for every earlier change that involves the tenant."""


_UNBIND = ("clear the role bindings of", "cleared the role bindings of")


class Kind(models.TextChoices):
    definition: Definition

    def __new__(cls, definition: Definition) -> Self:
        kind = str.__new__(cls, definition.name)
        kind._value_, kind.definition = definition.name, definition
        return kind

    CREATE_NAMESPACE = NamespaceChange(
        "create-namespace", permissions.CREATE_NAMESPACE, "create namespace", "created namespace"
    )
    DELETE_NAMESPACE = NamespaceChange(
        "delete-namespace", permissions.MANAGE_NAMESPACE, "delete namespace", "deleted namespace"
    )
    EXTEND_NAMESPACE = NamespaceChange(
        "extend-namespace", permissions.MANAGE_NAMESPACE, "extend namespace", "extended namespace"
    )
    ADOPT_NAMESPACE = NamespaceChange(
        "adopt-namespace", permissions.ADOPT_NAMESPACE, "adopt namespace", "adopted namespace"
    )
    MOVE_NAMESPACE = NamespaceChange(
        "move-namespace", permissions.MOVE_NAMESPACE, "move namespace", "moved namespace"
    )
    RELEASE_NAMESPACE = NamespaceChange(
        "release-namespace", permissions.RELEASE_NAMESPACE, "release namespace", "released namespace"
    )
    CHANGE_ENVIRONMENT = NamespaceChange(
        "change-environment",
        permissions.CHANGE_ENVIRONMENT,
        "change the environment of",
        "changed the environment of",
    )
    SLEEP_NAMESPACE = NamespaceChange(
        "sleep-namespace", permissions.MANAGE_NAMESPACE, "put to sleep namespace", "put to sleep namespace"
    )
    WAKE_NAMESPACE = NamespaceChange(
        "wake-namespace", permissions.MANAGE_NAMESPACE, "wake namespace", "woke namespace"
    )
    REMOVE_FINALIZER = NamespaceChange(
        "remove-finalizer", permissions.MANAGE_NAMESPACES, "remove a finalizer in", "removed a finalizer in"
    )
    DELETE_TENANT = TenantChange(
        "delete-tenant", permissions.DELETE_TENANT, "delete tenant", "deleted tenant"
    )
    SWITCH_SOURCE = TenantChange(
        "switch-source", permissions.SWITCH_SOURCE, "switch the source of", "switched the source of"
    )
    UNBIND_PERSON = Change("unbind-person", permissions.UNBIND_PERSON, *_UNBIND)
    # Completes a removal that is already saved, so it must run even if its author has left too.
    UNBIND_MEMBERS = Change("unbind-members", permissions.ACT_AS_OWNER, *_UNBIND, is_rechecked=False)
    INSPECT_NAMESPACE = ClusterQuery("inspect-namespace", permissions.READ_NAMESPACE)
    PREVIEW_SLEEP = ClusterQuery("preview-sleep", permissions.READ_NAMESPACE)
    LIST_ADOPTABLE = ClusterQuery("list-adoptable", permissions.ADOPT_NAMESPACE)
    PREVIEW_ADOPTION = ClusterQuery("preview-adoption", permissions.ADOPT_NAMESPACE)
    FIND_BINDINGS = ClusterQuery("find-bindings", permissions.READ_BINDINGS)
    SCAN = ClusterQuery("scan", permissions.READ_TENANT, queue=Lane.BULK)


def kinds_of(group: type[Definition]) -> list[Kind]:
    return [kind for kind in Kind if isinstance(kind.definition, group)]


def definition_of(name: str) -> Definition:
    """A newer release may have stored a kind that this one lacks. Such a row must not stop the sweep."""
    known = (kind.definition for kind in Kind if kind == name)
    return next(known, None) or Change(name, permissions.MANAGE_TENANT, name, name)
