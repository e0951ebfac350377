import pytest

from tenants.cluster.resources import CLAIMS, NAMESPACES, STORAGE_CLASSES, VOLUMES
from tenants.labels import LEGACY_STORAGE_CLASS, NO_BACKUP, TENANT, labels_of, name_of
from tests.support.objects import claim, named, unique
from tests.support.platform import eventually_refused, refused
from tests.support.rules import marked
from tests.support.waiting import eventually, settles_at


def bound_volume(team):
    """A retained volume, and the team's claim on it."""
    spec = {
        "capacity": {"storage": "1Gi"},
        "accessModes": ["ReadWriteOnce"],
        "hostPath": {"path": "/data"},
        "storageClassName": "rules-manual",
    }
    volume = team.platform.admin.create(VOLUMES, named("", spec=spec))
    made = team.owner.create(CLAIMS, claim_on(volume, team))
    eventually(lambda: labels_of(team.platform.admin.get(VOLUMES, name_of(volume))).get(TENANT) == team.name)
    return volume, made


def claim_on(volume, team):
    return claim(team.namespaces[0], volumeName=name_of(volume), storageClassName="rules-manual")


@pytest.fixture(scope="module")
def oil(platform):
    return platform.team(namespaces=1)


@pytest.fixture(scope="module")
def gas(platform):
    return platform.team(namespaces=1)


def test_a_claim_needs_an_allowed_class(platform):
    team = platform.team({"storageClasses": {"allowed": ["slow"]}}, 1)
    namespace, reason = team.namespaces[0], 'the storage class "fast" is not allowed (allowed: slow)'
    with refused("the storage class must be set (allowed: slow)"):
        team.owner.dry_run(CLAIMS, claim(namespace))
    with refused(reason):
        team.owner.dry_run(CLAIMS, claim(namespace, storageClassName="fast"))
    with refused(reason):
        team.owner.dry_run(
            CLAIMS,
            marked(claim(namespace, storageClassName="slow"), annotations={LEGACY_STORAGE_CLASS: "fast"}),
        )
    assert team.owner.dry_run(CLAIMS, claim(namespace, storageClassName="slow"))


def test_a_class_cannot_be_slipped_onto_an_older_claim(platform):
    team = platform.team(namespaces=1)
    older = team.owner.create(CLAIMS, claim(team.namespaces[0]))
    team.save(storageClasses={"default": "slow"})
    with refused('the storage class "fast" is not allowed'):
        team.owner.patch(CLAIMS, older, {"spec": {"storageClassName": "fast"}})
    assert (
        "storageClassName"
        not in team.owner.patch(CLAIMS, older, {"metadata": {"labels": {"a": "b"}}})["spec"]
    )
    assert team.owner.patch(CLAIMS, older, {"spec": {"storageClassName": "slow"}})
    team.owner.remove(CLAIMS, older)


def test_the_tenants_default_replaces_the_clusters(platform):
    team = platform.team({"storageClasses": {"default": "slow"}}, 1)
    mark = {"storageclass.kubernetes.io/is-default-class": "true"}
    theirs = platform.admin.create(
        STORAGE_CLASSES, marked(named("", provisioner="a.test/p"), annotations=mark)
    )

    def class_in(namespace):
        return platform.admin.dry_run(CLAIMS, claim(namespace))["spec"].get("storageClassName")

    try:
        settles_at(lambda: class_in("default"), name_of(theirs))
        assert class_in(team.namespaces[0]) == "slow"
    finally:
        platform.admin.remove(STORAGE_CLASSES, theirs)
        settles_at(lambda: class_in("default"), None)


def test_a_volume_stays_with_the_tenant_that_used_it(platform, oil, gas):
    volume, first = bound_volume(oil)
    oil.owner.remove(CLAIMS, first)
    eventually(lambda: platform.admin.get(VOLUMES, name_of(volume))["status"]["phase"] == "Released")
    platform.admin.patch(VOLUMES, volume, {"spec": {"claimRef": None}})

    reason = f'the volume "{name_of(volume)}" has been used by another tenant'
    eventually_refused(reason, lambda: gas.owner.dry_run(CLAIMS, claim_on(volume, gas)))
    unbound = gas.owner.create(CLAIMS, claim(gas.namespaces[0], storageClassName="rules-none"))
    with refused(reason):
        gas.owner.patch(CLAIMS, unbound, {"spec": {"volumeName": name_of(volume)}})
    assert oil.owner.dry_run(CLAIMS, claim_on(volume, oil))


def test_a_strangers_plain_claim_leaves_a_tenants_free_volume_alone_and_gets_another(platform, oil, gas):
    admin, kind = platform.admin, unique("class")

    def volume(size, labels):
        spec = {
            "capacity": {"storage": size},
            "accessModes": ["ReadWriteOnce"],
            "hostPath": {"path": "/data"},
        }
        spec |= {"storageClassName": kind, "persistentVolumeReclaimPolicy": "Delete"}
        made = admin.create(VOLUMES, marked(named("", spec=spec), labels=labels))
        eventually(lambda: admin.get(VOLUMES, name_of(made))["status"]["phase"] == "Available")
        return made

    def volume_of(made):
        return admin.get(CLAIMS, name_of(made), made["metadata"]["namespace"])["spec"].get("volumeName")

    kept, free = volume("1Gi", oil.label), volume("2Gi", {})  # Kubernetes prefers the smaller
    theirs = gas.owner.create(CLAIMS, claim(gas.namespaces[0], storageClassName=kind))
    settles_at(lambda: volume_of(theirs), name_of(free))
    settles_at(lambda: admin.get(VOLUMES, name_of(kept))["spec"], kept["spec"])

    waiting = gas.owner.create(CLAIMS, claim(gas.namespaces[0], storageClassName=kind))
    eventually(lambda: "claimRef" in admin.get(VOLUMES, name_of(kept))["spec"])
    ours = oil.owner.create(CLAIMS, claim(oil.namespaces[0], storageClassName=kind))
    settles_at(lambda: volume_of(ours), name_of(kept))
    assert volume_of(waiting) is None
    # Replay the history only now, because the waits above can outlast a watch.
    history = admin.watch(
        VOLUMES, kept["metadata"]["resourceVersion"], fieldSelector=f"metadata.name={name_of(kept)}"
    )
    first_binding = next(obj for _, obj in history if obj["spec"].get("claimRef", {}).get("uid"))
    assert first_binding["spec"]["claimRef"]["uid"] == ours["metadata"]["uid"]
    gas.owner.remove(CLAIMS, waiting)


def test_the_backup_flag_marks_namespaces_claims_and_volumes_and_only_ours_come_off(platform, oil):
    volume, bound = bound_volume(oil)
    namespace = oil.namespaces[0]
    own = oil.owner.create(CLAIMS, marked(claim(namespace, storageClassName=""), labels={NO_BACKUP: "true"}))
    oil.save(backup=False)
    new = oil.owner.create(CLAIMS, claim(namespace, storageClassName=""))

    def excluded():
        places = [(NAMESPACES, namespace, ""), (VOLUMES, name_of(volume), "")]
        places += [(CLAIMS, name_of(each), namespace) for each in (bound, new, own)]
        return [NO_BACKUP in labels_of(platform.admin.get(*place)) for place in places]

    settles_at(excluded, [True] * 5)
    oil.save(backup=True)
    settles_at(excluded, [False] * 4 + [True])
