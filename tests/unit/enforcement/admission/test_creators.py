import pytest

from enforcement.admission.namespaces.assignment import choose_among
from enforcement.admission.namespaces.creators import unlabelled_environment
from enforcement.admission.request import Caller
from enforcement.admission.verdict import RefusalError
from enforcement.policy.managed_metadata import managed_keys, merge_into
from enforcement.policy.namespaces.metadata import metadata_changes
from tenants.labels import ENVIRONMENT, PROTECTED, labels_of
from tenants.manifests.creator_warnings import ways_out
from tenants.spec.access import takes_access_away, with_only_revocations
from tenants.spec.tenant import TenantSpec
from tests.support.objects import tenant, user

CI, THEIRS = Caller("ci"), {"creators": [user("ci")]}
TENANTS = {
    "oil": tenant({"environments": {"preview": THEIRS}}),
    "gas": tenant({"environments": {"qa": THEIRS, "preview": {}}}, name="gas"),
    "own": tenant({"owners": [user("ci")]}, name="own"),
}


@pytest.mark.parametrize(
    ("theirs", "name", "environment", "chosen"),
    [
        ("oil", "pr-1", "", "oil"),
        ("oil gas", "gas-1", "", "gas"),
        ("oil gas", "pr-1", "preview", "oil"),
        ("oil own", "pr-1", "", "own"),
        ("oil own", "oil-1", "", "oil"),
        ("oil own", "pr-1", "preview", "oil"),
    ],
)
def test_a_creators_tenant_follows_from_the_name_or_the_environment(theirs, name, environment, chosen):
    assert choose_among(name, environment, CI, [TENANTS[each] for each in theirs.split()]) == chosen


def test_an_ambiguous_choice_is_refused_with_only_the_creators_own_choices():
    with pytest.raises(RefusalError, match="a creator in several tenants: gas, oil"):
        choose_among("pr-1", "", CI, [TENANTS["oil"], TENANTS["gas"]])
    environments = {"a": THEIRS, "b": THEIRS, "prod": {"default": True}}
    with pytest.raises(RefusalError, match=r"several environments: a, b\. Set the label"):
        unlabelled_environment(tenant({"environments": environments}), CI)
    environments["prod"] |= THEIRS
    assert unlabelled_environment(tenant({"environments": environments}), CI) == "prod"


def test_moving_a_creator_revokes_first_and_grants_nothing():
    before = TenantSpec.model_validate({"environments": {"a": THEIRS, "b": THEIRS}})
    after = TenantSpec.model_validate({"environments": {"b": THEIRS, "c": THEIRS}})
    partial = TenantSpec.model_validate(with_only_revocations(before, after))
    assert (takes_access_away(before, after), takes_access_away(partial, after)) == (True, False)
    assert partial.environments_of(CI.principals) == ["b"]


@pytest.mark.parametrize(
    ("where", "warns"),
    [
        ({}, True),
        ({"namespaces": ["shop"]}, True),
        ({"namespaces": ["pr-1"]}, False),
        ({"environments": ["a"]}, False),
    ],
)
def test_an_account_that_creators_control_should_hold_no_role_elsewhere(where, warns):
    robot = {"kind": "ServiceAccount", "name": "system:serviceaccount:pr-1:robot", "role": "view"} | where
    spec = TenantSpec.model_validate({"members": [robot], "environments": {"a": THEIRS}})
    assert bool(ways_out(spec, {"pr-1": "a", "shop": ""})) == warns


def test_a_source_that_creators_control_should_be_copied_nowhere_else():
    copies, joined = {"copies": [{"kind": "Secret", "name": "pull", "from": "pr-1"}]}, {"pr-1": "a"}
    assert ways_out(TenantSpec.model_validate({"environments": {"a": THEIRS | copies}}), joined) == []
    (warning,) = ways_out(TenantSpec.model_validate({"environments": {"a": THEIRS}} | copies), joined)
    assert "can change Secret pull in pr-1" in warning


@pytest.mark.parametrize("protected", [True, False])
def test_the_label_on_a_restored_namespace_follows_the_spec(protected):
    namespace = {"metadata": {"name": "shop", "labels": {ENVIRONMENT: "prod", PROTECTED: "true"}}}
    merge_into(
        namespace, metadata_changes(tenant({"environments": {"prod": {"protected": protected}}}), namespace)
    )
    assert (
        (PROTECTED in labels_of(namespace)) == (PROTECTED in managed_keys(namespace, "labels")) == protected
    )
