from datetime import UTC, datetime, timedelta

import pytest

from tenants.cluster.resources import (
    CONFIG_MAPS,
    DEPLOYMENTS,
    INGRESSES,
    PODS,
    POLICIES,
    POLICY_BINDINGS,
    SERVICES,
    WORKLOADS,
)
from tenants.labels import TENANT, name_of
from tests.support.objects import named, pod, quota, replicated, service
from tests.support.platform import eventually_refused, refused
from tests.support.rules import ingress, marked, pod_of
from tests.support.waiting import eventually, settles_at

REGISTRIES = {"containerRegistries": {"allowed": ["ghcr.io"]}}
NOT_ALLOWED = 'the image "registry.example.com/app:1" on registry.example.com is not allowed'
HELD = {"finalizers": ["example.com/hold"]}


def workload(kind, namespace, image):
    spec = replicated(namespace, "app", 1)["spec"]
    spec["template"]["spec"]["containers"][0]["image"] = image
    if kind.group == "batch":
        spec["template"]["spec"]["restartPolicy"] = "Never"
        spec = {"template": spec["template"]}
    if kind.kind == "CronJob":
        spec = {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": spec}}
    return named(namespace, spec={key: value for key, value in spec.items() if key != "replicas"})


def test_a_rule_moves_from_audit_through_warn_to_enforce(platform):
    team = platform.team(REGISTRIES | {"ruleModes": {"containerRegistries": "Audit"}}, 1)
    team.owner.create(PODS, pod(team.namespaces[0]))
    assert team.owner.warnings == []
    team.save(ruleModes={"containerRegistries": "Warn"})
    team.owner.create(PODS, pod(team.namespaces[0]))
    (warning,) = team.owner.warnings
    assert NOT_ALLOWED in warning.replace('\\"', '"')
    team.save(ruleModes=None)
    with refused(NOT_ALLOWED):
        team.owner.create(PODS, pod(team.namespaces[0]))


def test_an_exception_lifts_one_rule_in_one_namespace_until_it_ends(platform):
    custom = {"name": "named", "resources": ["configmaps"], "expression": "false", "message": "no maps"}
    spec = REGISTRIES | {"podSecurity": {"level": "restricted"}, "imagePullPolicies": ["IfNotPresent"]}
    team = platform.team(spec, 2)
    lifted, other = team.namespaces
    as_root = pod_of(lifted, image="ghcr.io/app:1")
    context = {"runAsNonRoot": True, "allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
    restricted = {"securityContext": context | {"seccompProfile": {"type": "RuntimeDefault"}}}

    def lift_until(moment):
        rules = ("containerRegistries", "podSecurity", "named")
        exception = {"namespace": lifted, "reason": "moving", "until": moment.isoformat()}
        team.save(customRules=[custom], exceptions=[exception | {"rule": rule} for rule in rules])

    lift_until(datetime.now(UTC) + timedelta(days=1))
    eventually_refused("no maps", lambda: team.owner.dry_run(CONFIG_MAPS, named(other)))
    assert team.owner.dry_run(CONFIG_MAPS, named(lifted))
    assert team.owner.dry_run(PODS, pod(lifted))
    assert team.owner.dry_run(PODS, as_root)
    with refused('violates PodSecurity "baseline'):
        team.owner.dry_run(PODS, pod_of(lifted, {"hostPID": True}))
    with refused(NOT_ALLOWED):
        team.owner.dry_run(PODS, pod_of(other, **restricted))
    with refused("the pull policy Never is not allowed"):
        team.owner.dry_run(PODS, pod_of(lifted, imagePullPolicy="Never"))

    lift_until(datetime.now(UTC) + timedelta(seconds=3))
    eventually_refused(NOT_ALLOWED, lambda: team.owner.dry_run(PODS, pod_of(lifted, **restricted)))
    eventually_refused("violates PodSecurity", lambda: team.owner.dry_run(PODS, as_root))
    eventually_refused("no maps", lambda: team.owner.dry_run(CONFIG_MAPS, named(lifted)))


class TestWorkloadWarnings:
    @pytest.fixture(scope="class")
    @classmethod
    def team(cls, platform):
        return platform.team(REGISTRIES | {"nodeSelector": {"pool": "a"}}, 1)

    @pytest.mark.parametrize("kind", WORKLOADS, ids=lambda kind: kind.kind)
    def test_a_workload_whose_pods_would_be_refused_gets_a_warning(self, team, kind):
        team.owner.dry_run(kind, workload(kind, team.namespaces[0], "nginx:1"))
        (warning,) = team.owner.warnings
        assert "its pods will be refused: container app: the image" in warning
        team.owner.dry_run(kind, workload(kind, team.namespaces[0], "ghcr.io/app:1"))
        assert team.owner.warnings == []

    def test_missing_requests_get_a_warning_too(self, platform):
        team = platform.team(quota({"requests.cpu": "1"}), 1)
        team.owner.dry_run(DEPLOYMENTS, replicated(team.namespaces[0], "app", 1))
        assert "must specify requests.cpu for: app" in team.owner.warnings[0]
        team.owner.dry_run(DEPLOYMENTS, replicated(team.namespaces[0], "app", 1, {"cpu": "500m"}))
        assert team.owner.warnings == []


def test_tightened_rules_trap_nothing_that_was_already_there(platform):
    lax = {
        "podSecurity": {"level": "privileged"},
        "serviceOptions": {"externalIPs": {"allowed": ["192.0.2.1"]}},
    }
    team = platform.team(lax, 1)
    namespace = team.namespaces[0]
    olds = [
        (PODS, pod_of(namespace, {"hostPID": True, "tolerations": [{"operator": "Exists"}]})),
        (
            SERVICES,
            marked(service(namespace, kind="NodePort", externalIPs=["192.0.2.1"]), labels={"tier": "a"}),
        ),
        (INGRESSES, ingress(namespace, f"{namespace}.test", ingressClassName="public")),
    ]
    for kind, obj in olds:
        team.owner.create(kind, marked(obj, **HELD))
    closed = {"allowed": []}
    team.save(
        containerRegistries=closed,
        imagePullPolicies=[],
        priorityClasses={"default": "system-node-critical"},
        podSecurity={"level": "restricted", "requireNonRoot": True, "forbidPrivilegeEscalation": True},
        podOptions={"additionalMetadata": {"labels": {"cost": "1"}}},
        nodeSelector={"pool": "a"},
        scheduling={"schedulerName": "other", "tolerations": [], "nodeLabels": {"present": ["ssd"]}},
        serviceOptions={
            "allowedServices": {"nodePort": False},
            "externalIPs": closed,
            "forbiddenLabels": {"denied": ["tier"]},
        },
        ingressOptions={"allowedClasses": {"default": "inner"}, "allowedHostnames": closed},
        customRules=[
            {
                "name": "never",
                "resources": [kind.qualified for kind, _ in olds],
                "expression": "has(object.metadata.generateName)",
            }
        ],
    )
    eventually_refused("this breaks the rule never", lambda: team.owner.dry_run(SERVICES, service(namespace)))
    team.owner.patch(PODS, olds[0][1], {"spec": {"activeDeadlineSeconds": 3600}})
    team.owner.patch(SERVICES, olds[1][1], {"spec": {"sessionAffinity": "ClientIP"}})
    team.owner.patch(INGRESSES, olds[2][1], {"spec": ingress(host=f"{namespace}.test", path="/more")["spec"]})
    with refused('the external IP "192.0.2.2" is not allowed'):
        team.owner.patch(SERVICES, olds[1][1], {"spec": {"externalIPs": ["192.0.2.1", "192.0.2.2"]}})
    with refused("the label tier is forbidden"):
        team.owner.patch(SERVICES, olds[1][1], {"metadata": {"labels": {"tier": None}}})
    for kind, obj in olds:
        team.owner.patch(kind, obj, {"metadata": {"labels": {"more": "yes"}}})
        team.owner.remove(kind, obj)
        team.owner.patch(kind, obj, {"metadata": {"finalizers": None}})
        settles_at(lambda kind=kind, obj=obj: team.owner.get(kind, name_of(obj), namespace), None)


class TestCustomRules:
    FEW = {
        "name": "few",
        "resources": ["deployments.apps"],
        "expression": "object.spec.replicas <= 2 // cost",
    }
    NO_DEBUG = {
        "name": "no-debug",
        "resources": ["pods"],
        "expression": "!has(object.spec.ephemeralContainers)",
        "message": "no debugging",
    }
    OWNED = {"name": "owned", "resources": ["configmaps"], "expression": "object.metadata.labels.team != ''"}

    @pytest.fixture(scope="class")
    @classmethod
    def team(cls, platform):
        team = platform.team(namespaces=1)
        team.older = team.owner.create(CONFIG_MAPS, marked(named(team.namespaces[0]), **HELD))
        team.save(customRules=[cls.FEW, cls.NO_DEBUG, cls.OWNED])
        eventually_refused("owned", lambda: team.owner.dry_run(CONFIG_MAPS, named(team.namespaces[0])))
        return team

    def test_a_rule_holds_on_create_update_and_scale_in_its_tenant_alone(self, platform, team):
        reason = f"tenant {team.name}: this breaks the rule few"
        with refused(reason):
            team.owner.dry_run(DEPLOYMENTS, replicated(team.namespaces[0], "app", 3))
        assert platform.admin.dry_run(DEPLOYMENTS, replicated("default", "app", 3))
        made = team.owner.create(DEPLOYMENTS, replicated(team.namespaces[0], "app", 0))
        for subresource in ("", "scale"):
            with refused(reason):
                team.owner.patch(DEPLOYMENTS, made, {"spec": {"replicas": 3}}, subresource)
            for replicas in (1, 0):
                assert team.owner.patch(DEPLOYMENTS, made, {"spec": {"replicas": replicas}}, subresource)

    def test_a_rule_on_pods_covers_debug_containers(self, platform, team):
        made = team.owner.create(PODS, pod(team.namespaces[0]))
        with refused("no debugging"):
            patch = {"spec": {"ephemeralContainers": [{"name": "d", "image": "a"}]}}
            platform.admin.patch(PODS, made, patch, "ephemeralcontainers")

    def test_an_expression_that_errs_does_not_hold_a_finalizer(self, team):
        with refused("no such key"):
            team.owner.patch(CONFIG_MAPS, team.older, {"data": {"a": "b"}})
        assert team.owner.patch(CONFIG_MAPS, team.older, {"metadata": {"finalizers": None}})

    def test_a_valid_rule_has_no_type_checking_warnings(self, platform, team):
        policies = (POLICIES, "", f"{TENANT}={team.name}")
        settles_at(
            lambda: [each["status"].get("typeChecking") for each in platform.admin.items(*policies)], [{}] * 3
        )

    def test_warn_mode_warns(self, team):
        team.save(ruleModes={"few": "Warn"})
        eventually(lambda: team.owner.dry_run(DEPLOYMENTS, replicated(team.namespaces[0], "many", 3)))
        assert "this breaks the rule few" in team.owner.warnings[0]

    def test_mistakes_show_on_the_tenant_and_policies_leave_with_the_rule(self, platform):
        team = platform.team()
        team.save(wait=False, customRules=[self.FEW | {"expression": "object.spec.replicas <="}])
        eventually(lambda: "the custom rule few does not compile: Syntax error" in team.status()["message"])
        team.save(customRules=[self.NO_DEBUG | {"expression": "object.spec.hostPid == false"}])
        eventually(lambda: "no-debug may refuse everything: undefined field 'hostPid'" in str(team.status()))
        team.save(customRules=None)
        for kind in (POLICIES, POLICY_BINDINGS):
            assert platform.admin.items(kind, "", f"{TENANT}={team.name}") == []
