"""Objects that the rules look at."""

from tenants.cluster.resources import DEFINITIONS, GATEWAY_CLASSES, GATEWAYS, GRPC_ROUTES, HTTP_ROUTES
from tests.support.objects import container, named
from tests.support.waiting import eventually


def ingress(namespace="ns", host="app.example.com", path="/", name=None, **spec):
    backend = {"service": {"name": "app", "port": {"number": 80}}}
    rule = {"http": {"paths": [{"path": path, "pathType": "Prefix", "backend": backend}]}}
    return named(namespace, name, spec={"rules": [rule | ({"host": host} if host else {})], **spec})


def gateway(namespace="ns", host="app.example.com", **spec):
    listener = {"name": "web", "protocol": "HTTP", "port": 80} | ({"hostname": host} if host else {})
    return named(namespace, spec={"listeners": [listener], **spec})


def route(namespace="ns", host="app.example.com", path="/"):
    return named(namespace, spec={"hostnames": [host], "rules": [{"matches": [{"path": {"value": path}}]}]})


def pod_of(namespace="ns", spec=None, **fields):
    """A pod whose one container has these fields."""
    return named(namespace, spec={"containers": [container() | fields], **(spec or {})})


def marked(obj, **parts):
    """The object with labels or annotations."""
    return obj | {"metadata": obj["metadata"] | parts}


def define(admin, kind, scope="Namespaced"):
    """A custom kind with no schema."""
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": kind.group,
        "scope": scope,
        "names": {"plural": kind.plural, "kind": kind.kind},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    definition = named("", kind.qualified, spec=spec)
    admin.apply(DEFINITIONS, marked(definition, annotations={"api-approved.kubernetes.io": "unapproved"}))
    eventually(lambda: admin.items(kind) is not None)


def install_gateway_api(admin):
    """Defines the Gateway API's kinds under their real names, without schemas."""
    define(admin, GATEWAY_CLASSES, "Cluster")
    for kind in (GATEWAYS, HTTP_ROUTES, GRPC_ROUTES):
        define(admin, kind)


_METADATA = {"additionalMetadata": {"labels": {"cost": "4711"}, "annotations": {"example.com/team": "oil"}}}
_BY_LABEL = {
    "matchLabels": {"tier": "shared"},
    "matchExpressions": [{"key": "zone", "operator": "In", "values": ["a", "b"]}],
}
EVERY_RULE = {
    "containerRegistries": {"allowed": ["registry.example.com"], "allowedRegex": r"^ghcr\.io$"},
    "imagePullPolicies": ["Always", "Never"],
    "priorityClasses": {"default": "low", **_BY_LABEL},
    "runtimeClasses": {"default": "gvisor"},
    "storageClasses": {"default": "ssd", "allowed": ["tin"]},
    "backup": False,
    "ingressOptions": {
        "allowedClasses": {"default": "internal"},
        "allowedHostnames": {"allowed": ["*.example.com"]},
        "allowWildcardHostnames": True,
        "sharedHostnames": ["api.example.com", "*"],
        "hostnameCollisionScope": "Cluster",
    },
    "gatewayOptions": {"allowedClasses": {"default": "internal"}},
    "serviceOptions": {
        "allowedServices": {"nodePort": False, "loadBalancer": False, "externalName": False},
        "externalIPs": {"allowed": ["192.0.2.0/24"]},
        "forbiddenLabels": {"denied": ["app"], "deniedRegex": "^x"},
        "forbiddenAnnotations": {"denied": ["example.com/lb"], "deniedRegex": "^y"},
        **_METADATA,
    },
    "podOptions": _METADATA,
    "podSecurity": {
        "level": "baseline",
        "requireNonRoot": True,
        "forbidPrivilegeEscalation": True,
        "forbidAddedCapabilities": True,
    },
    "nodeSelector": {"pool": "oil"},
    "scheduling": {
        "schedulerName": "packer",
        "tolerations": [{"key": "pool", "value": "oil", "effect": "NoExecute", "tolerationSeconds": 0}],
        "nodeLabels": {"present": ["ssd"], "absent": ["spot"], "preferPresent": ["a"], "preferAbsent": ["b"]},
        "topologySpread": [{"topologyKey": "zone", "maxSkew": 2, "whenUnsatisfiable": "DoNotSchedule"}],
    },
    "customRules": [
        {
            "name": "few",
            "resources": ["deployments.apps"],
            "expression": "object.spec.replicas < 9",
            "message": "Too many",
        }
    ],
    "ruleModes": {"imagePullPolicies": "Warn", "few": "Audit"},
    "exceptions": [{"rule": "few", "namespace": "oil-batch", "reason": "Backfill", "until": "2099-01-31"}],
}
