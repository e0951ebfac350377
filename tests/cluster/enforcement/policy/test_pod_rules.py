import pytest

from tenants.cluster.resources import (
    DEPLOYMENTS,
    NAMESPACES,
    NODES,
    PODS,
    PRIORITY_CLASSES,
    ROLE_BINDINGS,
    ROLES,
    RUNTIME_CLASSES,
    Resource,
)
from tests.support.objects import container, named, replicated, unique
from tests.support.platform import eventually_refused, refused
from tests.support.rules import marked, pod_of
from tests.support.waiting import eventually, settles_at

GOOD, BAD = "registry.example.com/app:1", "registry.example.com.evil.test/app:1"
SAFE = {"runAsNonRoot": True, "allowPrivilegeEscalation": False}
BINDINGS = Resource("v1", "bindings", "Binding")


def debug(team, pod, **fields):
    patch = {"spec": {"ephemeralContainers": [{"name": unique("d"), "image": GOOD} | fields]}}
    # The admin role has no right to this subresource, and rules bind every caller.
    return team.platform.admin.patch(PODS, pod, patch, "ephemeralcontainers", "strategic-merge-patch")


def set_image(team, pod, image):
    patch = [{"op": "replace", "path": "/spec/containers/0/image", "value": image}]
    return team.owner.patch(PODS, pod, patch, kind="json-patch")


class TestImages:
    @pytest.fixture(scope="class")
    @classmethod
    def team(cls, platform):
        registries = {"allowed": ["registry.example.com", "ghcr.io/acme"]}
        return platform.team({"containerRegistries": registries, "imagePullPolicies": ["IfNotPresent"]}, 1)

    @pytest.mark.parametrize(
        ("image", "twin"),
        [
            (BAD, GOOD),
            ("registry.example.com:5000/app:1", "REGISTRY.example.com/app:1"),
            ("evil.test/registry.example.com/app:1", "registry.example.com/evil.test/app:1"),
            (f"nginx@sha256:{'a' * 64}", f"registry.example.com/app@sha256:{'a' * 64}"),
            ("ghcr.io/acme-evil/app:1", "ghcr.io/acme/app:1"),
        ],
    )
    def test_a_look_alike_registry_is_refused(self, team, image, twin):
        with refused(f'tenant {team.name}: container app: the image "{image[:40]}'):
            team.owner.dry_run(PODS, pod_of(team.namespaces[0], image=image))
        assert team.owner.dry_run(PODS, pod_of(team.namespaces[0], image=twin))

    def test_a_refusal_lists_every_violation_and_says_where_to_go(self, team):
        spec = {"initContainers": [container("init", imagePullPolicy="Never")]}
        with refused("nginx:1") as caught:
            team.owner.dry_run(PODS, pod_of(team.namespaces[0], spec, image="nginx:1"))
        assert str(caught.value) == (
            f'tenant {team.name}: container app: the image "nginx:1" on docker.io is not allowed '
            "(allowed: registry.example.com, ghcr.io/acme); container init: the pull policy Never is not "
            f"allowed (allowed: IfNotPresent). See {team.platform.sandbox['portal']}/tenants/{team.name}/"
        )

    def test_an_update_or_a_debug_container_is_no_way_around(self, team):
        pod = team.owner.create(PODS, pod_of(team.namespaces[0]))
        with refused(f'the image "{BAD}"'):
            set_image(team, pod, BAD)
        with refused(f'the image "{BAD}"'):
            debug(team, pod, image=BAD)
        with refused("the pull policy Always is not allowed"):
            debug(team, pod, imagePullPolicy="Always")
        assert set_image(team, pod, "ghcr.io/acme/app:2")
        assert debug(team, pod)["spec"]["ephemeralContainers"]

    def test_service_accounts_and_controllers_are_bound_too(self, platform, team):
        namespace = team.namespaces[0]
        subject = {"kind": "ServiceAccount", "name": "default", "namespace": namespace}
        reference = {"apiGroup": ROLES.group, "kind": "ClusterRole", "name": "edit"}
        team.owner.create(ROLE_BINDINGS, named(namespace, subjects=[subject], roleRef=reference))
        robot = platform.person(f"system:serviceaccount:{namespace}:default")
        eventually(lambda: robot.dry_run(PODS, pod_of(namespace)))
        with refused(f'the image "{BAD}"'):
            robot.dry_run(PODS, pod_of(namespace, image=BAD))

        deployment = replicated(namespace, "bad", 1)
        deployment["spec"]["template"]["spec"]["containers"][0]["image"] = BAD
        team.owner.create(DEPLOYMENTS, deployment)
        eventually(
            lambda: f'the image "{BAD}"' in str(team.owner.get(DEPLOYMENTS, "bad", namespace)["status"])
        )

    def test_the_namespace_tells_what_may_be_used(self, team):
        annotations = team.owner.get(NAMESPACES, team.namespaces[0])["metadata"]["annotations"]
        assert annotations["allotment.dev/registries"] == "registry.example.com,ghcr.io/acme"


class TestClasses:
    @pytest.fixture(scope="class")
    @classmethod
    def team(cls, platform):
        admin = platform.admin
        for name, value in (("rules-usual", 7), ("rules-high", 9), ("rules-labelled", 8)):
            labels = {"for": "tenants"} if name == "rules-labelled" else {}
            admin.create(PRIORITY_CLASSES, marked(named("", name, value=value), labels=labels))
        admin.create(
            RUNTIME_CLASSES, named("", "rules-gvisor", handler="a", overhead={"podFixed": {"cpu": "1"}})
        )
        admin.create(RUNTIME_CLASSES, named("", "rules-bare", handler="b"))
        priorities = {"default": "rules-usual", "matchLabels": {"for": "tenants"}}
        return platform.team(
            {"priorityClasses": priorities, "runtimeClasses": {"default": "rules-gvisor"}}, 1
        )

    def test_defaults_come_with_what_kubernetes_derives_from_them(self, team):
        spec = team.owner.dry_run(PODS, pod_of(team.namespaces[0]))["spec"]
        assert (spec["priorityClassName"], spec["priority"]) == ("rules-usual", 7)
        assert (spec["runtimeClassName"], spec["overhead"]) == ("rules-gvisor", {"cpu": "1"})

    @pytest.mark.parametrize(
        ("field", "bad", "good", "noun"),
        [
            ("priorityClassName", "rules-high", "rules-labelled", "priority"),
            ("runtimeClassName", "rules-bare", "rules-gvisor", "runtime"),
        ],
    )
    def test_other_classes_are_refused(self, team, field, bad, good, noun):
        with refused(f'the {noun} class "{bad}" is not allowed'):
            team.owner.dry_run(PODS, pod_of(team.namespaces[0], {field: bad}))
        assert team.owner.dry_run(PODS, pod_of(team.namespaces[0], {field: good}))["spec"][field] == good

    def test_the_tenants_default_replaces_the_clusters(self, platform, team):
        theirs = platform.admin.create(PRIORITY_CLASSES, named("", value=3, globalDefault=True))
        try:
            outside = pod_of("default")
            eventually(lambda: platform.admin.dry_run(PODS, outside)["spec"]["priority"] == 3)
            spec = team.owner.dry_run(PODS, pod_of(team.namespaces[0]))["spec"]
            assert (spec["priorityClassName"], spec["priority"]) == ("rules-usual", 7)
        finally:
            platform.admin.remove(PRIORITY_CLASSES, theirs)
            eventually(lambda: platform.admin.dry_run(PODS, outside)["spec"]["priority"] == 0)


class TestSecurity:
    @pytest.fixture(scope="class")
    @classmethod
    def team(cls, platform):
        switches = ("requireNonRoot", "forbidPrivilegeEscalation", "forbidAddedCapabilities")
        return platform.team({"podSecurity": {"level": "baseline"} | dict.fromkeys(switches, True)}, 1)

    @pytest.mark.parametrize(
        ("context", "reason"),
        [
            ({"runAsNonRoot": False}, "it may run as root"),
            ({"runAsUser": 0}, "it may run as root"),
            ({"allowPrivilegeEscalation": True}, "privilege escalation is not allowed"),
            ({"capabilities": {"add": ["CHOWN"]}}, "adding the capability CHOWN is not allowed"),
            ({"seccompProfile": {"type": "Unconfined"}}, 'violates PodSecurity "baseline:latest"'),
        ],
    )
    def test_each_switch_holds_for_new_pods_and_debug_containers(self, team, context, reason):
        with refused(reason):
            team.owner.dry_run(PODS, pod_of(team.namespaces[0], securityContext=SAFE | context))
        pod = team.owner.create(PODS, pod_of(team.namespaces[0], securityContext=SAFE))
        with refused(reason):
            debug(team, pod, securityContext=SAFE | context)
        assert debug(team, pod, securityContext=SAFE)

    @pytest.mark.parametrize("subresource", ["", "status", "finalize"])
    def test_the_level_cannot_be_lowered_on_the_namespace(self, platform, team, subresource):
        name = team.namespaces[0]
        rule = {
            "apiGroups": [""],
            "resources": ["namespaces/status", "namespaces/finalize"],
            "verbs": ["update"],
        }
        platform.admin.apply(ROLES, named(name, "parts", rules=[rule]))
        subject = {"kind": "User", "name": team.owner.username}
        reference = {"apiGroup": ROLES.group, "kind": "Role", "name": "parts"}
        platform.admin.apply(ROLE_BINDINGS, named(name, "parts", subjects=[subject], roleRef=reference))

        def label(key, value):
            namespace = team.owner.get(NAMESPACES, name)
            namespace["metadata"]["labels"][key] = value
            return team.owner.replace(NAMESPACES, namespace, subresource)

        eventually(lambda: label("colour", unique("c")))
        with refused("pod-security.kubernetes.io/enforce"):
            label("pod-security.kubernetes.io/enforce", "privileged")


class TestPlacement:
    @pytest.fixture(scope="class")
    @classmethod
    def team(cls, platform):
        scheduling = {
            "schedulerName": "packer",
            "tolerations": [{"key": "pool", "value": "oil", "effect": "NoSchedule"}],
            "nodeLabels": {"absent": ["gpu"], "preferPresent": ["ssd"]},
            "topologySpread": [{"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "ScheduleAnyway"}],
        }
        return platform.team({"nodeSelector": {"pool": "oil"}, "scheduling": scheduling}, 1)

    def test_a_pod_is_given_its_placement_once(self, team):
        given = marked(pod_of(team.namespaces[0], {"nodeSelector": {"os": "linux"}}), labels={"app": "a"})
        spec = team.owner.dry_run(PODS, given)["spec"]
        assert spec["nodeSelector"] == {"os": "linux", "pool": "oil"}
        assert spec["schedulerName"] == "packer"
        assert {"key": "pool", "value": "oil", "effect": "NoSchedule"} in spec["tolerations"]
        assert spec["topologySpreadConstraints"][0]["labelSelector"] == {"matchLabels": {"app": "a"}}
        required = spec["affinity"]["nodeAffinity"]["requiredDuringSchedulingIgnoredDuringExecution"]
        assert required["nodeSelectorTerms"] == [
            {"matchExpressions": [{"key": "gpu", "operator": "DoesNotExist"}]}
        ]
        assert team.owner.dry_run(PODS, given | {"spec": spec})["spec"] == spec

    @pytest.mark.parametrize(
        ("spec", "twin", "reason"),
        [
            (
                {"nodeSelector": {"pool": "gas"}},
                {"nodeSelector": {"pool": "oil"}},
                'pool must be "oil", not "gas"',
            ),
            ({"nodeName": "n1"}, {}, "nodeName is not allowed"),
            ({"schedulerName": "mine"}, {"schedulerName": "packer"}, 'the scheduler "mine" is not allowed'),
            (
                {"tolerations": [{"operator": "Exists"}]},
                {"tolerations": [{"key": "node.kubernetes.io/not-ready", "operator": "Exists"}]},
                "the toleration *:* is not allowed",
            ),
        ],
    )
    def test_other_placements_are_refused(self, team, spec, twin, reason):
        with refused(reason):
            team.owner.dry_run(PODS, pod_of(team.namespaces[0], spec))
        assert team.owner.dry_run(PODS, pod_of(team.namespaces[0], twin))

    def test_a_toleration_cannot_be_added_later(self, team):
        pod = team.owner.create(PODS, pod_of(team.namespaces[0]))

        def add(toleration):
            patch = [{"op": "add", "path": "/spec/tolerations/-", "value": toleration}]
            return team.owner.patch(PODS, pod, patch, kind="json-patch")

        with refused("the toleration pool=gas:* is not allowed"):
            add({"key": "pool", "value": "gas"})
        assert add({"key": "node.kubernetes.io/memory-pressure", "operator": "Exists"})

    @pytest.fixture(scope="class")
    @classmethod
    def nodes(cls, platform):
        made = {
            pool: platform.admin.create(NODES, marked(named(""), labels={"pool": pool}))
            for pool in ("oil", "gas")
        }
        yield {pool: node["metadata"]["name"] for pool, node in made.items()}
        for node in made.values():
            platform.admin.remove(NODES, node)

    @pytest.mark.parametrize("by_subresource", [True, False])
    def test_a_binding_cannot_leave_the_tenants_nodes(self, platform, team, nodes, by_subresource):
        pod = team.owner.create(PODS, pod_of(team.namespaces[0]))
        namespace, name = team.namespaces[0], pod["metadata"]["name"]
        path = f"{PODS.path(namespace, name)}/binding" if by_subresource else BINDINGS.path(namespace)

        def bind(pool):
            return platform.admin.request("POST", path, named(namespace, name, target={"name": nodes[pool]}))

        with refused(f'the node "{nodes["gas"]}" is not allowed (allowed: nodes labelled pool=oil)'):
            bind("gas")
        bind("oil")
        assert set_image(team, pod, "registry.example.com/app:2")["spec"]["nodeName"] == nodes["oil"]

    def test_a_binding_cannot_ignore_a_taint(self, platform, nodes):
        team = platform.team({"scheduling": {"tolerations": []}}, 1)
        namespace = team.namespaces[0]
        name = team.owner.create(PODS, pod_of(namespace))["metadata"]["name"]
        kept = platform.admin.create(
            NODES, named("", spec={"taints": [{"key": "gas", "effect": "NoSchedule"}]})
        )

        def bind(node, **query):
            body = named(namespace, name, target={"name": node})
            return platform.admin.request("POST", f"{PODS.path(namespace, name)}/binding", body, **query)

        eventually_refused(
            "has the taint gas:NoSchedule", lambda: bind(kept["metadata"]["name"], dryRun="All")
        )
        platform.admin.remove(NODES, kept)
        bind(nodes["oil"])
        assert team.owner.get(PODS, name, namespace)["spec"]["nodeName"] == nodes["oil"]

    def test_a_daemon_set_still_gets_its_pods(self, team, nodes):
        daemons = replicated(team.namespaces[0], "agent", 1)
        del daemons["spec"]["replicas"]
        daemons["spec"]["template"]["spec"]["nodeSelector"] = {"pool": "oil"}
        daemons["spec"]["template"]["spec"]["tolerations"] = [
            {"key": "node.kubernetes.io/not-ready", "operator": "Exists"}
        ]
        team.owner.create(Resource("apps/v1", "daemonsets", "DaemonSet"), daemons)
        (pod,) = eventually(lambda: team.owner.items(PODS, team.namespaces[0], "app=agent"))
        assert nodes["oil"] in str(pod["spec"]["affinity"])
        assert "gpu" in str(pod["spec"]["affinity"])

    def test_the_namespaces_selector_is_replaced_whole(self, platform):
        team = platform.team({"nodeSelector": {"a": "1", "b": "2"}}, 1)
        team.save(nodeSelector={"c": "3"})
        annotations = team.owner.get(NAMESPACES, team.namespaces[0])["metadata"]["annotations"]
        assert annotations["scheduler.alpha.kubernetes.io/node-selector"] == "c=3"


def test_pod_metadata_reaches_old_and_new_pods_and_leaves_again(platform):
    team = platform.team(namespaces=1)
    namespace = team.namespaces[0]
    old = team.owner.create(PODS, marked(pod_of(namespace), labels={"app": "mine"}))
    team.save(podOptions={"additionalMetadata": {"labels": {"cost": "42"}, "annotations": {"desk": "a b"}}})
    new = team.owner.create(PODS, marked(pod_of(namespace), labels={"app": "mine"}))

    def metadata(part):
        return [
            team.owner.get(PODS, each["metadata"]["name"], namespace)["metadata"].get(part)
            for each in (old, new)
        ]

    assert metadata("labels") == [{"app": "mine", "cost": "42"}] * 2
    assert [each["desk"] for each in metadata("annotations")] == ["a b"] * 2
    with refused('the label cost must be "42", not "0"'):
        team.owner.dry_run(PODS, marked(pod_of(namespace), labels={"cost": "0"}))
    with refused('the label cost must be "42", not "0"'):
        team.owner.patch(PODS, old, {"metadata": {"labels": {"cost": "0"}}})
    assert (
        team.owner.patch(PODS, old, {"metadata": {"labels": {"cost": None}}})["metadata"]["labels"]["cost"]
        == "42"
    )

    team.save(podOptions=None)
    settles_at(lambda: (metadata("labels"), metadata("annotations")), ([{"app": "mine"}] * 2, [None] * 2))
