"""The labels and annotations that Allotment reads and writes, and helpers to read an object's."""

from datetime import datetime
from typing import Any

Object = dict[str, Any]

GROUP = "allotment.dev"
API_VERSION = f"{GROUP}/v1"

TENANT = f"{GROUP}/tenant"
ENVIRONMENT = f"{GROUP}/environment"
MANAGED_BY = "app.kubernetes.io/managed-by"
MANAGER = "allotment"

# On namespaces. Webhooks select namespaces by the first two, so that other namespaces skip the call.
CORDONED = f"{GROUP}/cordoned"
COUNTS_PREFIX = f"{GROUP}/counts-"
MANAGED_KEYS = f"{GROUP}/stamped-keys"
OVERWRITTEN = f"{GROUP}/overwritten"
REQUESTED_BY = f"{GROUP}/requested-by"
METADATA_HASH = f"{GROUP}/decorated"
# The admission policy `allotment-protected` refuses to delete a namespace that has this label.
PROTECTED = f"{GROUP}/protected"
EXPIRES = f"{GROUP}/expires"

# Sleep. People set the first. The second labels namespaces, gated pods and skipped Jobs, and names the gate.
STAY = f"{GROUP}/stay"
ASLEEP = f"{GROUP}/asleep"
SLEEP_RECORD = f"{GROUP}/sleep-record"

# On a workload that lacked pods. Any change to a workload makes its controller try again.
RETRIED_AT = f"{GROUP}/retried-at"

# Other projects' keys.
CAPSULE_GROUP = "capsule.clastix.io"
CAPSULE_TENANT = f"{CAPSULE_GROUP}/tenant"
POD_SECURITY_PREFIX = "pod-security.kubernetes.io/"
POD_SECURITY_ENFORCE = f"{POD_SECURITY_PREFIX}enforce"
NO_BACKUP = "velero.io/exclude-from-backup"
LEGACY_STORAGE_CLASS = "volume.beta.kubernetes.io/storage-class"

# On copies and objects. The label's value is the tenant, and COPIED_TO holds the object's own place.
COPIED = f"{GROUP}/copied-for"
COPIED_TO = f"{GROUP}/copied-to"
COPIED_FROM = f"{GROUP}/copied-from"
# On default service accounts: the imagePullSecrets that Allotment added.
PULL_SECRETS = f"{GROUP}/pull-secrets"

# On Tenant objects that the portal published.
REVISION = f"{GROUP}/revision"

# The names of managed objects start with one of these. Admission reserves them.
MANAGED_NAME_PREFIXES = ("allotment.", "allotment:")

# In our own namespace.
CERTIFICATE_SECRET = "allotment-webhook-tls"
WATCHER_LEASE = "allotment-watcher"
LEDGER_LEASE = "allotment-ledger"
DATABASE_MARKER = "allotment-database"

# The name of the second scheduler's Deployment and Lease, and the annotations that the worker keeps on it.
SCHEDULER = "allotment-scheduler"
SCHEDULER_PROFILES = f"{GROUP}/profiles"
SCHEDULER_CONFIGURATION = f"{GROUP}/configuration"
# A pod's schedulerName is this, followed by its tenant's profile.
PROFILE_PREFIX = "allotment-"

# The name of both webhook configurations.
WEBHOOK_CONFIGURATION = "allotment"
# Each webhook's path starts with a secret, in hexadecimal.
PATH_SECRET_DIGITS = 32
PATH_SECRET_PATTERN = f"/[0-9a-f]{{{PATH_SECRET_DIGITS}}}"

# Prometheus needs this ClusterRole to read the metrics.
METRICS_PATH = "/metrics"
METRICS_ROLE = "allotment:metrics-reader"


def name_of(obj: Object) -> str:
    return str(obj["metadata"].get("name", ""))


def labels_of(obj: Object) -> dict[str, str]:
    return obj["metadata"].get("labels") or {}


def annotations_of(obj: Object) -> dict[str, str]:
    return obj["metadata"].get("annotations") or {}


def has_passed(obj: Object, annotation: str, now: datetime) -> bool:
    """Whether the time in an annotation has passed. A missing or unreadable time counts as passed."""
    try:
        return datetime.fromisoformat(annotations_of(obj)[annotation]) <= now
    except (KeyError, TypeError, ValueError):
        return True


def tenant_of(obj: Object) -> str | None:
    return labels_of(obj).get(TENANT)


def environment_of(namespace: Object) -> str:
    """Empty for a namespace in no environment."""
    return labels_of(namespace).get(ENVIRONMENT, "")


def is_terminating(obj: Object) -> bool:
    return "deletionTimestamp" in obj["metadata"]


def is_managed(obj: Object) -> bool:
    return labels_of(obj).get(MANAGED_BY) == MANAGER


def managed_labels(tenant: str) -> dict[str, str]:
    return {TENANT: tenant, MANAGED_BY: MANAGER}
