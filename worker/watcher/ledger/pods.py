"""The feed of pods: by far the busiest kind, and the only one whose usage ends without an event."""

import time
from collections.abc import Iterator

from enforcement.ledger.client import Folder
from enforcement.ledger.writer import Sighting
from enforcement.quota.pods import has_finished, is_about_to_go, stops_counting_at
from tenants.cluster.resources import PODS
from tenants.labels import Object, is_terminating, name_of
from worker.watcher.ledger.reflectors import Books, NamespaceFeed, ObjectFeed

MOST_HELD = 100


class PodFeed(ObjectFeed):
    """A living pod is charged already, so its events are held and go to the ledger together.

    To the ledger, that is a watch which is a little late.
    """

    def __init__(self, books: Books, namespaces: NamespaceFeed) -> None:
        super().__init__(books, PODS, namespaces)
        self._held: dict[str, tuple[Object, bool]] = {}
        self._grace_ends: dict[tuple[Folder, str], float] = {}

    def relist(self, objects: Iterator[Object]) -> None:
        # After the list, a held event could bring back a pod whose deletion the watch has missed.
        self._locked(self._hand_in)
        super().relist(objects)

    def catch_up(self) -> None:
        if self._held:
            self._locked(self._hand_in)
        # No event marks the end of a deleted pod's grace.
        for key, end in self._grace_ends.copy().items():
            if end < time.time():
                self.reread(*key)
                self._grace_ends.pop(key, None)

    def _apply(self, obj: Object, *, deleted: bool) -> None:
        self._held[obj["metadata"]["uid"]] = obj, deleted
        if deleted or is_terminating(obj) or has_finished(obj) or len(self._held) >= MOST_HELD:
            self._hand_in()

    def _hand_in(self) -> None:
        self._observe(self._held.values())
        self._held.clear()

    def _sight(self, folder: Folder, obj: Object, *, deleted: bool = False) -> Sighting:
        if is_about_to_go(obj):
            # Native quota frees it here, and a new pod could then be stored beside it.
            obj["metadata"].pop("deletionTimestamp", None)
        end = None if deleted else stops_counting_at(obj)
        if end is not None and end >= time.time():
            self._grace_ends[folder, name_of(obj)] = end
        else:
            self._grace_ends.pop((folder, name_of(obj)), None)
        return super()._sight(folder, obj, deleted=deleted)
