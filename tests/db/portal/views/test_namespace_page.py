import pytest

from tenants.actions.operations import finish_operation
from tenants.models import Lookup, Operation


def test_the_page_and_the_api_tell_what_may_be_used_in_this_very_namespace(
    pages, api, member, oil, make_tenant
):
    rules = {
        "containerRegistries": {"allowed": ["ghcr.io/oil"]},
        "storageClasses": {"default": "ssd", "allowedRegex": "^hdd-"},
        "runtimeClasses": {},
        "ingressOptions": {"allowedHostnames": {"allowed": ["*.oil.example.com"]}},
        "ruleModes": {"storageClasses": "Warn"},
        "exceptions": [{"rule": "ingressOptions", "namespace": "oil-dev", "reason": "a migration"}],
        "namespaceOptions": {"caps": {"oil-dev": {"hard": {"pods": "2"}}}},
    }
    make_tenant("oil", oil.declared | rules)
    page = pages(member).get("/tenants/oil/namespaces/oil-dev/").text
    assert ["ghcr.io/oil" in page, "Others get a warning" in page, "oil.example.com" in page] == [
        True,
        True,
        False,
    ]

    call, path = api(member), "tenants/oil/namespaces/oil-dev/"
    assert call("GET", path).status_code == 202
    finish_operation(Operation.objects.get(), result={"contents": [], "stamped": [], "quotas": []})
    found = call("GET", path).json()
    assert found["cap"] == {"pods": "2"}
    assert {each["what"]: each["allowed"] for each in found["mayUse"] if each["mode"]} == {
        "Registries": ["ghcr.io/oil"],
        "Storage classes": ["ssd", "anything matching ^hdd-"],
        "Runtime classes": [],
    }


@pytest.mark.parametrize(("theirs", "may_look"), [("oil-dev", True), ("oil-qa", False)])
def test_a_member_looks_only_into_the_namespaces_of_their_role(
    pages, api, member, oil, make_tenant, theirs, may_look
):
    make_tenant("oil", {"members": [oil.declared["members"][0] | {"namespaces": [theirs]}]})
    browser, path = pages(member), "tenants/oil/namespaces/oil-dev/"
    assert ("You have no role here" not in browser.get(f"/{path}").text) == may_look
    for answer in (
        browser.get(f"/{path}inside/"),
        browser.get(f"/{path}contents/"),
        api(member)("GET", path),
    ):
        assert (answer.status_code < 400, "does not cover" not in answer.text) == (may_look, may_look)
    assert Lookup.objects.exists() == may_look


def test_the_cluster_is_asked_again_once_the_tenants_status_has_changed(pages, owner, oil):
    browser, path = pages(owner), "/tenants/oil/namespaces/oil-dev/inside/"
    for generation, lookups in ((1, 1), (1, 1), (2, 2)):
        oil.note(status={"observedGeneration": generation})
        browser.get(path)
        assert Operation.objects.count() == lookups
