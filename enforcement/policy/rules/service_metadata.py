"""A Service's annotations configure cloud load balancers, so they are as powerful as its spec."""

from enforcement.policy.managed_metadata import PARTS, conflicts, managed_keys, part_of, wanted_from
from enforcement.policy.rules import endpoint_metadata
from enforcement.policy.rules.base import Case, Findings, Rule
from tenants.labels import MANAGED_KEYS


def _check(case: Case) -> Findings:
    options = case.spec.service_options
    wanted = wanted_from(options.additional_metadata)
    yield from conflicts(case.obj, wanted)
    for part, denied in zip(PARTS, (options.forbidden_labels, options.forbidden_annotations), strict=True):
        now = part_of(case.obj, part)
        for key in sorted(now.keys() | part_of(case.old, part).keys()):
            if key not in wanted[part] and key != MANAGED_KEYS and denied.denies(key):
                yield (
                    f"{part}/{key}={now.get(key)!r}",
                    f"the {part[:-1]} {key} is forbidden: it cannot be added, changed or removed",
                )
        # The worker removes whatever this list names and the spec does not.
        for key in managed_keys(case.obj, part):
            if key not in wanted[part] and denied.denies(key):
                yield f"{part}/{key} managed", f"{MANAGED_KEYS} cannot name the forbidden {part[:-1]} {key}"


RULE = Rule(
    "serviceOptions",
    ("services",),
    lambda spec: spec.service_options.model_fields_set,
    _check,
    endpoint_metadata.RULE.default,  # a Service gets the same labels and annotations as its Endpoints
)
