"""A tenant that an earlier, more lenient release saved."""

import pytest

from tenants.manifests.tenant import manifest
from tenants.models import Tenant
from tests.support.objects import quota, user

OLD = {"nodeSelector": {"a b": "c"}}


@pytest.fixture
def old(api, admin, owner, make_tenant):
    assert (
        api(admin)("PUT", "plans/small/", {"name": "small", "spec": quota({"pods": "5"})}).status_code == 201
    )
    tenant = make_tenant(
        "oil", {"plan": "small", "owners": [user("alice@example.com"), user("b@example.com")]}
    )
    Tenant.objects.update(declared=tenant.declared | OLD, effective=tenant.effective | OLD)
    return Tenant.objects.get()


@pytest.mark.parametrize("path", ["/", "/tenants/", "/tenants/oil/", "/tenants/oil/edit/", "/people/"])
def test_its_pages_open(pages, admin, old, path):
    assert pages(admin).get(path).status_code == 200


def test_a_removal_and_a_plans_edit_still_reach_it(api, admin, old):
    assert api(admin)("DELETE", "people/alice@example.com/").status_code == 200
    assert (
        api(admin)("PUT", "plans/small/", {"name": "small", "spec": quota({"pods": "7"})}).status_code == 200
    )
    assert Tenant.objects.get().effective == {"owners": [user("b@example.com")]} | quota({"pods": "7"}) | OLD


def test_a_direct_save_must_mend_the_field(api, admin, old):
    refused = api(admin)("PUT", "tenants/oil/", manifest("oil", old.declared))
    assert [each["field"] for each in refused.json()["errors"]] == ["spec.nodeSelector[a b]"]
    mended = old.declared | {"nodeSelector": {"a": "c"}}
    assert api(admin)("PUT", "tenants/oil/", manifest("oil", mended)).status_code == 200
