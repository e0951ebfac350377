from functools import partial

import pytest

from tenants.cluster.resources import (
    CLUSTER_ROLE_BINDINGS,
    CLUSTER_ROLES,
    NAMESPACES,
    PODS,
    ROLE_BINDINGS,
    Resource,
)
from tenants.labels import REQUESTED_BY, TENANT, labels_of, tenant_of
from tests.support.objects import named, unique, user
from tests.support.platform import race, refused
from tests.support.waiting import eventually, settles_at
from worker.desired.objects import binding


def holder_of(platform, verbs, resources=("namespaces",)):
    """Someone who holds these rights cluster-wide, from outside Allotment."""
    name = unique("holder")
    platform.admin.create(
        CLUSTER_ROLES, named("", name, rules=[{"apiGroups": [""], "resources": resources, "verbs": verbs}])
    )
    platform.admin.create(CLUSTER_ROLE_BINDINGS, named("", name, **binding(name, [("User", name)])))
    eventually(lambda: platform.may(name, verbs[0], Resource("v1", resources[0], "")))
    return platform.person(name)


def test_an_owners_namespace_joins_their_only_tenant_and_becomes_usable(platform):
    team = platform.team()
    created = team.owner.create_namespace(unique("anything"))
    assert tenant_of(created) == team.name
    assert "ownerReferences" not in created["metadata"]
    eventually(lambda: platform.may(team.owner.username, "create", PODS, created["metadata"]["name"]))
    settles_at(lambda: team.status()["namespaces"], [created["metadata"]["name"]])


def test_a_group_or_a_service_account_can_own_a_tenant(platform):
    group, account = unique("leads"), f"system:serviceaccount:{unique('ci')}:deployer"
    team = platform.team(
        {"owners": [{"kind": "Group", "name": group}, {"kind": "ServiceAccount", "name": account}]}
    )
    for owner in (platform.person("anyone", group), platform.person(account)):
        assert tenant_of(owner.create_namespace(unique("n"))) == team.name
    with refused("cannot create resource"):
        platform.person(account + "2").create_namespace(unique("n"))


def test_an_owner_of_several_tenants_picks_by_label_or_longest_prefix(platform):
    short = platform.team()
    longer = platform.team({"owners": short.spec["owners"]}, name=f"{short.name}-eu")
    owner = short.owner
    assert tenant_of(owner.create_namespace(f"{short.name}-dev")) == short.name
    assert tenant_of(owner.create_namespace(f"{longer.name}-dev")) == longer.name
    assert tenant_of(owner.create_namespace(unique("n"), short.label)) == short.name
    with refused(f"the name {longer.name}-ops is reserved"):
        owner.create_namespace(f"{longer.name}-ops", short.label)
    with refused(f"owns several tenants: {short.name}, {longer.name}"):
        owner.create_namespace(unique("n"))


def test_someone_elses_tenant_and_a_missing_one_are_refused_alike(platform):
    mine, theirs = platform.team(), platform.team()
    for name in (theirs.name, "no-such-tenant"):
        with refused(f"{mine.owner.username} does not own a tenant named {name}."):
            mine.owner.create_namespace(unique("n"), {TENANT: name})
    assert mine.owner.create_namespace(unique("n"), mine.label)


def test_an_owner_cannot_pose_as_the_worker(platform):
    mine, theirs = platform.team(), platform.team()
    forged = {REQUESTED_BY: '{"username": "x", "groups": [], "admin": true}'}
    with refused("does not own a tenant named"):
        mine.owner.create_namespace(unique("n"), theirs.label, annotations=forged)
    with refused(f"the annotation {REQUESTED_BY} is forbidden"):
        mine.owner.create_namespace(unique("n"), annotations=forged)


def test_only_operators_make_namespaces_outside_all_tenants(platform):
    with refused("owns no tenant"):
        holder_of(platform, ["create"]).create_namespace(unique("n"))
    assert tenant_of(holder_of(platform, ["update", "create"]).create_namespace(unique("n"))) is None


def test_of_twenty_racing_creates_exactly_as_many_succeed_as_the_cap_leaves(platform):
    team = platform.team({"namespaceOptions": {"quota": 4}}, namespaces=1)
    errors = race([partial(team.owner.create_namespace, unique("race")) for _ in range(20)])
    assert errors.count(None) == 3
    assert all("used namespaces=4, limited namespaces=4" in str(error) for error in errors if error)
    assert len(platform.admin.items(NAMESPACES, label_selector=f"{TENANT}={team.name}")) == 4


def test_at_the_cap_an_existing_name_is_a_conflict_and_operators_are_held_too(platform):
    team = platform.team({"namespaceOptions": {"quota": 1}}, namespaces=1)
    with refused("already exists") as caught:
        team.owner.create_namespace(team.namespaces[0])
    assert caught.value.status == 409
    with refused("exceeded quota"):
        platform.admin.create_namespace(unique("n"), team.label)


def test_every_violation_is_listed_at_once_and_in_the_portals_words(platform):
    required = {"requiredMetadata": {"labels": {"env": "^(dev|prod)$"}}}
    team = platform.team({"forceTenantPrefix": True, "namespaceOptions": required})
    with refused(f"such as {team.name}-kube-x") as caught:
        team.owner.create_namespace("kube-x", {"env": "test"})
    assert "kube-x is reserved" in str(caught.value)
    assert 'must match ^(dev|prod)$, and "test" does not' in str(caught.value)
    with refused("must match") as caught:  # the portal adds the prefix itself
        team.owner.create_namespace(f"{team.name}-kube-x", {"env": "test"})
    answer = platform.api(
        "POST", f"tenants/{team.name}/namespaces/", json={"name": "kube-x", "labels": {"env": "test"}}
    )
    assert (answer.status_code, answer.json()["errors"][0]["message"]) == (403, str(caught.value))
    assert team.owner.create_namespace(f"{team.name}-x", {"env": "dev"})


@pytest.fixture(scope="module")
def guarded(platform):
    options = {
        "additionalMetadata": {"labels": {"cost-centre": "7"}},
        "forbiddenLabels": {"denied": ["Secret"], "deniedRegex": "^corp/"},
        "forbiddenAnnotations": {"denied": ["billing"]},
    }
    team = platform.team({"namespaceOptions": options}, namespaces=1)
    platform.admin.patch(NAMESPACES, team.namespace(), {"metadata": {"labels": {"corp/tier": "gold"}}})
    # Owners have no right to the subresources. Even with it, the rules hold.
    role = unique("subresources")
    rules = [
        {"apiGroups": [""], "resources": ["namespaces/status", "namespaces/finalize"], "verbs": ["update"]}
    ]
    platform.admin.create(CLUSTER_ROLES, named("", role, rules=rules))
    platform.admin.create(
        ROLE_BINDINGS, named(team.namespaces[0], **binding(role, [("User", team.owner.username)]))
    )
    eventually(
        lambda: team.owner.replace(NAMESPACES, team.owner.get(NAMESPACES, team.namespaces[0]), "status")
    )
    return team


def edit(person, name, subresource, part, change):
    namespace = person.get(NAMESPACES, name)
    if isinstance(change, dict):
        merged = namespace["metadata"].get(part, {}) | change
        change = {key: value for key, value in merged.items() if value is not None}
    namespace["metadata"][part] = change
    return person.replace(NAMESPACES, namespace, subresource)


OWNER = {"apiVersion": "v1", "kind": "ConfigMap", "name": "x", "uid": "1"}


@pytest.mark.parametrize("subresource", ["", "status", "finalize"])
@pytest.mark.parametrize(
    ("part", "change", "reason"),
    [
        ("labels", {TENANT: None}, f"{TENANT} cannot be changed or removed"),
        ("labels", {TENANT: "other"}, f"{TENANT} cannot be changed or removed"),
        ("labels", {"allotment.dev/cordoned": "true"}, "allotment.dev/cordoned is forbidden"),
        ("labels", {"pod-security.kubernetes.io/enforce": "privileged"}, "enforce is set by the tenant"),
        ("labels", {"pod-security.kubernetes.io/enforce-version": "v1.0"}, "version is forbidden"),
        ("labels", {"cost-centre": "8"}, "cost-centre is set by the tenant"),
        ("labels", {"Secret": "x"}, "Secret is forbidden"),
        ("labels", {"corp/tier": None}, "corp/tier is forbidden"),
        ("annotations", {"billing": "x"}, "annotation billing is forbidden"),
        ("annotations", {"scheduler.alpha.kubernetes.io/node-selector": "a=b"}, "node-selector is forbidden"),
        ("ownerReferences", [OWNER], "cannot have ownerReferences"),
    ],
)
def test_owners_cannot_touch_guarded_metadata(guarded, subresource, part, change, reason):
    with refused(reason):
        edit(guarded.owner, guarded.namespaces[0], subresource, part, change)
    value = unique("v")
    assert (
        labels_of(edit(guarded.owner, guarded.namespaces[0], subresource, "labels", {"secret": value}))[
            "secret"
        ]
        == value
    )


def test_not_even_an_operator_moves_a_namespace_or_gives_it_an_owner(platform, guarded):
    name = guarded.namespaces[0]
    with refused("cannot be changed or removed"):
        edit(platform.admin, name, "", "labels", {TENANT: None})
    with refused("cannot have ownerReferences"):
        edit(platform.admin, name, "", "ownerReferences", [OWNER])
    assert edit(platform.admin, name, "", "labels", {"pod-security.kubernetes.io/warn": "baseline"})


def test_only_an_operator_adopts_a_namespace(platform):
    team, name = platform.team(), unique("legacy")
    namespace, label = platform.admin.create_namespace(name), {"metadata": {"labels": team.label}}
    patcher = holder_of(platform, ["patch"])
    with refused("only the cluster's operators can add the label"):
        patcher.patch(NAMESPACES, namespace, label)
    with refused("names no tenant: 'typo'"):
        platform.admin.patch(NAMESPACES, namespace, {"metadata": {"labels": {TENANT: "typo"}}})
    with refused("kube-public is reserved"):
        platform.admin.patch(NAMESPACES, named("", "kube-public"), label)
    platform.admin.patch(NAMESPACES, namespace, label)
    eventually(lambda: platform.may(team.owner.username, "create", PODS, name))


def test_a_right_that_an_owner_hands_on_does_not_make_an_owner(platform):
    team = platform.team(namespaces=1)
    name, friend = team.namespaces[0], platform.person(unique("friend"))
    team.owner.create(
        ROLE_BINDINGS, named(name, **binding("allotment:namespace-owner", [("User", friend.username)]))
    )
    eventually(lambda: friend.get(NAMESPACES, name))
    with refused("does not own a tenant named"):
        friend.remove(NAMESPACES, team.namespace())
    team.save(owners=[*team.spec["owners"], user(friend.username)])
    assert friend.remove(NAMESPACES, team.namespace())


def test_the_api_creates_and_deletes_a_namespace_and_then_the_tenant(platform):
    team = platform.team()
    name, url = f"{team.name}-dev", f"tenants/{team.name}/"
    assert platform.api("POST", f"{url}namespaces/", json={"name": name}).status_code == 201
    assert team.status()["namespaces"] == [name]
    assert platform.api("POST", f"{url}namespaces/", json={"name": name}).status_code == 409

    answer = platform.api("DELETE", url)
    assert (answer.status_code, "still has namespaces" in answer.text) == (403, True)
    assert platform.api("DELETE", f"{url}namespaces/{name}/").status_code == 204
    settles_at(lambda: team.status()["namespaces"], [])

    team.save(preventDeletion=True)
    assert "preventDeletion" in platform.api("DELETE", url).text
    team.save(preventDeletion=None)
    assert platform.api("DELETE", url).status_code == 204
    assert platform.api("GET", url).status_code == 404
    settles_at(
        lambda: platform.admin.items(CLUSTER_ROLE_BINDINGS, label_selector=f"{TENANT}={team.name}"), []
    )
