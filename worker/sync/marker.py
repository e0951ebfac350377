"""Notices a database that was restored or emptied, before anything in it is acted on.

Every write adds an audit entry, and a ConfigMap names the newest one. A restored database lacks that entry.
"""

import json
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple, Self

from tenants.actions.restoration import recover, recover_copy
from tenants.cluster.client import cluster
from tenants.cluster.errors import ConflictError
from tenants.cluster.resources import CONFIG_MAPS, DEPLOYMENTS, TENANTS
from tenants.config import config
from tenants.database.high_water import Mark, raise_mark
from tenants.database.trust import Verdict, accept_run, check_database
from tenants.declared.objects import declared_in, is_importable, resolved_in
from tenants.labels import DATABASE_MARKER, REVISION, SCHEDULER, Object, annotations_of, name_of
from tenants.models import User
from tenants.runtime.queue import Lane, Task, enqueue
from worker.desired.scheduler import published_profiles
from worker.events import warn


class _Marker(NamedTuple):
    mark: Mark
    removed_people: dict[str, str]

    @classmethod
    def read(cls, obj: Object | None) -> Self | None:
        """None if the ConfigMap is missing or malformed. It is then written again."""
        try:
            data = (obj or {})["data"]
            mark = Mark(int(data["entry"]), datetime.fromisoformat(data["at"]))
            return cls(mark, json.loads(data["removed"]))
        except (KeyError, ValueError):
            return None


def scheduler_deployment() -> Object | None:
    return cluster().get(DEPLOYMENTS, SCHEDULER, config().namespace) if config().scheduler else None


def _recover(marker: _Marker) -> bool:
    objects = {name_of(obj): obj for obj in cluster().items(TENANTS) if is_importable(obj)}
    published = {
        name: (declared_in(obj), annotations_of(obj).get(REVISION) or None) for name, obj in objects.items()
    }
    resolved = {
        name: copies
        for name, obj in objects.items()
        if not published[name][1] and (copies := resolved_in(obj))
    }
    age = f"older than {marker.mark.at:%Y-%m-%d %H:%M:%S.%f} UTC"
    return recover(
        age, published, marker.removed_people, published_profiles(scheduler_deployment()), resolved
    )


def _announce(obj: Object | None) -> None:
    if obj:
        message = "the database was restored, so logins and tokens are revoked. The audit log has more"
        warn(CONFIG_MAPS, DATABASE_MARKER, "DatabaseRestored", message, obj["metadata"]["uid"])
    enqueue(Task.COMPARE, lane=Lane.BULK)


def _update_marker(obj: Object | None, marker: _Marker | None) -> None:
    newest = Mark.newest()
    if newest is None or (marker and newest == marker.mark):
        return
    removed = dict(User.objects.filter(is_active=False).values_list("identity", "name_in_cluster"))
    data = {"data": {"entry": str(newest.entry), "at": newest.at.isoformat(), "removed": json.dumps(removed)}}
    with suppress(ConflictError):  # another worker has just updated the marker
        if obj is None:
            metadata = {"name": DATABASE_MARKER, "namespace": config().namespace}
            cluster().create(CONFIG_MAPS, {"metadata": metadata, **data})
        else:
            cluster().replace(CONFIG_MAPS, obj | data)


def verify_database() -> None:
    """Once this returns, the database holds nothing that the cluster knows to be out of date."""
    obj = cluster().get(CONFIG_MAPS, DATABASE_MARKER, config().namespace)
    marker = _Marker.read(obj)
    verdict, fingerprint = check_database()
    has_recovered = marker and not marker.mark.is_in_database() and _recover(marker)
    if not has_recovered and verdict is Verdict.RESTORED:
        has_recovered = recover_copy(marker.removed_people if marker else {})
    if has_recovered:
        _announce(obj)
    elif verdict is Verdict.UNSURE:
        accept_run(fingerprint)
    _update_marker(obj, marker)
    raise_mark()
