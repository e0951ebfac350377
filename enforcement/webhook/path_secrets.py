"""Authenticates the API server by a secret at the start of each webhook's path.

A managed cluster's API server cannot be given a client certificate. The worker keeps the secrets in an
annotation of each webhook configuration, so that one write changes them together with the paths.
"""

from hmac import compare_digest

import msgspec

from tenants.cluster.cache import Cache
from tenants.cluster.client import Cluster
from tenants.cluster.resources import WEBHOOK_CONFIGURATIONS
from tenants.labels import GROUP, WEBHOOK_CONFIGURATION, Object, annotations_of

PATH_SECRETS = f"{GROUP}/path-secrets"


class PathSecrets(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    current: str
    next: str
    """Accepted before any path has it, so that every replica knows it by the next rotation."""
    rotated_at: float
    former: str = ""
    """Still accepted, for requests in flight and API servers that have not read the change."""
    replicas: str = ""
    """A digest of the replicas that were last seen alive."""
    replicas_changed_at: float | None = None
    """Set until a rotation has followed the change."""


def read_secrets(configuration: Object) -> PathSecrets | None:
    try:
        return msgspec.json.decode(annotations_of(configuration).get(PATH_SECRETS, ""), type=PathSecrets)
    except msgspec.DecodeError:
        return None


def _accepted(configuration: Object) -> list[bytes]:
    found = read_secrets(configuration)
    return [each.encode() for each in (found.current, found.next, found.former) if each] if found else []


class SecretCheck:
    def __init__(self, cluster: Cluster) -> None:
        self._caches = [
            Cache(
                cluster,
                each,
                _accepted,
                metadata_only=True,
                fieldSelector=f"metadata.name={WEBHOOK_CONFIGURATION}",
            )
            for each in WEBHOOK_CONFIGURATIONS
        ]

    def start(self) -> None:
        for cache in self._caches:
            cache.start()

    def is_synced(self) -> bool:
        return all(cache.synced.is_set() for cache in self._caches)

    def accepts(self, secret: str) -> bool:
        given = secret.encode()
        return any(
            compare_digest(given, each)
            for cache in self._caches
            for each in cache.get(WEBHOOK_CONFIGURATION) or ()
        )
