"""A department, energy, whose owner manages its children with no admin. bob owns gas, outside the tree."""

from datetime import timedelta

import pytest
from django.utils import timezone

from tenants import permissions
from tenants.actions.base import EditConflictError
from tenants.actions.imports import forget_tenant, import_tenant
from tenants.actions.offboarding import OffboardingDraft, cancel_offboarding, start_offboarding
from tenants.actions.plans import save_plan
from tenants.actions.quota_requests import Decision, QuotaRequestDraft, decide_request, request_quota
from tenants.actions.tenants import change_plan, save_tenant
from tenants.declared.drafts import PlanDraft
from tenants.declared.spec import DeclaredSpec
from tenants.manifests.reader import to_yaml
from tenants.manifests.tenant import manifest
from tenants.models import Notice, Tenant, User
from tenants.permissions import Actor, NotAllowedError
from tenants.queries import delegation
from tenants.spec.errors import InvalidError
from tests.support.objects import quota, tenant, user
from worker.operations.lookups.adoption import as_saved
from worker.sync.expiring import why_paused

PULL = {"kind": "Secret", "name": "pull", "from": "shared"}
DEPLOYER = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "deployer"}}
LIFTED = {"rule": "containerRegistries", "namespace": "oil-lab", "reason": "trial"}
WATCHER = {"clusterRoleName": "monitoring", "subjects": [{"kind": "Group", "name": "system:monitors"}]}
RUN_LEVEL = {"additionalMetadata": {"labels": {"openshift.io/run-level": "1"}}}
DELETION = OffboardingDraft(disposition="delete")


def guaranteed(pods):
    return {"resourceQuotas": {"guaranteed": {"pods": pods}}}


def rule(expression):
    return {"customRules": [{"name": "own", "resources": ["pods"], "expression": expression}]}


def save(who, name, **spec):
    return save_tenant(Actor(who, "api"), name, DeclaredSpec.model_validate(spec))


@pytest.fixture
def head(person):
    return person("hana")


@pytest.fixture
def energy(admin, head, make_tenant, configure):
    configure(source_namespaces="shared")
    for name in ("small", "large"):
        save_plan(Actor(admin, "api"), PlanDraft(name=name))
    spec = {
        "plan": "small",
        "owners": [user("hana@example.com") | {"clusterRoles": ["admin", "debugger"]}],
        "members": [user("dave@example.com") | {"role": "view"}],
        "additionalRoleBindings": [WATCHER],
        "namespaceOptions": RUN_LEVEL,
        "containerRegistries": {"allowed": ["registry.example.com"]},
        "exceptions": [LIFTED],
        "copies": [PULL],
        "objects": [DEPLOYER],
    }
    return make_tenant("energy", spec | quota({"pods": "10"}))


@pytest.fixture
def oil(energy, head):
    return save(
        head, "oil", parent="energy", owners=[user("alice@example.com")], **quota({"pods": "5"})
    ).tenant


def refusal(attempt):
    with pytest.raises((InvalidError, NotAllowedError, EditConflictError)) as raised:
        attempt()
    return str(raised.value)


# What the parent's owner holds, its twin that they do not hold, and the reason.
HANDED_OUT = [
    (
        {"owners": [user("a@x") | {"clusterRoles": ["debugger"]}]},
        {"owners": [user("a@x") | {"clusterRoles": ["monitoring"]}]},
        "spec.owners: Forbidden: you do not hold the role monitoring",
    ),
    (
        {"additionalRoleBindings": [WATCHER]},
        {"additionalRoleBindings": [WATCHER | {"subjects": [user("a@x")]}]},
        "you do not hold the role monitoring",
    ),
    (
        {"environments": {"dev": {"creators": [{"kind": "Group", "name": "ci"}]}}},
        {"environments": {"dev": {"creators": [{"kind": "Group", "name": "system:authenticated"}]}}},
        "only an admin can add a system: user or group",
    ),
    (
        {"owners": [{"kind": "ServiceAccount", "name": "system:serviceaccount:oil-ci:bot"}]},
        {"owners": [{"kind": "ServiceAccount", "name": "system:serviceaccount:gas-ci:bot"}]},
        "only an admin can add an account of this namespace",
    ),
    (
        {"exceptions": [LIFTED]},
        {"exceptions": [LIFTED | {"namespace": "oil-prod"}]},
        "tenant energy has no exception to containerRegistries in oil-prod",
    ),
    (
        {"namespaceOptions": RUN_LEVEL},
        {
            "environments": {
                "dev": {"rules": {"namespaceOptions": {"additionalMetadata": {"labels": {"runlevel": "0"}}}}}
            }
        },
        "runlevel grants a privilege",
    ),
    ({"keepCapsuleLabel": False}, {"keepCapsuleLabel": True}, "spec.keepCapsuleLabel: Forbidden"),
    ({"copies": [PULL]}, {"copies": [PULL | {"name": "signing-key"}]}, "or be one that the parent has"),
    (
        {"objects": [DEPLOYER]},
        {"objects": [DEPLOYER | {"automountServiceAccountToken": True}]},
        "the parent has no such ServiceAccount deployer",
    ),
    ({"plan": "small"}, {"plan": "large"}, "only an admin can choose a plan that the parent lacks"),
    (rule("true"), rule("authorizer.path('/').check('get').allowed()"), "a rule that uses the authorizer"),
    ({"cordoned": False}, {"cordoned": True}, "only admins can cordon a tenant"),
    ({"parent": "energy"}, {"parent": None}, "only admins can leave a tenant without a parent"),
    ({"parent": "energy"}, {"parent": "gas"}, "you own no tenant of this name"),
]


def test_a_parents_owner_hands_out_only_what_they_hold(oil, head, admin, outsider):
    for held, lacked, reason in HANDED_OUT:
        held, lacked = (
            {key: part for key, part in ({"parent": "energy"} | each).items() if part}
            for each in (held, lacked)
        )
        assert save(head, "oil", **held).tenant.declared == held
        assert reason in refusal(lambda lacked=lacked: save(head, "oil", **lacked))
        assert save(admin, "oil", **lacked).result == "changed"
        save(admin, "oil", parent="energy")


def test_what_an_admin_gave_a_child_may_stay(oil, head, admin):
    given = {"parent": "energy", "plan": "large", "copies": [PULL | {"name": "signing-key"}]}
    save(admin, "oil", **given)
    assert save(head, "oil", **given, **quota({"pods": "3"})).result == "changed"


def test_a_childs_name_takes_nothing_from_anyone_else(oil, head, admin, outsider, make_tenant, monkeypatch):
    gas = make_tenant("gas", {"networkPolicies": {"allowedTenants": ["trusted"]}})
    gas.namespaces.create(name="shop-prod", uid="1", created_at=timezone.now())
    import_tenant("orphan", DeclaredSpec(parent="lost"), None)
    forget_tenant(make_tenant("former", {}))
    forget_tenant(save(head, "again", parent="energy").tenant)
    for name in ("gas", "gas-eu", "shop", "trusted", "lost", "former"):
        assert "is reserved for someone else" in refusal(lambda name=name: save(head, name, parent="energy"))
    for name in ("again", "oil-eu", "shopping"):
        assert save(head, name, parent="energy").result == "created"
    monkeypatch.setattr(delegation, "MOST_DESCENDANTS", 4)
    assert "energy has 4 descendants" in refusal(lambda: save(head, "fifth", parent="oil"))


def test_a_child_is_no_way_around_a_prefix_or_the_limits_of_environments(head, make_tenant):
    spec = {"owners": [user("hana@example.com")], "forceTenantPrefix": True}
    make_tenant("energy", spec | {"environments": {"dev": {"default": True, "hard": {"pods": 5}}}})
    assert "only the environments of energy limit pods" in refusal(
        lambda: save(head, "energy-oil", parent="energy")
    )
    make_tenant("energy", spec | quota({"pods": "9"}))
    assert "must start with energy-" in refusal(lambda: save(head, "oil", parent="energy"))
    assert save(head, "energy-oil", parent="energy").result == "created"


def test_owners_see_down_the_tree_and_nobody_sees_up_or_across(oil, head, owner, member, outsider, api):
    save(head, "wind", parent="energy")
    save(owner, "rig", parent="oil")
    save(owner, "drill", parent="rig")
    seen = {str(who): [each.name for each in Tenant.objects.visible_to(who)] for who in (head, owner, member)}
    assert seen == {
        "hana@example.com": ["drill", "energy", "oil", "rig", "wind"],
        "alice@example.com": ["drill", "oil", "rig"],
        "dave@example.com": ["energy"],
    }
    for who in User.objects.all():
        readable = [each for each in Tenant.objects.all() if permissions.READ_TENANT.allows(who, each)]
        assert list(Tenant.objects.visible_to(who)) == readable
    listed = api(head)("GET", "tenants/?parent=energy").json()["results"]
    assert [each["metadata"]["name"] for each in listed] == ["oil", "wind"]
    child = manifest("new", {"parent": "energy"})
    assert [
        api(who)("PUT", "tenants/new/", child).status_code for who in (outsider, owner, member, head)
    ] == [404, 404, 403, 201]
    assert "owners can change only" in refusal(
        lambda: save(owner, "oil", **oil.declared | quota({"pods": "6"}))
    )


def test_the_tree_has_no_cycle_no_gap_and_four_levels(oil, admin):
    save(admin, "rig", parent="oil")
    save(admin, "drill", parent="rig")
    save(admin, "top")
    for name, parent, reason in [
        ("bit", "drill", "spec.parent: tenant bit: it is on level 5 of its tree, and the most is 4"),
        ("energy", "top", "tenant drill: it is on level 5"),
        ("oil", "drill", "its parents form a cycle: oil → drill → rig → oil"),
        ("top", "top", "its parents form a cycle: top → top"),
        ("oil", "nowhere", "its parent nowhere does not exist"),
    ]:
        assert reason in refusal(lambda name=name, parent=parent: save(admin, name, parent=parent))
    assert save(admin, "oil", parent="top").tenant.ancestors == [Tenant.objects.get(name="top")]


def test_guarantees_fit_in_the_parents_limit_whichever_side_is_saved(oil, energy, head, admin, api):
    save(head, "oil", parent="energy", **guaranteed(6))
    too_much = "the children of energy would be guaranteed pods=11 in all, and tenant energy is limited to 10"
    assert (
        refusal(lambda: save(head, "wind", parent="energy", **guaranteed(5)))
        == f"spec.resourceQuotas.guaranteed: {too_much}"
    )
    save(head, "wind", parent="energy", **guaranteed(4))
    assert "is limited to 9" in refusal(lambda: save(admin, "energy", **quota({"pods": "9"})))

    def apply(**specs):
        return api(admin)("POST", "apply/", "---\n".join(to_yaml(manifest(*each)) for each in specs.items()))

    shifted = apply(oil={"parent": "energy"} | guaranteed(9), wind={"parent": "energy"} | guaranteed(1))
    assert shifted.status_code == 200
    assert too_much in apply(oil={"parent": "energy"} | guaranteed(10)).text
    assert apply(a={"parent": "b"}, b={"parent": "c"}, c={}).status_code == 200

    boss = Actor(admin, "api")
    save_plan(boss, PlanDraft(name="small", spec=quota({"pods": "10"})))
    save(admin, "energy", plan="small")
    assert "is limited to 9" in refusal(
        lambda: save_plan(boss, PlanDraft(name="small", spec=quota({"pods": "9"})))
    )


def test_a_parents_owner_decides_a_childs_request_and_not_their_own(oil, energy, head, owner, configure):
    configure(email_url="smtp://localhost", notice_emails="ops@example.com")
    more, approval = QuotaRequestDraft(limits={"pods": "12"}, reason="growth"), Decision(verdict="approve")
    asked = request_quota(Actor(owner, "api"), oil, more)
    assert {each.recipient for each in Notice.objects.all()} == {"hana@example.com", "ops@example.com"}
    reason = "only admins and the owners of energy can approve or decline a request"
    assert refusal(lambda: decide_request(Actor(owner, "api"), asked, approval)) == reason
    assert decide_request(Actor(head, "api"), asked, approval).granted == {"pods": "12"}
    own = request_quota(Actor(head, "api"), energy, more)
    assert refusal(lambda: decide_request(Actor(head, "api"), own, approval)).startswith("only admins can")


def test_a_parents_owner_offboards_a_child_inside_their_own_tree(oil, energy, head, admin, make_tenant):
    hana, boss = Actor(head, "api"), Actor(admin, "api")
    make_tenant("private", {"owners": [user("hana@example.com")]})
    assert "has children. First offboard or move oil" in refusal(
        lambda: start_offboarding(boss, energy, DELETION)
    )
    assert (
        refusal(lambda: save(head, "oil", parent="private"))
        == "only admins can move a tenant to another tree"
    )
    for draft, reason in [
        (OffboardingDraft(disposition="release"), "only admins can release a namespace"),
        (OffboardingDraft(disposition="transfer", destination="private"), "another tenant that you manage"),
    ]:
        assert reason in refusal(lambda draft=draft: start_offboarding(hana, oil, draft))
    start_offboarding(hana, oil, OffboardingDraft(disposition="transfer", destination="energy"))
    assert "is being offboarded" in refusal(lambda: save(admin, "rig", parent="oil"))
    cancel_offboarding(hana, oil)
    start_offboarding(boss, oil, DELETION)
    assert "that an admin began" in refusal(lambda: cancel_offboarding(hana, oil))


def test_an_offboarding_outlasts_expired_groups_but_not_the_loss_of_the_parent(
    oil, person, admin, make_tenant
):
    lead = person("lea", "leads")
    make_tenant("energy", {"owners": [{"kind": "Group", "name": "leads"}]})
    start_offboarding(Actor(lead, "api"), oil, DELETION)
    User.objects.filter(pk=lead.pk).update(last_login=timezone.now() - timedelta(days=400))
    assert Tenant.objects.get(name="oil").offboarding.obstacle == ""
    make_tenant("energy", {})
    reason = "lea@example.com is no longer an admin, or an owner of energy"
    assert Tenant.objects.get(name="oil").offboarding.obstacle == reason


@pytest.mark.parametrize("frozen", ["energy", "oil"])
def test_only_an_admin_changes_what_is_under_a_cordon(oil, head, owner, admin, frozen):
    save(admin, frozen, **Tenant.objects.get(name=frozen).declared, cordoned=True)
    for attempt in (
        lambda: save(head, "oil", parent="energy"),
        lambda: save(owner, "rig", parent="oil"),
        lambda: start_offboarding(Actor(head, "api"), oil, DELETION),
        lambda: request_quota(Actor(owner, "api"), oil, QuotaRequestDraft(limits={"pods": "6"}, reason="x")),
    ):
        assert refusal(attempt) == "tenant oil is cordoned, so only an admin can change it"


def test_a_change_of_plan_does_not_tell_which_plans_exist(oil, head):
    def choose(plan):
        return change_plan(Actor(head, "api"), oil, plan, keep_own=True, based_on=None)

    for plan in ("large", "missing"):
        assert "only an admin can choose a plan" in refusal(lambda plan=plan: choose(plan))
    assert choose("small").tenant.plan.name == "small"


def test_an_adoption_is_previewed_under_the_parents_rules(oil):
    labels = as_saved(oil).spec.namespace_options.additional_metadata.labels
    assert labels == RUN_LEVEL["additionalMetadata"]["labels"]
    orphan = import_tenant("orphan", DeclaredSpec(parent="lost"), None)
    assert as_saved(orphan).why_unusable == "its parent lost does not exist"


def test_a_parents_cordon_pauses_a_childs_expiry(oil, energy, admin):
    assert why_paused(oil, tenant(oil.effective)) == ""
    save(admin, "energy", **energy.declared, cordoned=True)
    assert why_paused(Tenant.objects.get(name="oil"), tenant(oil.effective)) == "the tenant is cordoned"


@pytest.mark.parametrize(
    ("parents", "seen"),
    [
        ({"energy": "oil"}, ["oil"]),
        ({"energy": "lost", "rig": "oil", "bit": "rig"}, ["bit", "oil", "rig"]),
        ({"rig": "oil", "drill": "rig", "bit": "drill"}, ["drill", "oil", "rig"]),
    ],
    ids=["cycle", "gap", "too deep"],
)
def test_lists_show_only_what_may_be_read_in_a_tree_that_manifests_broke(oil, owner, parents, seen):
    for name, parent in ({"wind": "energy"} | parents).items():
        import_tenant(name, DeclaredSpec(parent=parent), None)
    readable = [each.name for each in Tenant.objects.all() if permissions.READ_TENANT.allows(owner, each)]
    assert readable == seen
    for found in (Tenant.objects.visible_to(owner), Tenant.objects.open_to_children_of(owner)):
        assert [each.name for each in found] == seen
