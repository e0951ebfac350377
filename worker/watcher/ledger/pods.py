"""The ledger reflector for pods: the busiest kind, and the only one whose usage can end without an event."""

import time
from collections.abc import Iterator

from enforcement.ledger.batches import is_batch
from enforcement.ledger.client import Bucket
from enforcement.ledger.writer import Observation
from enforcement.quota.pods import has_finished, is_about_to_go, stops_counting_at
from tenants.cluster.resources import PODS
from tenants.labels import Object, is_terminating, name_of
from worker.watcher.ledger.reflectors import NamespaceReflector, ObjectReflector, SessionContext

BATCH_SIZE = 100


class PodReflector(ObjectReflector):
    """Batches the events of live pods, and writes a pod's end at once.

    Batching is safe because a live pod is charged already: to the ledger, the watch is just a little late.
    """

    burst_seconds = 0.025

    def __init__(self, context: SessionContext, namespaces: NamespaceReflector) -> None:
        super().__init__(context, PODS, namespaces)
        self._batch: dict[str, tuple[Object, bool]] = {}
        self._grace_ends: dict[tuple[Bucket, str], float] = {}

    def relist(self, objects: Iterator[Object]) -> None:
        # Flush first: after the list, a batched event could restore a pod whose deletion the watch missed.
        self._locked(self._flush)
        super().relist(objects)

    def catch_up(self) -> None:
        if self._batch:
            self._locked(self._flush)
        # A terminating pod stops counting when its grace period ends, and no event marks that.
        for key, end in self._grace_ends.copy().items():
            if end < time.time():
                self.reread(*key)
                self._grace_ends.pop(key, None)

    def reread(self, bucket: Bucket, name: str) -> None:
        """For a batch, reads the whole namespace: only the process that had it knew its pods' names."""
        if not is_batch(name):
            super().reread(bucket, name)
            return
        with self.context.lock(self.name):
            if self._namespaces.tenant_of(bucket.namespace, live=True) == bucket.tenant:
                found = [self._observation_of(bucket, each) for each in self._list(bucket.namespace)]
                self.context.writer.observe(found, fresh=True)

    def _apply(self, obj: Object, *, deleted: bool) -> None:
        self._batch[obj["metadata"]["uid"]] = obj, deleted
        if deleted or is_terminating(obj) or has_finished(obj) or len(self._batch) >= BATCH_SIZE:
            self._flush()

    def _flush(self) -> None:
        self._observe(self._batch.values())
        self._batch.clear()

    def _observation_of(self, bucket: Bucket, obj: Object, *, deleted: bool = False) -> Observation:
        if is_about_to_go(obj):
            # Unlike native quota, keep charging until the pod is gone, or a new pod could exist beside it.
            obj["metadata"].pop("deletionTimestamp", None)
        end = None if deleted else stops_counting_at(obj)
        if end is not None and end >= time.time():
            self._grace_ends[bucket, name_of(obj)] = end
        else:
            self._grace_ends.pop((bucket, name_of(obj)), None)
        return super()._observation_of(bucket, obj, deleted=deleted)
