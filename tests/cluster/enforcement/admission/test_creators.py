"""An environment's creators, and protected environments, in kubectl and through the gateway."""

from types import SimpleNamespace

import pytest

from tenants.cluster.resources import (
    CONFIG_MAPS,
    NAMESPACES,
    ROLE_BINDINGS,
    SECRETS,
    TENANTS,
)
from tenants.labels import (
    ENVIRONMENT,
    EXPIRES,
    GROUP,
    PROTECTED,
    TENANT,
    environment_of,
    is_terminating,
    labels_of,
    tenant_of,
)
from tests.support.break_glass import break_glass
from tests.support.commands import command_in
from tests.support.gateway import TABLE, account, events, output
from tests.support.objects import named, unique, user
from tests.support.platform import eventually_refused, refused
from tests.support.waiting import eventually
from worker.desired.objects import binding


@pytest.fixture(scope="module")
def cast(platform):
    name, client = unique("t"), account(platform)
    spec = {
        "environments": {
            "dev": {"default": True},
            "unused": {"copies": [{"kind": "Secret", "name": "pull", "from": f"{name}-source"}]},
            "preview": {"creators": [client.subject], "expiresAfter": "72h"},
            "prod": {"protected": True, "creators": [user(f"{name}-release")]},
        },
        "members": [
            {"kind": "ServiceAccount", "name": f"system:serviceaccount:{name}-home:robot", "role": "admin"},
            user("dave") | {"role": "edit", "namespaces": [f"{name}-planned"]},
        ],
        "exceptions": [{"rule": "podSecurity", "namespace": f"{name}-lifted", "reason": "test"}],
    }
    team = platform.team(spec, name=name)
    (prod,), (plain,), (preview,) = (team.add_namespaces(1, each) for each in ("prod", "dev", "preview"))
    platform.admin.merge(NAMESPACES, plain, {"metadata": {"labels": {ENVIRONMENT: None}}})
    ci = platform.person(client.subject["name"])
    return SimpleNamespace(team=team, client=client, ci=ci, prod=prod, plain=plain, preview=preview)


def try_create(person, name, labels=None):
    return person.dry_run(NAMESPACES, {"metadata": {"name": name, "labels": labels}})


def try_delete(person, name):
    return person.request("DELETE", NAMESPACES.path(name=name), dryRun="All")


def test_a_pipeline_installs_a_chart_in_a_new_namespace_and_deletes_it(platform, cast, tmp_path):
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: app, version: 1.0.0}")
    (tmp_path / "templates" / "a.yaml").write_text("{apiVersion: v1, kind: ConfigMap, metadata: {name: app}}")
    name = unique("pr-")
    with cast.client.open(NAMESPACES.path(), watch="true") as watch:
        seen = events(watch)
        assert next(seen)[1]["metadata"]["name"] == cast.preview
        output(cast.client.helm("upgrade", "--install", "app", tmp_path, "-n", name, "--create-namespace"))
        assert next(seen)[1]["metadata"]["name"] == name
    made = platform.admin.get(NAMESPACES, name)
    assert (tenant_of(made), environment_of(made)) == (cast.team.name, "preview")
    assert platform.admin.get(CONFIG_MAPS, "app", name)
    output(cast.client.kubectl("label", "namespace", name, "branch=main"))
    output(cast.client.kubectl("annotate", "namespace", name, "--overwrite", f"{EXPIRES}=72h"))
    output(cast.client.kubectl("annotate", "namespace", name, f"{GROUP}/stay=asleep"))
    output(cast.client.kubectl("delete", "namespace", name, "--wait=false"))
    assert is_terminating(platform.admin.get(NAMESPACES, name))
    eventually(lambda: platform.may(cast.ci.username, "watch", NAMESPACES, name=name))


def test_a_creator_sees_and_touches_nothing_outside_its_environment(platform, cast):
    for verb, resource in (
        ("list", SECRETS),
        ("create", CONFIG_MAPS),
        ("get", NAMESPACES),
        ("delete", NAMESPACES),
    ):
        places = (cast.preview, cast.prod, cast.plain)
        may = [platform.may(cast.ci.username, verb, resource, each, each) for each in places]
        assert may == [True, False, False], (verb, resource)
    assert not platform.may(cast.ci.username, "get", TENANTS, name=cast.team.name)
    assert cast.client.names(TENANTS.path()) == []
    _, table = cast.client.ask(NAMESPACES.path(), headers=TABLE, includeObject="None")
    _, maps = cast.client.ask(CONFIG_MAPS.path())
    for shown in (
        {row["cells"][0] for row in table["rows"]},
        {each["metadata"]["namespace"] for each in maps["items"]},
    ):
        assert {each for each in shown if not each.startswith("pr-")} == {cast.preview}
    with refused("only an admin can change a namespace's environment"):
        cast.ci.merge(NAMESPACES, cast.preview, {"metadata": {"labels": {ENVIRONMENT: "prod"}}})


def test_a_creator_creates_only_in_its_environment(cast):
    assert try_create(cast.ci, unique("pr-"), cast.team.label | {ENVIRONMENT: "preview"})
    for environment in ("prod", "dev", "missing", ""):
        with refused(f"{cast.ci.username} may manage only the namespaces of environment preview"):
            try_create(cast.ci, unique("pr-"), {ENVIRONMENT: environment})


def test_a_creator_cannot_take_a_name_that_its_tenant_trusts(platform, cast):
    for place, home in ((cast.prod, "bound"), (cast.preview, "peer")):
        subject = ("User", f"system:serviceaccount:{cast.team.name}-{home}:default")
        platform.admin.create(ROLE_BINDINGS, named(place) | binding("view", [subject]))
    for suffix in ("home", "planned", "lifted", "source", "bound"):
        name = f"{cast.team.name}-{suffix}"
        eventually_refused("only an owner can create this", lambda name=name: try_create(cast.ci, name))
        assert try_create(cast.team.owner, name)
    assert try_create(cast.ci, f"{cast.team.name}-peer")


def test_nobody_deletes_a_protected_namespace_with_kubectl_or_rest(platform, cast):
    reason = f"environment prod is protected, so delete namespace {cast.prod} on its page in the portal"
    collector = platform.person("system:serviceaccount:kube-system:generic-garbage-collector")
    for person in (cast.team.owner, platform.person(f"{cast.team.name}-release"), platform.admin, collector):
        with refused(reason):
            try_delete(person, cast.prod)
    assert try_delete(cast.team.owner, cast.preview)
    assert reason in platform.outcome(
        platform.api("DELETE", f"tenants/{cast.team.name}/namespaces/{cast.prod}/")
    )
    with refused(f"the label {PROTECTED} is set by the tenant"):
        cast.team.owner.merge(NAMESPACES, cast.prod, {"metadata": {"labels": {PROTECTED: None}}})
    with refused("does not allow this method"):
        platform.admin.request(
            "DELETE", NAMESPACES.path(), dryRun="All", labelSelector=f"{TENANT}={cast.team.name}"
        )
    assert PROTECTED in labels_of(try_create(cast.team.owner, unique("new-"), {ENVIRONMENT: "prod"}))


def test_break_glass_keeps_the_protection_and_stops_creators_from_creating(platform, cast, rest):
    name, labels = unique(f"{cast.team.name}-"), cast.team.label | {ENVIRONMENT: "preview"}
    with break_glass(platform):
        eventually_refused("only owners can create namespaces", lambda: try_create(cast.ci, name, labels))
        assert "only owners can create namespaces" in rest("POST", name=name)
        assert try_create(cast.team.owner, name, labels)
        with refused("a new namespace needs the label"):
            try_create(cast.ci, name)
        with refused("environment prod is protected"):
            try_delete(cast.team.owner, cast.prod)
        with refused(f"owners cannot add, change or remove {PROTECTED}"):
            cast.team.owner.merge(NAMESPACES, cast.prod, {"metadata": {"labels": {PROTECTED: None}}})
        assert try_delete(cast.ci, cast.preview)
    assert try_create(cast.ci, name, labels)


@pytest.fixture(scope="module")
def rest(platform, cast):
    """Calls the tenant's `namespaces/` with a token of the environment preview."""
    made = platform.api("POST", f"tenants/{cast.team.name}/environments/preview/tokens/", json={"name": "ci"})
    headers = {"Authorization": f"Bearer {made.json()['secret']}"}
    return lambda method, path="", **body: platform.outcome(
        platform.api(
            method, f"tenants/{cast.team.name}/namespaces/{path}", json=body or None, headers=headers
        )
    )


def test_an_environments_token_gets_a_creators_verdicts(platform, cast, rest):
    name = unique("pr-")
    assert rest("POST", name=name) == rest("GET", f"{name}/") == ""
    assert environment_of(platform.admin.get(NAMESPACES, name)) == "preview"
    assert rest("POST", f"{name}/sleep/") == rest("POST", f"{name}/wake/") == ""
    assert rest("POST", f"{name}/extend/") == rest("DELETE", f"{name}/") == ""
    assert "only an owner can create this" in rest("POST", name=f"{cast.team.name}-home")
    assert rest("DELETE", f"{cast.prod}/") == "no such namespace"


@pytest.mark.slow
def test_the_isolation_check_finds_a_binding_that_lets_a_creator_out(platform, cast, tmp_path):
    run = command_in(tmp_path, KUBECONFIG=platform.sandbox["kubeconfig"])
    arguments = (
        "check-isolation",
        cast.team.name,
        "--creator",
        cast.ci.username,
        "--namespace",
        cast.preview,
    )
    assert "pass  No access to others' namespaces" in run(*arguments).stdout
    bound = platform.admin.create(
        ROLE_BINDINGS, named(cast.prod) | binding("view", [("User", cast.ci.username)])
    )
    eventually(lambda: platform.may(cast.ci.username, "get", CONFIG_MAPS, cast.prod))
    assert f" in {cast.prod};" in run(*arguments).stdout
    platform.admin.remove(ROLE_BINDINGS, bound)


def test_a_cordon_stops_a_creator_and_removing_the_environment_revokes_it(platform, cast):
    cast.team.save(cordoned=True)
    for attempt in (lambda: try_create(cast.ci, unique("pr-")), lambda: try_delete(cast.ci, cast.preview)):
        with refused("it is cordoned"):
            attempt()
    cast.team.save(cordoned=None, environments=None)
    for verb, resource, namespace in (
        ("list", SECRETS, cast.preview),
        ("get", NAMESPACES, ""),
        ("create", NAMESPACES, ""),
    ):
        asked = (cast.ci.username, verb, resource, namespace, cast.preview)
        eventually(lambda asked=asked: not platform.may(*asked))
    assert try_delete(cast.team.owner, cast.prod)
