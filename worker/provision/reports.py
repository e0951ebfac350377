"""What the worker and the watcher tell each other through Redis. All of it can be lost and made again."""

import json

from tenants.labels import Object
from tenants.runtime.connections import queue_redis

_KEEP_SECONDS = 3600
TENANT_ITSELF = ""


def metadata_key(namespace: str) -> str:
    """The place for problems with the objects inside it."""
    return f"{namespace}/objects"


def _problems_key(tenant: str) -> str:
    return f"allotment:problems:{tenant}"


def set_problem(tenant: str, namespace: str, message: str) -> None:
    """An empty message clears it."""
    key = _problems_key(tenant)
    if message:
        queue_redis().hset(key, namespace, message)
        queue_redis().expire(key, _KEEP_SECONDS)
    else:
        queue_redis().hdel(key, namespace)


def problems(tenant: str) -> dict[str, str]:
    return {
        str(place): str(message) for place, message in queue_redis().hgetall(_problems_key(tenant)).items()
    }


def leave_status(tenant: str, uid: str, status: Object) -> None:
    queue_redis().set(f"allotment:status:{tenant}/{uid}", json.dumps(status), ex=_KEEP_SECONDS)


def latest_status(tenant: str, uid: str) -> Object | None:
    status: Object | None = json.loads(queue_redis().get(f"allotment:status:{tenant}/{uid}") or "null")
    return status
