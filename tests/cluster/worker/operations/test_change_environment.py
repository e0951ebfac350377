"""What a namespace leaves behind when it changes its environment."""

import pytest

from portal.cli.sandbox.services import SOURCE_NAMESPACE as SHARED
from tenants.cluster.resources import NAMESPACES, ROLE_BINDINGS, ROLES, SECRETS
from tenants.labels import COPIED_TO, ENVIRONMENT, environment_of, name_of
from tests.support.objects import named, unique, user
from tests.support.waiting import eventually, settles_at
from worker.desired.objects import binding, rbac_rule


def copy(name, source=SHARED):
    return {"kind": "Secret", "name": name, "from": source}


def change(team, namespace, environment, query=""):
    path = f"tenants/{team.name}/namespaces/{namespace}/environment/{query}"
    return team.platform.api("PUT", path, json={"environment": environment})


def secrets_in(platform, namespace):
    return {name_of(each): each["metadata"]["uid"] for each in platform.admin.items(SECRETS, namespace)}


def test_a_pipeline_loses_the_bindings_that_it_made_and_the_preview_names_the_rest(platform):
    ci, friend = platform.person(unique("ci-")), unique("friend-")
    team = platform.team({"environments": {"preview": {"creators": [user(ci.username)]}, "prod": {}}})
    namespace, sibling = team.add_namespaces(2, "preview")
    alone, both = [("User", ci.username)], [("User", ci.username), ("User", friend)]
    disguised = named(namespace, "disguised") | binding("admin", alone)
    disguised["metadata"]["annotations"] = {COPIED_TO: f"{namespace}/disguised"}
    ci.create(ROLE_BINDINGS, disguised)
    for place in (namespace, sibling):
        ci.create(ROLE_BINDINGS, named(place, "shared") | binding("edit", both))

    scan = eventually(
        lambda: (found := change(team, namespace, "prod", "?dryRun=true").json())["unbound"] and found
    )
    assert [
        [(each["name"], each["subjects"]) for each in scan[part]] for part in ("unbound", "keepAccess")
    ] == [
        [("disguised", [ci.username]), ("shared", [ci.username])],
        [("shared", [friend])],
    ]

    # Allotment may not edit a binding of a Role whose rights it lacks.
    ci.create(ROLES, named(namespace, "reader", rules=[rbac_rule(SECRETS, "get")]))
    stubborn = named(namespace, "stubborn") | binding("reader", both)
    stubborn["roleRef"]["kind"] = "Role"
    ci.create(ROLE_BINDINGS, stubborn)
    assert f"need kubectl: {namespace}/stubborn" in platform.outcome(change(team, namespace, "prod"))
    assert environment_of(platform.admin.get(NAMESPACES, namespace)) == "preview"
    eventually(lambda: platform.may(ci.username, "delete", NAMESPACES, namespace, namespace))

    eventually(lambda: ci.remove(ROLE_BINDINGS, stubborn))  # its other role comes back a moment later
    ci.create(ROLE_BINDINGS, disguised)
    assert platform.outcome(change(team, namespace, "prod")) == ""
    settles_at(lambda: platform.may(ci.username, "get", SECRETS, namespace), False)
    assert platform.may(friend, "get", SECRETS, namespace)
    assert len(platform.admin.get(ROLE_BINDINGS, "shared", sibling)["subjects"]) == 2
    assert f"{ci.username} from disguised (admin)" in platform.api("GET", f"audit/?tenant={team.name}").text


@pytest.fixture
def in_prod(platform):
    """A namespace with two copies. Previews have one of them, and a missing source for the other."""
    common, private = (name_of(platform.admin.create(SECRETS, named(SHARED))) for _ in range(2))
    environments = {"prod": {"copies": [copy(private)]}, "preview": {"copies": [copy(private, "missing")]}}
    team = platform.team({"copies": [copy(common)], "environments": environments})
    (namespace,) = team.add_namespaces(1, "prod")
    settles_at(lambda: secrets_in(platform, namespace).keys(), {common, private})
    return team, namespace, {common: secrets_in(platform, namespace)[common]}


def test_prods_copies_are_gone_before_the_next_environments_people_arrive(platform, sandbox, in_prod):
    team, namespace, common = in_prod
    with sandbox.frozen("watcher"):  # so that only the operation itself can delete them
        assert platform.outcome(change(team, namespace, "preview")) == ""
        assert secrets_in(platform, namespace) == common


def test_they_also_go_when_an_operator_changes_the_label(platform, in_prod):
    _, namespace, common = in_prod
    platform.admin.merge(NAMESPACES, namespace, {"metadata": {"labels": {ENVIRONMENT: "preview"}}})
    settles_at(lambda: secrets_in(platform, namespace), common)
