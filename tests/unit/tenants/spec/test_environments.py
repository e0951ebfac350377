import pytest

from enforcement.policy.impact.changes import needs_preview
from tenants.declared.three_way import three_way
from tenants.manifests.warnings import advise
from tenants.spec.access import left_behind, takes_access_away
from tenants.spec.tenant import errors_on_save, stored_spec
from tenants.spec.variables import expanded
from tests.support.objects import quota, user

OWN = {
    "containerRegistries": {"allowed": ["a.example.com"], "allowedRegex": "b.+"},
    "nodeSelector": {"pool": "oil", "disk": "ssd"},
    "namespaceOptions": {"quota": 3, "additionalMetadata": {"labels": {"team": "oil"}}},
}


def prod(**environment):
    return {"environments": {"prod": environment}}


def member(role, **where):
    return {"members": [user("dave") | {"role": role} | where]}


@pytest.mark.parametrize(
    ("rules", "field", "expected"),
    [
        ({}, "nodeSelector", OWN["nodeSelector"]),
        ({"nodeSelector": {"pool": "prod"}}, "nodeSelector", {"pool": "prod", "disk": "ssd"}),
        ({"nodeSelector": {"disk": None}}, "nodeSelector", {"pool": "oil"}),
        ({"containerRegistries": None}, "containerRegistries", None),
        (
            {"containerRegistries": {"allowed": ["p.example.com"]}},
            "containerRegistries",
            {"allowed": ["p.example.com"], "allowedRegex": "b.+"},
        ),
        (
            {"namespaceOptions": {"additionalMetadata": {"labels": {"tier": "1"}}}},
            "namespaceOptions",
            {"quota": 3, "additionalMetadata": {"labels": {"team": "oil", "tier": "1"}}},
        ),
        ({"namespaceOptions": None}, "namespaceOptions", {"quota": 3}),
    ],
)
def test_rules_go_on_top_of_the_tenants(rules, field, expected):
    written = OWN | prod(rules=rules)
    spec = stored_spec(written)
    assert spec.in_environment("prod").as_written()[field] == expected
    assert spec.in_environment("removed").as_written() == spec.as_written() == written


@pytest.mark.parametrize(
    ("spec", "error"),
    [
        (
            prod(rules={"podSecurty": None}),
            "[prod].rules.podSecurty: Unknown field; did you mean podSecurity?",
        ),
        (prod(rules={"owners": []}), "[prod].rules.owners: Unknown field"),
        (
            prod(rules={"namespaceOptions": {"quota": 9}}),
            "[prod].rules.namespaceOptions.quota: Unknown field",
        ),
        (
            prod(rules={"podSecurity": {"level": "strict"}}),
            "[prod].rules.podSecurity.level: Unsupported value",
        ),
        (prod(rules={"ruleModes": {"nothing": "Warn"}}), "is no rule that has modes"),
        (prod(hard={"pods": "1.5"}), "[prod].hard[pods]: Invalid value"),
        ({"environments": {"Prod": {}}}, "must be a DNS label"),
        ({"environments": {"a": {"default": True}, "b": {"default": True}}}, "a is the default already"),
        ({"environments": {f"e{number}": {} for number in range(21)}}, "must have at most 20 entries"),
        (member("view", namespaces=["a"], environments=["prod"]), "cannot be set together with namespaces"),
        (
            {"scheduling": {"profile": "pack"}} | prod(rules={"scheduling": {"schedulerName": "own"}}),
            "together with the tenant's rules",
        ),
        ({"scheduling": {"profile": "pack"}} | prod(rules={"scheduling": {"profile": None}}), ""),
        (prod(default=True, namespaces=0, hard={"pods": 1}) | member("view", environments=["prod"]), ""),
    ],
)
def test_an_error_names_its_field_and_cause(spec, error):
    found = "; ".join(map(str, errors_on_save(spec)))
    assert error in found if error else found == ""


@pytest.mark.parametrize(
    ("spec", "warning"),
    [
        (quota({"cpu": 5}) | prod(hard={"requests.cpu": 6}), "[prod].hard[requests.cpu]: cannot be reached"),
        (prod(hard={"requests.memory": "4"}), "did you mean 4Gi"),
        (prod(rules={"storageClasses": {}}), "[prod].rules.storageClasses: is empty, so it allows nothing"),
        (prod() | member("view", environments=["prdo"]), "there is no environment prdo"),
        (quota({"pods": 5}) | prod(hard={"pods": 5}) | member("view", environments=["prod"]), ""),
    ],
)
def test_a_likely_mistake_gets_a_warning(spec, warning):
    found = "; ".join(map(str, advise(stored_spec(spec), ["view"])))
    assert warning in found if warning else found == ""


@pytest.mark.parametrize(
    ("before", "after", "is_needed"),
    [
        ({}, prod(), False),
        (prod(hard={"pods": 2}), prod(hard={"pods": 3}, default=True), False),
        (prod(hard={"pods": 2}), prod(hard={"pods": 1}), True),
        (quota({"pods": 1}) | prod(), quota({"pods": 1}) | prod(hard={"pods": 1}), True),
        (prod(), prod(namespaces=1), True),
        (prod(), prod(rules={"podSecurity": {"level": "restricted"}}), True),
        (prod(), {}, True),
    ],
)
def test_a_change_that_could_refuse_what_runs_is_previewed(before, after, is_needed):
    assert needs_preview(stored_spec(before), stored_spec(after)) is is_needed


@pytest.mark.parametrize(
    ("before", "after", "revokes"),
    [
        ({}, {"environments": ["dev"]}, True),
        ({"environments": ["dev", "prod"]}, {"environments": ["dev"]}, True),
        ({"environments": ["dev"]}, {"namespaces": ["dev"]}, True),
        ({"environments": ["dev"]}, {"environments": ["dev", "prod"]}, False),
        ({"environments": ["dev"]}, {}, False),
    ],
)
def test_narrowing_a_role_to_environments_revokes(before, after, revokes):
    specs = (stored_spec(member("edit", **each)) for each in (before, after))
    assert takes_access_away(*specs) is revokes


def test_an_edit_of_an_environment_that_was_removed_meanwhile_clashes_and_keeps_it_whole():
    seen = prod(namespaces=1, rules={"backup": False})
    edited = prod(namespaces=2, rules={"backup": False})
    document, clashes = three_way(seen, edited, {})
    assert (document, [each.path for each in clashes]) == (edited, [("environments", "prod")])


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ({"$(tenant)": ["*.$(tenant).io", 1]}, {"oil": ["*.oil.io", 1]}),
        ("$$(tenant) $(HOME) $$(HOME) ${tenant}", "$(tenant) $(HOME) $$(HOME) ${tenant}"),
    ],
)
def test_only_known_variables_are_filled_in(value, expected):
    assert expanded(value, {"tenant": "oil"}) == expected


def creators(*environments, who=None):
    return {"environments": {name: {"creators": [who or user("dave")]} for name in environments}}


def robot(namespace):
    return {"kind": "ServiceAccount", "name": f"system:serviceaccount:{namespace}:ci"}


@pytest.mark.parametrize(
    ("spec", "is_left"),
    [
        (creators("dev"), True),
        (creators("dev") | member("view"), True),
        (creators("dev", who=robot("oil-ci")), True),
        (member("admin", environments=["dev"]), True),
        (creators("dev", "prod"), False),
        (creators("prod"), False),
        (creators("dev") | {"owners": [user("dave")]}, False),
        (creators("dev", who=robot("oil-shop")), False),
        (creators("dev", who={"kind": "Group", "name": "system:serviceaccounts"}), False),
        (member("admin"), False),
        (member("edit", environments=["dev"]), False),
    ],
)
def test_whoever_could_bind_themselves_only_in_the_old_environment_is_left_behind(spec, is_left):
    assert len(left_behind(stored_spec(spec), "oil-shop", "dev", "prod")) == is_left
