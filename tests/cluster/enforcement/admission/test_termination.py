"""A namespace whose deletion a finalizer holds up."""

import pytest

from tenants.cluster.resources import CONFIG_MAPS, NAMESPACES, ROLE_BINDINGS, SECRETS
from tests.support.objects import named, user
from tests.support.platform import refused
from tests.support.rules import marked
from tests.support.waiting import eventually, settles_at

HOLD, OTHER = "example.com/hold", "example.com/other"


@pytest.fixture(scope="module")
def team(platform):
    """Both namespaces are deleted at once, since Kubernetes waits 5 s before it starts."""
    team = platform.team({"members": [user("guest") | {"role": "edit"}]}, 2)
    for namespace in team.namespaces:
        team.owner.create(CONFIG_MAPS, marked(named(namespace, "held"), finalizers=[HOLD]))
    team.owner.create(SECRETS, marked(named(team.namespaces[1], "held"), finalizers=[HOLD, OTHER]))
    team.owner.patch(NAMESPACES, team.namespace(1), {"metadata": {"finalizers": [OTHER]}})
    for index in range(2):
        team.owner.remove(NAMESPACES, team.namespace(index))
    return team


def blockers(team, index):
    return team.platform.api("GET", f"tenants/{team.name}/namespaces/{team.namespaces[index]}/").json()[
        "blockers"
    ]


def test_its_owner_can_still_see_and_remove_what_blocks_it_and_a_removed_member_cannot(platform, team):
    namespace, guest = team.namespaces[0], platform.person("guest")
    settles_at(
        lambda: blockers(team, 0), {"finalizers": {HOLD: 1}, "resources": {"configmaps": 1}, "failures": []}
    )
    assert guest.get(CONFIG_MAPS, "held", namespace)
    team.save(members=None)
    eventually(lambda: not platform.may("guest", "get", CONFIG_MAPS, namespace))
    with refused("forbidden"):
        guest.get(CONFIG_MAPS, "held", namespace)

    (held,) = team.owner.items(CONFIG_MAPS, namespace)
    team.owner.patch(CONFIG_MAPS, held, {"metadata": {"finalizers": None}})
    eventually(lambda: platform.admin.get(NAMESPACES, namespace) is None, seconds=90)


def test_the_portal_removes_one_finalizer_from_every_kind(platform, team):
    namespace = team.namespaces[1]

    def remove(finalizer):
        answer = platform.api(
            "POST",
            f"tenants/{team.name}/namespaces/{namespace}/remove-finalizer/",
            json={"finalizer": finalizer},
        )
        return platform.outcome(answer)

    settles_at(lambda: blockers(team, 1)["finalizers"], {HOLD: 2, OTHER: 2})
    assert "the finalizer example.com/none does not hold up" in remove("example.com/none")
    assert remove(HOLD) == ""
    assert platform.admin.get(SECRETS, "held", namespace)["metadata"]["finalizers"] == [OTHER]
    eventually(
        lambda: (
            "allotment-worker"
            not in str([each.get("subjects") for each in platform.admin.items(ROLE_BINDINGS, namespace)])
        )
    )
    assert remove(OTHER) == ""
    eventually(lambda: platform.admin.get(NAMESPACES, namespace) is None)
