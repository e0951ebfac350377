"""What was refused, and what would be: the refusal log, the compliance scan and the preview, through REST."""

import pytest

from tenants.cluster.resources import CONFIG_MAPS, DEPLOYMENTS, INGRESSES, PODS, REPLICA_SETS, SERVICES
from tenants.manifests.tenant import manifest
from tests.support.objects import named, pod, quota, replicated, service
from tests.support.platform import refused
from tests.support.rules import ingress, pod_of
from tests.support.waiting import eventually, settles_at

REGISTRIES = {"containerRegistries": {"allowed": ["ghcr.io"]}}


def scanned(team, method, route, **options):
    def attempt():
        response = team.platform.api(method, f"tenants/{team.name}/{route}/", **options)
        assert response.status_code == 200, response.text
        return response.json()

    return eventually(attempt)


def preview(team, **fields):
    return scanned(team, "POST", "preview", json=manifest(team.name, team.spec | fields))


def limit_range(**amounts):
    return {"limitRanges": {"items": [{"limits": [{"type": "Container", **amounts}]}]}}


def findings(scan):
    return sorted((each["kind"], each["name"], each["rule"], each["isNew"]) for each in scan["findings"])


def test_refusals_and_warnings_reach_the_refusal_log_and_dry_runs_do_not(platform):
    spec = {
        "serviceOptions": {"allowedServices": {"nodePort": False}},
        "ruleModes": {"serviceOptions": "Warn"},
    }
    team = platform.team(REGISTRIES | spec, 1)
    (namespace,), me = team.namespaces, team.owner.username
    with refused("is not allowed"):
        team.owner.dry_run(PODS, pod(namespace, "dry-run"))
    for _ in range(3):
        with refused("is not allowed"):
            team.owner.create(PODS, pod(namespace, "solo"))
    team.owner.create(SERVICES, service(namespace, "door", "NodePort"))
    team.owner.create(DEPLOYMENTS, replicated(namespace, "web", 1))

    def refusal_log():
        listed = platform.api("GET", f"tenants/{team.name}/refusals/").json()["results"]
        return {
            each["name"]: (each["who"], each["rule"], each["mode"], min(each["times"], 3)) for each in listed
        }

    controller = "system:serviceaccount:kube-system:replicaset-controller"
    settles_at(
        refusal_log,
        {
            "solo": (me, "containerRegistries", "Enforce", 3),
            "door": (me, "serviceOptions", "Warn", 1),
            "web-*": (controller, "containerRegistries", "Enforce", 3),
        },
    )


def test_a_refused_operation_names_the_person_and_a_rule_on_no_kind_shows_in_the_status(platform):
    rule = {"name": "few", "resources": ["deployments"], "expression": "false"}
    team = platform.team({"namespaceOptions": {"quota": 0}, "customRules": [rule]})
    assert [each.rpartition("; ")[2] for each in team.status()["notices"]] == [
        "did you mean deployments.apps?"
    ]
    operation = platform.api("POST", f"tenants/{team.name}/namespaces/", json={"name": f"{team.name}-dev"})
    assert "exceeded quota" in platform.outcome(operation)
    listed = eventually(lambda: platform.api("GET", f"tenants/{team.name}/refusals/").json()["results"])
    assert [each["who"] for each in listed] == ["service:sandbox"]


def test_a_tenant_without_limits_has_its_pods_measured_and_a_bare_replica_set_is_scanned(platform, sandbox):
    team = platform.team(namespaces=1)
    team.owner.create(REPLICA_SETS, replicated(team.namespaces[0], "bare", 2, {"cpu": "250m"}))
    eventually(lambda: len(team.pods()) == 2)
    assert findings(preview(team, **quota({"memory": "1Gi"}))) == [("Pod", "bare-*", "resourceQuotas", True)]

    def latest():
        series = platform.api("GET", f"tenants/{team.name}/usage/").json()["series"]
        return [(each["peak"], each["limit"]) for each in series.get("requests.cpu", [])[-1:]]

    sandbox.shell(
        "from tenants.runtime.queue import Task, enqueue; enqueue(Task.SAMPLE)"
    )  # or it is 30 s away
    settles_at(latest, [("0.5", None)])


class TestScans:
    @pytest.fixture(scope="class")
    @classmethod
    def team(cls, platform):
        spec = {"imagePullPolicies": ["IfNotPresent"], "ruleModes": {"imagePullPolicies": "Audit"}}
        team = platform.team(spec | quota({"pods": 10}), 2)
        one, other = team.namespaces
        team.owner.create(DEPLOYMENTS, replicated(one, "web", 2, {"cpu": "1"}))
        solo = pod_of(other, image="ghcr.io/app:1", imagePullPolicy="Never")
        team.owner.create(PODS, solo | named(other, "solo"))
        team.owner.create(SERVICES, service(other, "door", "NodePort"))
        team.owner.create(CONFIG_MAPS, named(other))
        for namespace in team.namespaces:
            team.owner.create(INGRESSES, ingress(namespace, f"{team.name}.example.com", name="site"))
        eventually(lambda: len(team.pods()) == 3)
        return team

    def test_compliance_lists_what_breaks_todays_rules(self, team):
        scan = scanned(team, "GET", "compliance")
        assert findings(scan) == [("Pod", "solo", "imagePullPolicies", False)]
        assert (scan["scanned"], scan["namespaceCount"], scan["findings"][0]["mode"]) == (2, 2, "Audit")

    def test_a_preview_names_each_workload_once_in_the_webhooks_words_and_saves_nothing(self, platform, team):
        changes = REGISTRIES | {
            "serviceOptions": {"allowedServices": {"nodePort": False}},
            "ingressOptions": {"hostnameCollisionScope": "Tenant"},
        }
        scan = preview(team, **changes)
        assert findings(scan) == [
            ("Deployment", "web", "containerRegistries", True),
            *[("Ingress", "site", "ingressOptions", True)] * 2,
            ("Pod", "solo", "imagePullPolicies", False),
            ("Service", "door", "serviceOptions", True),
        ]
        assert "+containerRegistries:" in scan["diff"]
        assert team.owner.dry_run(PODS, pod(team.namespaces[0]))
        twin = platform.team(REGISTRIES, 1)
        with refused(next(each["message"] for each in scan["findings"] if each["name"] == "web")):
            twin.owner.dry_run(PODS, pod(twin.namespaces[0]))

    def test_what_a_default_would_fill_in_is_no_violation(self, team):
        scan = preview(
            team, nodeSelector={"pool": "a"}, podOptions={"additionalMetadata": {"labels": {"a": "b"}}}
        )
        assert [each for each in scan["findings"] if each["isNew"]] == []

    def test_a_preview_finds_what_kubernetes_itself_would_refuse(self, team):
        def new(**changes):
            found = preview(team, **changes)["findings"]
            return sorted((each["name"], each["mode"], each["message"]) for each in found if each["isNew"])

        cpu = quota({"pods": 10, "requests.cpu": 10})
        assert new(**cpu) == [("solo", "Enforce", "failed quota: must specify requests.cpu for: app")]
        assert new(**cpu, **limit_range(defaultRequest={"cpu": "1"})) == []
        assert new(**limit_range(max={"cpu": "500m"}))[-1] == (
            "web",
            "Enforce",
            "container app: the maximum cpu is 500m, and its request is 1",
        )
        for mode in ("Enforce", "Warn"):
            modes = team.spec["ruleModes"] | {"podSecurity": mode}
            found = new(podSecurity={"level": "restricted"}, ruleModes=modes)
            assert [each[:2] for each in found] == [("solo", mode), ("web", mode)]
            assert found[0][2].startswith("Pod Security restricted needs runAsNonRoot: true")

    def test_a_preview_counts_the_defaults_that_pods_would_get(self, team):
        scan = preview(team, **quota({"requests.cpu": "2500m"}), **limit_range(defaultRequest={"cpu": "1"}))
        assert [(each["used"], "defaults" in each["where"]) for each in scan["shortfalls"]] == [("3", True)]

    def test_a_preview_finds_limits_below_usage_and_says_what_it_cannot_know(self, team):
        caps = {team.namespaces[0]: {"hard": {"pods": 1}}}
        scan = preview(
            team,
            **quota({"pods": 3, "requests.cpu": "1500m", "secrets": 1}),
            namespaceOptions={"quota": 1, "caps": caps},
            customRules=[{"name": "few", "resources": ["pods"], "expression": "true"}],
        )
        assert sorted(tuple(each.values()) for each in scan["shortfalls"]) == [
            ("namespaces", "", "1", "2"),
            ("pods", f"namespace {team.namespaces[0]}", "1", "2"),
            ("requests.cpu", "", "1500m", "2"),
        ]
        assert [each.partition(",")[0] for each in scan["notEvaluated"]] == [
            "the limit on secrets",
            "the custom rule few",
        ]
