"""Adopting, moving, releasing and offboarding, through the REST API."""

import pytest

from tenants.cluster.resources import (
    MANAGED_KINDS,
    NAMESPACES,
    PODS,
    RESOURCE_QUOTAS,
    ROLE_BINDINGS,
    ROLES,
    TENANTS,
)
from tenants.labels import COPIED_TO, is_managed, name_of, tenant_of
from tests.support.objects import named, pod, quota, unique, user
from tests.support.platform import eventually_refused, refused
from tests.support.waiting import eventually, settles_at

VIEW = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "view"}
# None of this may stand in an admin's way.
STRICT = {"forceTenantPrefix": True, "podSecurity": {"level": "baseline"}}
MANAGED_LABELS = {
    "namespaceOptions": {"additionalMetadata": {"labels": {"cost": "a"}, "annotations": {"chat": "#a"}}},
    "networkPolicies": {"items": [{"podSelector": {}}]},
    "limitRanges": {"items": [{"limits": [{"type": "Container", "max": {"cpu": "1"}}]}]},
}


@pytest.fixture
def submit(platform):
    """Follows a 202 to its end. Returns the result, or the reason for a refusal."""

    def send(method, path, body=None):
        answer = platform.api(method, path, json=body)
        if answer.status_code != 202:
            return (
                answer.json()["errors"][0]["message"] if not answer.ok else answer.content and answer.json()
            )
        ended = follow(platform, answer.json())
        return ended["message"] or ended["result"]

    return send


def follow(platform, operation):
    def ended():
        now = platform.api("GET", f"operations/{operation['id']}/").json()
        return now["state"] != "waiting" and now

    return eventually(ended)


def versions(platform, namespace):
    return [
        (each["metadata"]["uid"], each["metadata"]["resourceVersion"])
        for each in platform.admin.items(PODS, namespace)
    ]


def managed(platform, namespace):
    return [
        each for kind in MANAGED_KINDS for each in platform.admin.items(kind, namespace) if is_managed(each)
    ]


def test_a_namespace_is_adopted_moved_and_released_and_its_pods_never_notice(platform, submit):
    first, second, name = (
        platform.team(MANAGED_LABELS | STRICT | quota({"pods": 1})),
        platform.team(STRICT | quota({"pods": 3})),
        unique("n"),
    )
    before = platform.admin.create_namespace(name, {"theirs": "kept"})["metadata"]
    for _ in range(2):
        eventually(lambda: platform.admin.create(PODS, pod(name)))
    platform.admin.create(ROLE_BINDINGS, named(name, "theirs", roleRef=VIEW, subjects=[user("friend")]))
    pods, adoptions = versions(platform, name), f"tenants/{first.name}/adoptions/"

    (preview,) = submit("POST", f"{adoptions}?dryRun=true", {"names": [name]})["namespaces"]
    assert (preview["adds"], preview["keepsAccess"]) == ([{"pods": "2"}], ["friend"])
    assert platform.admin.get(NAMESPACES, name)["metadata"] == before

    follow(platform, submit("POST", adoptions, {"names": [name]})["results"][0])
    first.wait_for_usage({"pods": "2"})
    eventually_refused("exceeded quota", lambda: first.owner.dry_run(PODS, pod(name)))

    submit("POST", f"tenants/{first.name}/namespaces/{name}/move/", {"destination": second.name})
    assert not any(first.owner.username in str(each) for each in managed(platform, name))
    first.wait_for_usage({"pods": "0"})
    second.wait_for_usage({"pods": "2"})
    eventually(lambda: not platform.may(first.owner.username, "get", NAMESPACES, name=name))
    eventually(lambda: second.owner.dry_run(PODS, pod(name)))
    settles_at(
        lambda: {each["metadata"]["labels"]["allotment.dev/tenant"] for each in managed(platform, name)},
        {second.name},
    )
    assert "cost" not in platform.admin.get(NAMESPACES, name)["metadata"]["labels"]

    submit("POST", f"tenants/{second.name}/namespaces/{name}/release/")
    second.wait_for_usage({"pods": "0"})
    after = platform.admin.get(NAMESPACES, name)["metadata"]
    assert (after["labels"], after.get("annotations"), managed(platform, name)) == (
        before["labels"],
        None,
        [],
    )
    assert [name_of(each) for each in platform.admin.items(ROLE_BINDINGS, name)] == ["theirs"]
    assert versions(platform, name) == pods


def test_each_adoption_fails_by_itself_and_says_why(platform, submit):
    team, other, free, owned = platform.team(), platform.team(namespaces=1), unique("n"), unique("n")
    parent = platform.admin.create_namespace(free)["metadata"]
    reference = {"apiVersion": "v1", "kind": "Namespace", "name": free, "uid": parent["uid"]}
    platform.admin.create_namespace(owned, ownerReferences=[reference])
    reasons = {
        free: "",
        owned: f"tenant {team.name}: a tenant's namespace cannot have ownerReferences",
        "kube-public": f"tenant {team.name}: the name kube-public is reserved for the cluster's operators",
        other.namespaces[0]: f"tenant {team.name}: namespace {other.namespaces[0]} is in tenant {other.name}",
        "default": f"tenant {team.name}: namespace default holds the API server's own Service",
        "nowhere": "there is no namespace nowhere",
    }
    results = submit("POST", f"tenants/{team.name}/adoptions/", {"names": list(reasons)})["results"]
    assert {each["target"]: follow(platform, each)["message"] for each in results} == reasons
    assert team.status()["namespaces"] == [free]


def wait_until_gone(platform, team):
    settles_at(lambda: platform.api("GET", f"tenants/{team.name}/").status_code, 404)
    assert platform.admin.get(TENANTS, team.name) is None


def test_offboarding_hands_the_namespaces_on(platform, submit):
    leaving, heir = platform.team(namespaces=2), platform.team(STRICT | {"namespaceOptions": {"quota": 1}})
    assert "still has namespaces" in submit("DELETE", f"tenants/{leaving.name}/")
    submit(
        "POST", f"tenants/{leaving.name}/offboarding/", {"disposition": "transfer", "destination": heir.name}
    )
    wait_until_gone(platform, leaving)
    for name in leaving.namespaces:
        assert tenant_of(platform.admin.get(NAMESPACES, name)) == heir.name
        eventually(lambda name=name: heir.owner.dry_run(PODS, pod(name)))


def test_offboarding_cordons_at_once_and_deletes_after_the_grace_period(platform, sandbox, submit):
    team = platform.team(quota({"pods": 5}), namespaces=1)
    (name,) = team.namespaces
    submit("POST", f"tenants/{team.name}/offboarding/", {"disposition": "delete"})
    eventually_refused("is cordoned", lambda: team.owner.dry_run(PODS, pod(name)))
    with refused("is cordoned"):
        team.owner.remove(NAMESPACES, team.namespace())
    assert platform.admin.get(RESOURCE_QUOTAS, "allotment.quota-0", name)
    week_passes = f"Offboarding.objects.filter(tenant__name='{team.name}').update(due_at='2000-01-01 00:00Z')"
    sandbox.shell(week_passes)
    wait_until_gone(platform, team)
    assert platform.admin.get(NAMESPACES, name) is None


def test_a_person_leaves_the_bindings_that_owners_made_and_others_stay(platform, submit):
    team, leaver, outside = platform.team(namespaces=1), unique("leaver"), unique("n")
    (name,) = team.namespaces
    platform.admin.create_namespace(outside)
    platform.admin.create(ROLE_BINDINGS, named(outside, "outside", roleRef=VIEW, subjects=[user(leaver)]))
    for binding, subjects in {
        "alone": [user(leaver)],
        "shared": [user(leaver), user("friend")],
        "namesake": [{"kind": "Group", "name": leaver}],
    }.items():
        team.owner.create(ROLE_BINDINGS, named(name, binding, roleRef=VIEW, subjects=subjects))
    # The mark of the tenant's `objects` must not hide a binding.
    team.owner.merge(
        ROLE_BINDINGS, "alone", {"metadata": {"annotations": {COPIED_TO: f"{name}/alone"}}}, name
    )
    path = f"people/{leaver}/bindings/"
    assert [each["name"] for each in submit("GET", path)["bindings"]] == ["alone", "shared"]
    submit("DELETE", path)
    theirs = (each for each in platform.admin.items(ROLE_BINDINGS, name) if not is_managed(each))
    assert {name_of(each): [s["name"] for s in each["subjects"]] for each in theirs} == {
        "namesake": [leaver],
        "shared": ["friend"],
    }
    assert platform.admin.get(ROLE_BINDINGS, "outside", outside)


def test_a_shared_binding_of_the_owners_own_role_is_reported_as_needing_kubectl(platform, submit):
    team, leaver = platform.team(namespaces=1), unique("leaver")
    (name,) = team.namespaces
    team.owner.create(
        ROLES, named(name, "reader", rules=[{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}])
    )
    role = VIEW | {"kind": "Role", "name": "reader"}
    team.owner.create(
        ROLE_BINDINGS, named(name, "shared", roleRef=role, subjects=[user(leaver), user("friend")])
    )
    assert f"need kubectl: {name}/shared (Allotment may not bind reader)" in submit(
        "DELETE", f"people/{leaver}/bindings/"
    )
