"""The portal's side of a manifest that names a plan and a team."""

import pytest

from tenants.actions.groups import save_team
from tenants.actions.imports import import_tenant
from tenants.actions.people import remove_person
from tenants.actions.plans import save_plan
from tenants.actions.restoration import recover
from tenants.actions.tenants import save_tenant
from tenants.declared.drafts import PlanDraft, TeamDraft
from tenants.declared.spec import DeclaredSpec
from tenants.manifests.reader import read_documents
from tenants.models import Plan, Team, Tenant
from tenants.permissions import Actor
from tenants.queries.people import find_person
from tenants.spec.errors import InvalidError
from tests.support.objects import quota, user

ALICE = "alice@example.com"
IN_GIT = DeclaredSpec.model_validate({"plan": "small", "owners": [{"kind": "Team", "name": "sre"}]})


def plan(spec, **more):
    return PlanDraft.model_validate({"name": "small", "spec": spec, **more})


@pytest.fixture
def actor(admin):
    """The tenant arrives before its plan and its team."""
    actor = Actor(admin, "api")
    assert len(import_tenant("oil", IN_GIT, None).problems) == 2
    assert save_tenant(actor, "oil", IN_GIT).result == "unchanged"
    save_team(actor, TeamDraft(name="sre", members=[ALICE]))
    assert list(save_plan(actor, plan(quota({"pods": 5}), ceiling={"pods": 50})).tenants) == ["oil"]
    return actor


def test_a_removed_person_leaves_the_tenant_with_the_team(actor):
    oil = Tenant.objects.get()
    assert (oil.effective, oil.problems) == ({"owners": [user(ALICE)], **quota({"pods": "5"})}, [])
    assert import_tenant("oil", IN_GIT, None).revision == oil.revision
    assert [each.outlives_removal for each in find_person(ALICE).reach] == [False]
    Tenant.objects.update(published_revision=oil.revision)
    remove_person(actor, ALICE)
    assert Tenant.objects.unpublished().get().resolved["teams"] == {"sre": []}


def test_a_plan_that_would_make_the_tenant_invalid_is_refused(actor):
    save_plan(actor, plan({"nodeSelector": {"$(tenant)": "a", "gas": "b"}}))
    with pytest.raises(InvalidError, match=r"in tenant oil, metadata\.name: makes the plan's keys"):
        save_plan(actor, plan({"nodeSelector": {"$(tenant)": "a", "oil": "b"}}))


def test_a_request_under_the_ceiling_waits_for_a_commit_that_keeps_the_plan(actor, api, owner):
    asked = api(owner)("POST", "tenants/oil/requests/", {"limits": {"pods": 20}, "reason": "launch"}).json()
    answer = api(actor.user)("POST", f"requests/{asked['id']}/decision/", {"verdict": "approve"})
    (to_commit,) = read_documents(answer.json()["manifest"].encode())
    assert to_commit["spec"] == IN_GIT.as_written() | quota({"pods": "20"})


def test_a_restored_database_takes_the_newer_plan_and_team_from_the_cluster(actor):
    newer = {"plan": {"name": "small", "spec": quota({"pods": "2"})}, "teams": {"sre": ["bob"]}}
    recover("marker", {"oil": (IN_GIT, None)}, {}, {}, {"oil": newer})
    team = Team.objects.get()
    assert (Plan.objects.get().spec, team.member_names, team.held) == (quota({"pods": "2"}), ["bob"], False)
    assert Tenant.objects.get().resolved == newer
