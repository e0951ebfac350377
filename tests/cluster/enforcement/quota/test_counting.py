"""Our counting against Kubernetes' own, which is the oracle throughout."""

import random
from contextlib import contextmanager, suppress

import pytest

from portal.cli.sandbox.tools import kubernetes_version
from tenants.cluster import resources as kinds
from tenants.cluster.errors import NotFoundError, RefusedError
from tenants.cluster.resources import (
    CLAIMS,
    CONFIG_MAPS,
    DEPLOYMENTS,
    DEVICE_CLAIMS,
    PODS,
    PRIORITY_CLASSES,
    RESOURCE_QUOTAS,
    RUNTIME_CLASSES,
    SECRETS,
    SERVICES,
    STORAGE_CLASSES,
    Resource,
)
from tenants.spec import quantity
from tenants.spec.errors import InvalidError, validate
from tenants.spec.quotas import QuotaItem
from tests.support.objects import (
    claim,
    container,
    named,
    pod,
    quota,
    replicated,
    service,
    unique,
)
from tests.support.platform import eventually_refused, refused
from tests.support.waiting import eventually
from worker.desired.objects import binding

CONTROLLERS = Resource("v1", "replicationcontrollers", "ReplicationController")
VOLUMES = Resource("v1", "persistentvolumes", "PersistentVolume")
MINOR = int(kubernetes_version().split(".")[1])
GOLD = "gold.storageclass.storage.k8s.io/"


def needs(minor, feature):
    return pytest.mark.skipif(minor > MINOR, reason=f"Kubernetes has {feature} from 1.{minor}")


def served(items):
    """Quotas have this scope from Kubernetes 1.33."""
    return [item for item in items if MINOR >= 33 or "VolumeAttributesClass" not in str(item)]


def selecting(scope, operator, *values):
    return {
        "scopeSelector": {
            "matchExpressions": [{"scopeName": scope, "operator": operator, "values": list(values)}]
        }
    }


def every_kind_of_limit(amount):
    def item(keys, **scopes):
        return {"hard": dict.fromkeys(keys, amount), **scopes}

    # Only where every pod states them can CPU and memory be limited.
    stated = ("pods", "cpu", "requests.cpu", "memory", "limits.cpu", "limits.memory")
    claims = ("persistentvolumeclaims", "requests.storage")
    unscoped = (
        *(
            "pods",
            "count/pods",
            "ephemeral-storage",
            "limits.ephemeral-storage",
            "hugepages-2Mi",
            "requests.example.com/gpu",
        ),
        *(
            "services",
            "services.nodeports",
            "services.loadbalancers",
            *claims,
            *(GOLD + key for key in claims),
        ),
        *(
            "secrets",
            "count/configmaps",
            "replicationcontrollers",
            "resourcequotas",
            "count/deployments.apps",
        ),
    )
    return [
        item(unscoped),
        item(stated, scopes=["NotBestEffort"]),
        item(stated, scopes=["NotBestEffort", "Terminating"]),
        *(
            item(["pods", "count/pods"], scopes=[scope])
            for scope in ("NotTerminating", "BestEffort", "CrossNamespacePodAffinity")
        ),
        *(
            item(["pods"], **selecting("PriorityClass", *each))
            for each in (("In", "high"), ("NotIn", "high"), ("Exists",), ("DoesNotExist",))
        ),
        *(
            item(claims, **selecting("VolumeAttributesClass", *each))
            for each in (("In", "fast"), ("NotIn", "fast"), ("Exists",))
        ),
    ]


class Dice(random.Random):
    def maybe(self, **fields):
        return {name: value for name, value in fields.items() if self.random() < 0.35}

    def resources(self, extras=True):
        more = (
            self.maybe(
                **{
                    "ephemeral-storage": "1500M",
                    "hugepages-2Mi": "4Mi",
                    "example.com/gpu": str(self.randint(1, 3)),
                }
            )
            if extras
            else {}
        )
        requests = {
            "cpu": self.choice(["100m", "0.25", "1", "1500u"]),
            "memory": self.choice(["64Mi", "1e6", "0.1Gi", "100m"]),
        }
        return {
            "requests": requests | more,
            "limits": {"cpu": self.choice(["2", "2500m"]), "memory": "1Gi"} | more,
        }

    def pod(self, namespace):
        best_effort, pod_level = self.random() < 0.2, self.random() < 0.2

        def one(name, **more):
            return container(name, **({} if best_effort else self.resources(extras=not pod_level)), **more)

        term = {"topologyKey": "zone", **self.choice([{}, {"namespaces": ["a"]}, {"namespaceSelector": {}}])}
        spec = self.maybe(
            activeDeadlineSeconds=600,
            priorityClassName=self.choice(["high", "low"]),
            runtimeClassName="heavy",
            affinity={
                "podAntiAffinity": {
                    "preferredDuringSchedulingIgnoredDuringExecution": [
                        {"weight": 1, "podAffinityTerm": term}
                    ]
                }
            },
        )
        if pod_level and not best_effort:
            spec["resources"] = {"requests": {"cpu": "7"}, "limits": {"cpu": "20", "memory": "9Gi"}}
        spec["containers"] = [one(f"c{number}") for number in range(self.randint(1, 2))]
        spec["initContainers"] = [
            one(f"i{number}", **self.maybe(restartPolicy="Always")) for number in range(self.randint(0, 3))
        ]
        return named(namespace, spec=spec)

    def new_object(self, namespace):
        balancer = service(
            namespace, kind="LoadBalancer", ports=2, allocateLoadBalancerNodePorts=self.random() < 0.5
        )
        classes = self.maybe(storageClassName="gold", volumeAttributesClassName=self.choice(["fast", "slow"]))
        template = replicated(namespace, unique("d"), 0)
        return self.choice(
            [(PODS, self.pod(namespace))] * 7
            + [
                (SERVICES, service(namespace, kind=self.choice(["ClusterIP", "NodePort"]), ports=3)),
                (SERVICES, balancer),
            ]
            + [(CLAIMS, claim(namespace, size=self.choice(["1Gi", "1500m", "5G"]), **classes))] * 3
            + [(SECRETS, named(namespace)), (CONFIG_MAPS, named(namespace)), (DEPLOYMENTS, template)]
            + [
                (
                    CONTROLLERS,
                    named(namespace, spec={"replicas": 0, "template": template["spec"]["template"]}),
                )
            ]
        )

    def change(self, resource, obj):
        """A patch and its subresource."""
        if resource is SERVICES:
            return {"spec": {"type": self.choice(["ClusterIP", "NodePort", "LoadBalancer"])}}, ""
        if resource is not PODS:
            return {"metadata": {"labels": {"touched": "yes"}}}, ""
        held = {
            "name": "c0",
            "image": "",
            "imageID": "",
            "ready": True,
            "restartCount": 0,
        }
        if MINOR >= 33:  # no older kubelet reports this, and no older quota reads it
            held["resources"] = {"requests": {"cpu": "1900m"}}
        return self.choice(
            [
                ({"status": {"phase": self.choice(["Succeeded", "Failed"])}}, "status"),
                ({"status": {"containerStatuses": [held]}}, "status"),
                ({"spec": {"activeDeadlineSeconds": 300}}, ""),
                (
                    {
                        "spec": {
                            "containers": [
                                {
                                    "name": "c0",
                                    "resources": {"requests": {"cpu": self.choice(["50m", "1200m"])}},
                                }
                            ]
                        }
                    },
                    "resize",
                ),
            ]
        )


@pytest.fixture(scope="module")
def classes(platform):
    platform.admin.apply(
        RUNTIME_CLASSES,
        named("", "heavy", handler="kata", overhead={"podFixed": {"cpu": "250m", "memory": "120Mi"}}),
    )
    for name in ("high", "low"):
        platform.admin.apply(PRIORITY_CLASSES, named("", name, value=1))
    platform.admin.apply(
        STORAGE_CLASSES, named("", "gold", provisioner="example.com/none", allowVolumeExpansion=True)
    )


@pytest.mark.parametrize("seed", [1, 2])
def test_after_random_work_our_usage_is_the_sum_of_the_native_quotas(platform, classes, seed):
    team = platform.team({"resourceQuotas": {"items": served(every_kind_of_limit("1P"))}}, namespaces=2)
    dice, admin, made = Dice(seed), platform.admin, []
    for _ in range(130):
        roll = dice.random()
        if roll < 0.6 or not made:
            resource, obj = dice.new_object(dice.choice(team.namespaces))
            made.append(
                (resource, eventually(lambda resource=resource, obj=obj: admin.create(resource, obj), 5))
            )
        elif roll < 0.7:
            with suppress(NotFoundError):
                admin.remove(*made.pop(dice.randrange(len(made))))
        else:
            resource, obj = dice.choice(made)
            with suppress(RefusedError):  # not every change suits every pod
                admin.patch(resource, obj, *dice.change(resource, obj), kind="strategic-merge-patch")
    # The native controller misses some updates until its next resync. A new limit makes it count now.
    team.save(resourceQuotas={"items": served(every_kind_of_limit("2P"))})
    team.wait_until_exact(60)
    readings = [text for each in team.status()["quotas"] for text in each["used"].values()]
    assert readings.count("0") < len(readings) / 8, "the dice should reach nearly every key"


@needs(33, "pods/resize")
def test_a_resize_is_held_to_the_limit_and_a_finished_pod_counts_only_as_an_object(platform):
    team, admin = platform.team(quota({"cpu": 1, "count/pods": 3}), namespaces=2), platform.admin
    first, second = (admin.create(PODS, pod(each, requests={"cpu": "400m"})) for each in team.namespaces)

    def resize(cpu):
        patch = {"spec": {"containers": [{"name": "app", "resources": {"requests": {"cpu": cpu}}}]}}
        admin.patch(PODS, first, patch, "resize", "strategic-merge-patch")

    with refused("requested cpu=300m, used cpu=800m, limited cpu=1"):
        resize("700m")
    resize("600m")
    admin.patch(PODS, second, {"status": {"phase": "Succeeded"}}, "status")
    team.wait_for_usage({"cpu": "600m", "count/pods": "2"})


def test_a_pod_stuck_on_a_lost_node_stops_counting_when_its_grace_ends(platform):
    team = platform.team(quota({"pods": 1, "count/pods": 5}), namespaces=1)
    stuck = pod(team.namespaces[0], nodeName="lost", terminationGracePeriodSeconds=1)
    stuck["metadata"]["finalizers"] = ["example.com/hold"]
    team.owner.remove(PODS, team.owner.create(PODS, stuck))
    team.wait_for_usage({"pods": "0", "count/pods": "1"}, seconds=20)


@contextmanager
def deletions_stop_halfway(platform, doomed):
    """The API server marks a pod, asks admission again, and then removes it. This refuses the second time."""
    name = doomed["metadata"]["name"]
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["DELETE"], "resources": ["pods"]}
    policy = {
        "matchConstraints": {"resourceRules": [rule | {"resourceNames": [name]}]},
        "validations": [
            {
                "expression": "!request.dryRun && !has(oldObject.metadata.deletionTimestamp)",
                "message": "halfway",
            }
        ],
    }
    binding = {"policyName": name, "validationActions": ["Deny"]}
    made = [
        (kind, platform.admin.create(kind, named("", name, spec=spec)))
        for kind, spec in ((kinds.POLICIES, policy), (kinds.POLICY_BINDINGS, binding))
    ]
    path = PODS.path(doomed["metadata"]["namespace"], name)
    eventually_refused("halfway", lambda: platform.admin.request("DELETE", path, dryRun="All"))
    yield
    for kind, obj in made:
        platform.admin.remove(kind, obj)


def test_a_pod_counts_between_its_deletion_mark_and_its_removal(platform):
    team = platform.team(quota({"cpu": 3}), namespaces=2)
    owner, (here, there) = team.owner, team.namespaces
    # On a node, or the pod collector would finish the deletion. It gives an unknown node 40 s to appear.
    placed = {"nodeName": unique("node"), "terminationGracePeriodSeconds": 0}
    doomed, witness = (owner.create(PODS, pod(here, requests={"cpu": cpu}, **placed)) for cpu in ("1", "2"))
    with deletions_stop_halfway(platform, doomed):
        with refused("halfway"):
            owner.remove(PODS, doomed)
        assert (
            owner.get(PODS, doomed["metadata"]["name"], here)["metadata"]["deletionGracePeriodSeconds"] == 0
        )
        owner.remove(PODS, witness)  # events come in order, so the mark has been seen once this is free
        team.wait_for_usage({"cpu": "1"}, seconds=10)
        with refused("requested cpu=3, used cpu=1"):
            owner.create(PODS, pod(there, requests={"cpu": "3"}))
    eventually(lambda: owner.remove(PODS, doomed))
    team.wait_for_usage({"cpu": "0"})
    owner.create(PODS, pod(there, requests={"cpu": "3"}))


def test_expanding_a_claim_is_held_to_its_class_limit(platform, classes):
    key = GOLD + "requests.storage"
    team = platform.team(quota({key: "5Gi"}), namespaces=2)
    volume = {
        "capacity": {"storage": "2Gi"},
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": "gold",
        "hostPath": {"path": "/x"},
        # Or another test's pending claim could take it first.
        "claimRef": {"namespace": team.namespaces[0], "name": "data"},
    }
    volume_name = platform.admin.create(VOLUMES, named("", spec=volume))["metadata"]["name"]
    bound = team.owner.create(
        CLAIMS, claim(team.namespaces[0], "data", size="2Gi", storageClassName="gold", volumeName=volume_name)
    )
    team.owner.create(CLAIMS, claim(team.namespaces[1], size="2Gi", storageClassName="gold"))
    eventually(
        lambda: (
            team.owner.get(CLAIMS, bound["metadata"]["name"], team.namespaces[0])["status"]["phase"]
            == "Bound"
        )
    )
    with refused(f"requested {key}=2Gi, used {key}=4Gi"):
        team.owner.patch(CLAIMS, bound, {"spec": {"resources": {"requests": {"storage": "4Gi"}}}})
    team.owner.patch(CLAIMS, bound, {"spec": {"resources": {"requests": {"storage": "3Gi"}}}})
    team.wait_until_exact()


@needs(34, "resource.k8s.io/v1")
def test_devices_are_counted_by_class(platform):
    key = "gpu.deviceclass.resource.k8s.io/devices"
    team = platform.team(quota({key: 36}), namespaces=2)

    def ask(namespace, *requests):
        listed = [{"name": f"r{number}", **each} for number, each in enumerate(requests)]
        platform.admin.create(DEVICE_CLAIMS, named(namespace, spec={"devices": {"requests": listed}}))

    either = [
        {"name": name, "deviceClassName": "gpu", "count": count} for name, count in (("a", 3), ("b", 2))
    ]
    ask(
        team.namespaces[0],
        {"exactly": {"deviceClassName": "gpu", "allocationMode": "All"}},
        {"firstAvailable": either},
    )
    with refused(f"requested {key}=2, used {key}=35"):
        ask(team.namespaces[1], {"exactly": {"deviceClassName": "gpu", "count": 2}})
    ask(team.namespaces[1], {"exactly": {"deviceClassName": "gpu"}})
    team.wait_until_exact()


def test_an_extended_resource_is_limited_whether_or_not_the_cluster_has_resource_claims(platform):
    team, gpu = platform.team(quota({"requests.example.com/gpu": 1}), namespaces=2), {"example.com/gpu": "1"}
    team.owner.create(PODS, pod(team.namespaces[0], limits=gpu))
    with refused("used requests.example.com/gpu=1"):
        team.owner.create(PODS, pod(team.namespaces[1], limits=gpu))
    assert "resourceclaims" not in str(platform.admin.get(kinds.TENANTS, team.name)["status"])


def define(platform, group):
    version = {
        "name": "v1",
        "served": True,
        "storage": True,
        "schema": {"openAPIV3Schema": {"type": "object"}},
    }
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"plural": "widgets", "kind": "Widget"},
        "versions": [version],
    }
    platform.admin.create(kinds.DEFINITIONS, named("", f"widgets.{group}", spec=spec))
    return Resource(f"{group}/v1", "widgets", "Widget")


def test_a_custom_kind_is_counted_from_when_the_cluster_has_it(platform):
    group = "counted.example.com"
    key = f"count/widgets.{group}"
    team = platform.team(quota({key: 2}), namespaces=2)
    assert team.status()["notices"] == [
        f"the cluster has no namespaced kind widgets.{group}, so none are counted"
    ]
    widgets = define(platform, group)
    team.wait_for_usage({key: "0"})
    # Native quota refuses the kind until its own discovery finds it, so these go where it has no say.
    team.save(resourceQuotas={"items": [{"hard": {key: 0}}]})
    with refused(f"exceeded quota: requested {key}=1, used {key}=0, limited {key}=0"):
        platform.admin.create(widgets, named(team.namespaces[0]))
    team.save(resourceQuotas=None)
    made = [
        eventually(lambda each=each: platform.admin.create(widgets, named(each))) for each in team.namespaces
    ]
    team.save(**quota({key: 2}))
    assert team.used() == {key: "2"}
    platform.admin.remove(widgets, made[0])
    team.wait_for_usage({key: "1"})


def test_a_kind_that_we_may_not_watch_is_reported_and_fails_closed(platform):
    widgets = define(platform, f"{unique('g')}.example.com")
    key, admin = f"count/{widgets.qualified}", platform.admin
    team = platform.team(quota({"pods": 5}), namespaces=1)
    team.save(**quota({"pods": 5, key: 5}), wait=False)
    eventually(lambda: f"adds {widgets.qualified} to the chart's countedKinds" in team.status()["message"])
    eventually(
        lambda: (
            "allotment.dev/counts-others"
            in admin.get(kinds.NAMESPACES, team.namespaces[0])["metadata"]["labels"]
        )
    )
    team.owner.create(PODS, pod(team.namespaces[0]))
    with refused(f"adds {widgets.qualified} to the chart's countedKinds"):
        admin.dry_run(widgets, named(team.namespaces[0]))

    rule = {"apiGroups": [widgets.group], "resources": [widgets.plural], "verbs": ["list", "watch"]}
    watcher = ("User", "system:serviceaccount:allotment-system:allotment-watcher")
    admin.create(kinds.CLUSTER_ROLES, named("", team.name, rules=[rule]))
    admin.create(kinds.CLUSTER_ROLE_BINDINGS, named("", **binding(team.name, [watcher])))
    team.wait_for_usage({key: "0"})


SCOPES = [
    "Terminating",
    "BestEffort",
    "NotBestEffort",
    "PriorityClass",
    "CrossNamespacePodAffinity",
    "VolumeAttributesClass",
    "Other",
]
KEYS = [
    "pods",
    "Pods",
    "cpu",
    "limits.memory",
    "ephemeral-storage",
    "hugepages-2Mi",
    "requests.storage",
    "secrets",
    "count/pods",
    "gpu",
    "a.b/c",
]
ITEMS = [
    *({"hard": {key: "1"}, "scopes": [scope]} for key in KEYS for scope in SCOPES),
    *({"hard": {key: text}} for key in KEYS for text in ("1", "0.5", "-1")),
    *(
        selecting(scope, operator, *values)
        for scope in SCOPES
        for operator in ("In", "Exists", "DoesNotExist")
        for values in ([], ["a"])
    ),
    {"scopes": ["BestEffort", "NotBestEffort"]},
    {"scopes": ["Terminating", "NotTerminating"]},
]


def test_we_refuse_the_quotas_that_the_api_server_refuses(platform):
    def accepts(attempt, *arguments):
        try:
            attempt(*arguments)
        except (RefusedError, InvalidError):
            return False
        return True

    def dry_run(item):
        platform.admin.dry_run(RESOURCE_QUOTAS, named("default", spec=item))

    assert [
        item for item in served(ITEMS) if accepts(validate, QuotaItem, item) != accepts(dry_run, item)
    ] == []


def test_we_read_and_spell_quantities_as_the_api_server_does(platform):
    numbers = ["0", "1", "1000", "1024", "1536", "0.5", ".5", "5.", "+7", "0.0001", "12345.678", "007"]
    texts = [
        number + suffix for number in numbers for suffix in ("", "n", "m", "k", "G", "Ki", "Gi", "e3", "E-2")
    ]

    def stored(values):
        hard = {f"requests.example.com/r{index}": text for index, text in enumerate(values)}
        found = platform.admin.dry_run(RESOURCE_QUOTAS, named("default", spec={"hard": hard}))["spec"]["hard"]
        return [found[key] for key in hard]

    assert list(map(quantity.parse, stored(texts))) == list(map(quantity.parse, texts))
    ours = list(map(quantity.canonical, texts))
    assert stored(ours) == ours
