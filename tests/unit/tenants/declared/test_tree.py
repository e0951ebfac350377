"""What ancestors mean for a spec, as pure functions."""

import pytest

from tenants.declared.ancestors_warnings import advise_on_ancestors
from tenants.declared.tree import added_problems
from tenants.spec.inheritance import Lineage
from tenants.spec.tenant import stored_spec
from tests.support.objects import quota
from worker.desired.metadata import object_metadata

CLOSED = {"networkPolicies": {"items": [{"policyTypes": ["Egress"]}]}}
NO_ZONE = {"serviceOptions": {"forbiddenAnnotations": {"denied": ["zone"]}}}
ZONE = {"serviceOptions": {"additionalMetadata": {"annotations": {"zone": "public", "note": "x"}}}}
CENTRES = {"namespaceOptions": {"requiredMetadata": {"labels": {"centre": "47.."}}}}


def centre(value):
    return {"namespaceOptions": {"additionalMetadata": {"labels": {"centre": value}}}}


def lineage(parent, child):
    specs = {"energy": stored_spec(parent), "oil": stored_spec(child | {"parent": "energy"})}
    return Lineage.of("oil", specs)


def registries(*allowed):
    return {"containerRegistries": {"allowed": list(allowed)}}


@pytest.mark.parametrize(
    ("parent", "child", "warning"),
    [
        (quota({"cpu": "4"}), quota({"requests.cpu": "5"}), "requests.cpu=5 cannot be reached"),
        (quota({"cpu": "4"}), quota({"requests.cpu": "4"}), None),
        ({}, {"resourceQuotas": {"guaranteed": {"pods": "1"}}}, "since no ancestor limits it"),
        (quota({"pods": "4"}), {"resourceQuotas": {"guaranteed": {"pods": "1"}}}, None),
        ({"nodeSelector": {"pool": "a"}}, {"nodeSelector": {"pool": "b"}}, "tenant energy has pool=a"),
        ({"nodeSelector": {"pool": "a"}}, {"nodeSelector": {"disk": "b"}}, None),
        ({"scheduling": {"profile": "a"}}, {"scheduling": {"profile": "b"}}, "no pod can start"),
        ({}, {"podSecurity": {"level": "privileged"}}, "is overruled, since tenant energy has baseline"),
        ({}, {"podSecurity": {"level": "restricted"}}, None),
        (CLOSED, {"networkPolicies": {"items": [{"egress": [{}]}]}}, "is left out"),
        (CLOSED, {"networkPolicies": {"items": [{"ingress": [{}]}]}}, None),
        (CENTRES, centre("9999"), "centre=9999 is left out, by a rule of tenant energy"),
        (CENTRES, centre("4711"), None),
        (NO_ZONE, ZONE, "tenant energy forbids zone"),
        (
            registries("a.io"),
            {"exceptions": [{"rule": "containerRegistries", "namespace": "x", "reason": "y"}]},
            "does not lift the rule of tenant energy",
        ),
        ({}, {"exceptions": [{"rule": "containerRegistries", "namespace": "x", "reason": "y"}]}, None),
    ],
)
def test_a_child_is_warned_of_what_its_parent_overrules(parent, child, warning):
    found = advise_on_ancestors(lineage(parent, child), now=0)
    assert [warning in str(each) for each in found] == ([True] if warning else [])


@pytest.mark.parametrize(
    ("environment", "allowed"),
    [("prod", "prod.io"), ("lab", "dev.io"), ("", "dev.io"), ("unknown", "dev.io"), ("plain", "all.io")],
)
def test_a_parents_environment_binds_its_namesake_and_its_default_one_binds_the_rest(environment, allowed):
    theirs = {
        "prod": {"rules": registries("prod.io")},
        "dev": {"default": True, "rules": registries("dev.io")},
    }
    parent = registries("all.io") | {"environments": theirs | {"plain": {}, "unknown": {}}}
    spec = lineage(parent, {"environments": {"prod": {}, "lab": {}, "plain": {}}}).in_environment(environment)
    assert spec.ancestors[0].spec.container_registries.allowed == [allowed]


def test_the_worker_puts_no_key_on_a_service_that_the_parent_forbids():
    services = list(object_metadata(lineage(NO_ZONE, ZONE).in_environment(), "oil-dev").values())[1]
    assert services["annotations"] == {"note": "x"}


@pytest.mark.parametrize(("value", "kept"), [("4711", {"centre": "4711"}), ("9999", {})])
def test_the_worker_puts_no_value_on_a_namespace_that_the_parent_refuses(value, kept):
    spec = lineage(CENTRES, centre(value)).in_environment()
    assert spec.namespace_options.additional_metadata.labels == kept


@pytest.mark.parametrize(("before", "after", "is_refused"), [(10, 11, True), (12, 11, False), (12, 13, True)])
def test_a_save_may_lessen_an_excess_of_guarantees_and_may_not_add_to_it(before, after, is_refused):
    def tree(pods):
        child = {"parent": "mid", "resourceQuotas": {"guaranteed": {"pods": str(pods)}}}
        specs = {"top": quota({"pods": "10"}), "mid": {"parent": "top"}, "oil": child}
        return {name: stored_spec(each) for name, each in specs.items()}

    assert bool(added_problems(tree(before), tree(after))) == is_refused
