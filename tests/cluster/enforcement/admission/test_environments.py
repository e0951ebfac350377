"""Environments: their rules, roles and limits, and how a namespace comes to be in one."""

from functools import partial

import pytest

from tenants.cluster.resources import CONFIG_MAPS, LIMIT_RANGES, NAMESPACES, PODS, SERVICE_ACCOUNTS
from tenants.labels import ENVIRONMENT, POD_SECURITY_ENFORCE, STAY, environment_of, labels_of
from tests.support.objects import named, pod, quota, unique, user
from tests.support.platform import eventually_refused, race, refused
from tests.support.waiting import eventually, settles_at

NOT_ALLOWED = "on registry.example.com is not allowed"
ELSEWHERE = {"containerRegistries": {"allowed": ["prod.example.com"]}}


def labelled(platform, name):
    return labels_of(platform.admin.get(NAMESPACES, name))


def usage(team):
    rows = team.platform.api("GET", f"tenants/{team.name}/environments/").json()["results"]
    return {each["name"]: each["used"].get("pods") for each in rows}


def change(team, namespace, environment, query=""):
    path = f"tenants/{team.name}/namespaces/{namespace}/environment/{query}"
    return team.platform.api("PUT", path, json={"environment": environment})


def test_each_environment_has_its_own_rules_objects_metadata_and_roles(platform):
    developer = unique("dev") + "@example.com"
    named_map = {"name": "named", "resources": ["configmaps"], "expression": "object.metadata.name != 'x'"}
    strict = ELSEWHERE | {
        "podSecurity": {"level": "restricted"},
        "limitRanges": {"items": [{"limits": [{"type": "Container", "max": {"cpu": "1"}}]}]},
        "namespaceOptions": {"additionalMetadata": {"labels": {"tier": "1"}}},
        "customRules": [named_map | {"expression": "object.metadata.name != 'y'"}],
    }
    team = platform.team(
        {
            "customRules": [named_map],
            "nodeSelector": {"pool": "oil"},
            "environments": {
                "dev": {"default": True, "rules": {"nodeSelector": None}},
                "prod": {"rules": strict},
            },
            "members": [
                user(developer) | {"role": "edit", "environments": ["dev"]},
                user(developer) | {"role": "view", "environments": ["prod"]},
            ],
        }
    )
    dev, prod = team.namespaces[:] = unique("dev-"), unique("prod-")
    assert environment_of(team.owner.create_namespace(dev)) == "dev"
    # The level is there from the first moment, before any provisioning.
    created = team.owner.create_namespace(prod, {ENVIRONMENT: "prod"})
    assert labels_of(created).items() >= {POD_SECURITY_ENFORCE: "restricted", "tier": "1"}.items()
    with refused('names no environment: "qa"; choose from dev, prod'):
        team.owner.create_namespace(unique("qa-"), {ENVIRONMENT: "qa"})
    team.wait_until_ready()
    for value in ("dev", None):
        with refused("only an admin can change a namespace's environment"):
            team.owner.patch(NAMESPACES, created, {"metadata": {"labels": {ENVIRONMENT: value}}})
    eventually(lambda: all(platform.admin.get(SERVICE_ACCOUNTS, "default", each) for each in (dev, prod)))

    assert "nodeSelector" not in team.owner.dry_run(PODS, pod(dev))["spec"]
    confined = pod(prod, securityContext={"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}})
    (app,) = confined["spec"]["containers"]
    app["securityContext"] = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
    with refused(NOT_ALLOWED):
        team.owner.dry_run(PODS, confined)
    app["image"] = "prod.example.com/app:1"
    assert team.owner.dry_run(PODS, confined)["spec"]["nodeSelector"] == {"pool": "oil"}
    assert [len(platform.admin.items(LIMIT_RANGES, each)) for each in (dev, prod)] == [0, 1]
    for namespace, broken, fine in ((dev, "x", "y"), (prod, "y", "x")):
        eventually_refused(
            "breaks the rule named", partial(team.owner.dry_run, CONFIG_MAPS, named(namespace, broken))
        )
        assert team.owner.dry_run(CONFIG_MAPS, named(namespace, fine))
    rights = [
        platform.may(developer, verb, PODS, each) for each in (dev, prod) for verb in ("create", "list")
    ]
    assert rights == [True, True, False, True]


def test_limits_are_exact_under_races_and_inside_the_tenants(platform):
    environments = {"preview": {"namespaces": 3, "hard": {"pods": 5}}, "prod": {}}
    team = platform.team(quota({"pods": 8}) | {"environments": environments})
    names = [unique("preview-") for _ in range(10)]
    errors = race([partial(team.owner.create_namespace, name, {ENVIRONMENT: "preview"}) for name in names])
    previews = team.namespaces = [name for name, error in zip(names, errors, strict=True) if error is None]
    assert len(previews) == 3
    assert all("exceeded quota of environment preview" in str(each) for each in errors if each)
    (prod,) = team.add_namespaces(1, "prod")
    eventually(lambda: all(platform.admin.get(SERVICE_ACCOUNTS, "default", each) for each in previews))

    errors = race([partial(team.owner.create, PODS, pod(previews[number % 3])) for number in range(30)])
    assert (len(team.pods()), usage(team)) == (5, {"preview": "5", "prod": None})
    assert all(
        "of environment preview: requested pods=1, used pods=5" in str(each) for each in errors if each
    )
    errors = race([partial(team.owner.create, PODS, pod(prod)) for _ in range(10)])
    assert len(team.pods()) == 8
    assert all("exceeded quota: requested pods=1, used pods=8" in str(each) for each in errors if each)

    team.owner.remove(PODS, team.pods()[0])
    settles_at(lambda: usage(team)["preview"], "4")
    assert eventually(lambda: team.owner.create(PODS, pod(previews[0])))


def test_a_change_of_environment_is_previewed_and_takes_the_usage_along(platform):
    environments = {"dev": {"hard": {"pods": 5}}, "prod": {"hard": {"pods": 1}, "rules": ELSEWHERE}}
    team = platform.team({"environments": environments})
    (moving,) = team.add_namespaces(1, "dev")
    for _ in range(2):
        team.owner.create(PODS, pod(moving))

    scan = eventually(
        lambda: (found := change(team, moving, "prod", "?dryRun=true")).status_code == 200 and found
    )
    assert [(NOT_ALLOWED in each["message"], each["isNew"]) for each in scan.json()["findings"]] == [
        (True, True)
    ] * 2
    assert scan.json()["shortfalls"] == [
        {"key": "pods", "where": "environment prod", "hard": "1", "used": "2"}
    ]
    assert labelled(platform, moving)[ENVIRONMENT] == "dev"
    assert "has no environment of this name" in platform.outcome(change(team, moving, "qa"))

    assert platform.outcome(change(team, moving, "prod")) == ""
    settles_at(partial(usage, team), {"dev": "0", "prod": "2"})
    eventually_refused(NOT_ALLOWED, partial(team.owner.dry_run, PODS, pod(moving)))

    relabel = partial(platform.admin.patch, NAMESPACES, named("", moving))
    with refused("names no environment"):
        relabel({"metadata": {"labels": {ENVIRONMENT: "qa"}}})
    relabel({"metadata": {"labels": {ENVIRONMENT: "dev"}}})
    settles_at(partial(usage, team), {"dev": "2", "prod": "0"})

    team.save(environments={"prod": environments["prod"]})
    notice = f"there is no environment dev, so only the tenant's own rules and limits apply in {moving}"
    eventually(lambda: notice in team.status()["notices"])
    assert team.owner.dry_run(PODS, pod(moving))


@pytest.mark.slow
def test_a_namespace_keeps_its_environment_only_where_that_exists(platform):
    both = {"environments": {"dev": {"default": True}, "prod": {}}}
    origin, destination = platform.team(both), platform.team({"environments": {"prod": {"default": True}}})
    (dev,), (prod,) = origin.add_namespaces(1), origin.add_namespaces(1, "prod")
    for name in (dev, prod):
        path = f"tenants/{origin.name}/namespaces/{name}/move/"
        assert platform.outcome(platform.api("POST", path, json={"destination": destination.name})) == ""
    assert [labelled(platform, each).get(ENVIRONMENT) for each in (dev, prod)] == [None, "prod"]

    # As a backup tool restores them: one from before there were environments, one of a removed environment.
    saved = platform.admin.get(NAMESPACES, dev)["metadata"]
    for more, expected in (({}, ""), ({ENVIRONMENT: "gone"}, "gone")):
        restore = partial(platform.admin.create_namespace, annotations=saved["annotations"])
        assert environment_of(restore(unique("restored-"), saved["labels"] | more)) == expected
    # And one that had been woken by hand, with the end that only the worker adds.
    woken = {STAY: "awake until 2027-01-04T19:00:00Z"}
    assert platform.admin.create_namespace(unique("restored-"), saved["labels"], annotations=woken)
    with refused(f"the annotation {STAY} must be awake or asleep"):
        destination.owner.create_namespace(unique("own-"), annotations=woken)

    assert (
        platform.outcome(platform.api("POST", f"tenants/{destination.name}/namespaces/{prod}/release/")) == ""
    )
    assert ENVIRONMENT not in labelled(platform, prod)
