import random

import pytest

from tenants.declared.drafts import PlanDraft
from tenants.declared.variables import clashing_keys, escaped, filled_in, lookalikes
from tenants.spec.errors import InvalidError, validate
from tenants.spec.selector_text import read_selector, selector_text
from tenants.spec.tenant import errors_on_save
from tests.support.objects import quota


def everywhere(name):
    hosts = {"allowed": [f"*.{name}.example.com"], "allowedRegex": rf"[a-z]+\.{name}\.example\.org"}
    account = {"kind": "ServiceAccount", "name": f"system:serviceaccount:ci:{name}"}
    return {
        "additionalRoleBindings": [{"clusterRoleName": "view", "subjects": [account]}],
        "nodeSelector": {f"{name}.example.com/pool": name},
        "scheduling": {"tolerations": [{"key": "dedicated", "value": name}]},
        "storageClasses": {"matchLabels": {"owner": name}, "default": f"{name}-fast"},
        "environments": {"prod": {"rules": {"ingressOptions": {"allowedHostnames": hosts}, "backup": None}}},
        **quota({f"{name}.storageclass.storage.k8s.io/requests.storage": "1Gi"}),
    }


def errors_of(spec):
    with pytest.raises(InvalidError) as caught:
        validate(PlanDraft, {"name": "small", "spec": spec})
    return str(caught.value)


def test_a_plan_keeps_its_variables_and_a_tenant_gets_them_filled_in():
    kept = validate(PlanDraft, {"name": "small", "spec": everywhere("$(tenant)")}).spec.as_written()
    assert kept == everywhere("$(tenant)")
    assert (filled_in(kept, "oil"), errors_on_save(everywhere("oil"))) == (everywhere("oil"), [])


def test_objects_are_left_for_provisioning():
    objects = {"objects": [{"data": {"a": "$(tenant) $$(tenant) $(namespace)"}}]}
    spec = objects | {"environments": {"dev": objects}}
    assert filled_in(spec, "oil") == escaped(spec) == spec


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        (
            {"nodeSelector": {"a": "$(tenat)"}},
            '[a]: Invalid value: "$(tenat)": a plan has no variable $(tenat)',
        ),
        ({"nodeSelector": {"$(namespace)": "a"}}, "only $(tenant); write $$(namespace) for the text itself"),
        (
            {"nodeSelector": {"$(tenant)": "$(tenant)!"}},
            '[$(tenant)]: Invalid value: "$(tenant)!": must be at',
        ),
        ({"nodeSelector": {"a": "$(tenant)", "b": "qz0x!"}}, 'Invalid value: "qz0x!"'),
        ({"nodeSelector": {"a": "$$(tenant)"}}, "must be at most 63"),
        ({"nodeSelectr": {"a": "$(tenant)"}}, "did you mean nodeSelector?"),
        ({"environments": {"$(tenant)": {}}}, "must be a DNS label"),
        (quota({"pods": "$(tenant)"}), 'Invalid value: "$(tenant)"'),
    ],
)
def test_an_error_quotes_the_plan_as_it_was_written(spec, said):
    assert said in errors_of(spec)


def test_escaped_text_comes_out_as_it_went_in():
    rng = random.Random(1)
    for _ in range(200):
        text = "".join(rng.choices(["$", "$(tenant)", "$(HOME)", "(", ")", "tenant"], k=5))
        assert filled_in(escaped({"a": {text: text}}), "oil") == {"a": {text: text}}


@pytest.mark.parametrize(
    ("text", "warns"),
    [("${tenant}", 1), ("{{ tenant.name }}", 1), ("$(tenant", 1), ("$(tenant)", 0), ("${tenants}", 0)],
)
def test_another_tools_syntax_gets_a_warning(text, warns):
    assert len(list(lookalikes({"a": text}))) == warns


def test_a_name_may_not_make_two_keys_equal():
    spec = {"nodeSelector": {"$(tenant)": "a", "gpu": "b"}}
    assert [len(list(clashing_keys(spec, name))) for name in ("gpu", "oil")] == [1, 0]


def test_a_typed_selector_may_hold_variables():
    text = "owner=$(tenant), $(tenant)/tier in (a, $(tenant)-b)"
    assert selector_text(read_selector(text)) == text
