import pytest

from enforcement.admission.namespaces import rules
from enforcement.admission.namespaces.assignment import choose_tenant
from enforcement.admission.request import Caller
from enforcement.admission.verdict import RefusalError
from enforcement.policy.managed_metadata import merge_into
from enforcement.policy.namespaces.metadata import metadata_changes
from tests.support.objects import quota, tenant

ALICE = Caller("alice", ("staff",))


@pytest.mark.parametrize(
    ("name", "owned", "chosen"),
    [
        ("x", ["oil"], "oil"),
        ("gas", ["oil", "gas"], "gas"),
        ("oil-eu-1", ["oil-eu", "oil"], "oil-eu"),
        ("oil-europe", ["oil-eu", "oil"], "oil"),
    ],
)
def test_choosing_a_tenant(name, owned, chosen):
    assert choose_tenant(name, ALICE, owned) == chosen


def test_a_name_that_only_begins_like_a_tenants_does_not_choose_it():
    with pytest.raises(RefusalError, match="owns several tenants: gas, oil"):
        choose_tenant("oily", ALICE, ["oil", "gas"])


def test_someone_outside_the_tenant_user_groups_is_left_alone(configure):
    configure(tenant_user_groups="devs, ops")
    assert choose_tenant("x", ALICE, []) is None
    with pytest.raises(RefusalError, match="owns no tenant"):
        choose_tenant("x", Caller("bob", ("ops",)), [])


@pytest.mark.parametrize(
    ("name", "protected"),
    [("kube-x", True), ("allotment-system", True), ("istio-system", True), ("kubex", False)],
)
def test_protected_names(configure, name, protected):
    configure(protected_namespace_regex="^istio-")
    assert bool(list(rules.protected_name(name))) is protected


def labelled(**labels):
    return {"metadata": {"labels": labels}}


@pytest.mark.parametrize(
    ("old", "new", "violations"),
    [
        (labelled(), labelled(other="1"), 0),
        (labelled(env="bad", denied="1"), labelled(env="bad", denied="1", other="1"), 0),
        (labelled(env="bad"), labelled(env="dev"), 0),
        (labelled(env="bad"), labelled(env="worse"), 1),
        (labelled(env="dev", denied="1"), labelled(), 2),
    ],
)
def test_a_tightened_rule_blocks_only_an_update_that_adds_a_violation(old, new, violations):
    oil = tenant(
        {
            "namespaceOptions": {
                "requiredMetadata": {"labels": {"env": "^dev$"}},
                "forbiddenLabels": {"denied": ["denied"]},
            }
        }
    )
    assert (
        len([*rules.required_metadata(oil, new, old), *rules.touched_metadata(oil, new, old)]) == violations
    )


def test_only_our_own_keys_leave_a_namespace():
    before = tenant(
        {
            "cordoned": True,
            "namespaceOptions": {"additionalMetadata": {"labels": {"ours": "1"}}},
            **quota({"secrets": 1}),
        }
    )
    namespace = labelled(theirs="1")
    merge_into(namespace, metadata_changes(before, namespace))
    assert metadata_changes(before, namespace) == {}
    gone = dict.fromkeys(["ours", "allotment.dev/cordoned", "allotment.dev/counts-secrets"])
    assert metadata_changes(tenant(), namespace)["labels"] == gone


def test_an_overwritten_value_comes_back_when_its_key_leaves_the_spec():
    level = "pod-security.kubernetes.io/enforce"
    namespace, seen = labelled(cost="own", **{level: "restricted"}), []
    for cost in ("a", "b", None):
        labels = {"labels": {"cost": cost}}
        spec = {"namespaceOptions": {"additionalMetadata": labels}, "podSecurity": {"level": "baseline"}}
        now = tenant(spec if cost else {})
        merge_into(namespace, metadata_changes(now, namespace))
        assert metadata_changes(now, namespace) == {}
        seen.append([namespace["metadata"]["labels"][key] for key in ("cost", level)])
    assert seen == [["a", "baseline"], ["b", "baseline"], ["own", "restricted"]]
    assert "allotment.dev/overwritten" not in namespace["metadata"]["annotations"]
