"""The chart as Helm renders it. tests/operations installs and runs it."""

import re
import tomllib

import pytest
import yaml

from tenants.cluster.resources import NAMESPACES
from tenants.config import PREFIX, Config
from tests.support.chart import CHART, REQUIRED, helm, render
from tests.support.sandbox import ROOT
from worker.desired.copies import COPIER_ROLES
from worker.install.apply import cluster_objects
from worker.install.break_glass import OFF_COMMAND, ON_COMMAND
from worker.install.chart import templates
from worker.install.webhook_configurations import WEBHOOK_PORT, WEBHOOK_SERVICE

CLOSED = {"enabled": True, "apiServer": [{"ipBlock": {"cidr": "10.0.0.0/28"}}]}
EVERYTHING = {
    "clusterRoles": ["view", "true", "team:deployer"],
    "protectedNamespaceRegex": r"""^(infra|it's|"q")-\d+ <é>$""",
    "deployers": ["system:serviceaccount:argocd:controller", "o'neil&<é>%s"],
    "customRules": True,
    "countedKinds": ["secrets", "true", "certificates.cert-manager.io"],
    "countAnyKind": True,
    "objectKinds": ["true", "certificates.cert-manager.io"],
    "sourceNamespaces": ["platform-shared", "42"],
    "scheduler": {"enabled": True},
    "certManager": {"enabled": True},
    "ingress": {"enabled": True, "className": "nginx", "tlsSecret": "portal"},
    "networkPolicy": CLOSED | {"prometheus": [{"namespaceSelector": {}}]},
    "monitoring": {"enabled": True, "labels": {"release": "prometheus"}},
    "gateway": {"enabled": True, "url": "https://kube.example.test", "tlsSecret": "gateway"},
    "settings": {"ALLOTMENT_API_REQUESTS_PER_MINUTE": 1_000_000, "ALLOTMENT_OIDC_TRUST_EMAIL": True},
}


def find(objects, kind, name):
    (found,) = (obj for obj in objects if (obj["kind"], obj["metadata"]["name"]) == (kind, name))
    return found


def test_the_generated_templates_are_up_to_date():
    files = {path.name: path.read_text() for path in (CHART / "templates/generated").iterdir()}
    stale = [name for name, content in templates().items() if files.pop(name, None) != content]
    assert [*stale, *files] == [], "run `./dev chart`"


@pytest.mark.parametrize(
    ("namespace", "values"),
    [
        ("allotment-system", {}),
        ("1234", EVERYTHING),
        ("no", {"clusterRoles": [], "countedKinds": [], "objectKinds": []}),
    ],
)
def test_the_chart_holds_what_its_own_processes_expect(monkeypatch, namespace, values):
    objects = render(namespace, **values)
    (container,) = find(objects, "Deployment", "allotment-worker")["spec"]["template"]["spec"]["containers"]
    for variable in container["env"]:
        if "value" in variable:
            assert variable["name"].removeprefix(PREFIX).lower() in Config.model_fields
            monkeypatch.setenv(variable["name"], variable["value"])

    expected = [
        {"apiVersion": resource.api_version, "kind": resource.kind, **obj}
        for resource, obj in cluster_objects(Config())
        if resource is not NAMESPACES
    ]
    del find(objects, "CustomResourceDefinition", "tenants.allotment.dev")["metadata"]["annotations"]
    rendered = [obj for obj in objects if obj["kind"] in {each["kind"] for each in expected}]
    rendered = [obj for obj in rendered if "helm.sh/hook" not in obj["metadata"].get("annotations", ())]
    assert [obj for obj in expected if obj not in rendered] == [], "run `./dev chart`"
    assert len(rendered) == len(expected)
    assert find(objects, "Service", WEBHOOK_SERVICE)["spec"]["ports"][0]["port"] == WEBHOOK_PORT
    assert {obj["metadata"].get("namespace", namespace) for obj in objects} == {
        namespace,
        *values.get("sourceNamespaces", ()),
    }


def test_it_renders_the_same_every_time_and_nothing_that_changes_at_run_time():
    objects = render(**EVERYTHING)
    assert objects == render(**EVERYTHING)
    assert not {"ConfigMap", "Lease"} & {obj["kind"] for obj in objects}
    (secret,) = (obj for obj in objects if obj["kind"] == "Secret")
    assert secret.keys() == {"apiVersion", "kind", "metadata", "type"}, "Kubernetes fills it"
    assert "caBundle" not in str(objects)
    alerts = yaml.safe_load((CHART / "files/alerts.yaml").read_text())
    assert find(objects, "PrometheusRule", "allotment-alerts")["spec"] == alerts


def test_the_dashboard_is_an_optional_config_map_for_grafanas_sidecar():
    objects = render(
        monitoring={"dashboard": {"enabled": True, "annotations": {"grafana_folder": "Platform"}}}
    )
    found = find(objects, "ConfigMap", "allotment-dashboard")
    assert found["data"] == {"allotment.json": (CHART / "files/dashboard.json").read_text()}
    assert found["metadata"]["labels"]["grafana_dashboard"] == "1"
    assert found["metadata"]["annotations"] == {"grafana_folder": "Platform"}


def test_by_default_the_webhook_survives_a_drain_and_every_container_is_bounded():
    objects = render()
    webhook = find(objects, "Deployment", "allotment-webhook")["spec"]
    budget = find(objects, "PodDisruptionBudget", "allotment-webhook")["spec"]
    assert (webhook["replicas"], budget["maxUnavailable"], budget["selector"]) == (2, 1, webhook["selector"])
    pods = [obj["spec"]["template"]["spec"] for obj in objects if obj["kind"] in ("Deployment", "Job")]
    assert len(pods) == 6
    for pod in pods:
        (container,) = pod["containers"]
        assert container["resources"]["requests"].keys() == {"cpu", "memory"}
        assert container["securityContext"]["readOnlyRootFilesystem"]


def test_with_cert_manager_the_worker_cannot_write_the_secret():
    objects = render("tools", certManager={"enabled": True})
    wanted = find(objects, "Certificate", "allotment-webhook")["spec"]
    assert (wanted["secretName"], wanted["dnsNames"]) == (
        "allotment-webhook-tls",
        ["allotment-webhook.tools.svc"],
    )
    find(objects, "Issuer", wanted["issuerRef"]["name"])
    # The copier's roles are bound only inside tenants' and offered namespaces.
    bound = {obj["roleRef"]["name"] for obj in objects if "roleRef" in obj}
    assert bound.isdisjoint(COPIER_ROLES)
    roles = [obj for obj in objects if obj["metadata"]["name"] not in COPIER_ROLES]
    rules = [rule for obj in roles for rule in obj.get("rules", ()) if rule.get("resources") == ["secrets"]]
    assert {verb for rule in rules for verb in rule["verbs"]} == {"get"}


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"image": {}}, "/image/repository"),
        ({"publicUrl": "http://allotment.example.test"}, "/publicUrl"),
        ({"oidc": {}}, "/oidc/issuer"),
        ({"countedKinds": ["*"]}, "/countedKinds/0"),
        ({"objectKinds": ["secrets"]}, "objectKinds"),
        ({"webhok": {}}, "webhok"),
        ({"gateway": {"enabled": True}}, "/gateway/tlsSecret"),
        ({"networkPolicy": {"enabled": True}}, "/networkPolicy/apiServer"),
        ({"networkPolicy": CLOSED, "monitoring": {"enabled": True}}, "networkPolicy.prometheus names nobody"),
        ({"settings": {"ALLOTMENT_CLUSTER_ROLES": "admin"}}, "has a value of its own"),
        ({"settings": {"ALLOTMENT_SECRET_KEY": "plain"}}, "has a value of its own"),
    ],
)
def test_wrong_values_are_named(values, cause):
    done = helm("template", CHART, values=REQUIRED | values)
    assert (done.returncode, cause in done.stderr) == (1, True), done.stderr


def test_the_chart_and_the_setting_count_the_same_kinds_by_default():
    values = yaml.safe_load((CHART / "values.yaml").read_text())
    assert (tuple(values["countedKinds"]), values["countAnyKind"]) == (
        Config().counted_kinds,
        Config().count_any_kind,
    )


def test_the_chart_has_the_projects_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"] == project["version"]


def test_the_images_build_context_holds_all_that_the_wheel_is_made_from():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    wheel = settings["tool"]["hatch"]["build"]["targets"]["wheel"]
    needed = {*wheel["packages"], *wheel["force-include"], settings["project"]["readme"], "constraints.txt"}
    assert {f"!{name}" for name in needed} <= set(
        (ROOT / "deploy/Dockerfile.dockerignore").read_text().split()
    )


def test_the_manuals_values_are_valid():
    pages = [(ROOT / f"docs/{page}.md").read_text() for page in ("install", "oidc")]
    examples = re.findall(r"```yaml\n(.*?)```", "".join(pages), re.S)
    assert len(examples) == 5
    for values in map(yaml.safe_load, examples):
        render(**values)
        assert {
            name.removeprefix(PREFIX).lower() for name in values["settings"]
        } <= Config.model_fields.keys()


def test_the_manual_has_the_commands_that_break_glass():
    manual = (ROOT / "docs/operations.md").read_text()
    assert (OFF_COMMAND in manual, ON_COMMAND in manual) == (True, True)


def test_it_does_not_install_on_openshift():
    done = helm("template", "allotment", CHART, "--api-versions=project.openshift.io/v1", values=REQUIRED)
    assert (done.returncode, "OpenShift is not supported" in done.stderr) == (1, True)
