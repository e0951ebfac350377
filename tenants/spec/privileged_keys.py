"""Labels and annotations of a namespace that grant a privilege, or switch a check off.

Owners may not touch them. An admin can still set one, in `namespaceOptions.additionalMetadata`.
"""

import re

from tenants import labels

# AKS makes every webhook skip the namespaces that have one of these labels, unless the webhook opts out.
WEBHOOK_EXEMPTIONS = {"control-plane": "true", "kubernetes.azure.com/managedby": "aks"}

# Annotations with which a namespace's people ask for something. The webhook checks their values.
OWNERS_KEYS = (labels.EXPIRES, labels.STAY)

_KEYS = (
    *WEBHOOK_EXEMPTIONS,
    labels.CAPSULE_TENANT,
    "runlevel",  # the exemption that Kubernetes' docs suggest for webhooks
    "kubernetes.io/cluster-service",
    "argocd.argoproj.io/managed-by",  # makes someone else's Argo CD manage the namespace
)
# Each domain includes its subdomains.
_DOMAINS = (
    labels.GROUP,
    labels.POD_SECURITY_PREFIX.removesuffix("/"),
    "scheduler.alpha.kubernetes.io",  # the namespace's node selector, and the tolerations that it may use
    "resource.kubernetes.io",  # admin-access: devices that other tenants' pods are using
    "resource.k8s.io",  # the same, in Kubernetes 1.33
    "addonmanager.kubernetes.io",
    "kubernetes.azure.com",
    "openshift.io",  # run levels, user ranges, node selectors, and the groups that network policies trust
    "k8s.ovn.org",  # egress gateways and networks
    "cattle.io",  # joins a Rancher project, with its people and Secrets
    "hnc.x-k8s.io",  # the same for a hierarchy of namespaces
    "admission.gatekeeper.sh",
    "iam.amazonaws.com",  # the cloud roles that kiam and kube2iam let pods assume
)


def _any_of(texts: tuple[str, ...]) -> str:
    return "|".join(text.replace(".", "[.]") for text in dict.fromkeys(texts))


# Also used in a ValidatingAdmissionPolicy, so it must mean the same in Python and in CEL.
PATTERN = f"^(({_any_of(_KEYS)})$|([^/]*[.])?({_any_of(_DOMAINS)})/)"


def is_privileged(key: str) -> bool:
    return key not in OWNERS_KEYS and re.match(PATTERN, key) is not None
