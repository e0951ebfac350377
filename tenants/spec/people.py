"""Who owns a tenant, and who else may work in it."""

from collections.abc import Iterator
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from tenants.spec.base import InvalidField, SpecModel, on_save
from tenants.spec.scalars import DnsLabel, PlainName, check_dns_label, check_dns_subdomain

SERVICE_ACCOUNT_PREFIX = "system:serviceaccount:"
# Bound to owners in each of their namespaces, so that they can edit and delete it.
OWNER_ROLE = "allotment:namespace-owner"


def service_account_of(username: str) -> tuple[str, str] | None:
    """The namespace and name, when the username is a service account's."""
    if not username.startswith(SERVICE_ACCOUNT_PREFIX):
        return None
    namespace, _, name = username.removeprefix(SERVICE_ACCOUNT_PREFIX).partition(":")
    return namespace, name


def account_namespace(kind: str, name: str) -> str:
    """The namespace whose service accounts a User or Group stands for. Empty for any other."""
    if kind == "Group":
        prefix, _, namespace = name.rpartition(":")
        return namespace if prefix == "system:serviceaccounts" else ""
    return (service_account_of(name) or ("", ""))[0]


def _is_service_account(username: str) -> bool:
    namespace, name = service_account_of(username) or ("", "")
    try:
        return bool(check_dns_label(namespace) and check_dns_subdomain(name))
    except ValueError:
        return False


def _check_role_name(name: str) -> None:
    if name in (".", "..") or "/" in name or "%" in name or len(name) > 200:
        raise ValueError("must be the name of a ClusterRole: at most 200 characters, without '/' or '%'")


RoleName = Annotated[PlainName, on_save(_check_role_name)]


class Subject(SpecModel):
    kind: Literal["User", "Group", "ServiceAccount"]
    """What the name refers to."""
    name: PlainName
    """The name that the API server sees. A service account's is system:serviceaccount:<namespace>:<name>."""

    @property
    def principal(self) -> tuple[str, str]:
        """(User, name) or (Group, name): to the API server a service account is a user."""
        return ("Group" if self.kind == "Group" else "User", self.name)

    def invalid_fields(self) -> Iterator[InvalidField]:
        if self.kind == "ServiceAccount" and not _is_service_account(self.principal[1]):
            yield InvalidField(("name",), self.name, f"must be {SERVICE_ACCOUNT_PREFIX}<namespace>:<name>")


class Owner(Subject):
    cluster_roles: list[RoleName] = ["admin"]
    """ClusterRoles that the owner holds in each of the tenant's namespaces. The default is admin."""


class Creator(Owner):
    cluster_roles: list[RoleName] = ["admin"]
    """ClusterRoles that the creator holds in each of the environment's namespaces. The default is admin."""


class Member(Subject):
    role: Literal["admin", "edit", "view"]
    """The ClusterRole that the member holds."""
    namespaces: list[DnsLabel] | None = Field(None, min_length=1)
    """Where the member holds the role. The default is all of the tenant's namespaces."""
    environments: list[DnsLabel] | None = Field(None, min_length=1)
    """The environments in whose namespaces the member holds the role, in place of `namespaces`."""

    def invalid_fields(self) -> Iterator[InvalidField]:
        yield from super().invalid_fields()
        if self.namespaces and self.environments:
            reason = "cannot be set together with namespaces; list the member twice instead"
            yield InvalidField(("environments",), self.environments, reason)


class BindingSubject(Subject):
    """A subject that may also be written as in a RoleBinding."""

    namespace: DnsLabel | None = None
    """The namespace of a service account that is given by its short name."""
    api_group: Literal["", "rbac.authorization.k8s.io"] = ""
    """Ignored. It is accepted so that a RoleBinding's subject can be pasted in."""

    @property
    def principal(self) -> tuple[str, str]:
        if self.kind == "ServiceAccount" and self.namespace:
            return ("User", f"{SERVICE_ACCOUNT_PREFIX}{self.namespace}:{self.name}")
        return super().principal


class AdditionalRoleBinding(SpecModel):
    cluster_role_name: RoleName
    """The ClusterRole to bind in each of the tenant's namespaces."""
    subjects: list[BindingSubject] = []
    """Who holds the role."""
    environments: list[DnsLabel] | None = Field(None, min_length=1)
    """The environments in whose namespaces the role is bound. The default is all namespaces."""


class RoleAssignment(NamedTuple):
    principal: tuple[str, str]
    role: str
    namespaces: list[str] | None = None
    environments: list[str] | None = None
    """Either list narrows where the role is held. None narrows nothing."""

    @property
    def is_everywhere(self) -> bool:
        return self.namespaces is None and self.environments is None

    def covers(self, namespace: str, environment: str) -> bool:
        is_named = self.namespaces is None or namespace in self.namespaces
        return is_named and (self.environments is None or environment in self.environments)
