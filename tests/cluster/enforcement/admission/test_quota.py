"""How the shared quota behaves. test_counting.py checks its sums against Kubernetes' own."""

from functools import partial

import pytest

from enforcement.ledger.client import PREFIX
from tenants.cluster.errors import ConflictError
from tenants.cluster.resources import (
    CONFIG_MAPS,
    DEPLOYMENTS,
    NAMESPACES,
    PODS,
    REPLICA_SETS,
    SECRETS,
    SERVICE_ACCOUNTS,
    SERVICES,
)
from tenants.runtime.connections import connect
from tests.support.objects import (
    container,
    named,
    pod,
    quota,
    replicated,
    service,
    unique,
)
from tests.support.platform import race, refused
from tests.support.waiting import eventually, settles_at

CPU = {"cpu": "100m"}


def was_refused(platform, resource, obj):
    """Whether a controller has reported that it could not make a pod."""
    found = platform.admin.get(resource, obj["metadata"]["name"], obj["metadata"]["namespace"])
    return next(
        (
            each["message"]
            for each in found["status"].get("conditions", ())
            if each["type"] == "ReplicaFailure"
        ),
        "",
    )


@pytest.mark.parametrize(
    ("resource", "key", "build", "at_birth"),
    [
        (PODS, "pods", pod, 0),
        (SERVICES, "services", service, 0),
        (SECRETS, "secrets", named, 0),
        (CONFIG_MAPS, "configmaps", named, 2),
    ],
    ids=["pods", "services", "secrets", "configmaps"],
)
def test_usage_rises_the_one_too_many_is_refused_and_deletion_frees_it(
    platform, resource, key, build, at_birth
):
    most = at_birth + 2
    team = platform.team(quota({key: most}), namespaces=2)
    team.wait_for_usage({key: str(at_birth)})
    first, _ = (team.owner.create(resource, build(namespace)) for namespace in team.namespaces)
    assert team.used() == {key: str(most)}
    with refused(
        f"tenant {team.name}: exceeded quota: requested {key}=1, used {key}={most}, limited {key}={most}. "
        f"Ask for more at {platform.sandbox['portal']}/tenants/{team.name}/"
    ):
        team.owner.create(resource, build(team.namespaces[1]))
    team.owner.remove(resource, first)
    team.wait_for_usage({key: str(most - 1)}, seconds=20)  # sooner than an expiry would
    team.owner.create(resource, build(team.namespaces[1]))
    team.wait_until_exact()


@pytest.mark.parametrize(
    ("scope", "inside", "outside"),
    [
        ("Terminating", {"activeDeadlineSeconds": 600}, {}),
        ("NotTerminating", {}, {"activeDeadlineSeconds": 600}),
        ("BestEffort", {}, {"requests": CPU}),
        ("NotBestEffort", {"requests": CPU}, {}),
    ],
)
def test_a_scoped_limit_binds_only_the_pods_in_its_scope(platform, scope, inside, outside):
    team = platform.team(quota({"pods": 2}, scopes=[scope]), namespaces=2)
    first, _ = (team.owner.create(PODS, pod(namespace, **inside)) for namespace in team.namespaces)
    with refused(f"exceeded quota for {scope}: requested pods=1, used pods=2"):
        team.owner.create(PODS, pod(team.namespaces[1], **inside))
    team.owner.create(PODS, pod(team.namespaces[1], **outside))
    assert team.used() == {"pods": "2"}
    team.owner.remove(PODS, first)
    team.wait_for_usage({"pods": "1"}, seconds=20)
    team.owner.create(PODS, pod(team.namespaces[1], **inside))
    team.wait_until_exact()


@pytest.mark.parametrize(("sizes", "last"), [((3, 3, 0), 5), ((3, 3, 3), 6)])
def test_replica_sets_that_ask_for_more_than_ten_pods_end_at_ten(platform, sizes, last):
    team = platform.team(quota({"pods": 10}), namespaces=3)
    sets = [
        team.owner.create(REPLICA_SETS, replicated(*each))
        for each in zip(team.namespaces, "abc", sizes, strict=True)
    ]
    settles_at(lambda: len(team.pods()), sum(sizes))
    team.owner.patch(REPLICA_SETS, sets[2], {"spec": {"replicas": last}}, "scale")
    eventually(lambda: "exceeded quota" in was_refused(platform, REPLICA_SETS, sets[2]))
    settles_at(lambda: len(team.pods()), 10)
    assert team.used() == {"pods": "10"}


def test_an_invalid_pod_a_dry_run_and_a_repeat_cost_nothing(platform):
    team = platform.team(quota({"pods": 2, "cpu": 2}), namespaces=1)
    namespace, owner = team.namespaces[0], team.owner
    with refused("must be less than or equal to cpu limit"):
        owner.create(PODS, pod(namespace, requests={"cpu": "1"}, limits=CPU))
    owner.dry_run(PODS, pod(namespace, requests=CPU))
    with refused("requested cpu=3, used cpu=0, limited cpu=2"):
        owner.dry_run(PODS, pod(namespace, requests={"cpu": "3"}))
    assert team.used() == {"pods": "0", "cpu": "0"}

    twice = pod(namespace, requests=CPU)
    errors = race([partial(owner.create, PODS, twice)] * 5)
    assert errors.count(None) == 1
    assert team.used() == {"pods": "1", "cpu": "100m"}


def test_a_burst_gets_all_the_room_that_has_just_been_freed(platform):
    team = platform.team(quota({"pods": 20}), namespaces=1)
    (namespace,) = team.namespaces
    for each in [team.owner.create(PODS, pod(namespace)) for _ in range(20)]:
        team.owner.remove(PODS, each)
    team.wait_for_usage({"pods": "0"})
    team.wait_until_exact()
    errors = race([partial(team.owner.create, PODS, pod(namespace)) for _ in range(20)])
    # Racing updates of the native quota can make the API server itself give up with a conflict.
    assert [each for each in errors if each and f"tenant {team.name}" in str(each)] == []


@pytest.mark.parametrize("room_from", ["deletion", "raise"])
def test_a_pod_that_the_native_quota_would_still_refuse_holds_no_reservation(platform, sandbox, room_from):
    team = platform.team(quota({"pods": 2}), namespaces=2)
    full, other = team.namespaces
    pods = [team.owner.create(PODS, pod(full)) for _ in range(2)]
    with sandbox.frozen("controller-manager"):  # so that the native quota notices nothing
        if room_from == "deletion":
            for each in pods:
                team.owner.remove(PODS, each)
            team.wait_for_usage({"pods": "0"})
        else:
            team.save(wait=False, **quota({"pods": 4}))
            eventually(lambda: team.owner.dry_run(PODS, pod(other)))
        with refused(f"the ResourceQuota of namespace {full} has yet to see a deletion or a raise"):
            team.owner.create(PODS, pod(full))
        team.owner.create(PODS, pod(other))
    eventually(lambda: team.owner.create(PODS, pod(full)), 20)  # less than a reservation lasts
    team.wait_until_exact()


def test_a_lowered_limit_evicts_nothing_and_refuses_only_what_raises_it(platform):
    team = platform.team(quota({"services": 5, "services.nodeports": 5}), namespaces=2)
    owner, (here, there) = team.owner, team.namespaces
    exposed = [owner.create(SERVICES, service(each, kind="NodePort", ports=2)) for each in team.namespaces]
    team.save(**quota({"services": 5, "services.nodeports": 2}))
    assert team.used() == {"services": "2", "services.nodeports": "4"}
    plain = owner.create(SERVICES, service(here))
    with refused("requested services.nodeports=1, used services.nodeports=4, limited services.nodeports=2"):
        owner.patch(SERVICES, plain, {"spec": {"type": "NodePort"}})
    owner.patch(SERVICES, exposed[1], {"spec": {"selector": {"app": there}}})
    owner.patch(SERVICES, exposed[0], {"spec": {"ports": exposed[0]["spec"]["ports"][:1]}})
    team.wait_for_usage({"services.nodeports": "3"})


def test_neither_a_new_namespace_nor_an_edited_limit_pauses_the_tenant(platform, sandbox):
    team = platform.team(quota({"pods": 1}), namespaces=1)
    team.owner.create(PODS, pod(team.namespaces[0], requests=CPU))
    # With the watcher stopped nothing can be counted, so any pause would be a refusal.
    with sandbox.frozen("watcher"):
        born = team.owner.create_namespace(unique("n"))["metadata"]["name"]
        team.save(**quota({"pods": 5, "cpu": "200m"}), wait=False)
        eventually(lambda: platform.admin.get(SERVICE_ACCOUNTS, "default", born))
        eventually(lambda: platform.admin.create(PODS, pod(born, requests=CPU)))
        with refused("used cpu=200m, limited cpu=200m"):
            platform.admin.create(PODS, pod(born, requests=CPU))
    team.wait_until_ready()


def test_a_first_limit_counts_what_is_there_and_waits_for_that_alone(platform, sandbox):
    team = platform.team(quota({"secrets": 9}), namespaces=2)
    for namespace in team.namespaces:
        team.owner.create(PODS, pod(namespace))
    with sandbox.frozen("watcher"):
        team.save(**quota({"secrets": 9, "pods": 3}), wait=False)
        eventually(
            lambda: (
                "pods are being counted. A retry may work"
                in str(race([partial(team.owner.dry_run, PODS, pod(namespace))])[0])
            )
        )
        team.owner.create(SECRETS, named(namespace))
    team.wait_until_ready()
    assert team.used() == {"secrets": "1", "pods": "2"}


def test_an_adopted_namespace_brings_its_usage_even_if_the_watcher_is_late(platform, sandbox):
    team = platform.team(quota({"pods": 2, "secrets": 5}), namespaces=1)
    legacy = platform.admin.create_namespace(name := unique("legacy"))
    for _ in range(3):
        eventually(lambda: platform.admin.create(PODS, pod(name)))
    platform.admin.create(SECRETS, named(name))
    with sandbox.frozen("watcher"):
        platform.admin.patch(NAMESPACES, legacy, {"metadata": {"labels": team.label}})
        with refused("its pods are being counted"):
            team.owner.create(PODS, pod(team.namespaces[0]))
    team.wait_for_usage({"pods": "3", "secrets": "1"})
    with refused("used pods=3, limited pods=2"):
        team.owner.create(PODS, pod(team.namespaces[0]))


def test_a_moved_namespace_takes_its_usage_along(platform):
    old, new = platform.team(quota({"pods": 5}), namespaces=1), platform.team(quota({"pods": 5}))
    old.owner.create(PODS, pod(old.namespaces[0]))
    with connect(platform.sandbox["redis"]) as redis:  # or the reservation stays behind until it expires
        eventually(lambda: not any(redis.zscan_iter(f"{PREFIX}pending", f"{old.name}/*")))
    worker = platform.person("system:serviceaccount:allotment-system:allotment-worker")
    worker.patch(NAMESPACES, old.namespace(), {"metadata": {"labels": new.label}})
    new.wait_for_usage({"pods": "1"})
    old.wait_for_usage({"pods": "0"})
    eventually(lambda: not platform.may(old.owner.username, "get", PODS, old.namespaces[0]))


def test_a_cap_keeps_one_namespace_from_starving_the_rest(platform):
    team = platform.team(quota({"pods": 4, "requests.cpu": 4}), namespaces=2)
    dev, prod = team.namespaces
    team.save(namespaceOptions={"caps": {dev: {"hard": {"pods": 1}}}})
    capped = team.owner.create(DEPLOYMENTS, replicated(dev, "capped", 9, CPU))
    careless = team.owner.create(DEPLOYMENTS, replicated(prod, "careless", 9))
    eventually(
        lambda: (
            f"exceeded quota of namespace {dev}: requested pods=1, used pods=1"
            in was_refused(platform, DEPLOYMENTS, capped)
        )
    )
    eventually(
        lambda: (
            f"tenant {team.name}: failed quota: must specify requests.cpu for: app"
            in was_refused(platform, DEPLOYMENTS, careless)
        )
    )
    assert team.used() == {"pods": "1", "requests.cpu": "100m"}
    page = f"{platform.sandbox['portal']}/tenants/{team.name}/namespaces/{dev}/"
    with refused(f"limited pods=1. An owner can raise the namespace's cap at {page}"):
        team.owner.dry_run(PODS, pod(dev, requests=CPU))
    for _ in range(3):
        team.owner.create(PODS, pod(prod, requests=CPU))


def test_under_namespace_scope_each_namespace_gets_the_whole_limit(platform):
    team = platform.team(
        {"resourceQuotas": {"scope": "Namespace", "items": [{"hard": {"pods": 1}}]}}, namespaces=2
    )
    for namespace in team.namespaces:
        team.owner.create(PODS, pod(namespace))
    with refused("exceeded quota: allotment.quota-0"):
        team.owner.create(PODS, pod(team.namespaces[0]))
    settles_at(
        lambda: team.status()["quotas"],
        [{"hard": {"pods": "1"}, "used": {"pods": "2"}, "fullest": {"pods": "1"}}],
    )


def test_what_every_namespace_must_have_is_counted_but_never_refused(platform):
    bindings = "count/rolebindings.rbac.authorization.k8s.io"
    team = platform.team(
        quota({"configmaps": 1, "count/serviceaccounts": 1, "resourcequotas": 1, bindings: 2}), 3
    )
    team.wait_for_usage(
        {"configmaps": "3", "count/serviceaccounts": "3", "resourcequotas": "3", bindings: "6"}
    )
    with refused("used count/serviceaccounts=3"):
        team.owner.create(SERVICE_ACCOUNTS, named(team.namespaces[0]))


def test_a_pod_that_asks_for_8ei_breaks_no_total(platform):
    team = platform.team(quota({"pods": 9}), namespaces=1)
    namespace = team.namespaces[0]
    team.owner.create(PODS, pod(namespace, requests={"memory": "1"}))
    for huge in [team.owner.create(PODS, pod(namespace, requests={"memory": "8Ei"})) for _ in range(3)]:
        team.owner.remove(PODS, huge)
    team.save(**quota({"pods": 9, "memory": "1Gi"}))
    team.wait_for_usage({"memory": "1"})
    with refused("exceeded quota: requested memory="):
        team.owner.create(PODS, pod(namespace, requests={"memory": "8Ei"}))


def test_repeating_a_create_does_not_fill_the_native_quota(platform):
    team = platform.team(quota({"pods": 3, "configmaps": 4}), 1)
    namespace = team.namespaces[0]
    for kind, obj in ((PODS, pod(namespace, "same")), (CONFIG_MAPS, named(namespace, "same"))):
        team.owner.create(kind, obj)
        for _ in range(2):
            with pytest.raises(ConflictError, match='"same" already exists'):
                team.owner.create(kind, obj)
        if kind is PODS:
            assert team.owner.create(PODS, pod(namespace))
    # The webhook may not read config maps, so that quota is corrected afterwards: well before any expiry.
    eventually(lambda: team.owner.create(CONFIG_MAPS, named(namespace, "next")), seconds=20, interval=0.5)
    team.wait_until_exact()


def test_a_pod_with_more_resources_than_the_ledger_should_take_is_refused(platform):
    team = platform.team(quota({"pods": 3}), 1)

    def naming(count):
        halves = (range(count // 2), range(count // 2, count))
        parts = [container(f"c{half[0]}", limits={f"example.com/r{n}": 1 for n in half}) for half in halves]
        return pod(team.namespaces[0], containers=parts)

    with refused("a pod may name 100 different resources, and this names 101"):
        team.owner.create(PODS, naming(101))
    assert team.owner.create(PODS, naming(100))
