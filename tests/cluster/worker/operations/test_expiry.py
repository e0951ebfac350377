import time
from datetime import datetime

from tenants.cluster.resources import EVENTS, NAMESPACES
from tenants.labels import ENVIRONMENT, EXPIRES, MANAGED_KEYS, annotations_of, is_terminating
from tenants.manifests.tenant import manifest
from tests.support.objects import named, unique, user
from tests.support.platform import refused
from tests.support.waiting import eventually


def end_of(platform, name):
    return annotations_of(platform.admin.get(NAMESPACES, name)).get(EXPIRES)


def seconds_left(platform, name):
    """None unless the annotation holds a time."""
    end = end_of(platform, name) or ""
    return datetime.fromisoformat(end).timestamp() - time.time() if end[-1:] == "Z" else None


def is_deleted(platform, name):
    found = platform.admin.get(NAMESPACES, name)
    return found is None or is_terminating(found)


def annotate(person, name, value):
    person.patch(NAMESPACES, named("", name), {"metadata": {"annotations": {EXPIRES: value}}})


def create(team, environment, **annotations):
    name = unique(f"{team.name}-")
    team.owner.create_namespace(name, {ENVIRONMENT: environment}, annotations=annotations)
    return name


def listed(team):
    rows = team.platform.api("GET", f"tenants/{team.name}/namespaces/").json()["results"]
    return {row["name"]: row["expires"] for row in rows}


def history(team, name):
    entries = team.platform.api("GET", "audit/", params={"tenant": team.name}).json()["results"]
    return [each["action"] for each in reversed(entries) if each["target"] == name]


def test_a_namespace_expires_after_its_notice_and_owners_extend_another(platform):
    environments = {"short": {"expiresAfter": "10s"}, "long": {"expiresAfter": "72h"}, "prod": {}}
    environments["long"]["creators"] = [user(unique("ci"))]
    team, ci = (
        platform.team({"environments": environments}),
        platform.person(environments["long"]["creators"][0]["name"]),
    )
    short, prod, long = create(team, "short"), create(team, "prod"), create(team, "long", **{EXPIRES: "30h"})
    assert f"{long} will be deleted at {end_of(platform, long)}" in team.owner.warnings[0]
    assert 0 < seconds_left(platform, short) <= 11
    assert 29 * 3600 < seconds_left(platform, long) <= 30 * 3600 + 1
    assert end_of(platform, prod) is None
    first = end_of(platform, long)
    eventually(lambda: listed(team).get(long) == first)

    (event,) = eventually(
        lambda: [e for e in platform.admin.items(EVENTS, short) if e["reason"] == "Expiring"]
    )

    with refused("may be at most 72h from now"):
        annotate(team.owner, long, "2999-01-01T00:00:00Z")
    with refused("must be a duration such as 72h, or a time such as"):
        annotate(team.owner, long, "never")
    eventually(lambda: annotate(ci, long, "48h") is None)  # once its RoleBinding is there
    eventually(lambda: (seconds_left(platform, long) or 0) > 47 * 3600)

    path = f"tenants/{team.name}/namespaces/{long}/extend/"
    assert "may be at most 72h from now" in platform.outcome(
        platform.api("POST", path, json={"expires": "4d"})
    )
    assert platform.outcome(platform.api("POST", path)) == ""
    extended = end_of(platform, long)
    assert seconds_left(platform, long) > 71 * 3600
    assert listed(team)[long] == extended
    refusal = platform.outcome(platform.api("POST", path.replace(long, prod)))
    assert refusal == f"namespace {prod} does not expire"

    annotate(team.owner, long, first)  # an old manifest
    assert f"expires no earlier than {extended}" in team.owner.warnings[0]
    eventually(lambda: end_of(platform, long) == extended)

    assert f"{EXPIRES}=10s --overwrite" in event["message"]
    eventually(lambda: "deleted expired namespace" in history(team, short))
    assert history(team, short)[-3:] == [
        "announced the expiry of",
        "began to delete expired namespace",
        "deleted expired namespace",
    ]
    assert [is_deleted(platform, each) for each in (short, long, prod)] == [True, False, False]
    assert history(team, long).count("extended") == 1  # by kubectl. The other is the operation's


def test_a_namespace_that_comes_under_other_terms_gets_a_whole_lifetime_or_none(platform):
    team = platform.team({"environments": {"preview": {"expiresAfter": "72h"}, "dev": {}}})
    old, restored = {EXPIRES: "2001-01-01T00:00:00Z"}, unique(f"{team.name}-")
    moved, dev, again = (
        create(team, "preview", **{EXPIRES: "30h"}),
        create(team, "dev"),
        create(team, "preview", **old),
    )
    backup = {EXPIRES: end_of(platform, moved), MANAGED_KEYS: "{}"}
    platform.admin.create_namespace(restored, team.label | {ENVIRONMENT: "preview"}, annotations=backup)
    eventually(lambda: all(seconds_left(platform, each) > 71 * 3600 for each in (again, restored)))
    eventually(lambda: listed(team)[moved] and dev in listed(team))

    environments = {"preview": {"expiresAfter": "72h"}, "dev": {"expiresAfter": "5d"}}
    proposal = manifest(team.name, team.spec | {"environments": environments})
    scan = eventually(
        lambda: platform.api("POST", f"tenants/{team.name}/preview/", json=proposal).json()["expiring"]
    )
    assert [each.split(",")[0] for each in scan] == [f"Namespace {dev} will expire in 5d"]
    team.save(wait=False, environments=environments)
    path = f"tenants/{team.name}/namespaces/{moved}/environment/"
    assert platform.outcome(platform.api("PUT", path, json={"environment": "dev"})) == ""
    eventually(lambda: all(seconds_left(platform, each) > 119 * 3600 for each in (dev, moved)))
    eventually(lambda: history(team, dev) == ["set the end of"])

    assert platform.outcome(platform.api("POST", f"tenants/{team.name}/namespaces/{again}/release/")) == ""
    team.save(wait=False, environments={"dev": {"protected": True}})
    eventually(lambda: not any(end_of(platform, each) for each in (moved, dev, again, restored)))
    eventually(lambda: not any(listed(team).values()))
