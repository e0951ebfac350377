"""A spec that an earlier release saved is read although today's checks would refuse it."""

import pytest

from enforcement.policy.namespaces.metadata import metadata_changes
from enforcement.policy.tenant import parse_tenant
from tenants.labels import is_managed
from tenants.spec.errors import InvalidError
from tenants.spec.tenant import errors_on_save, stored_spec
from tests.support.objects import named, quota, tenant, user
from worker.desired.access import access_objects
from worker.desired.objects import managed_objects

REFUSED_ON_SAVE = {
    "spec.owners[0].name": {"owners": [user(" alice")]},
    "spec.members[0].name": {"members": [{"kind": "ServiceAccount", "name": "ci", "role": "view"}]},
    "spec.owners[0].clusterRoles[0]": {"owners": [user("alice") | {"clusterRoles": ["a/b"]}]},
    "spec.resourceQuotas.items[0].hard[pod]": quota({"pod": "1"}),
    "spec.resourceQuotas.items[0].hard[pods]": quota({"pods": "1.5"}),
    "spec.namespaceOptions.caps[dev].hard[pods]": quota({"pods": "1"})
    | {"namespaceOptions": {"caps": {"dev": {"hard": {"pods": "2"}}}}},
    "spec.containerRegistries.allowed[0]": {"containerRegistries": {"allowed": ["https://example.com"]}},
    "spec.nodeSelector[a b]": {"nodeSelector": {"a b": "c"}},
    "spec.ruleModes[gone]": {"ruleModes": {"gone": "Warn"}},
    "spec.networkPolicies.allowedTenants[0]": {"networkPolicies": {"allowedTenants": ["Gas"]}},
    "spec.limitRanges.items[0].limits[0].min[cpu]": {
        "limitRanges": {"items": [{"limits": [{"type": "Pod", "min": {"cpu": "2"}, "max": {"cpu": "1"}}]}]}
    },
}


@pytest.mark.parametrize("field", REFUSED_ON_SAVE)
def test_a_spec_that_fails_a_check_at_saving_is_still_enforced(field):
    spec = REFUSED_ON_SAVE[field]
    assert [each.field for each in errors_on_save(spec)] == [field]
    assert stored_spec(spec).as_written() == spec
    oil = tenant(spec)
    desired = managed_objects(oil, "dev", {}) | access_objects(oil, {"dev": ""})
    assert all(map(is_managed, desired.values()))
    assert metadata_changes(oil, named("dev"))["labels"]["pod-security.kubernetes.io/enforce"] == "baseline"


@pytest.mark.parametrize(
    ("spec", "reason"),
    [
        ({"newRule": True}, "spec.newRule: Unknown field"),
        ({"cordoned": "yes"}, "must be true or false"),
        (quota({"pods": "many"}), "must be a quantity"),
        ({"containerRegistries": {"allowedRegex": "("}}, "is not an RE2 regular expression"),
        ({"members": [user("a") | {"role": "view", "namespaces": []}]}, "must not be empty"),
        (
            {"namespaceOptions": {"additionalMetadata": {"labels": {"allotment.dev/tenant": "gas"}}}},
            "reserved",
        ),
    ],
)
def test_a_spec_whose_meaning_is_unknown_or_unsafe_fails_closed(spec, reason):
    with pytest.raises(InvalidError, match=reason):
        stored_spec(spec)
    metadata = {"name": "oil", "uid": "u", "generation": 1, "resourceVersion": "1"}
    assert reason in parse_tenant({"metadata": metadata, "spec": spec}).error
