"""Small Kubernetes objects."""

import secrets

from enforcement.policy.tenant import parse_tenant


def unique(prefix):
    return f"{prefix}{secrets.token_hex(3)}"


def named(namespace, name=None, **body):
    return {
        "metadata": {"name": name or unique("x"), **({"namespace": namespace} if namespace else {})},
        **body,
    }


def container(name="app", requests=None, limits=None, **more):
    resources = {side: values for side, values in (("requests", requests), ("limits", limits)) if values}
    return {"name": name, "image": "registry.example.com/app:1", "resources": resources, **more}


def pod(namespace="ns", name=None, requests=None, limits=None, **spec):
    return named(namespace, name, spec={"containers": [container(requests=requests, limits=limits)], **spec})


def replicated(namespace, name, replicas, requests=None):
    """The body of a Deployment or a ReplicaSet."""
    template = {"metadata": {"labels": {"app": name}}, "spec": pod(requests=requests)["spec"]}
    return named(
        namespace,
        name,
        spec={"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template},
    )


def service(namespace="ns", name=None, kind="ClusterIP", ports=1, **spec):
    listed = [{"name": f"p{number}", "port": 80 + number} for number in range(ports)]
    return named(namespace, name, spec={"type": kind, "ports": listed, **spec})


def claim(namespace="ns", name=None, size="1Gi", **spec):
    return named(
        namespace,
        name,
        spec={"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}, **spec},
    )


def quota(hard, **item):
    """The part of a spec that sets one tenant-wide quota."""
    return {"resourceQuotas": {"items": [{"hard": hard, **item}]}}


def user(name):
    return {"kind": "User", "name": name}


def tenant(spec=None, name="oil", generation=1, previous=None):
    """A Tenant object as the webhook holds it."""
    metadata = {
        "name": name,
        "uid": f"uid-{name}",
        "generation": generation,
        "resourceVersion": str(generation),
    }
    parsed = parse_tenant({"metadata": metadata, "spec": spec or {}}, previous)
    assert not parsed.error
    return parsed
