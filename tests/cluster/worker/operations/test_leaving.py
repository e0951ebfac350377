"""A released namespace gets its metadata back, and no access outlives a departed member or namespace."""

import json

import requests

from enforcement.policy.namespaces.metadata import NODE_SELECTOR
from tenants.cluster.resources import DEPLOYMENTS, NAMESPACES, PODS, ROLE_BINDINGS, SECRETS
from tenants.labels import OVERWRITTEN, POD_SECURITY_ENFORCE, annotations_of, labels_of, name_of
from tenants.manifests.tenant import manifest
from tests.support.objects import named, pod, quota, replicated, unique, user
from tests.support.platform import eventually_refused, refused
from tests.support.waiting import eventually, settles_at

ADMIN = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": "admin"}


def costing(value):
    return {"additionalMetadata": {"labels": {"cost": value}}}


def preview(platform, team, name):
    def answered():
        answer = platform.api("POST", f"tenants/{team.name}/adoptions/?dryRun=true", json={"names": [name]})
        return answer.status_code == 200 and answer.json()["namespaces"][0]

    return eventually(answered)


def test_what_a_tenant_overwrites_is_previewed_and_comes_back(platform):
    spec = {"podSecurity": {"level": "baseline"}, "nodeSelector": {"pool": "a"}}
    first, second, name = (
        platform.team(spec | {"namespaceOptions": costing("a")}),
        platform.team(spec),
        unique("n"),
    )
    own = {POD_SECURITY_ENFORCE: "restricted", "cost": "own"}
    before = platform.admin.create_namespace(name, own, annotations={NODE_SELECTOR: "pool=own"})

    def now():
        return platform.admin.get(NAMESPACES, name)

    assert [
        (each["key"], each["own"], each["value"]) for each in preview(platform, first, name)["overwrites"]
    ] == [
        ("cost", "own", "a"),
        (POD_SECURITY_ENFORCE, "restricted", "baseline"),
        (NODE_SELECTOR, "pool=own", "pool=a"),
    ]
    platform.admin.patch(NAMESPACES, before, {"metadata": {"labels": first.label}})
    settles_at(lambda: labels_of(now())["cost"], "a")
    first.namespaces.append(name)
    first.wait_until_ready()
    eventually(lambda: first.owner.patch(NAMESPACES, before, {"metadata": {"annotations": {"note": None}}}))
    with refused(OVERWRITTEN):
        first.owner.patch(NAMESPACES, before, {"metadata": {"annotations": {OVERWRITTEN: "{}"}}})

    move = platform.api(
        "POST", f"tenants/{first.name}/namespaces/{name}/move/", json={"destination": second.name}
    )
    assert platform.outcome(move) == ""
    assert (labels_of(now())["cost"], labels_of(now())[POD_SECURITY_ENFORCE]) == ("own", "baseline")
    assert platform.outcome(platform.api("POST", f"tenants/{second.name}/namespaces/{name}/release/")) == ""
    assert (labels_of(now()), annotations_of(now())) == (labels_of(before), annotations_of(before))
    eventually_refused('violates PodSecurity "restricted', lambda: platform.admin.dry_run(PODS, pod(name)))


def test_an_adoption_says_beforehand_that_it_cuts_traffic(platform):
    namespace = platform.admin.create_namespace(unique("n"))
    name, cut = namespace["metadata"]["name"], "other tenants than gas will not reach its pods"
    closed, opened = (platform.team({"networkPolicies": {"allowedTenants": [each]}}) for each in ("gas", "*"))
    assert cut in preview(platform, closed, name)["traffic"]
    assert "its pods" not in preview(platform, opened, name)["traffic"]
    platform.admin.patch(NAMESPACES, namespace, {"metadata": {"labels": closed.label}})
    assert cut in " ".join(platform.admin.warnings)


def test_an_owner_cannot_choose_what_comes_back(platform):
    team = platform.team({"namespaceOptions": costing("a")})
    forged = json.dumps({"labels": {"cost": "forged", POD_SECURITY_ENFORCE: "privileged"}})
    name = name_of(
        team.owner.create_namespace(f"{team.name}-a", {"cost": "a"}, annotations={OVERWRITTEN: forged})
    )
    team.save(namespaceOptions=None)
    settles_at(lambda: labels_of(platform.admin.get(NAMESPACES, name)).get("cost"), None)
    assert OVERWRITTEN not in annotations_of(platform.admin.get(NAMESPACES, name))


def test_the_preview_names_the_workloads_that_the_level_would_refuse(platform):
    team, name = platform.team(), unique("n")
    platform.admin.create_namespace(name)
    agent = replicated(name, "agent", 0)
    agent["spec"]["template"]["spec"]["hostPID"] = True
    for each in (agent, replicated(name, "web", 0)):
        platform.admin.create(DEPLOYMENTS, each)
    assert preview(platform, team, name)["refused"] == [
        {"kind": "Deployment", "name": "agent", "message": "Pod Security baseline forbids hostPID"}
    ]
    team.save(podSecurity={"level": "restricted"})
    settles_at(lambda: {each["name"] for each in preview(platform, team, name)["refused"]}, {"agent", "web"})


def test_a_removed_member_loses_the_binding_that_she_made_unless_it_is_kept(platform):
    leaver, keeper = unique("leaver"), unique("keeper")
    members = [user(each) | {"role": "admin"} for each in (leaver, keeper)]
    team, other = platform.team({"members": members}, namespaces=1), platform.team(namespaces=1)
    (name,), (elsewhere,) = team.namespaces, other.namespaces
    for who in (leaver, keeper):
        platform.person(who).create(ROLE_BINDINGS, named(name, who, roleRef=ADMIN, subjects=[user(who)]))
    other.owner.create(ROLE_BINDINGS, named(elsewhere, leaver, roleRef=ADMIN, subjects=[user(leaver)]))

    def apply(query, left):
        spec = team.spec | {"members": left}
        return platform.api("POST", f"apply/{query}", json=manifest(team.name, spec)).json()["warnings"]

    listed = [f"{leaver}: would be taken out of RoleBinding {name}/{leaver} (admin)"]
    settles_at(lambda: apply("?dryRun=true", members[1:]), listed)
    apply("?keepBindings=true", members[:1])
    apply("", [])
    eventually(lambda: not platform.may(leaver, "get", SECRETS, name))
    assert platform.may(keeper, "get", SECRETS, name)
    assert platform.may(leaver, "get", SECRETS, elsewhere)


def test_members_and_caps_go_with_a_namespace_that_is_deleted_moved_or_released(platform):
    team, heir = platform.team(quota({"pods": 9}), namespaces=3), platform.team()
    _, moved, released = team.namespaces
    early = user("early") | {"role": "view", "namespaces": ["planned"]}
    team.save(
        members=[early, user("old") | {"role": "admin", "namespaces": team.namespaces}],
        namespaceOptions={"caps": {name: {"hard": {"pods": "8"}} for name in team.namespaces}},
    )
    path = f"tenants/{team.name}/"
    team.owner.remove(NAMESPACES, team.namespace())
    platform.api("POST", f"{path}namespaces/{moved}/move/", json={"destination": heir.name})
    platform.api("POST", f"{path}namespaces/{released}/release/")
    expected = {"owners": team.spec["owners"], "members": [early], **quota({"pods": "9"})}
    settles_at(lambda: platform.api("GET", path).json()["spec"], expected)


def test_a_notice_reaches_the_sandboxs_mailbox_as_text(platform, sandbox):
    team = platform.team(quota({"pods": 1}))
    asked = {"limits": {"pods": 5}, "reason": f"<b>{team.name}</b> grows"}
    assert platform.api("POST", f"tenants/{team.name}/requests/", json=asked).ok
    with requests.Session() as session:
        session.trust_env = False
        eventually(
            lambda: f"&lt;b&gt;{team.name}&lt;/b&gt; grows" in session.get(sandbox["mailbox"], timeout=5).text
        )
