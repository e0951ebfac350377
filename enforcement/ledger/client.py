"""The ledger as the webhook and the portal use it. scripts/totals.lua describes what Redis holds."""

from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from importlib.resources import files
from typing import NamedTuple

import msgspec
from redis import Redis, RedisError
from redis.commands.core import Script

from enforcement.ledger.journal import Journal
from enforcement.policy.tenant import Tenant
from enforcement.quota.limits import Limit
from enforcement.quota.scopes import Requirement, in_scope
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
    MOVED = "MOVED"
    """The caller and the ledger disagree on the tenant's ancestors, so one of them is behind."""
    REBUILDING = "REBUILDING"
    UNCONFIRMED = "UNCONFIRMED"
    """The Lease has not lately told this process that the server's ledger is the one in use."""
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


class _Check(msgspec.Struct, omit_defaults=True):
    """A limit, for reserve.lua, which has the same defaults. Decoding is a tenth of that script's time."""

    counter: str
    hard: str
    amount: str
    level: int = 1
    of_environment: bool = False
    namespace: str = ""
    requirements: Sequence[Requirement] | None = None
    native_hard: str = ""
    """The lower amount that the native quota may still enforce."""
    native_ceiling: str = ""


def load_script(redis: Redis, *names: str) -> Script:
    return redis.register_script("".join((_SCRIPTS / name).read_text() for name in ("totals.lua", *names)))


def counted_key(tenant: str) -> str:
    return f"{PREFIX}counted/{tenant}"


def _total_keys(tenant: str, limit: Limit) -> list[str]:
    tenant = limit.ancestor or tenant
    own = f"{PREFIX}total/{tenant}/{limit.namespace}/{limit.counter}"
    return (
        [own] if limit.namespace or limit.environment else [own, f"{PREFIX}below/{tenant}//{limit.counter}"]
    )


def _total(hashes: Mapping[str, Mapping[str, str]], tenant: str, limit: Limit) -> int:
    amounts = (pair for key in _total_keys(tenant, limit) for pair in hashes[key].items())
    return sum(int(amount) for name, amount in amounts if in_scope(name, limit.selector))


def read_hashes(redis: Redis, keys: Iterable[str]) -> dict[str, dict[str, str]]:
    keys, hashes = list(dict.fromkeys(keys)), []
    for start in range(0, len(keys), _HASHES_PER_CALL):
        wanted = msgspec.json.encode(keys[start : start + _HASHES_PER_CALL])
        hashes += msgspec.json.decode(redis.eval(_READ, 0, wanted))
    return dict(zip(keys, hashes, strict=True))


def _level(tenant: Tenant, ancestor: str, limits: Iterable[Limit]) -> dict[str, object]:
    """What the tenant's markers must say for these limits. `ancestor` is empty for the writer's tenant."""
    charged = {resource for limit in limits if limit.ancestor == ancestor for resource in limit.resources}
    return {
        "name": tenant.name,
        "uid": tenant.uid,
        "generation": tenant.generation,
        "limited_since": {each: tenant.limited_since[each] for each in charged & tenant.limits.own_resources},
    }


class Ledger:
    """The methods raise RedisError when Redis is unreachable. Admission must pass a journal."""

    def __init__(self, redis: Redis, journal: Journal | None = None) -> None:
        self._journal = journal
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
        names = tenant.lineage_names
        raised_from = tenant.raised_from
        checks = [
            _Check(
                limit.counter,
                str(limit.hard),
                str(limit.amount_in(write.usage)),
                names.index(limit.ancestor) + 1 if limit.ancestor else 1,
                bool(limit.environment),
                limit.namespace,
                limit.selector or None,
                str(raised_from.get(limit, "")) if raised_from else "",
                str(native_ceilings.get(limit, "")) if native_ceilings else "",
            )
            for limit in limits
        ]
        bucket, usage = str(Bucket(tenant.name, write.resource, write.namespace)), write.usage.slots()
        journal = self._journal
        ledger = journal is not None and journal.usable_ledger()
        arguments = {
            "ledger": ledger,
            "tenant": tenant.name,
            "levels": [
                _level(tenant, "", limits),
                *(_level(each, each.name, limits) for each in tenant.ancestors),
            ],
            "bucket": bucket,
            "name": write.name,
            "uid": write.uid,
            "base": write.base_version,
            "usage": usage,
            "limits": checks,
            "dry_run": dry_run,
            "native_namespace": "" if native_ceilings is None else write.namespace,
        }
        outcome, *rest = self._reserve(args=[msgspec.json.encode(arguments)])
        if outcome in ("RESERVED", "REPEATED"):
            if (
                rest
                and journal is not None
                and not journal.record(str(ledger), bucket, write.name, rest[0], usage)
            ):
                return Answer(Outcome.REBUILDING)
            return Answer(Outcome.RESERVED, is_repeat=outcome == "REPEATED")
        pairs = zip(rest[::2], rest[1::2], strict=True)
        amounts = [(limits[position], int(amount)) for position, amount in pairs]
        if outcome == Outcome.LAGGING:
            return Answer(Outcome.LAGGING, lagging=amounts)
        return Answer(Outcome(outcome), amounts)

    def is_confirmed(self) -> bool:
        return self._journal is None or self._journal.is_usable()

    def request_recount(self, lineage: Iterable[str]) -> None:
        """Takes a tenant and its ancestors. Refuses their increases until the watcher has counted again."""
        self._redis.delete(*map(counted_key, lineage))

    def used_if_reachable(self, wanted: Sequence[tuple[str, Limit]]) -> list[int | None]:
        try:
            return self.used(wanted)
        except RedisError:
            return [None] * len(wanted)

    def used(self, wanted: Iterable[tuple[str, Limit]]) -> list[int | None]:
        """The stored and reserved amount under each limit. None while its kind is not counted."""
        wanted = list(wanted)
        marks = [counted_key(limit.ancestor or tenant) for tenant, limit in wanted]
        hashes = read_hashes(self._redis, [*marks, *(key for each in wanted for key in _total_keys(*each))])
        return [
            _total(hashes, tenant, limit)
            if all("/" in hashes[mark].get(resource, "") for resource in limit.resources)
            else None
            for (tenant, limit), mark in zip(wanted, marks, strict=True)
        ]

    def totals(self, wanted: Sequence[tuple[str, Limit]]) -> list[int]:
        """As `used`, for amounts that an ancestor's marker vouches for."""
        hashes = read_hashes(self._redis, (key for each in wanted for key in _total_keys(*each)))
        return [_total(hashes, *each) for each in wanted]

    def unused_guarantees(self, wanted: Sequence[tuple[str, str]]) -> list[dict[str, int]]:
        """For each parent and counter, the part of each child's guarantee that the child does not use."""
        keys = [f"{PREFIX}unused/{parent}//{counter}" for parent, counter in wanted]
        hashes = read_hashes(self._redis, keys)
        return [{child: int(amount) for child, amount in hashes[key].items()} for key in keys]
