"""Problems and statuses that the worker and the watcher exchange through Redis. Both can be recomputed."""

import json

from tenants.labels import Object
from tenants.runtime.connections import queue_redis

_KEEP_SECONDS = 3600
ACCESS_KEY = ""  # for problems with a tenant's cluster-scoped objects


def metadata_key(namespace: str) -> str:
    """The key for problems with the metadata of a namespace's objects."""
    return f"{namespace}/objects"


def _problems_key(tenant: str) -> str:
    return f"allotment:problems:{tenant}"


def set_problem(tenant: str, key: str, message: str) -> None:
    """Records a problem under a namespace's name or another key. An empty message clears it."""
    if message:
        queue_redis().hset(_problems_key(tenant), key, message)
        queue_redis().expire(_problems_key(tenant), _KEEP_SECONDS)
    else:
        queue_redis().hdel(_problems_key(tenant), key)


def problems(tenant: str) -> dict[str, str]:
    return {str(key): str(message) for key, message in queue_redis().hgetall(_problems_key(tenant)).items()}


def store_status(tenant: str, uid: str, status: Object) -> None:
    queue_redis().set(f"allotment:status:{tenant}/{uid}", json.dumps(status), ex=_KEEP_SECONDS)


def latest_status(tenant: str, uid: str) -> Object | None:
    status: Object | None = json.loads(queue_redis().get(f"allotment:status:{tenant}/{uid}") or "null")
    return status
