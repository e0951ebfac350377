"""The index of who uses each host in the cluster, stored in the ledger as the usage of a pseudo-tenant.

Host claims are therefore reserved, confirmed, released and rebuilt by the same code as quota.
"""

from collections.abc import Collection

import msgspec
from redis import Redis

from enforcement.ledger.client import Bucket, load_script
from enforcement.ledger.journal import Journal
from enforcement.policy.hosts.addresses import WITH_HOSTNAMES
from enforcement.policy.hosts.claims import Claims, Holder, Holders, counter_for
from tenants.labels import Object

HOSTS = "_hosts"


def indexed_name(resource: str) -> str:
    """Differs from the kind's own name, under which a tenant's quota may count it too."""
    return f"hosts:{resource}"


class NotIndexedError(Exception):
    """The watcher has not listed every kind since the ledger was lost."""


class HostIndex:
    """The methods raise RedisError when Redis is unreachable, and NotIndexedError during a rebuild."""

    def __init__(self, redis: Redis, journal: Journal | None = None) -> None:
        self._journal = journal
        self._script = load_script(redis, "hosts.lua")

    def _call(self, keys: Collection[str], **write: object) -> Holders | str:
        kinds = list(map(indexed_name, WITH_HOSTNAMES))
        arguments = {"kinds": kinds, "counters": list(map(counter_for, keys)), **write}
        answer = self._script(args=[msgspec.json.encode(arguments)])
        if answer is None:
            raise NotIndexedError
        if isinstance(answer, str):
            return answer
        return {
            key: {Holder(*each.split("/")) for each in found} for key, found in zip(keys, answer, strict=True)
        }

    def holders(self, keys: Collection[str]) -> Holders:
        found = self._call(keys) if keys else {}
        assert not isinstance(found, str)
        return found

    def reserve(self, resource: str, obj: Object, claims: Claims, seen: Holders) -> Holders | None:
        """Returns None on success, or the current holders if a key has gained one since `seen`."""
        metadata, name, usage = obj["metadata"], claims.holder.name, claims.slots()
        bucket, journal = str(Bucket(HOSTS, indexed_name(resource), claims.holder.namespace)), self._journal
        ledger = journal is not None and journal.usable_ledger()
        answer = self._call(
            seen,
            ledger=ledger,
            seen={f"{counter_for(key)}|{holder}": "1" for key in seen for holder in seen[key]},
            bucket=bucket,
            name=name,
            uid=metadata["uid"],
            base=metadata.get("resourceVersion", ""),
            usage=usage,
        )
        if not isinstance(answer, str):
            return answer
        if journal is not None and not journal.record(str(ledger), bucket, name, answer, usage):
            raise NotIndexedError
        return None
