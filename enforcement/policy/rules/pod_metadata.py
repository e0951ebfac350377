"""Cost reports and network policies rely on labels that every pod of a tenant has."""

from enforcement.policy.managed_metadata import conflicts, fill_metadata, wanted_from
from enforcement.policy.rules.base import Case, Default, Findings, Rule
from tenants.spec.tenant import TenantSpec


def _is_set(spec: TenantSpec) -> bool:
    return not spec.pod_options.additional_metadata.is_empty


def _check(case: Case) -> Findings:
    return conflicts(case.obj, wanted_from(case.spec.pod_options.additional_metadata))


def _fill(case: Case) -> None:
    fill_metadata(case.obj, wanted_from(case.spec.pod_options.additional_metadata))


RULE = Rule("podOptions", ("pods",), _is_set, _check, Default(_is_set, _fill, on_update=True))
