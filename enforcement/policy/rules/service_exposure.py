"""Node ports are shared, and load balancers cost money."""

from enforcement.policy.rules.base import Case, Findings, Rule


def _check(case: Case) -> Findings:
    switches = case.spec.service_options.allowed_services
    types = {
        "ClusterIP": True,
        "NodePort": switches.node_port,
        "LoadBalancer": switches.load_balancer,
        "ExternalName": switches.external_name,
    }
    kind = case.body.get("type", "ClusterIP")
    if not types[kind]:
        yield kind, f"the service type {kind} is not allowed (allowed: {', '.join(filter(types.get, types))})"


RULE = Rule("serviceOptions", ("services",), lambda spec: spec.service_options.model_fields_set, _check)
