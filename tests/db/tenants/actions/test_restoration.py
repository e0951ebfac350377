"""What waits for an admin after a restore. tests/operations restores a real server."""

from datetime import timedelta

import pytest
from django.utils import timezone

from tenants.actions.groups import save_team
from tenants.actions.offboarding import OffboardingDraft, start_offboarding
from tenants.actions.operations import delete_namespace
from tenants.actions.profiles import save_profile
from tenants.actions.restoration import recover, waiting_for_an_admin
from tenants.actions.tenants import save_tenant
from tenants.declared.drafts import ProfileDraft, TeamDraft
from tenants.models import Offboarding, Operation, SchedulingProfile, Tenant
from tenants.permissions import Actor, NotAllowedError
from tests.support.objects import user
from worker.sync.sweep import sweep


def as_published(*names):
    return {each.name: (each.spec, str(each.revision)) for each in Tenant.objects.filter(name__in=names)}


def test_pending_deletions_wait_even_where_the_tenant_has_not_changed(admin, oil):
    operation = delete_namespace(Actor(admin, "portal"), oil.namespaces.get())
    start_offboarding(Actor(admin, "portal"), oil, OffboardingDraft(disposition="delete"))
    Offboarding.objects.update(due_at=timezone.now() - timedelta(days=1))

    recover("marker", as_published("oil"), {}, {})
    sweep()

    assert list(Operation.objects.values_list("pk", "state")) == [(operation.pk, Operation.State.REFUSED)]
    assert waiting_for_an_admin() == "the offboarding of oil"


def test_an_edit_that_the_cluster_never_saw_is_taken_back(make_tenant, oil):
    published = as_published("oil")
    make_tenant("oil", {"owners": [user("intruder@example.com")]})
    recover("marker", published, {}, {})
    assert as_published("oil") == published


def test_only_an_admin_brings_back_a_tenant_that_the_cluster_lacks(admin, owner, oil):
    recover("marker", {}, {}, {})
    assert not Tenant.objects.unpublished()
    assert not Tenant.objects.visible_to(owner)
    with pytest.raises(NotAllowedError, match="does not own"):
        save_tenant(Actor(owner, "api"), "oil", oil.declared_spec)

    save_tenant(Actor(admin, "api"), "oil", oil.declared_spec)
    assert list(Tenant.objects.unpublished()) == list(Tenant.objects.visible_to(owner)) == [oil]


def test_a_team_that_an_unchanged_tenant_uses_stays_in_use(admin, make_tenant):
    for name in ("used", "idle"):
        save_team(Actor(admin, "portal"), TeamDraft(name=name, members=["alice@example.com"]))
    tenant = make_tenant("oil", {"owners": [{"kind": "Team", "name": "used"}]})
    recover("marker", as_published("oil"), {}, {})
    assert (waiting_for_an_admin(), tenant.teams.get().name) == ("team idle", "used")


def test_the_schedulers_profiles_replace_those_of_the_backup(admin):
    for name in ("changed", "deleted"):
        save_profile(Actor(admin, "portal"), ProfileDraft(name=name))
    live = {"changed": {"hardPodAffinityWeight": 5}, "added": {}}
    recover("marker", {}, {}, live)
    assert dict(SchedulingProfile.objects.values_list("name", "spec")) == live | {"deleted": {}}
