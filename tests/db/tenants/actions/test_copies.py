import pytest

from tenants.actions.people import remove_person
from tenants.actions.plans import save_plan
from tenants.actions.tenants import save_tenant
from tenants.declared.drafts import PlanDraft
from tenants.declared.spec import DeclaredSpec
from tenants.models import Tenant
from tenants.permissions import Actor, NotAllowedError
from tenants.spec.errors import InvalidError
from tests.support.html import submit
from tests.support.objects import user

PULL = {"kind": "Secret", "name": "pull", "from": "shared", "imagePullSecret": True}
OWN = {"kind": "Secret", "name": "own", "from": "oil-dev"}
SETTINGS = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "settings"}}
PLANNED = {"copies": [PULL], "objects": [SETTINGS], "environments": {"dev": {}}}


@pytest.fixture
def plan(admin, configure):
    configure(source_namespaces="shared")
    return lambda spec: save_plan(
        Actor(admin, "portal"), PlanDraft.model_validate({"name": "p", "spec": spec})
    )


def rows(*entries):
    return {
        f"copies-{key}": [each[index] for each in entries]
        for index, key in enumerate(("kind", "name", "from"))
    }


def stored():
    return Tenant.objects.get(name="oil")


@pytest.mark.parametrize("has_plan", [False, True])
def test_owners_change_only_the_copies_of_their_own_namespaces(owner, oil, make_tenant, plan, has_plan):
    plan(PLANNED)
    base = make_tenant("oil", oil.declared | ({"plan": "p"} if has_plan else PLANNED)).declared
    kept = base.get("copies", [])

    def save(**fields):
        save_tenant(Actor(owner, "portal"), "oil", DeclaredSpec.model_validate(base | fields))

    def in_dev(entry):
        return {"environments": {"dev": {"copies": [entry]}}}

    for fields, reason in (
        ({"copies": [*kept, OWN | {"from": "gas-dev"}]}, "only copies from the tenant's own"),
        ({"copies": [*kept, OWN | {"from": "shared"}]}, "only copies from the tenant's own"),
        ({"copies": [PULL | {"from": "oil-dev"}]}, "remove or replace the Secret pull"),
        ({"copies": [PULL | {"from": None}] if has_plan else []}, "remove or replace the Secret pull"),
        (in_dev(OWN | {"name": "pull"}), "remove or replace the Secret pull"),
        (in_dev(OWN | {"kind": "ConfigMap", "name": "settings"}), "remove or replace the ConfigMap settings"),
        ({"environments": {"dev": {}, "new": {"copies": [OWN]}}}, "owners can change only"),
        ({"objects": []}, "owners can change only"),
    ):
        with pytest.raises((InvalidError, NotAllowedError), match=reason):
            save(**fields)
    save(copies=[*kept, OWN], **in_dev(OWN | {"name": "other"}))
    assert stored().effective["copies"] == [PULL, OWN]
    oil.namespaces.all().delete()  # its entries can still be taken out
    save()
    assert stored().effective["copies"] == [PULL]


def test_a_tenant_whose_owner_edits_its_copies_still_follows_its_plan(pages, owner, oil, make_tenant, plan):
    seeded = {"kind": "ConfigMap", "name": "seed", "from": "$(tenant)-dev"}
    plan(PLANNED | {"copies": [PULL, seeded]})
    make_tenant("oil", oil.declared | {"plan": "p"})
    browser, pull = pages(owner), ("Pull secret", "pull", "shared")

    submit(browser, "/tenants/oil/edit/", **rows(pull, ("Secret", "own", "oil-dev")))
    submit(browser, "/tenants/oil/environments/dev/copies/", **rows(("Secret", "own", "oil-dev")))
    assert stored().declared["copies"] == [OWN, seeded | {"from": None}]
    plan(PLANNED | {"copies": [PULL | {"name": "next"}, seeded]})
    assert stored().effective["copies"] == [PULL | {"name": "next"}, OWN]
    assert stored().effective["environments"] == {"dev": {"copies": [OWN]}}

    submit(browser, "/tenants/oil/environments/dev/copies/", **rows())
    assert (stored().effective["environments"], stored().declared.get("environments")) == ({"dev": {}}, None)


def test_a_removed_person_leaves_the_role_bindings_among_the_objects(admin, owner, oil, make_tenant):
    grant = SETTINGS | {"kind": "RoleBinding", "subjects": [user("alice@example.com"), user("bo"), "odd"]}
    make_tenant("oil", oil.declared | {"environments": {"dev": {"objects": [grant]}}})
    remove_person(Actor(admin, "portal"), "alice@example.com")
    assert stored().spec.environment("dev").objects[0].subjects == [user("bo"), "odd"]


def test_the_namespaces_page_shows_each_entry_with_its_problem(pages, member, oil, make_tenant):
    problem = {
        "kind": "Secret",
        "name": "pull",
        "problem": "its source is missing",
        "namespaces": ["oil-dev"],
    }
    make_tenant("oil", oil.declared | PLANNED).note(status={"copies": [problem]})
    page = pages(member).get("/tenants/oil/namespaces/oil-dev/").text
    assert all(text in page for text in ("Pull secret from shared", "Its source is missing.", "settings"))
