"""The kinds of object that Allotment knows by name."""

from dataclasses import dataclass
from urllib.parse import quote

from tenants.labels import GROUP, Object


@dataclass(frozen=True)
class Resource:
    api_version: str
    plural: str
    kind: str

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def qualified(self) -> str:
        return f"{self.plural}.{self.group}" if self.group else self.plural

    def path(self, namespace: str = "", name: str = "") -> str:
        parts = ["/apis" if self.group else "/api", self.api_version]
        if namespace:
            parts += ["namespaces", quote(namespace, safe="")]
        parts.append(self.plural)
        if name:
            parts.append(quote(name, safe=""))
        return "/".join(parts)

    def typed(self, obj: Object) -> Object:
        """The object with `apiVersion` and `kind`, which the items of a list lack."""
        return {"apiVersion": self.api_version, "kind": self.kind, **obj}


_RBAC = "rbac.authorization.k8s.io/v1"
_ADMISSION = "admissionregistration.k8s.io/v1"

TENANTS = Resource(f"{GROUP}/v1", "tenants", "Tenant")
NAMESPACES = Resource("v1", "namespaces", "Namespace")
NODES = Resource("v1", "nodes", "Node")
SECRETS = Resource("v1", "secrets", "Secret")
CONFIG_MAPS = Resource("v1", "configmaps", "ConfigMap")
EVENTS = Resource("v1", "events", "Event")
SERVICE_ACCOUNTS = Resource("v1", "serviceaccounts", "ServiceAccount")
RESOURCE_QUOTAS = Resource("v1", "resourcequotas", "ResourceQuota")
LIMIT_RANGES = Resource("v1", "limitranges", "LimitRange")
NETWORK_POLICIES = Resource("networking.k8s.io/v1", "networkpolicies", "NetworkPolicy")
ROLES = Resource(_RBAC, "roles", "Role")
ROLE_BINDINGS = Resource(_RBAC, "rolebindings", "RoleBinding")
CLUSTER_ROLES = Resource(_RBAC, "clusterroles", "ClusterRole")
CLUSTER_ROLE_BINDINGS = Resource(_RBAC, "clusterrolebindings", "ClusterRoleBinding")
LEASES = Resource("coordination.k8s.io/v1", "leases", "Lease")
ACCESS_REVIEWS = Resource("authorization.k8s.io/v1", "subjectaccessreviews", "SubjectAccessReview")
OWN_ACCESS_REVIEWS = Resource(
    "authorization.k8s.io/v1", "selfsubjectaccessreviews", "SelfSubjectAccessReview"
)
OWN_RULES_REVIEWS = Resource("authorization.k8s.io/v1", "selfsubjectrulesreviews", "SelfSubjectRulesReview")
TOKEN_REVIEWS = Resource("authentication.k8s.io/v1", "tokenreviews", "TokenReview")
IDENTITY_REVIEWS = Resource("authentication.k8s.io/v1", "selfsubjectreviews", "SelfSubjectReview")
DEFINITIONS = Resource("apiextensions.k8s.io/v1", "customresourcedefinitions", "CustomResourceDefinition")
MUTATING_WEBHOOKS = Resource(_ADMISSION, "mutatingwebhookconfigurations", "MutatingWebhookConfiguration")
VALIDATING_WEBHOOKS = Resource(
    _ADMISSION, "validatingwebhookconfigurations", "ValidatingWebhookConfiguration"
)
POLICIES = Resource(_ADMISSION, "validatingadmissionpolicies", "ValidatingAdmissionPolicy")
POLICY_BINDINGS = Resource(
    _ADMISSION, "validatingadmissionpolicybindings", "ValidatingAdmissionPolicyBinding"
)

PODS = Resource("v1", "pods", "Pod")
SERVICES = Resource("v1", "services", "Service")
ENDPOINTS = Resource("v1", "endpoints", "Endpoints")
ENDPOINT_SLICES = Resource("discovery.k8s.io/v1", "endpointslices", "EndpointSlice")
CLAIMS = Resource("v1", "persistentvolumeclaims", "PersistentVolumeClaim")
VOLUMES = Resource("v1", "persistentvolumes", "PersistentVolume")
INGRESSES = Resource("networking.k8s.io/v1", "ingresses", "Ingress")
GATEWAY_GROUP = "gateway.networking.k8s.io"
GATEWAYS = Resource(f"{GATEWAY_GROUP}/v1", "gateways", "Gateway")
HTTP_ROUTES = Resource(f"{GATEWAY_GROUP}/v1", "httproutes", "HTTPRoute")
GRPC_ROUTES = Resource(f"{GATEWAY_GROUP}/v1", "grpcroutes", "GRPCRoute")
DEPLOYMENTS = Resource("apps/v1", "deployments", "Deployment")
STATEFUL_SETS = Resource("apps/v1", "statefulsets", "StatefulSet")
DAEMON_SETS = Resource("apps/v1", "daemonsets", "DaemonSet")
CRON_JOBS = Resource("batch/v1", "cronjobs", "CronJob")
JOBS = Resource("batch/v1", "jobs", "Job")
WORKLOADS = (DEPLOYMENTS, STATEFUL_SETS, DAEMON_SETS, CRON_JOBS, JOBS)
REPLICA_SETS = Resource("apps/v1", "replicasets", "ReplicaSet")
REPLICATION_CONTROLLERS = Resource("v1", "replicationcontrollers", "ReplicationController")
# The built-in kinds that create pods themselves.
POD_OWNERS = (REPLICA_SETS, REPLICATION_CONTROLLERS, STATEFUL_SETS, DAEMON_SETS, JOBS)

DEVICE_CLAIMS = Resource("resource.k8s.io/v1", "resourceclaims", "ResourceClaim")
DEVICE_CLASSES = Resource("resource.k8s.io/v1", "deviceclasses", "DeviceClass")

PRIORITY_CLASSES = Resource("scheduling.k8s.io/v1", "priorityclasses", "PriorityClass")
RUNTIME_CLASSES = Resource("node.k8s.io/v1", "runtimeclasses", "RuntimeClass")
STORAGE_CLASSES = Resource("storage.k8s.io/v1", "storageclasses", "StorageClass")
INGRESS_CLASSES = Resource("networking.k8s.io/v1", "ingressclasses", "IngressClass")
GATEWAY_CLASSES = Resource(f"{GATEWAY_GROUP}/v1", "gatewayclasses", "GatewayClass")
CLASSES = (PRIORITY_CLASSES, RUNTIME_CLASSES, STORAGE_CLASSES, INGRESS_CLASSES, GATEWAY_CLASSES)

WEBHOOK_CONFIGURATIONS = (MUTATING_WEBHOOKS, VALIDATING_WEBHOOKS)
# The cluster-scoped kinds that implement a tenant's custom rules.
TENANT_POLICIES = (POLICIES, POLICY_BINDINGS)
# The kinds of the managed objects in each tenant namespace.
MANAGED_KINDS = (RESOURCE_QUOTAS, LIMIT_RANGES, NETWORK_POLICIES, ROLE_BINDINGS)
# The cluster-scoped kinds that give a tenant's people access.
TENANT_ACCESS = (CLUSTER_ROLES, CLUSTER_ROLE_BINDINGS)
# The kinds that the portal lists in a namespace. Not Secrets, because listing them reveals their data.
CONTENTS = (PODS, *WORKLOADS, SERVICES, INGRESSES, CLAIMS)
# The kinds that a compliance scan reads.
SCANNED = (*CONTENTS, GATEWAYS, HTTP_ROUTES, GRPC_ROUTES)
