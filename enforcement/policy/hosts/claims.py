"""What an Ingress, a route or a Gateway claims: its hosts, and each host and path."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import quote

from enforcement.policy.hosts.addresses import KINDS, addresses_of, claimed_hosts
from tenants.labels import Object, name_of


class Holder(NamedTuple):
    namespace: str
    kind: str
    name: str = ""
    """Empty for a host, so that the index has one row for a namespace, however many objects use it."""

    def __str__(self) -> str:
        return "/".join(self)


Holders = Mapping[str, set[Holder]]
"""Keyed by host, and by host and path. Only the latter keys have a slash."""


def counter_for(key: str) -> str:
    return quote(key, safe="*/")


@dataclass(frozen=True)
class Claims:
    hosts: set[str]
    addresses: set[str]
    holder: Holder

    def __sub__(self, other: "Claims") -> "Claims":
        return Claims(self.hosts - other.hosts, self.addresses - other.addresses, self.holder)

    def __len__(self) -> int:
        return len(self.hosts) + len(self.addresses)

    def by_key(self) -> dict[str, Holder]:
        namespace = self.holder._replace(name="")
        return dict.fromkeys(self.hosts, namespace) | dict.fromkeys(self.addresses, self.holder)

    def slots(self) -> dict[str, str]:
        """The claims in the ledger's format: each key is a counter, and its holder is the scope class."""
        return {f"{counter_for(key)}|{holder}": "1" for key, holder in self.by_key().items()}


def claims_of(resource: str, obj: Object) -> Claims:
    spec, holder = obj.get("spec") or {}, Holder(obj["metadata"]["namespace"], KINDS[resource], name_of(obj))
    return Claims(claimed_hosts(resource, spec), addresses_of(resource, spec), holder)
