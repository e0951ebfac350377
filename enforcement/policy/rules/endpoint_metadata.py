"""Monitoring selects Endpoints by annotation, and Kubernetes does not copy a Service's to them."""

from enforcement.policy.managed_metadata import fill_metadata, wanted_from
from enforcement.policy.rules.base import Case, Default, Rule, no_findings
from tenants.cluster.resources import ENDPOINT_SLICES, ENDPOINTS
from tenants.spec.tenant import TenantSpec


def _is_set(spec: TenantSpec) -> bool:
    return not spec.service_options.additional_metadata.is_empty


def _fill(case: Case) -> None:
    fill_metadata(case.obj, wanted_from(case.spec.service_options.additional_metadata))


RULE = Rule(
    "serviceOptions",
    (ENDPOINTS.qualified, ENDPOINT_SLICES.qualified),
    _is_set,
    no_findings,
    Default(_is_set, _fill, on_update=True),
)
