"""A gateway class decides what infrastructure a Gateway brings up."""

from enforcement.policy.rules.base import Case, Findings
from enforcement.policy.rules.classes import check_class, class_rule, fill_class
from tenants.cluster.resources import GATEWAY_CLASSES, GATEWAYS


def _check(case: Case) -> Findings:
    allowed = case.spec.gateway_options.allowed_classes
    return check_class(case, allowed, GATEWAY_CLASSES, case.body.get("gatewayClassName"), required=True)


def _fill(case: Case) -> None:
    fill_class(case, case.spec.gateway_options.allowed_classes, GATEWAY_CLASSES, "gatewayClassName")


RULE = class_rule("gatewayOptions", GATEWAYS.qualified, GATEWAY_CLASSES, _check, _fill, on_update=True)
