"""Puts a secret in the registrations' paths, and replaces it.

When a call to the webhook fails, the API server quotes its URL to the user. So a rotation follows each
change among the replicas. Otherwise it is rare: the API server keeps a transport for every URL that it has
called, until it restarts.
"""

import hashlib
import secrets
from datetime import datetime, timedelta

import msgspec
from msgspec.structs import replace
from redis import RedisError

from enforcement.webhook.path_secrets import PATH_SECRETS, PathSecrets, read_secrets
from tenants.labels import GROUP, PATH_SECRET_DIGITS, Object, annotations_of, has_passed
from tenants.runtime import heartbeats
from tenants.runtime.connections import ledger_redis

# With an entry's name, the annotation that holds what follows the secret in its path.
PATH_PREFIX = f"paths.{GROUP}/"
ROTATE_AT = f"{GROUP}/rotate-at"

PERIOD = timedelta(hours=1)
OVERLAP_SECONDS = 30
# For a new replica to be in the Service. Calls fail until then, and would give the new secret away too.
SETTLE_SECONDS = 20


def live_replicas() -> str | None:
    """None while Redis is away."""
    try:
        names = sorted(
            each.instance for each in heartbeats.alive(ledger_redis()) if each.process == "webhook"
        )
    except RedisError:
        return None
    return hashlib.sha256(" ".join(names).encode()).hexdigest()[:16]


def _new_secret() -> str:
    return secrets.token_hex(PATH_SECRET_DIGITS // 2)


def _advanced(kept: PathSecrets, replicas: str | None, now: float, *, is_due: bool) -> PathSecrets:
    if replicas not in (None, kept.replicas):
        kept = replace(kept, replicas=replicas, replicas_changed_at=now)
    if now < kept.rotated_at + OVERLAP_SECONDS:
        return kept
    if kept.replicas_changed_at is not None and now >= kept.replicas_changed_at + SETTLE_SECONDS:
        kept, is_due = replace(kept, replicas_changed_at=None), True
    if is_due:
        return replace(kept, former=kept.current, current=kept.next, next=_new_secret(), rotated_at=now)
    return replace(kept, former="")


def addressed(configuration: Object, secret: str, webhook_url: str) -> Object:
    """With this secret in each entry's path."""

    def with_path(entry: Object) -> Object:
        route = annotations_of(configuration).get(PATH_PREFIX + entry["name"])
        if route is None:
            return entry
        client, path = entry["clientConfig"], f"/{secret}{route}"
        if "service" in client:
            return entry | {"clientConfig": client | {"service": client["service"] | {"path": path}}}
        return entry | {"clientConfig": client | {"url": webhook_url + path}}

    return configuration | {"webhooks": [with_path(each) for each in configuration["webhooks"]]}


def rotated(configuration: Object, webhook_url: str, replicas: str | None, now: datetime) -> Object:
    """The registration as it should be."""
    annotations, kept = dict(annotations_of(configuration)), read_secrets(configuration)
    wanted = _advanced(
        kept or PathSecrets(_new_secret(), _new_secret(), now.timestamp()),
        replicas,
        now.timestamp(),
        is_due=has_passed(configuration, ROTATE_AT, now),
    )
    annotations[PATH_SECRETS] = msgspec.json.encode(wanted).decode()
    if kept is None or kept.current != wanted.current:
        annotations[ROTATE_AT] = (now + PERIOD).isoformat(timespec="seconds")
    metadata = configuration["metadata"] | {"annotations": annotations}
    return addressed(configuration | {"metadata": metadata}, wanted.current, webhook_url)
