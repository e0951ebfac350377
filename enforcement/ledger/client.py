"""The ledger as the webhook and the portal use it. scripts/totals.lua describes what Redis holds."""

from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from importlib.resources import files
from typing import NamedTuple

import msgspec
from redis import Redis, RedisError
from redis.commands.core import Script

from enforcement.policy.tenant import Tenant
from enforcement.quota.limits import Limit
from enforcement.quota.scopes import in_scope
from enforcement.quota.usage import Usage

PREFIX = "allotment:ledger:"
_SCRIPTS = files(__package__) / "scripts"
_READ = (_SCRIPTS / "read.lua").read_text()
# Keeps each call short, since a running script blocks admission's use of Redis.
_HASHES_PER_CALL = 200


class Bucket(NamedTuple):
    """The objects of one kind in one namespace. For Namespace objects, `namespace` is empty."""

    tenant: str
    resource: str
    namespace: str

    def __str__(self) -> str:
        return "/".join(self)


class Write(NamedTuple):
    """A create or update that is being admitted."""

    resource: str
    namespace: str
    name: str
    uid: str
    base_version: str
    """The version that an update is made against. Empty for a create."""
    usage: Usage


class Outcome(StrEnum):
    RESERVED = "RESERVED"
    EXCEEDED = "EXCEEDED"
    LAGGING = "LAGGING"
    """The namespace's native quota may not have seen a deletion or a raise yet. Nothing is reserved."""
    UNCOUNTED = "UNCOUNTED"
    STALE = "STALE"
    """The caller's copy of the tenant is older than the one that the watcher has seen."""
    REBUILDING = "REBUILDING"
    EVICTING = "EVICTING"
    UNREACHABLE = "UNREACHABLE"


class Answer(NamedTuple):
    outcome: Outcome
    exceeded: Sequence[tuple[Limit, int]] = ()
    """Each limit that would be exceeded, with the amount that other objects use."""
    is_repeat: bool = False
    """Whether this create is for a name that the ledger already counts."""
    lagging: Sequence[tuple[Limit, int]] = ()
    """Each limit under which the native quota may lack room, with the amount that the namespace uses."""


def load_script(redis: Redis, name: str) -> Script:
    return redis.register_script((_SCRIPTS / "totals.lua").read_text() + (_SCRIPTS / name).read_text())


def counted_key(tenant: str) -> str:
    return f"{PREFIX}counted/{tenant}"


def read_hashes(redis: Redis, keys: Iterable[str]) -> dict[str, dict[str, str]]:
    keys, hashes = list(dict.fromkeys(keys)), []
    for start in range(0, len(keys), _HASHES_PER_CALL):
        wanted = msgspec.json.encode(keys[start : start + _HASHES_PER_CALL])
        hashes += msgspec.json.decode(redis.eval(_READ, 0, wanted))
    return dict(zip(keys, hashes, strict=True))


class Ledger:
    """The methods raise RedisError when Redis is unreachable."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._reserve = load_script(redis, "reserve.lua")

    def reserve(
        self,
        tenant: Tenant,
        write: Write,
        limits: Sequence[Limit],
        *,
        dry_run: bool = False,
        native_ceilings: Mapping[Limit, int] | None = None,
    ) -> Answer:
        """`native_ceilings` says how far the namespace's usage may rise before its native quota refuses.

        For a limit that it leaves out, the ledger assumes the worst. With None, it never answers LAGGING.
        """
        checks = [
            {
                "namespace": limit.namespace,
                "counter": limit.counter,
                "requirements": limit.selector,
                "hard": str(limit.hard),
                "amount": str(limit.amount_in(write.usage)),
                "native_hard": str(tenant.raised_from.get(limit, limit.hard)),
                "native_ceiling": str(native_ceilings.get(limit, "")) if native_ceilings else "",
            }
            for limit in limits
        ]
        charged = {resource for limit in limits for resource in limit.resources} & tenant.limits.resources
        arguments = {
            "tenant": tenant.name,
            "tenant_uid": tenant.uid,
            "generation": tenant.generation,
            "limited_since": {resource: tenant.limited_since[resource] for resource in charged},
            "bucket": str(Bucket(tenant.name, write.resource, write.namespace)),
            "name": write.name,
            "uid": write.uid,
            "base": write.base_version,
            "usage": write.usage.slots(),
            "limits": checks,
            "dry_run": dry_run,
            "native_namespace": "" if native_ceilings is None else write.namespace,
        }
        outcome, *rest = self._reserve(args=[msgspec.json.encode(arguments)])
        if outcome == "REPEATED":
            return Answer(Outcome.RESERVED, is_repeat=True)
        pairs = zip(rest[::2], rest[1::2], strict=True)
        amounts = [(limits[position], int(amount)) for position, amount in pairs]
        if outcome == Outcome.LAGGING:
            return Answer(Outcome.LAGGING, lagging=amounts)
        return Answer(Outcome(outcome), amounts)

    def request_recount(self, tenant: str) -> None:
        """Refuses the tenant's increases until the watcher has listed its objects again."""
        self._redis.delete(counted_key(tenant))

    def used_if_reachable(self, wanted: Sequence[tuple[str, Limit]]) -> list[int | None]:
        try:
            return self.used(wanted)
        except RedisError:
            return [None] * len(wanted)

    def used(self, wanted: Iterable[tuple[str, Limit]]) -> list[int | None]:
        """The stored and reserved amount under each tenant's limit. None while its kind is not counted."""
        wanted = list(wanted)
        marks = [counted_key(tenant) for tenant, _ in wanted]
        sums = [f"{PREFIX}total/{tenant}/{limit.namespace}/{limit.counter}" for tenant, limit in wanted]
        hashes = read_hashes(self._redis, [*marks, *sums])
        return [
            sum(int(amount) for name, amount in hashes[key].items() if in_scope(name, limit.selector))
            if all("/" in hashes[mark].get(resource, "") for resource in limit.resources)
            else None
            for (_, limit), mark, key in zip(wanted, marks, sums, strict=True)
        ]
