"""What reaches the Tenant object."""

from tenants.cluster.resources import NAMESPACES, PODS, TENANTS
from tenants.labels import REVISION, annotations_of, labels_of
from tenants.manifests.tenant import manifest
from tenants.spec.common import Metadata
from tests.support.objects import named, unique, user
from tests.support.rules import marked
from tests.support.waiting import eventually, settles_at


def test_a_tenants_labels_reach_its_object_and_leave_again_and_others_stay(platform):
    team = platform.team()

    def save(**parts):
        assert platform.api(
            "POST", "apply/", json=manifest(team.name, team.spec, metadata=Metadata(**parts))
        ).ok
        team.wait_until_ready()
        return platform.admin.get(TENANTS, team.name)

    platform.admin.patch(TENANTS, named("", team.name), {"metadata": {"labels": {"theirs": "x"}}})
    labelled = save(labels={"tier": "gold"}, annotations={"example.com/chat": "#oil"})
    assert labels_of(labelled) == {"theirs": "x", "tier": "gold"}
    assert annotations_of(labelled)["example.com/chat"] == "#oil"
    assert (labels_of(bare := save()), list(annotations_of(bare))) == ({"theirs": "x"}, [REVISION])


def test_a_manifests_labels_reach_the_portal(platform):
    key = unique("k")
    made = platform.admin.create(TENANTS, marked(named("", spec={}), labels={key: "a"}))

    def found(selector):
        return [
            each["metadata"]["name"]
            for each in platform.api("GET", f"tenants/?labelSelector={selector}").json()["results"]
        ]

    settles_at(lambda: found(f"{key}=a"), [made["metadata"]["name"]])
    platform.admin.patch(TENANTS, made, {"metadata": {"labels": {key: "b"}}})
    settles_at(lambda: (found(f"{key}=a"), len(found(f"{key}=b"))), ([], 1))


def test_no_revocation_or_cordon_waits_behind_a_revision_that_is_too_large_for_etcd(platform):
    team = platform.team(namespaces=1)
    members = "[{'kind': 'User', 'name': f'{n}' + 'x' * 240, 'role': 'view'} for n in range(6500)]"
    # As 0.1.0 would have stored it.
    platform.sandbox.shell(
        "from tenants.declared import size; from tenants.permissions import SystemActor;"
        "from tenants.actions.revisions import revise; from django.db import transaction;"
        "size.MOST_BYTES = size.MOST_OWNERS_BYTES = 10**9;"
        f"t = Tenant.objects.get(name='{team.name}');"
        f"declared = t.declared | {{'members': {members}}};"
        "transaction.atomic(revise)(SystemActor('command'), 'changed', t, declared)"
    )
    eventually(lambda: "too large" in team.status()["message"] or "larger than" in team.status()["message"])
    assert platform.may(team.owner.username, "list", PODS, team.namespaces[0])

    team.spec = platform.api("GET", f"tenants/{team.name}/").json()["spec"]
    team.save(wait=False, owners=[user("heir")], cordoned=True)
    eventually(lambda: not platform.may(team.owner.username, "list", PODS, team.namespaces[0]))
    assert platform.admin.get(TENANTS, team.name)["spec"] == {"owners": [], "cordoned": True}
    team.save(members=None)
    assert platform.may("heir", "update", NAMESPACES, team.namespaces[0], team.namespaces[0])
