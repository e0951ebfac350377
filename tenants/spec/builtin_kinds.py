"""Kubernetes' own namespaced kinds, for warning of a `count/` key that names no kind."""

import difflib

_PLURALS = {
    "": "configmaps endpoints limitranges persistentvolumeclaims pods podtemplates replicationcontrollers "
    "resourcequotas secrets serviceaccounts services",
    "apps": "controllerrevisions daemonsets deployments replicasets statefulsets",
    "autoscaling": "horizontalpodautoscalers",
    "batch": "cronjobs jobs",
    "policy": "poddisruptionbudgets",
    "coordination.k8s.io": "leases leasecandidates",
    "discovery.k8s.io": "endpointslices",
    "networking.k8s.io": "ingresses networkpolicies",
    "rbac.authorization.k8s.io": "rolebindings roles",
    "resource.k8s.io": "resourceclaims resourceclaimtemplates",
    "storage.k8s.io": "csistoragecapacities",
}
BUILTIN = [
    f"{plural}.{group}".rstrip(".") for group, plurals in _PLURALS.items() for plural in plurals.split()
]


def cannot_exist(resource: str) -> bool:
    """Whether no cluster can have the kind. A CRD's group must hold a dot, and is never a built-in one."""
    group = resource.partition(".")[2]
    return resource not in BUILTIN and ("." not in group or group in _PLURALS)


def closest(resource: str) -> str | None:
    plural = resource.partition(".")[0]
    by_plural = {each.partition(".")[0]: each for each in BUILTIN}
    return next(map(by_plural.get, difflib.get_close_matches(plural, by_plural, n=1, cutoff=0.75)), None)
