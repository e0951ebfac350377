"""An admission request and its caller, as the handlers see them."""

import json
from dataclasses import dataclass
from typing import Self

from enforcement.policy.tenant import Principal
from tenants.labels import Object


@dataclass(frozen=True, slots=True)
class Caller:
    username: str
    groups: tuple[str, ...] = ()
    is_operator: bool = False
    """False also when unknown: only the namespace webhooks have the matchCondition that tells."""
    token_environment: str = ""
    """Set when the worker acts for an environment's REST token, whose holder no spec names."""

    @property
    def principals(self) -> frozenset[Principal]:
        return frozenset({("User", self.username), *(("Group", group) for group in self.groups)})

    def to_annotation(self, operation: str, *, as_creator: bool = False) -> str:
        identity = {"username": self.username, "groups": self.groups, "admin": self.is_operator}
        scope = {"creator": True, "environment": self.token_environment} if as_creator else {}
        return json.dumps(identity | scope | {"operation": operation})

    @classmethod
    def from_annotation(cls, text: str) -> Self:
        fields = json.loads(text)
        return cls(
            fields["username"], tuple(fields["groups"]), fields["admin"], fields.get("environment", "")
        )


@dataclass(frozen=True, slots=True)
class Request:
    caller: Caller
    resource: str
    """As `<plural>.<group>`."""
    namespace: str = ""
    obj: Object | None = None
    """None for a deletion."""
    old: Object | None = None
    """None for a creation."""
    subresource: str = ""
    dry_run: bool = False
