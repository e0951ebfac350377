"""The feed of pods: by far the busiest kind, and the only one whose usage ends without an event."""

import time
from collections.abc import Iterator

from enforcement.ledger.client import Bucket
from enforcement.ledger.writer import Observation
from enforcement.quota.pods import has_finished, is_about_to_go, stops_counting_at
from tenants.cluster.resources import PODS
from tenants.labels import Object, is_terminating, name_of
from worker.watcher.ledger.reflectors import NamespaceReflector, ObjectReflector, SessionContext

MOST_HELD = 100


class PodReflector(ObjectReflector):
    """A living pod is charged already, so its events are held and go to the ledger together.

    To the ledger, that is a watch which is a little late.
    """

    def __init__(self, context: SessionContext, namespaces: NamespaceReflector) -> None:
        super().__init__(context, PODS, namespaces)
        self._held: dict[str, tuple[Object, bool]] = {}
        self._grace_ends: dict[tuple[Bucket, str], float] = {}

    def relist(self, objects: Iterator[Object]) -> None:
        # After the list, a held event could bring back a pod whose deletion the watch has missed.
        self._locked(self._flush)
        super().relist(objects)

    def catch_up(self) -> None:
        if self._held:
            self._locked(self._flush)
        # No event marks the end of a deleted pod's grace.
        for key, end in self._grace_ends.copy().items():
            if end < time.time():
                self.reread(*key)
                self._grace_ends.pop(key, None)

    def _apply(self, obj: Object, *, deleted: bool) -> None:
        self._held[obj["metadata"]["uid"]] = obj, deleted
        if deleted or is_terminating(obj) or has_finished(obj) or len(self._held) >= MOST_HELD:
            self._flush()

    def _flush(self) -> None:
        self._observe(self._held.values())
        self._held.clear()

    def _observation_of(self, bucket: Bucket, obj: Object, *, deleted: bool = False) -> Observation:
        if is_about_to_go(obj):
            # Native quota frees it here, and a new pod could then be stored beside it.
            obj["metadata"].pop("deletionTimestamp", None)
        end = None if deleted else stops_counting_at(obj)
        if end is not None and end >= time.time():
            self._grace_ends[bucket, name_of(obj)] = end
        else:
            self._grace_ends.pop((bucket, name_of(obj)), None)
        return super()._observation_of(bucket, obj, deleted=deleted)
