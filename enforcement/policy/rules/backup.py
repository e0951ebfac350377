"""Labels a tenant's volume claims so that Velero skips them, when the spec says `backup: false`."""

from enforcement.policy.managed_metadata import Wanted, fill_metadata
from enforcement.policy.rules.base import Case, Default, Rule, no_findings
from tenants.cluster.resources import CLAIMS
from tenants.labels import NO_BACKUP
from tenants.spec.tenant import TenantSpec

EXCLUDED: Wanted = {"labels": {NO_BACKUP: "true"}, "annotations": {}}


def _is_set(spec: TenantSpec) -> bool:
    return not spec.backup


def _fill(case: Case) -> None:
    fill_metadata(case.obj, EXCLUDED)


RULE = Rule("backup", (CLAIMS.qualified,), _is_set, no_findings, Default(_is_set, _fill, on_update=True))
