"""The ledger as the watcher writes it: confirming, releasing, expiring and marking as counted."""

import secrets
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import msgspec
from redis import Redis, ResponseError

from enforcement.ledger.client import PREFIX, Bucket, counted_key, load_script, read_hashes
from enforcement.policy.tenant import Tenant

# Small, because a running script blocks Redis.
_BATCH = 100


class FencedError(Exception):
    """This writer has lost the ledger. Start again with a new writer and fresh lists."""


class Charge(Protocol):
    """An object's usage of quota, or its claims on hosts."""

    def slots(self) -> dict[str, str]: ...


class Observation(NamedTuple):
    bucket: Bucket
    name: str
    uid: str = ""
    version: int = 0
    usage: Charge | None = None
    """None when the object is gone."""


class Reservation(NamedTuple):
    bucket: Bucket
    name: str
    id: str
    made_at: int


def marker_for(tenant: Tenant) -> str:
    return f"{tenant.uid}/{tenant.generation}"


def is_counted(marker: str, tenant: Tenant, resource: str) -> bool:
    """The same test as in reserve.lua."""
    uid, _, generation = marker.partition("/")
    return uid == tenant.uid and int(generation) + 1 >= tenant.limited_since[resource]


class LedgerWriter:
    """Only the latest writer to claim the ledger can write to it. Times are Redis's, in milliseconds."""

    def __init__(self, redis: Redis) -> None:
        self._redis = redis
        self._script = load_script(redis, "tree.lua", "write.lua")
        self._epoch = secrets.token_hex(8)
        self.ledger = ""
        """The ID of the ledger that this writer has claimed."""

    def _do(self, action: str, **arguments: Any) -> Any:
        try:
            call = {"action": action, "epoch": self._epoch, **arguments}
            return self._script(args=[msgspec.json.encode(call)])
        except ResponseError as error:
            if str(error).startswith("FENCED "):
                raise FencedError(str(error).removeprefix("FENCED ")) from None
            raise

    def claim(self, named: str = "") -> bool:
        """Fences out earlier writers. True if the server lacked the named ledger, and now has a new one."""
        if not self._do("claim", named=named):
            self.ledger = named
            return False
        self.ledger = secrets.token_hex(8)
        cursor = self._do("wipe", cursor="0", id=self.ledger)
        while cursor != "0":
            cursor = self._do("wipe", cursor=cursor, id=self.ledger)
        return True

    def clock(self) -> tuple[int, int | None]:
        """Redis's time, and the time at which the ledger was emptied, or None once it is reopened."""
        now, lost_at = self._do("clock")
        return now, None if lost_at is None else int(lost_at)

    def reopen(self, members: Iterable[str] = ()) -> list[str]:
        """Returns the members that have yet to hand back their reservations. Reopens if there are none."""
        return list(self._do("reopen", members=list(members)))

    def awaited(self) -> set[str]:
        """The tenants whose missing count has lately held up a write."""
        return set(map(str, self._redis.smembers(f"{PREFIX}awaited")))

    def observe(self, observations: Sequence[Observation], *, fresh: bool) -> None:
        """`fresh` says that these come from a consistent read, and not from a watch."""
        for start in range(0, len(observations), _BATCH):
            batch = [
                {"bucket": str(bucket), "name": name, "uid": uid, "version": str(version), "fresh": fresh}
                | ({} if usage is None else {"usage": usage.slots()})
                for bucket, name, uid, version, usage in observations[start : start + _BATCH]
            ]
            self._do("observe", observations=batch)

    def hold(self, tenant: str, namespace: str, usage: Mapping[str, str]) -> None:
        """Counts the namespace at no less than this usage. An empty one ends the hold."""
        self._do("hold", tenant=tenant, namespace=namespace, usage=usage)

    def holds(self) -> list[tuple[str, str]]:
        """The tenant and the namespace of each hold."""
        return [str(member).partition("/")[::2] for member in self._redis.smembers(f"{PREFIX}holds")]

    def replace_tree(self, nodes: Mapping[str, str]) -> None:
        self._do("tree", nodes=nodes, size=len(nodes))

    def reservations_before(self, time: int, most: int) -> list[Reservation]:
        found: Any = self._redis.zrangebyscore(f"{PREFIX}pending", "-inf", time, 0, most, withscores=True)
        rows = ((member.split("/"), int(score)) for member, score in found)
        return [Reservation(Bucket(*parts[:3]), parts[3], parts[4], made_at) for parts, made_at in rows]

    def expire(self, reservation: Reservation) -> None:
        """Does nothing if the reservation has been renewed since it was read."""
        self._do("expire", **reservation._asdict() | {"bucket": str(reservation.bucket)})

    def take_overcharged(self) -> list[str]:
        """Namespaces whose native quotas may have been charged for a write that failed."""
        found: Any = self._redis.spop(f"{PREFIX}overcharged", _BATCH)
        return list(found)

    def buckets(self) -> list[Bucket]:
        return [Bucket(*str(member).split("/")) for member in self._redis.smembers(f"{PREFIX}folders")]

    def names(self, bucket: Bucket) -> list[str]:
        return [str(name) for name in self._redis.hkeys(f"{PREFIX}entries/{bucket}")]

    def markers(self, tenants: Iterable[str]) -> dict[str, dict[str, str]]:
        tenants = list(tenants)
        return dict(zip(tenants, read_hashes(self._redis, map(counted_key, tenants)).values(), strict=True))

    def swap_marker(self, tenant: str, resource: str, expected: str, marker: str) -> bool:
        """Compare and set. An empty string stands for no marker."""
        return bool(
            self._do("swap_marker", tenant=tenant, resource=resource, expected=expected, marker=marker)
        )

    def unmark(self, tenant: str, resource: str) -> None:
        """Also clears the ancestors' markers."""
        self._do("swap_marker", tenant=tenant, resource=resource, marker="")
