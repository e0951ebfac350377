import pytest

from tenants.cluster.resources import (
    CLUSTER_ROLE_BINDINGS,
    CLUSTER_ROLES,
    CONFIG_MAPS,
    DEPLOYMENTS,
    LEASES,
    LIMIT_RANGES,
    NAMESPACES,
    NETWORK_POLICIES,
    PODS,
    RESOURCE_QUOTAS,
    ROLE_BINDINGS,
)
from tenants.labels import managed_labels
from tests.support.objects import named, pod, quota, replicated, unique, user
from tests.support.platform import eventually_refused, refused
from tests.support.waiting import eventually, settles_at
from worker.desired.objects import binding


@pytest.fixture(scope="module")
def managed(platform):
    limits = {"items": [{"limits": [{"type": "Pod", "max": {"cpu": 4}}]}]}
    team = platform.team({**quota({"pods": 5}), "limitRanges": limits, "networkPolicies": {"items": [{}]}}, 1)
    # Far more than an owner has, so that RBAC is not what refuses.
    everything = binding("cluster-admin", [("User", team.owner.username)])
    platform.admin.create(ROLE_BINDINGS, named(team.namespaces[0], **everything))
    eventually(lambda: platform.may(team.owner.username, "delete", RESOURCE_QUOTAS, team.namespaces[0]))
    return team


@pytest.mark.parametrize(
    ("resource", "name", "body"),
    [
        (RESOURCE_QUOTAS, "allotment.quota-0", {"spec": {}}),
        (LIMIT_RANGES, "allotment.limits-0", {"spec": {"limits": []}}),
        (NETWORK_POLICIES, "allotment.network-0", {"spec": {"podSelector": {}}}),
        (ROLE_BINDINGS, "allotment:admin", binding("view", [("User", "friend")])),
    ],
    ids=lambda value: getattr(value, "plural", ""),
)
def test_owners_cannot_change_managed_objects_but_can_change_their_own(managed, resource, name, body):
    owner, namespace = managed.owner, managed.namespaces[0]
    ours, unlabel = named(namespace, name), {"metadata": {"labels": None}}
    with refused(f"{resource.kind} {name} is managed by Allotment"):
        owner.remove(resource, ours)
    with refused("is managed by Allotment"):
        owner.patch(resource, ours, unlabel)
    with refused("is managed by Allotment"):
        owner.request("DELETE", resource.path(namespace), fieldSelector=f"metadata.name={name}")
    with refused("are reserved"):
        owner.create(resource, named(namespace, "allotment.next", **body))

    theirs = owner.create(resource, named(namespace, **body))
    with refused("managed-by=allotment is reserved"):
        owner.patch(resource, theirs, {"metadata": {"labels": managed_labels(managed.name)}})
    owner.patch(resource, theirs, {"metadata": {"labels": {"mine": "x"}}})
    owner.remove(resource, theirs)


def test_a_cordon_freezes_people_and_service_accounts_but_not_controllers(platform):
    team = platform.team(quota({"pods": 5}), namespaces=1)
    namespace, owner = team.namespaces[0], team.owner
    robot = platform.person(f"system:serviceaccount:{namespace}:default")
    outside = platform.person("system:serviceaccount:cert-manager:controller")
    guest = platform.person("guest")
    holders = [("User", each.username) for each in (robot, outside, guest)]
    owner.create(ROLE_BINDINGS, named(namespace, **binding("edit", holders)))
    deployment = owner.create(DEPLOYMENTS, replicated(namespace, "web", 1))
    (running,) = eventually(team.pods)
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": running["metadata"]}
    attempts = [
        lambda: owner.create(PODS, pod(namespace)),
        lambda: robot.create(CONFIG_MAPS, named(namespace)),
        lambda: guest.create(CONFIG_MAPS, named(namespace)),
        lambda: owner.patch(DEPLOYMENTS, deployment, {"spec": {"replicas": 2}}, "scale"),
        lambda: owner.remove(DEPLOYMENTS, deployment),
        lambda: owner.create_namespace(unique("n")),
        lambda: owner.patch(NAMESPACES, team.namespace(), {"metadata": {"labels": {"a": "b"}}}),
        lambda: owner.remove(NAMESPACES, team.namespace()),
    ]

    team.save(cordoned=True)
    eventually_refused("cordoned", lambda: owner.dry_run(CONFIG_MAPS, named(namespace)))
    for attempt in [
        *attempts,
        lambda: owner.request(
            "POST", PODS.path(namespace, running["metadata"]["name"]) + "/eviction", eviction
        ),
    ]:
        with refused(f"tenant {team.name}: it is cordoned"):
            attempt()
    assert team.used()["pods"] == "1", "a refused pod costs nothing"
    assert robot.create(LEASES, named(namespace, spec={}))
    assert outside.create(CONFIG_MAPS, named(namespace))
    assert platform.admin.create(PODS, pod(namespace))
    platform.admin.remove(PODS, running)
    settles_at(lambda: len(team.pods()), 2)

    team.save(cordoned=None)
    for attempt in attempts:
        attempt()


def test_an_owner_who_is_also_an_operator_passes_a_cordon(platform):
    team = platform.team({"owners": [user("admin@example.com")]}, namespaces=1)
    team.save(cordoned=True)
    with refused("cordoned"):
        platform.person("admin@example.com").create(PODS, pod(team.namespaces[0]))
    assert platform.person("admin@example.com", "allotment-admins").create(PODS, pod(team.namespaces[0]))
    team.save(owners=None)


def test_a_cordon_does_not_stop_controllers_that_are_users(platform):
    everyone = {"clusterRoleName": "view", "subjects": [{"kind": "Group", "name": "system:authenticated"}]}
    team = platform.team({"additionalRoleBindings": [everyone]}, namespaces=1)
    namespace, other = team.namespaces[0], platform.team(namespaces=1)
    manager, node = (
        platform.person("eks:node-manager"),
        platform.person("system:ovn-node:a", "system:ovn-nodes"),
    )
    guests = [platform.person(each) for each in ("guest", f"system:serviceaccount:{other.namespaces[0]}:ci")]
    rules = [
        {"apiGroups": [""], "resources": ["pods/eviction"], "verbs": ["create"]},
        {"apiGroups": [""], "resources": ["pods/status"], "verbs": ["patch"]},
    ]
    role = platform.admin.create(CLUSTER_ROLES, named("", rules=rules))["metadata"]["name"]
    controllers = [("User", manager.username), ("Group", "system:ovn-nodes")]
    platform.admin.create(CLUSTER_ROLE_BINDINGS, named("", **binding(role, controllers)))
    platform.admin.create(
        ROLE_BINDINGS, named(namespace, **binding(role, [("User", each.username) for each in guests]))
    )
    running = team.owner.create(PODS, pod(namespace))

    def evict(person):
        eviction = {
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": running["metadata"]["name"]},
        }
        return person.request(
            "POST", PODS.path(namespace, running["metadata"]["name"]) + "/eviction", eviction
        )

    team.save(cordoned=True)
    eventually_refused("cordoned", lambda: team.owner.dry_run(CONFIG_MAPS, named(namespace)))
    for guest in guests:
        with refused("it is cordoned"):
            evict(guest)
    assert node.patch(
        PODS, running, {"metadata": {"annotations": {"k8s.ovn.org/pod-networks": "{}"}}}, "status"
    )
    assert evict(manager)
    settles_at(team.pods, [])
