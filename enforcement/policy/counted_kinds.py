"""Which namespace label sends the creation of a counted kind to the webhook.

The webhook configurations are static, and each call costs time and fails closed. So they select, by label,
only the namespaces of the tenants that limit that kind.
"""

from enforcement.policy.hosts.addresses import WITH_HOSTNAMES
from tenants.labels import COUNTS_PREFIX
from tenants.spec.quota_keys import CLAIMS, NAMESPACES, PODS, SERVICES

ALWAYS_SENT = (NAMESPACES, PODS, SERVICES, CLAIMS, *WITH_HOSTNAMES)
# Running workloads need these, so limiting some other kind must not put the webhook in their way.
RUNTIME_KINDS = ("leases.coordination.k8s.io", "endpoints", "endpointslices.discovery.k8s.io")
WITH_OWN_WEBHOOK = ("secrets", "configmaps", *RUNTIME_KINDS)
OTHERS_LABEL = f"{COUNTS_PREFIX}others"


def counts_label(resource: str) -> str | None:
    if resource in ALWAYS_SENT:
        return None
    return COUNTS_PREFIX + resource.partition(".")[0] if resource in WITH_OWN_WEBHOOK else OTHERS_LABEL
