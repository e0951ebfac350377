"""A retained volume still holds the data of the tenant that used it. No mode or exception lifts this."""

from enforcement.policy.rules.base import Case, Findings, Rule
from tenants.spec.errors import echo


def _check(case: Case) -> Findings:
    name = case.body.get("volumeName")
    if name and case.facts.tenant_of_volume(name) not in (None, case.tenant):
        yield name, f"the volume {echo(name)} has been used by another tenant"


RULE = Rule("volumes", ("persistentvolumeclaims",), lambda _: True, _check)
