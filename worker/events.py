"""Records Kubernetes Events, for failures that an operator should find with kubectl."""

import hashlib
import logging
from datetime import UTC, datetime

from tenants.cluster.client import cluster
from tenants.cluster.errors import ClusterError
from tenants.cluster.resources import EVENTS, NAMESPACES, TENANTS, Resource
from tenants.config import config
from tenants.labels import MANAGER
from tenants.runtime.connections import queue_redis

log = logging.getLogger(__name__)

# Where Kubernetes keeps the Events of objects that have no namespace.
TENANTS_EVENTS_NAMESPACE = "default"
_REPEAT_SECONDS = 900
_MAX_MESSAGE_LENGTH = 1024


def warn(resource: Resource, name: str, reason: str, message: str, uid: str = "") -> None:
    """Records a Warning on a Tenant, a namespace or an object of our own. Drops repeats for 15 minutes."""
    digest = hashlib.sha256(f"{resource.kind}/{name}/{uid}/{reason}/{message}".encode()).hexdigest()
    if not queue_redis().set(f"allotment:warned:{digest}", 1, nx=True, ex=_REPEAT_SECONDS):
        return
    log.warning("%s %s: %s", resource.kind, name, message)
    namespace = {TENANTS: "", NAMESPACES: name}.get(resource, config().namespace)
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    subject = {"apiVersion": resource.api_version, "kind": resource.kind, "name": name}
    event = {
        "metadata": {"generateName": f"{name}.", "namespace": namespace or TENANTS_EVENTS_NAMESPACE},
        "involvedObject": subject | {"namespace": namespace, "uid": uid},
        "type": "Warning",
        "reason": reason,
        "message": message[:_MAX_MESSAGE_LENGTH],
        "source": {"component": MANAGER},
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }
    try:
        cluster().create(EVENTS, event)
    except ClusterError as error:
        log.warning("could not record the Event: %s", error)
