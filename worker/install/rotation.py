"""Puts a secret in the webhooks' URL paths, and rotates it.

When a call to the webhook fails, the API server shows its URL to the user, so a rotation follows each change
of replicas. Other rotations are rare, because the API server keeps a transport for every URL that it has
called until it restarts.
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

# This prefix and a webhook's name make the annotation that holds its route: the path after the secret.
PATH_PREFIX = f"paths.{GROUP}/"
ROTATE_AT = f"{GROUP}/rotate-at"

PERIOD = timedelta(hours=1)
OVERLAP_SECONDS = 30
# Time for a new replica to join the Service. Until then calls fail, and would leak the new secret too.
SETTLE_SECONDS = 20


def live_replicas() -> str | None:
    """A hash of the live webhook replicas' names. None while Redis is unreachable."""
    try:
        alive = heartbeats.alive(ledger_redis())
        names = sorted(each.instance for each in alive if each.process == "webhook")
    except RedisError:
        return None
    return hashlib.sha256(" ".join(names).encode()).hexdigest()[:16]


def _new_secret() -> str:
    return secrets.token_hex(PATH_SECRET_DIGITS // 2)


def _advanced(stored: PathSecrets, replicas: str | None, now: float, *, is_due: bool) -> PathSecrets:
    if replicas not in (None, stored.replicas):
        stored = replace(stored, replicas=replicas, replicas_changed_at=now)
    if now < stored.rotated_at + OVERLAP_SECONDS:
        return stored
    if stored.replicas_changed_at is not None and now >= stored.replicas_changed_at + SETTLE_SECONDS:
        stored, is_due = replace(stored, replicas_changed_at=None), True
    if is_due:
        return replace(stored, former=stored.current, current=stored.next, next=_new_secret(), rotated_at=now)
    return replace(stored, former="")


def with_secret_paths(configuration: Object, secret: str, webhook_url: str) -> Object:
    """The configuration with this secret in each webhook's path."""

    def with_path(webhook: Object) -> Object:
        route = annotations_of(configuration).get(PATH_PREFIX + webhook["name"])
        if route is None:
            return webhook
        client, path = webhook["clientConfig"], f"/{secret}{route}"
        if "service" in client:
            return webhook | {"clientConfig": client | {"service": client["service"] | {"path": path}}}
        return webhook | {"clientConfig": client | {"url": webhook_url + path}}

    return configuration | {"webhooks": [with_path(each) for each in configuration["webhooks"]]}


def rotated(configuration: Object, webhook_url: str, replicas: str | None, now: datetime) -> Object:
    """The configuration with its secrets rotated if that is due, and the current one in its paths."""
    annotations, stored = dict(annotations_of(configuration)), read_secrets(configuration)
    wanted = _advanced(
        stored or PathSecrets(_new_secret(), _new_secret(), now.timestamp()),
        replicas,
        now.timestamp(),
        is_due=has_passed(configuration, ROTATE_AT, now),
    )
    annotations[PATH_SECRETS] = msgspec.json.encode(wanted).decode()
    if stored is None or stored.current != wanted.current:
        annotations[ROTATE_AT] = (now + PERIOD).isoformat(timespec="seconds")
    metadata = configuration["metadata"] | {"annotations": annotations}
    return with_secret_paths(configuration | {"metadata": metadata}, wanted.current, webhook_url)
