"""The ledger as the webhook and the portal use it. scripts/totals.lua describes what Redis holds."""

import time
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from importlib.resources import files
from typing import Any, NamedTuple

import msgspec
from redis import Redis, RedisError
from redis.commands.core import Script

from enforcement.ledger import batches
from enforcement.ledger.checks import Check, checks_of, levels_of
from enforcement.ledger.journal import Batch, Journal
from enforcement.policy.tenant import Tenant
from enforcement.quota.limits import Limit
from enforcement.quota.scopes import in_scope
from enforcement.quota.usage import Usage
from tenants.spec.quota_keys import PODS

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
    BATCHED = "BATCHED"
    """Only batches are in the way. In a moment, the ledger will know how much of them was used."""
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
    return sum(
        int(amount)
        for name, amount in amounts
        if in_scope(name, limit.selector) and not batches.is_batch(name)
    )


def read_hashes(redis: Redis, keys: Iterable[str]) -> dict[str, dict[str, str]]:
    keys, hashes = list(dict.fromkeys(keys)), []
    for start in range(0, len(keys), _HASHES_PER_CALL):
        wanted = msgspec.json.encode(keys[start : start + _HASHES_PER_CALL])
        hashes += msgspec.json.decode(redis.eval(_READ, 0, wanted))
    return dict(zip(keys, hashes, strict=True))


class Ledger:
    """The methods raise RedisError when Redis is unreachable. Admission must pass a journal."""

    def __init__(self, redis: Redis, journal: Journal | None = None) -> None:
        self._journal = journal
        self._bursts = batches.Bursts()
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
        journal, bucket = self._journal, f"{tenant.name}/{write.resource}/{write.namespace}"
        is_new_pod = write.resource == PODS and not (write.base_version or dry_run)
        if (
            journal is not None
            and is_new_pod
            and self._take_from_batch(journal, tenant, bucket, write, limits)
        ):
            return Answer(Outcome.RESERVED)
        ledger, usage = journal is not None and journal.usable_ledger(), write.usage.slots()
        outcome, *rest = self._call(
            tenant,
            limits,
            checks_of(tenant, limits, write.usage, native_ceilings or {}),
            ledger=ledger,
            bucket=bucket,
            name=write.name,
            uid=write.uid,
            base=write.base_version,
            usage=usage,
            dry_run=dry_run,
            native_namespace="" if native_ceilings is None else write.namespace,
        )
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

    def _call(self, tenant: Tenant, limits: Sequence[Limit], checks: list[Check], **write: object) -> Any:
        arguments = {"tenant": tenant.name, "levels": levels_of(tenant, limits), "limits": checks, **write}
        return self._reserve(args=[msgspec.json.encode(arguments)])

    def _take_from_batch(
        self, journal: Journal, tenant: Tenant, bucket: str, write: Write, limits: Sequence[Limit]
    ) -> bool:
        """Reserves a batch first, if this pod is part of a burst that has none."""
        usage, reservation = write.usage, f"{write.uid}@"
        key = (bucket, tenant.versions, usage.scope_class, *usage.amounts.items())
        is_burst = self._bursts.continues(key)
        if journal.take(key, write.name, reservation):
            return True
        size = batches.size_for(usage, limits) if is_burst else 0
        if not (size and self._bursts.may_ask(key)):
            return False
        ledger, name = journal.usable_ledger(), batches.new_batch_name()
        usable_until = time.monotonic() + batches.LIFETIME_SECONDS
        outcome, *rest = self._call(
            tenant,
            limits,
            checks_of(tenant, limits, usage, {}, times=size * batches.PARTS_OF_ROOM),
            ledger=ledger,
            bucket=bucket,
            name=name,
            uid=name,
            base="",
            usage=batches.batch_usage(usage, size).slots(),
            lifetime=1000 * batches.LIFETIME_SECONDS,
            native_namespace=write.namespace,
        )
        if outcome != Outcome.RESERVED:
            return False
        journal.add_batch(ledger, key, Batch(bucket, name, rest[0], size, usable_until, usage.slots()))
        if is_taken := journal.take(key, write.name, reservation):
            self._bursts.granted(key)
        return is_taken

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
