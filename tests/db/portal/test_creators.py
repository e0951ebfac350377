"""Creators and protected environments in the portal and in REST, and an environment's tokens."""

from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.test import Client

from tenants.actions.groups import save_team
from tenants.actions.people import remove_person
from tenants.actions.tenants import save_tenant
from tenants.declared.drafts import TeamDraft
from tenants.declared.spec import DeclaredSpec
from tenants.models import ApiToken, Offboarding, Operation, Tenant
from tenants.permissions import Actor
from tenants.queries.people import find_person
from tests.support.objects import user

OWNERS = {"owners": [user("alice@example.com")]}
SPEC = OWNERS | {"environments": {"preview": {}, "prod": {"protected": True, "default": True}}}
TOKENS = "tenants/oil/environments/preview/tokens/"


@pytest.fixture
def oil(make_tenant):
    tenant = make_tenant("oil", SPEC)
    tenant.namespaces.create(name="oil-prod", uid="1", environment="prod", created_at=tenant.created_at)
    return tenant


def create_with(secret, **fields):
    client = Client(headers={"Authorization": f"Bearer {secret}"})
    return client.post("/api/v1/tenants/oil/namespaces/", {"name": "pr-1"} | fields, "application/json")


def test_an_owners_token_creates_in_its_environment_until_it_is_revoked(oil, owner, api, make_tenant):
    call = api(owner)
    made = call("POST", TOKENS, {"name": "ci"}).json()
    assert (made["holder"], made["role"]) == ("service:oil.preview.ci", "creator")
    assert create_with(made["secret"]).status_code == 202
    assert Operation.objects.get().arguments["labels"] == {"allotment.dev/environment": "preview"}
    assert (
        "only the namespaces of environment preview" in create_with(made["secret"], environment="prod").text
    )
    make_tenant("oil", SPEC | {"owners": []})
    assert "not known to own tenant oil any more" in create_with(made["secret"]).text
    make_tenant("oil", SPEC)
    assert call("DELETE", f"tokens/{made['id']}/").status_code == 204
    assert create_with(made["secret"]).status_code == 401
    assert {"issued token", "revoked token"} <= set(oil.audit_entries.values_list("action", flat=True))


@pytest.mark.parametrize("what", ["environment", "tenant"])
def test_a_token_does_not_return_with_a_namesake(oil, make_tenant, what):
    call_command("token", "ci", environment="oil/preview", stdout=(out := StringIO()))
    assert create_with(secret := out.getvalue().strip()).status_code == 202
    make_tenant("oil", OWNERS) if what == "environment" else oil.delete()
    with pytest.raises(CommandError, match=r"has no such environment|there is no tenant oil"):
        call_command("token", "ci", environment="oil/preview")
    make_tenant("oil", SPEC)
    assert (create_with(secret).status_code, ApiToken.objects.count()) == (401, 0)


def test_only_a_typed_name_deletes_a_protected_namespace(oil, admin, owner, api, pages):
    call = api(admin)
    assert "environment prod is protected" in call("DELETE", "tenants/oil/namespaces/oil-prod/").text
    refusal = call("POST", "tenants/oil/offboarding/", {"disposition": "delete"})
    assert "first delete oil-prod in the portal" in refusal.text
    assert not Operation.objects.exists()
    pages(owner).post("/tenants/oil/namespaces/oil-prod/delete/", {"name": "oil-prod", "identity": "1"})
    assert Operation.objects.get().arguments == {"typedName": "oil-prod"}


def test_protecting_an_environment_stops_an_offboarding_that_would_delete_it(oil, admin, api, make_tenant):
    make_tenant("oil", OWNERS)
    assert api(admin)("POST", "tenants/oil/offboarding/", {"disposition": "delete"}).status_code < 300
    assert Offboarding.objects.get().obstacle == ""
    make_tenant("oil", SPEC | {"cordoned": True})
    assert "first delete oil-prod in the portal" in Offboarding.objects.get().obstacle


def test_a_team_of_creators_is_listed_and_can_be_left(oil, admin, make_tenant):
    actor = Actor(admin, "portal")
    save_team(actor, TeamDraft(name="qa", members=["quinn"]))
    make_tenant(
        "oil", {"environments": {"preview": {"creators": [{"kind": "Team", "name": "qa"}, user("quinn")]}}}
    )
    reach = [(each.role, each.kind, each.environments) for each in find_person("quinn").reach]
    assert reach == [("creator", "Team", ["preview"]), ("creator", "User", ["preview"])]
    remove_person(actor, "quinn")
    assert Tenant.objects.get().spec.creators() == []


def test_an_owner_who_becomes_a_creator_leaves_the_bindings_that_users_made(oil, admin):
    spec = DeclaredSpec.model_validate({"environments": {"preview": {"creators": OWNERS["owners"]}}})
    (access,) = save_tenant(Actor(admin, "portal"), "oil", spec).access
    assert access.change.leaving == [("User", "alice@example.com")]
