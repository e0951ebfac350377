import json

import pytest

from enforcement.admission.nulls import lost_nulls
from enforcement.policy.tenant import parse_tenant
from tests.support.objects import quota, user

SPEC = {"plan": "small", "owners": [user("alice"), {"kind": "Team", "name": "sre"}]}
SMALL = {"name": "small", "spec": quota({"pods": "1"})}


def tenant(spec, previous=None, manifest_generation=1, **resolved):
    metadata = {"name": "oil", "uid": "a", "generation": manifest_generation, "resourceVersion": "1"}
    return parse_tenant({"metadata": metadata, "spec": spec, "status": {"resolved": resolved}}, previous)


def test_a_tenant_whose_plan_is_unknown_fails_closed():
    waiting = tenant(SPEC)
    assert ("its plan small is not in force" in waiting.why_unusable, waiting.owners) == (True, set())
    known = tenant(SPEC, plan=SMALL)
    assert (known.error, known.owners, known.reading.awaited) == ("", {("User", "alice")}, ("team sre",))


def test_a_plans_change_is_a_generation_like_any_other():
    first = tenant(SPEC, plan=SMALL, generation=1)
    second = tenant(SPEC, first, plan=SMALL | {"spec": quota({"pods": "2", "secrets": "1"})}, generation=2)
    third = tenant({"plan": "small"}, second, 2, plan=SMALL, generation=2)
    assert [(each.generation, each.object_generation) for each in (second, third)] == [(3, 1), (4, 2)]
    assert (second.limited_since["pods"], second.limited_since["secrets"]) == (2, 3)


@pytest.mark.parametrize(
    ("applied", "stored", "lost"),
    [
        ({"plan": "a", "backup": None}, {"plan": "a"}, ["spec.backup"]),
        ({"plan": "a", "backup": None}, {"plan": "a", "backup": None}, []),
        ({"plan": "a", "members": None}, {"plan": "a"}, []),
        ({"backup": None}, {}, []),
        (
            {"environments": {"dev": {"rules": {"backup": None}}}},
            {"environments": {"dev": {}}},
            ["spec.environments.dev.rules.backup"],
        ),
    ],
)
def test_only_a_lost_null_that_would_clear_something_is_refused(applied, stored, lost):
    annotations = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps({"spec": applied})}
    obj = {"metadata": {"annotations": annotations}, "spec": stored}
    assert [each.field for each in lost_nulls(obj, None)] == lost
    assert not list(lost_nulls(obj, obj))
