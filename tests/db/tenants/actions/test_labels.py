"""A tenant's own labels and annotations."""

import pytest

from tenants.manifests.tenant import manifest
from tenants.models import Tenant
from tests.support.html import submit
from tests.support.objects import user
from tests.support.rules import marked

KEPT = {"labels": {"tier": "gold", "0": "x"}, "annotations": {"example.com/chat": "#oil"}}


@pytest.fixture
def call(api, admin, owner):
    call, spec = api(admin), {"owners": [user(owner.name_in_cluster)]}
    noted = KEPT["annotations"] | {
        "kubectl.kubernetes.io/last-applied-configuration": "{}",
        "allotment.dev/revision": "1",
    }
    for document in (
        marked(manifest("oil", spec), labels=KEPT["labels"], annotations=noted),
        manifest("gas", {}),
    ):
        assert call("POST", "apply/", document).status_code == 200
    return call


def test_they_are_kept_through_other_edits_and_go_with_the_file(call, pages, admin):
    assert submit(pages(admin), "/tenants/oil/edit/", pods="3").status_code == 302
    stored = call("GET", "tenants/oil/").json()
    assert stored["metadata"] == {"name": "oil", **KEPT}
    assert call("POST", "apply/", stored).json()["results"][0]["result"] == "unchanged"
    (result,) = call("POST", "apply/", marked(stored, labels={})).json()["results"]
    assert (result["result"], "-  tier: gold" in result["diff"]) == ("changed", True)
    assert Tenant.objects.get(name="oil").labels == {}


def test_an_owner_cannot_change_them(call, api, owner):
    stored = call("GET", "tenants/oil/").json()
    refusal = api(owner)("PUT", "tenants/oil/", marked(stored, labels={"tier": "free"}))
    assert (refusal.status_code, "only admins can change a tenant's labels" in refusal.text) == (403, True)
    for allowed in (stored, manifest("oil", stored["spec"])):
        assert api(owner)("PUT", "tenants/oil/", allowed).json()["metadata"] == stored["metadata"]


@pytest.mark.parametrize(
    ("selector", "names"),
    [
        ("tier=gold", ["oil"]),
        ("0=x", ["oil"]),
        ("tier!=gold", ["gas"]),
        ("tier in (a, gold),0", ["oil"]),
        ("!tier", ["gas"]),
    ],
)
def test_lists_are_filtered_by_label(call, pages, admin, selector, names):
    listed = call("GET", f"tenants/?labelSelector={selector}").json()["results"]
    assert [each["metadata"]["name"] for each in listed] == names
    assert [
        each.name for each in pages(admin).get("/tenants/", {"labels": selector}).context["page"]
    ] == names


def test_mistakes_are_named(call, pages, admin):
    assert "Cannot read" in call("GET", "tenants/?labelSelector=a b").json()["errors"][0]["message"]
    assert "Cannot read" in pages(admin).get("/tenants/?labels=a b").text
    assert (
        "at most 63 letters" in call("POST", "apply/", marked(manifest("oil", {}), labels={"a": "b c"})).text
    )
    assert call("PUT", "tenants/oil/", marked(manifest("oil", {}), labels={"a": 4711})).json()["metadata"][
        "labels"
    ] == {"a": "4711"}
    huge = marked(manifest("oil", {}), annotations={"a": "x" * 70_000})
    assert "labels and annotations may take 65536 bytes" in call("POST", "apply/", huge).text
    plan = marked(manifest("small", {}, "Plan"), labels={"a": "b"})
    assert "its labels are left out" in call("POST", "apply/", plan).json()["warnings"][0]
