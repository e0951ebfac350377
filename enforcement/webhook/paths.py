"""The webhook's routes, shared with the webhook configurations."""

MUTATE_NAMESPACE = "/mutate/namespaces"
VALIDATE_NAMESPACE = "/validate/namespaces"
VALIDATE_OBJECT = "/validate/objects"
MUTATE_OBJECT = "/mutate/objects"
VALIDATE_WORKLOAD = "/validate/workloads"
GUARD_OBJECT = "/validate/guards"
VALIDATE_VOLUME_BINDING = "/validate/volumes"
KEEP_ACCESS = "/validate/termination"
VALIDATE_TENANT = "/validate/tenants"

# A review does not carry the result of a matchCondition, so operators are sent to a path of their own.
AS_OPERATOR = "/operator"
