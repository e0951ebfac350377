"""Every action, called directly as everyone: no view stands in front of it here."""

import inspect
import pkgutil
from datetime import timedelta
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.db import transaction
from django.utils import timezone

import tenants.actions
from enforcement.admission.namespaces.assignment import not_an_owner
from enforcement.admission.request import Caller
from tenants import permissions
from tenants.actions import (
    bundles,
    edits,
    expiry,
    groups,
    lookups,
    offboarding,
    operations,
    people,
    plans,
    prices,
    profiles,
    quota_requests,
    sleep,
    tokens,
    transfers,
)
from tenants.actions import tenants as specs
from tenants.cluster.errors import RefusedError
from tenants.costs.prices import PriceDraft
from tenants.declared.bundle import read_bundle
from tenants.declared.drafts import PlanDraft, ProfileDraft, TeamDraft
from tenants.declared.spec import DeclaredSpec
from tenants.manifests.tenant import manifest
from tenants.models import AuditEntry, Operation, ProviderGroup, Tenant, User
from tenants.models.operation_kinds import Change, ClusterQuery, Kind, kinds_of
from tenants.permissions import Actor, NotAllowedError, SystemActor
from tests.support.objects import quota, user
from worker.operations.preconditions import check_preconditions

pytestmark = pytest.mark.exhaustive

EVERYONE = ("admin", "auditor", "owner", "member", "outsider")
ADMINS, OWNERS, INSIDERS = ("admin",), ("admin", "owner"), EVERYONE[:4]

NOT_AN_OWNER = "{who} does not own a tenant named oil. See http://testserver/"
NOT_THEIR_TENANT = "{who} does not own a tenant named oil, and only admins can create one with no parent"
MORE_PODS = quota_requests.QuotaRequestDraft(limits={"pods": "11"}, reason="growth")
FREE = PriceDraft(currency="EUR", hourly={})
DELETION = offboarding.OffboardingDraft(disposition="delete")


def admins(action):
    return ADMINS, f"only admins can {action}"


def edit(seen, **changes):
    return edits.Edit(seen, seen | changes, timezone.now())


def decision(verdict):
    return quota_requests.Decision(verdict=verdict)


def look_up(kind, has_tenant=True):
    return lambda w: (kind, w.oil if has_tenant else None, "oil-dev")


# The action, its arguments after the actor, who may call it, and what the others are told.
ACTIONS = [
    (specs.save_tenant, lambda w: ("oil", w.without_members), OWNERS, NOT_THEIR_TENANT),
    (specs.save_tenant, lambda w: ("new", DeclaredSpec()), ADMINS, NOT_THEIR_TENANT.replace("oil", "new")),
    (specs.revert_tenant, lambda w: (w.oil.revisions.get(),), *admins("revert a tenant")),
    (specs.change_plan, lambda w: (w.oil, "small"), *admins("change a tenant's plan")),
    (bundles.apply_bundle, lambda w: (w.bundle,), OWNERS, NOT_THEIR_TENANT),
    (edits.create_tenant, lambda w: ("new", w.plan, edit({})), *admins("create a tenant")),
    (edits.edit_tenant, lambda w: (w.oil, edit(w.oil.declared, members=[])), OWNERS, NOT_THEIR_TENANT),
    (edits.edit_manifest, lambda w: (w.oil, edit({})), *admins("edit a tenant as YAML")),
    (edits.edit_plan, lambda w: (w.plan, edit({})), *admins("change a plan")),
    (edits.edit_team, lambda w: (w.team, edit({})), *admins("change a team")),
    (plans.save_plan, lambda w: (PlanDraft(name="large"),), *admins("change a plan")),
    (edits.edit_profile, lambda w: (w.profile, edit({})), *admins("change a scheduling profile")),
    (profiles.save_profile, lambda w: (ProfileDraft(name="new"),), *admins("change a scheduling profile")),
    (profiles.delete_profile, lambda w: (w.profile,), *admins("delete a scheduling profile")),
    (prices.save_prices, lambda w: (FREE,), *admins("change the prices")),
    (prices.delete_prices, lambda w: (w.price_start(),), *admins("change the prices")),
    (plans.delete_plan, lambda w: (w.plan,), *admins("delete a plan")),
    (groups.save_team, lambda w: (TeamDraft(name="ops"),), *admins("change a team")),
    (groups.delete_team, lambda w: (w.team,), *admins("delete a team")),
    (groups.name_group, lambda w: (w.group, groups.GroupNaming(displayName="Devs")), *admins("name a group")),
    (people.remove_person, lambda w: ("dave@example.com",), *admins("remove a person")),
    (people.readmit_person, lambda w: ("dave@example.com",), *admins("let a person back in")),
    (
        operations.create_namespace,
        lambda w: (w.oil, operations.NewNamespace(name="qa")),
        OWNERS,
        NOT_AN_OWNER,
    ),
    (sleep.sleep_namespace, lambda w: (w.namespace,), OWNERS, NOT_AN_OWNER),
    (sleep.wake_namespace, lambda w: (w.namespace,), OWNERS, NOT_AN_OWNER),
    (
        sleep.preview_sleep,
        lambda w: (w.namespace,),
        INSIDERS,
        "your role in oil does not cover namespace oil-dev",
    ),
    (operations.delete_namespace, lambda w: (w.namespace,), OWNERS, NOT_AN_OWNER),
    (expiry.extend_namespace, lambda w: (w.namespace, expiry.Extension()), OWNERS, NOT_AN_OWNER),
    (
        operations.remove_finalizer,
        lambda w: (w.namespace, operations.FinalizerChoice(finalizer="a.io/b")),
        OWNERS,
        NOT_AN_OWNER,
    ),
    (operations.delete_tenant, lambda w: (w.oil,), *admins("delete a tenant")),
    (
        operations.switch_source,
        lambda w: (w.oil, operations.SourceChoice(source="manifest")),
        *admins("switch a tenant's source"),
    ),
    (
        operations.unbind_person,
        lambda w: ("dave@example.com",),
        *admins("take a person out of role bindings"),
    ),
    (
        operations.submit_operation,
        lambda w: (Kind.UNBIND_MEMBERS, w.oil, "dave"),
        OWNERS,
        "only admins and the owners of oil can do this",
    ),
    (
        operations.submit_on_namespace,
        lambda w: (Kind.MOVE_NAMESPACE, w.namespace),
        *admins("move a namespace"),
    ),
    (transfers.adopt_namespaces, lambda w: (w.oil, {"stray": ""}), *admins("adopt a namespace")),
    (transfers.move_namespace, lambda w: (w.namespace, "gas"), *admins("move a namespace")),
    (transfers.change_environment, lambda w: (w.namespace, ""), *admins("change a namespace's environment")),
    (lookups.preview_environment, lambda w: (w.namespace, ""), *admins("change a namespace's environment")),
    (transfers.release_namespace, lambda w: (w.namespace,), *admins("release a namespace")),
    (offboarding.start_offboarding, lambda w: (w.oil, DELETION), *admins("offboard a tenant")),
    (offboarding.cancel_offboarding, lambda w: (w.offboard(),), *admins("cancel an offboarding")),
    (
        quota_requests.request_quota,
        lambda w: (w.oil, MORE_PODS),
        OWNERS,
        "only admins and the owners of oil can ask for more quota",
    ),
    (
        quota_requests.decide_request,
        lambda w: (w.ask(), decision("approve")),
        *admins("approve or decline a request"),
    ),
    (
        quota_requests.decide_request,
        lambda w: (w.ask(), decision("withdraw")),
        OWNERS,
        "only admins and the owners of oil can withdraw its request",
    ),
    (tokens.create_token, lambda w: (tokens.TokenDraft(name="own"),), EVERYONE, ""),
    (
        tokens.create_token,
        lambda w: (tokens.TokenDraft(name="ci", role="auditor"),),
        *admins("make a service token"),
    ),
    (
        tokens.create_environment_token,
        lambda w: (w.with_environment(), "dev", tokens.EnvironmentTokenDraft(name="ci")),
        OWNERS,
        "only admins and the owners of oil can make an environment's token",
    ),
    (
        tokens.issue_environment_token,
        lambda w: (w.with_environment(), "dev", "ci", timedelta(days=1)),
        OWNERS,
        "only admins and the owners of oil can make an environment's token",
    ),
    (tokens.issue_service_token, lambda w: ("ci", timedelta(days=1)), *admins("make a service token")),
    (
        tokens.revoke_token,
        lambda w: (w.owners_token(),),
        OWNERS,
        "only its holder or an admin can revoke a token",
    ),
    (lookups.scan_compliance, lambda w: (w.oil,), INSIDERS, "no such tenant"),
    (lookups.preview_change, lambda w: (w.oil, w.oil, ""), *admins("preview a change")),
    (
        lookups.look_up,
        look_up(Kind.INSPECT_NAMESPACE),
        INSIDERS,
        "your role in oil does not cover namespace oil-dev",
    ),
    (lookups.look_up, look_up(Kind.LIST_ADOPTABLE, has_tenant=False), *admins("adopt a namespace")),
    (lookups.look_up, look_up(Kind.PREVIEW_ADOPTION), *admins("adopt a namespace")),
    (lookups.look_up, look_up(Kind.FIND_BINDINGS), EVERYONE[:3], "only admins and auditors can see this"),
    (
        lookups.look_up,
        look_up(Kind.FIND_BINDINGS, has_tenant=False),
        EVERYONE[:2],
        "only admins and auditors can see this",
    ),
]
KEYWORDS = {specs.change_plan: {"keep_own": True, "based_on": None}}

# The other public functions in tenants/actions/, which no request reaches with a person's input alone.
NOT_FOR_PEOPLE = {
    "steps of an action that has checked its actor": """
        after_commit audit expand_again lock_specs lock_tenant notify revise store_revision unbind_leavers
        lock_costs lock_until_commit
        store_resolved revoke_tokens
    """,
    "the login flow's and the worker's own writes": """
        advance_offboarding drop_members_and_caps end_expired_grants finish_operation forget_old_lookups
        forget_tenant import_tenant record_groups record_login record_revocation recover recover_copy
        import_profiles signal_completion record_uid record_unbinding
        check_soon end_countdown give_notice note_delivery record_countdown withdraw_notices
        check_budgets check_limits close_months report_refused_controller store_report
    """,
    "helpers that write nothing": """
        check_destination check_revision check_source check_switchable metadata_diff plan_document
        recheck_interval spec_diff spec_yaml team_document team_text tenant_document usual_days
        earliest_change profile_text wait_for_completion waiting_for_an_admin check_environment announcement
    """,
}


@pytest.fixture
def world(admin, auditor, owner, member, outsider, oil):
    boss, alice, declared = Actor(admin, "api"), Actor(owner, "api"), oil.declared | {"members": []}
    return SimpleNamespace(
        actors={
            role: Actor(each, "api")
            for role, each in zip(EVERYONE, (admin, auditor, owner, member, outsider), strict=True)
        },
        oil=oil,
        namespace=oil.namespaces.get(),
        without_members=DeclaredSpec.model_validate(declared),
        bundle=read_bundle([manifest("oil", declared)], allow_lossy=False),
        plan=plans.save_plan(boss, PlanDraft(name="small")).plan,
        profile=profiles.save_profile(boss, ProfileDraft(name="pack")).profile,
        team=groups.save_team(boss, TeamDraft(name="crew")).team,
        group=ProviderGroup.objects.get(name="oil-devs"),
        price_start=lambda: prices.save_prices(boss, FREE).prices.start.isoformat(),
        ask=lambda: quota_requests.request_quota(alice, oil, MORE_PODS),
        offboard=lambda: offboarding.start_offboarding(boss, oil, DELETION).tenant,
        with_environment=lambda: (
            specs.save_tenant(
                boss, "oil", DeclaredSpec.model_validate(oil.declared | {"environments": {"dev": {}}})
            ).tenant
        ),
        owners_token=lambda: tokens.create_token(alice, tokens.TokenDraft(name="laptop")).token,
    )


def outcome(action, actor, arguments):
    """The reason for the refusal, or None. A refusal must leave nothing behind."""
    before = AuditEntry.objects.count(), Operation.objects.count()
    try:
        action(actor, *arguments, **KEYWORDS.get(action, {}))
    except NotAllowedError as error:
        assert (AuditEntry.objects.count(), Operation.objects.count()) == before
        return str(error)
    return None


@pytest.mark.parametrize(
    ("action", "arguments", "allowed", "reason"), ACTIONS, ids=[each[0].__name__ for each in ACTIONS]
)
def test_an_action_admits_those_who_may_and_tells_the_others_why_not(
    world, action, arguments, allowed, reason
):
    found = {}
    for role, actor in world.actors.items():
        with transaction.atomic():
            found[role] = outcome(action, actor, arguments(world))
            transaction.set_rollback(True)
        # Deleting a row also clears the primary key of the instance.
        for each in (world.plan, world.profile, world.team):
            each.pk = type(each).objects.get().pk
    assert found == {
        role: None if role in allowed else reason.format(who=actor) for role, actor in world.actors.items()
    }


def test_a_parents_owner_manages_a_child_and_has_none_of_its_owners_rights(world, person, make_tenant):
    head = Actor(person("hana"), "api")
    make_tenant("energy", {"plan": "small", "owners": [user("hana@example.com")]})
    world.oil = make_tenant("oil", world.oil.declared | {"parent": "energy"})
    world.oil.revisions.exclude(uuid=world.oil.revision).delete()
    world.namespace, declared = world.oil.namespaces.get(), world.oil.declared | {"members": []}
    world.without_members = DeclaredSpec.model_validate(declared)
    world.bundle = read_bundle([manifest("oil", declared)], allow_lossy=False)
    allowed = []
    for action, arguments, others, _ in ACTIONS:
        with transaction.atomic():
            if outcome(action, head, arguments(world)) is None and "member" not in others:
                allowed.append(action.__name__)
            transaction.set_rollback(True)
    # Of the actions that the table has twice: saving oil, approving, and finding oil's bindings.
    expected = """
        save_tenant revert_tenant change_plan apply_bundle edit_tenant edit_manifest delete_tenant
        submit_operation start_offboarding decide_request preview_change look_up
    """
    assert allowed == expected.split()


def test_every_action_is_in_the_table():
    names = (each.name for each in pkgutil.walk_packages(tenants.actions.__path__, "tenants.actions."))
    public = {
        name
        for module in map(import_module, names)
        for name, function in inspect.getmembers(module, inspect.isfunction)
        if function.__module__ == module.__name__ and not name.startswith("_")
    }
    assert public == {each[0].__name__ for each in ACTIONS} | set(" ".join(NOT_FOR_PEOPLE.values()).split())


@pytest.mark.parametrize("kind", Kind)
def test_no_kind_can_be_queued_by_an_outsider(world, kind):
    submit = lookups.look_up if kind in kinds_of(ClusterQuery) else operations.submit_operation
    assert outcome(submit, world.actors["outsider"], (kind, world.oil, "oil-dev"))


def test_a_stranger_learns_nothing_from_a_conflict(world):
    stale = edits.Edit(quota({"pods": "1"}), quota({"pods": "2"}), timezone.now())
    with pytest.raises(edits.MergeConflictError):
        edits.edit_tenant(world.actors["admin"], world.oil, stale)
    assert "does not own" in outcome(edits.edit_tenant, world.actors["outsider"], (world.oil, stale))


def test_a_member_reads_only_the_namespaces_of_their_role(world, make_tenant):
    dave = user("dave@example.com") | {"role": "view", "namespaces": ["oil-prod"]}
    oil = make_tenant("oil", {"members": [dave]})
    assert [
        outcome(lookups.look_up, world.actors["member"], (Kind.INSPECT_NAMESPACE, oil, name))
        for name in ("oil-prod", "oil-dev")
    ] == [None, "your role in oil does not cover namespace oil-dev"]


@pytest.mark.parametrize("held", [False, True])
def test_lists_show_exactly_the_tenants_that_may_be_read(world, held):
    Tenant.objects.update(held=held)
    for who in User.objects.all():
        readable = [each for each in Tenant.objects.all() if permissions.READ_TENANT.allows(who, each)]
        assert list(Tenant.objects.visible_to(who)) == readable


def test_the_portal_refuses_a_namespace_in_the_webhooks_words(outsider, oil):
    expected = str(not_an_owner(Caller(outsider.handle), "oil"))
    assert permissions.MANAGE_NAMESPACES.reason(outsider, oil) == expected


def test_nobody_becomes_the_system_by_leaving_the_user_out(db):
    with pytest.raises(TypeError, match="needs a user"):
        Actor(None, "api")
    tokens.issue_service_token(SystemActor("command"), "ci", timedelta(days=1))
    assert AuditEntry.objects.values_list("actor", "actor_name", "source").get() == (
        None,
        "Allotment",
        "command",
    )


@pytest.mark.parametrize("kind", kinds_of(Change))
def test_the_worker_rechecks_an_operations_author(world, make_tenant, kind):
    by_owners = kind.definition.permission.allows(world.actors["owner"].user, world.oil)
    author = world.actors["owner" if by_owners else "admin"]
    operation = operations.submit_operation(author, kind, world.oil, "oil-dev")
    check_preconditions(operation)
    make_tenant("oil", {})
    User.objects.update(groups=[])
    if kind == Kind.UNBIND_MEMBERS:  # a saved removal is always completed
        check_preconditions(operation)
        return
    with pytest.raises(RefusedError) as refusal:
        check_preconditions(operation)
    reason = NOT_AN_OWNER if by_owners else "{who} is no longer an admin"
    assert (refusal.value.status, str(refusal.value)) == (403, reason.format(who=author))
