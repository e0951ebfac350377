"""What Capsule leaves in a cluster, built without Capsule."""

from tenants.cluster import resources as kinds
from tenants.cluster.resources import Resource
from tenants.labels import CAPSULE_GROUP, CAPSULE_TENANT

V1BETA2 = f"{CAPSULE_GROUP}/v1beta2"
CAPSULE_TENANTS = Resource(V1BETA2, "tenants", "Tenant")
CONFIGURATIONS = Resource(V1BETA2, "capsuleconfigurations", "CapsuleConfiguration")
TENANT_OWNERS = Resource(V1BETA2, "tenantowners", "TenantOwner")
POOLS = Resource(V1BETA2, "resourcepools", "ResourcePool")
GLOBAL_RESOURCES = Resource(V1BETA2, "globaltenantresources", "GlobalTenantResource")
FINALIZER = "controller.projectcapsule.dev/finalize"

_MANAGED_LABELS = {
    kinds.RESOURCE_QUOTAS: "resource-quota",
    kinds.LIMIT_RANGES: "limit-range",
    kinds.NETWORK_POLICIES: "network-policy",
    kinds.ROLE_BINDINGS: "role-binding",
}


def capsule_tenant(name="oil", spec=None, version="v1beta2", **metadata):
    return {
        "apiVersion": f"{CAPSULE_GROUP}/{version}",
        "kind": "Tenant",
        "metadata": {"name": name, **metadata},
        "spec": spec or {},
    }


def definition(resource):
    version = {
        "name": "v1beta2",
        "served": True,
        "storage": True,
        "subresources": {"status": {}},
        "schema": {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}},
    }
    names = {"kind": resource.kind, "plural": resource.plural}
    spec = {"group": CAPSULE_GROUP, "scope": "Cluster", "names": names, "versions": [version]}
    return {"metadata": {"name": resource.qualified}, "spec": spec}


def owned_by(owner, **metadata):
    """Metadata for an object that a Capsule Tenant controls."""
    name, uid = owner["metadata"]["name"], owner["metadata"].get("uid", "uid")
    reference = {"apiVersion": V1BETA2, "kind": "Tenant", "name": name, "uid": uid, "controller": True}
    labels = {CAPSULE_TENANT: name} | metadata.pop("labels", {})
    return {"labels": labels, "ownerReferences": [reference], **metadata}


def capsule_object(owner, resource, namespace, **body):
    name, labels = (
        f"capsule-{owner['metadata']['name']}-0",
        {f"{CAPSULE_GROUP}/{_MANAGED_LABELS[resource]}": "0"},
    )
    return {"metadata": owned_by(owner, name=name, namespace=namespace, labels=labels), **body}


def configuration(name="capsule-mutating-webhook-configuration", groups=("",), **webhook):
    rule = {"apiGroups": groups, "apiVersions": ["*"], "operations": ["UPDATE"], "resources": ["namespaces"]}
    entry = {
        "name": "namespaces.projectcapsule.dev",
        "rules": [rule],
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "clientConfig": {"service": {"namespace": "capsule-system", "name": "capsule-webhook-service"}},
        # Nothing serves it, so it must never be called.
        "matchConditions": [{"name": "never", "expression": "false"}],
    }
    return {"metadata": {"name": name}, "webhooks": [entry | webhook]}
