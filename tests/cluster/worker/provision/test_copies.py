"""Copies and objects, from the spec to the namespaces."""

import base64
import json
import re

import pytest
from redis import Redis

from portal.cli.sandbox.services import SOURCE_NAMESPACE as SHARED
from tenants.cluster import resources as kinds
from tenants.cluster.resources import CONFIG_MAPS, ROLE_BINDINGS, SECRETS, SERVICE_ACCOUNTS, TENANTS
from tenants.labels import COPIED, ENVIRONMENT, annotations_of, labels_of, name_of
from tenants.manifests.tenant import manifest
from tests.support.objects import named, pod, quota, replicated, service, unique, user
from tests.support.platform import eventually_refused, refused
from tests.support.waiting import eventually, settles_at
from worker.desired.objects import binding

COPIER = "system:serviceaccount:allotment-system:allotment-copier"
WATCHER = "system:serviceaccount:allotment-system:allotment-watcher"
DEPLOYER = {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "deployer"}}


def copy(name, source=SHARED, kind="Secret", **more):
    return {"kind": kind, "name": name, "from": source, **more}


def secret(platform, namespace=SHARED, name=None, value="one", **fields):
    return platform.admin.create(SECRETS, named(namespace, name, stringData={"key": value}, **fields))


def value_of(platform, name, namespace):
    found = platform.admin.get(SECRETS, name, namespace)
    return found and base64.b64decode(found["data"]["key"]).decode()


def problems(team):
    status = team.platform.admin.get(TENANTS, team.name)["status"]
    return {each["name"]: each["problem"] for each in status.get("copies", ())}


def pull_secrets(platform, namespace):
    account = platform.admin.get(SERVICE_ACCOUNTS, "default", namespace)
    return [each["name"] for each in account.get("imagePullSecrets", ())]


def entry(resource, obj):
    return resource.typed(obj | {"metadata": {"name": name_of(obj)}})


def test_a_pull_secret_is_attached_before_access_follows_its_source_and_leaves_with_its_entry(platform):
    source = secret(platform)
    name = name_of(source)
    platform.admin.patch(SECRETS, source, {"metadata": {"labels": {"a": "b"}, "annotations": {"c": "d"}}})
    team = platform.team({"copies": [copy(name, imagePullSecret=True)], "objects": [DEPLOYER]})
    namespace = unique(f"{team.name}-")
    eventually(lambda: team.owner.create_namespace(namespace))
    eventually(lambda: platform.admin.get(ROLE_BINDINGS, "allotment:admin", namespace))
    assert pull_secrets(platform, namespace) == [name]
    made = eventually(lambda: team.owner.get(SECRETS, name, namespace))
    assert ("a" in labels_of(made), "c" in annotations_of(made)) == (False, False)
    settles_at(
        lambda: team.owner.dry_run(kinds.PODS, pod(namespace))["spec"]["imagePullSecrets"], [{"name": name}]
    )
    eventually(lambda: team.owner.get(SERVICE_ACCOUNTS, "deployer", namespace))

    platform.admin.patch(SECRETS, source, {"stringData": {"key": "two"}})
    settles_at(lambda: value_of(platform, name, namespace), "two")

    with refused(f"Change its source in the namespace {SHARED}"):
        team.owner.patch(SECRETS, made, {"stringData": {"key": "mine"}})
    with refused("this is a copy that Allotment keeps"):
        team.owner.remove(SECRETS, made)
    team.owner.patch(SECRETS, made, {"metadata": {"labels": {"mine": "yes"}}})
    duplicate = team.owner.create(
        SECRETS, made | {"metadata": made["metadata"] | {"name": "own", "resourceVersion": ""}}
    )

    platform.admin.remove(SECRETS, source)
    settles_at(lambda: problems(team), {name: f"its source is missing from {SHARED}"})
    assert (value_of(platform, name, namespace), team.status()["ready"]) == ("two", True)
    secret(platform, name=name, value="three", type="example.com/other", immutable=True)
    settles_at(lambda: (value_of(platform, name, namespace), problems(team)), ("three", {}))

    both = {"imagePullSecrets": [{"name": name}, {"name": "own"}]}
    team.owner.merge(SERVICE_ACCOUNTS, "default", both, namespace)
    team.save(copies=None, objects=None)
    settles_at(lambda: platform.may(COPIER, "get", SECRETS, namespace), False)
    assert [name_of(each) for each in team.owner.items(SECRETS, namespace)] == [name_of(duplicate)]
    assert pull_secrets(platform, namespace) == ["own"]
    assert team.owner.get(SERVICE_ACCOUNTS, "deployer", namespace) is None


def test_only_the_tenants_own_and_offered_sources_are_read_and_no_data_leaks(platform, sandbox):
    team, other = platform.team(namespaces=2), platform.team(namespaces=1)
    (home, away), (theirs,), password = team.namespaces, other.namespaces, unique("password-")
    for namespace, name in ((home, "own"), (home, "taken"), (home, "ruled"), (theirs, "foreign")):
        secret(platform, namespace, name, password)
    secret(platform, away, "taken", "theirs")
    token = named(home, "token", type="kubernetes.io/service-account-token")
    token["metadata"]["annotations"] = {"kubernetes.io/service-account.name": "default"}
    platform.admin.create(SECRETS, token)
    # The error of evaluating this quotes the Secret's data.
    expression = "object.metadata.name != 'ruled' || {'a': true}[object.data.key]"
    team.save(customRules=[{"name": "quoting", "resources": ["secrets"], "expression": expression}])
    eventually_refused(
        "no such key", lambda: team.owner.dry_run(SECRETS, named(away, "ruled", stringData={"key": "x"}))
    )

    own = [copy(name, home) for name in ("own", "taken", "token", "ruled")]
    team.save(copies=[*own, copy("foreign", theirs), copy("allotment-webhook-tls", "allotment-system")])
    closed = "is neither one of the tenant's namespaces nor one that the installation offers"
    expected = {
        "taken": "someone's own object has this name, so it is left alone",
        "token": "a Secret of the type kubernetes.io/service-account-token is never copied",
        "ruled": "the custom rule quoting refuses it",
        "foreign": f"{theirs} {closed}",
        "allotment-webhook-tls": f"allotment-system {closed}",
    }
    settles_at(lambda: problems(team), expected)
    found = {
        name_of(each): value_of(platform, name_of(each), away) for each in team.owner.items(SECRETS, away)
    }
    assert found == {"own": password, "taken": "theirs"}
    assert COPIED not in labels_of(platform.admin.get(SECRETS, "own", home))
    for account in (COPIER, WATCHER):
        reads = [platform.may(account, "get", SECRETS, each) for each in ("", theirs, "kube-system", home)]
        assert reads == [False, False, False, True]
    assert not platform.may(WATCHER, "get", SECRETS, away)

    redis = Redis.from_url(sandbox["settings"]["ALLOTMENT_REDIS_URL"])
    stored = str([redis.get(key) for key in redis.scan_iter("allotment:copies:*")])
    assert "quoting" in stored
    logs = "".join(map(sandbox.log, ("worker", "watcher", "webhook", "web")))
    everything = stored + logs + json.dumps(platform.admin.get(TENANTS, team.name))
    assert password not in everything
    assert base64.b64encode(password.encode()).decode() not in everything

    move = platform.api(
        "POST", f"tenants/{team.name}/namespaces/{home}/move/", json={"destination": other.name}
    )
    assert platform.outcome(move) == ""
    platform.admin.merge(SECRETS, "own", {"stringData": {"key": "the next tenant's"}}, home)
    settles_at(lambda: problems(team).get("own"), f"{home} {closed}")
    assert value_of(platform, "own", away) == password
    settles_at(lambda: platform.may(WATCHER, "get", SECRETS, home), False)


def test_objects_meet_the_rules_and_grant_no_more_than_owners_have(platform):
    def role(name, resource):
        return entry(
            kinds.ROLES,
            named("", name, rules=[{"apiGroups": [""], "resources": [resource], "verbs": ["update"]}]),
        )

    def grant(name, granted, kind="ClusterRole"):
        body = binding(granted, [("User", "system:serviceaccount:$(namespace):deployer")])
        body["roleRef"]["kind"] = kind
        return entry(ROLE_BINDINGS, named("", name, **body))

    objects = [
        grant("by-role", "modest", "Role"),
        role("modest", "pods"),
        role("greedy", "resourcequotas"),
        grant("editor", "edit"),
        grant("root", "cluster-admin"),
        entry(kinds.PODS, pod(name="privileged", hostNetwork=True)),
        entry(kinds.SERVICES, service(name="first")),
        entry(kinds.SERVICES, service(name="second")),
        entry(kinds.SERVICES, service(name="exposed", kind="NodePort")),
        entry(kinds.LIMIT_RANGES, named("", "unlisted")),
        {"apiVersion": "example.com/v1", "kind": "Widget", "metadata": {"name": "unknown"}},
    ]
    prod = {"rules": {"serviceOptions": {"allowedServices": {"nodePort": False}}}}
    team = platform.team({**quota({"services": 1}), "environments": {"prod": prod}})
    (namespace,) = team.add_namespaces(1, "prod")
    team.save(objects=objects)
    reasons = {
        "greedy": "not currently held",
        "root": "not currently held",
        "privileged": "violates PodSecurity",
        "second": "services",
        "exposed": "NodePort",
        "unlisted": "objectKinds",
        "unknown": "no namespaced kind Widget",
    }
    settles_at(lambda: problems(team).keys(), reasons.keys())
    assert [name for name, text in problems(team).items() if reasons[name] not in text] == [], problems(team)
    deployer = f"system:serviceaccount:{namespace}:deployer"
    assert platform.may(deployer, "create", kinds.DEPLOYMENTS, namespace)

    proposal = manifest(
        team.name,
        team.spec | {"objects": [grant("editor", "view"), entry(SERVICE_ACCOUNTS, named("", "default"))]},
    )
    scan = eventually(
        lambda: platform.api("POST", f"tenants/{team.name}/preview/", json=proposal).json()["copies"], 15
    )
    assert {
        f"RoleBinding editor changes in {namespace}",
        f"Role modest is deleted from {namespace}",
        f"ServiceAccount default is left out, since someone's own object has its name, in {namespace}",
    } <= set(scan)

    team.save(objects=[grant("editor", "view")])
    settles_at(lambda: platform.may(deployer, "update", kinds.PODS, namespace), False)
    assert platform.may(deployer, "list", kinds.PODS, namespace)


def test_drift_is_repaired_and_defaults_and_others_fields_cause_no_write(platform):
    def settings(**data):
        return entry(CONFIG_MAPS, named("", "$(tenant)-settings", data=data))

    source = platform.admin.create(CONFIG_MAPS, named(SHARED, data={"ca": "one"}))
    web = entry(kinds.DEPLOYMENTS, replicated("", "web", 0, {"cpu": "0.5"}))
    dev = {"objects": [settings(where="$(namespace) in dev")]}
    team = platform.team(
        {
            "copies": [copy(name_of(source), kind="ConfigMap")],
            "objects": [settings(where="anywhere", extra="yes"), web],
            "environments": {"dev": dev},
        }
    )
    (namespace,) = team.add_namespaces(1, "dev")

    def read(resource, name):
        return platform.admin.get(resource, name, namespace)

    kept = read(CONFIG_MAPS, f"{team.name}-settings")
    assert kept["data"] == {"where": f"{namespace} in dev"}
    deployment = team.owner.merge(kinds.DEPLOYMENTS, "web", {"spec": {"minReadySeconds": 3}}, namespace)
    team.owner.patch(CONFIG_MAPS, kept, {"data": {"where": "elsewhere", "theirs": "stays"}})
    platform.admin.remove(CONFIG_MAPS, read(CONFIG_MAPS, name_of(source)))
    settles_at(lambda: read(CONFIG_MAPS, name_of(kept))["data"], kept["data"] | {"theirs": "stays"})
    eventually(lambda: read(CONFIG_MAPS, name_of(source)))

    team.save(environments={"dev": {"objects": [settings(other="field")]}})
    assert read(CONFIG_MAPS, name_of(kept))["data"] == {"other": "field", "theirs": "stays"}
    assert read(kinds.DEPLOYMENTS, "web")["metadata"]["generation"] == deployment["metadata"]["generation"]


def test_a_namespace_that_leaves_takes_none_of_its_tenants_secrets_along(platform):
    shared = copy(name_of(secret(platform)), imagePullSecret=True)
    team, other = platform.team(namespaces=3), platform.team({"copies": [shared], "objects": [DEPLOYER]})
    home, moved, released = team.namespaces
    secret(platform, home, "own")
    team.save(copies=[shared, copy("own", home, imagePullSecret=True)], objects=[DEPLOYER])
    settles_at(lambda: [value_of(platform, "own", each) for each in (moved, released)], ["one", "one"])
    account = platform.admin.get(SERVICE_ACCOUNTS, "deployer", moved)["metadata"]["uid"]

    path = f"tenants/{team.name}/namespaces"
    assert (
        platform.outcome(platform.api("POST", f"{path}/{moved}/move/", json={"destination": other.name}))
        == ""
    )
    assert platform.outcome(platform.api("POST", f"{path}/{released}/release/", json={})) == ""

    assert [name_of(each) for each in platform.admin.items(SECRETS, moved)] == [shared["name"]]
    assert (pull_secrets(platform, moved), pull_secrets(platform, released)) == ([shared["name"]], [])
    assert platform.admin.items(SECRETS, released) == platform.admin.items(ROLE_BINDINGS, released) == []
    settles_at(lambda: labels_of(platform.admin.get(SERVICE_ACCOUNTS, "deployer", moved))[COPIED], other.name)
    assert platform.admin.get(SERVICE_ACCOUNTS, "deployer", moved)["metadata"]["uid"] == account


def test_the_copier_writes_only_what_is_marked_as_its_own(platform):
    team = platform.team({"copies": [copy(name_of(secret(platform)))]}, namespaces=1)
    (namespace,), copier = team.namespaces, platform.person(COPIER)

    def marked(**fields):
        annotations = {"allotment.dev/copied-to": f"{namespace}/x", "kubernetes.io/service-account.name": "a"}
        return {"metadata": {"name": "x", "namespace": namespace, "annotations": annotations}, **fields}

    copier.dry_run(SECRETS, marked())
    with refused("may not write a token"):
        copier.dry_run(SECRETS, marked(type="kubernetes.io/service-account-token"))
    with refused("may write only its own"):
        copier.remove(SECRETS, secret(platform, namespace))
    worker, attached = (
        platform.person(COPIER.replace("copier", "worker")),
        {"imagePullSecrets": [{"name": "a"}]},
    )
    worker.merge(SERVICE_ACCOUNTS, "default", attached, namespace)
    with refused("nothing in a service account but its pull secrets"):
        worker.merge(SERVICE_ACCOUNTS, "default", {"automountServiceAccountToken": True}, namespace)
    with refused("may write only in tenants' namespaces"):
        worker.merge(SERVICE_ACCOUNTS, "default", attached, "kube-system")


def test_a_binding_that_the_spec_lists_is_not_taken_for_a_users(platform):
    listed = unique("listed-")
    grant = entry(ROLE_BINDINGS, named("", "readers") | binding("view", [("User", listed)]))
    team = platform.team({"objects": [grant]}, namespaces=1)
    team.owner.create(ROLE_BINDINGS, named(team.namespaces[0], "own") | binding("view", [("User", listed)]))
    found = eventually(lambda: platform.api("GET", f"people/{listed}/bindings/").json()["bindings"])
    assert platform.admin.get(ROLE_BINDINGS, "readers", team.namespaces[0])
    assert [each["name"] for each in found] == ["own"]


@pytest.mark.slow
def test_whoever_loses_their_role_does_so_before_a_new_copy_arrives(platform, sandbox):
    name = name_of(secret(platform))
    members = [user("leaver") | {"role": "edit", "environments": ["dev"]}]
    team = platform.team({"members": members, "environments": {"dev": {}, "prod": {"copies": [copy(name)]}}})
    (namespace,) = team.add_namespaces(1, "dev")
    with sandbox.frozen("watcher"):  # so that nothing provisions the namespace
        platform.admin.merge(kinds.NAMESPACES, namespace, {"metadata": {"labels": {ENVIRONMENT: "prod"}}})
        assert platform.may("leaver", "get", SECRETS, namespace)
        sandbox.shell(f"from worker.provision.copies.sync import sync_copies; sync_copies({namespace!r})")
        assert value_of(platform, name, namespace) == "one"
        assert not platform.may("leaver", "get", SECRETS, namespace)


@pytest.mark.slow
def test_a_secret_that_an_operator_deletes_comes_back_in_its_turn(platform):
    name = name_of(secret(platform))
    team = platform.team({"copies": [copy(name)]}, namespaces=1)
    platform.admin.remove(SECRETS, named(team.namespaces[0], name))
    settles_at(lambda: value_of(platform, name, team.namespaces[0]), "one")


@pytest.mark.slow
def test_an_idle_pass_sends_no_write(platform, sandbox):
    def writes():
        lines = sandbox.kubectl("get", "--raw", "/metrics").stdout.splitlines()
        ours = re.compile(
            'apiserver_request_total.*resource="(deployments|secrets|serviceaccounts)",'
            '.*subresource="",verb="(APPLY|PATCH|POST|PUT)"'
        )
        return sorted(filter(ours.match, lines))

    def wait_for_a_pass():
        last = redis.get(f"allotment:copies:{team.namespaces[0]}")
        eventually(lambda: redis.get(f"allotment:copies:{team.namespaces[0]}") != last)

    web = entry(kinds.DEPLOYMENTS, replicated("", "web", 0, {"cpu": "0.5"}))
    pull = copy(name_of(secret(platform)), imagePullSecret=True)
    team = platform.team({"copies": [pull], "objects": [DEPLOYER, web]}, namespaces=1)
    redis = Redis.from_url(sandbox["settings"]["ALLOTMENT_REDIS_URL"])
    wait_for_a_pass()
    before = writes()
    wait_for_a_pass()
    assert writes() == before != []
