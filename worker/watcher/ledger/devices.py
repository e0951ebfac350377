"""The ledger reflector for ResourceClaims, whose usage also depends on their DeviceClass and their pod."""

import time
from collections.abc import Callable, Iterable
from contextlib import suppress

from enforcement.ledger.client import Bucket
from enforcement.ledger.writer import Observation
from enforcement.quota.devices import DeviceFacts, alleged_pod, extended_resources, paid_by, read_pod
from enforcement.quota.pods import Amounts
from enforcement.quota.usage import Usage, usage_of
from tenants.cluster.errors import ClusterError
from tenants.cluster.resources import Resource
from tenants.labels import Object, name_of
from worker.watcher.ledger.reflectors import NamespaceReflector, ObjectReflector, SessionContext

_CLASSES_SECONDS = 5
_MAX_REREADS = 20


class DeviceClaimReflector(ObjectReflector):
    def __init__(self, context: SessionContext, resource: Resource, namespaces: NamespaceReflector) -> None:
        super().__init__(context, resource, namespaces)
        self._extended_resources: dict[str, str] | None = None
        self._classes_due = 0.0
        self._unconfirmed: set[tuple[Bucket, str]] = set()
        self._rereads: dict[tuple[Bucket, str], int] = {}

    def catch_up(self) -> None:
        if not self.synced.is_set():
            return
        with suppress(ClusterError):  # one failing kind must not block the others
            if time.monotonic() >= self._classes_due:
                self._locked(self._read_classes)
            # Poll, because the scheduler names the claim in the pod's status after the claim's last event.
            self._rereads = {key: self._rereads.get(key, 0) + 1 for key in self._unconfirmed.copy()}
            for key, count in self._rereads.items():
                if count <= _MAX_REREADS:
                    self.reread(*key)
                else:
                    self._unconfirmed.discard(key)

    def _read_classes(self) -> None:
        """Requests a recount if the DeviceClasses now map to other extended resources."""
        self._classes_due = time.monotonic() + _CLASSES_SECONDS
        found = extended_resources(self.cluster, self.resource.api_version)
        if self._extended_resources not in (None, found):
            for tenant in self.context.tenants.all():
                if self.name in tenant.limits.resources:
                    self.context.writer.unmark(tenant.name, self.name)
        self._extended_resources = found

    def _apply(self, obj: Object, *, deleted: bool) -> None:
        if not deleted and self.context.is_limited(self.bucket_of(obj)):
            self._read_classes()  # the claim's DeviceClass may be new too
        super()._apply(obj, deleted=deleted)

    def _replace(
        self,
        objects: Iterable[Object],
        covers: Callable[[Bucket], bool],
        pause: Callable[[], None] = lambda: None,
    ) -> None:
        self._read_classes()
        super()._replace(objects, covers, pause)

    def _paid_for(self, bucket: Bucket, claim: Object) -> Amounts:
        """The usage already charged to the claim's pod. Trusts only statuses: owners can edit metadata."""
        owner, users = alleged_pod(claim), (claim.get("status") or {}).get("reservedFor") or ()
        if owner is None or [each["uid"] for each in users] != [owner["uid"]]:
            return {}
        pod = read_pod(self.cluster, claim)
        if pod is None:
            return {}
        named = (pod.get("status") or {}).get("extendedResourceClaimStatus")
        if named is None:
            self._unconfirmed.add((bucket, name_of(claim)))
        return paid_by(pod, time.time()) if named and named["resourceClaimName"] == name_of(claim) else {}

    def _usage_of(self, bucket: Bucket, obj: Object) -> Usage:
        facts = DeviceFacts(self._extended_resources or {}, self._paid_for(bucket, obj))
        return usage_of(self.name, obj, time.time(), facts)

    def _observation_of(self, bucket: Bucket, obj: Object, *, deleted: bool = False) -> Observation:
        self._unconfirmed.discard((bucket, name_of(obj)))
        return super()._observation_of(bucket, obj, deleted=deleted)
