"""The namespace labels by which the webhooks for defaults and for bindings select their requests.

Only the namespaces of a tenant with such a rule have them, so all other namespaces skip those calls.
"""

from collections.abc import Iterator
from itertools import chain

from enforcement.policy.engine import RULES
from enforcement.policy.rules import endpoint_metadata
from tenants.labels import GROUP
from tenants.spec.tenant import TenantSpec

KEEPS_POD_METADATA = f"{GROUP}/keeps-pod-metadata"
CHECKS_BINDINGS = f"{GROUP}/checks-bindings"


def fills_label(resource: str) -> str:
    plural = "services" if resource in endpoint_metadata.RULE.resources else resource.partition(".")[0]
    return f"{GROUP}/fills-{plural}"


def selection_labels(spec: TenantSpec) -> Iterator[str]:
    return chain.from_iterable(map(_labels_for, spec.lineage))


def _labels_for(spec: TenantSpec) -> Iterator[str]:
    for rule in RULES:
        if rule.default and rule.default.is_set(spec):
            yield fills_label(rule.resources[0])
    if not spec.pod_options.additional_metadata.is_empty:
        yield KEEPS_POD_METADATA
    if any("bindings" in rule.resources and rule.is_set(spec) for rule in RULES):
        yield CHECKS_BINDINGS
