"""Prometheus scrapes what the chart's PodMonitor selects, and evaluates the alerts and the dashboard."""

import math
import re
import time

import pytest
import requests

from portal.cli.sandbox.home import HOST, free_port
from tenants.cluster import resources as kinds
from tests.neighbours.prometheus import ALERTS, DASHBOARD, Prometheus, promtool, selectors
from tests.support.chart import render
from tests.support.logins import portal_session
from tests.support.objects import pod, quota
from tests.support.platform import Person, eventually_refused, refused
from tests.support.sandbox import OUR_PROCESSES, ROOT
from tests.support.waiting import eventually, settles_at

pytestmark = pytest.mark.slow

# The Prometheus Operator names the job after the PodMonitor.
JOB = "allotment-system/allotment-metrics"
GATEWAY = {"enabled": True, "url": "https://kube.example.test", "tlsSecret": "gateway"}
QUERIES = [
    pytest.param(target, id=f"{panel['title']} {target['refId']}")
    for panel in DASHBOARD["panels"]
    for target in panel.get("targets", ())
]


def monitored(objects):
    """The containers that the Prometheus Operator would scrape."""
    (monitor,) = (obj["spec"] for obj in objects if obj["kind"] == "PodMonitor")
    (endpoint,) = monitor["podMetricsEndpoints"]
    return [
        container["name"]
        for template in (obj["spec"]["template"] for obj in objects if obj["kind"] == "Deployment")
        if monitor["selector"]["matchLabels"].items() <= template["metadata"]["labels"].items()
        for container in template["spec"]["containers"]
        if endpoint["port"] in [port["name"] for port in container["ports"]]
    ]


@pytest.fixture(scope="module")
def prometheus(sandbox, platform, tmp_path_factory):
    objects = render(monitoring={"enabled": True}, gateway=GATEWAY)
    token = {"authorization": {"credentials": sandbox["metrics_token"]}}
    ours = [
        {"targets": [sandbox["metrics"][name].removeprefix("http://")], "labels": {"container": name}}
        for name in monitored(objects)
    ]
    api_server = {
        "job_name": "apiserver",
        "scheme": "https",
        "scrape_interval": "10s",
        "tls_config": {"ca_file": sandbox["settings"]["ALLOTMENT_API_SERVER_CA_FILE"]},
        "static_configs": [{"targets": [platform.admin.host.removeprefix("https://")]}],
    }
    jobs = [{"job_name": JOB, "static_configs": ours} | token, api_server | token]
    (rules,) = (obj["spec"] for obj in objects if obj["kind"] == "PrometheusRule")
    with Prometheus(tmp_path_factory.mktemp("prometheus"), jobs, rules) as running:
        eventually(lambda: len(running.query("up == 1")) == len(ours) + 1)
        yield running


@pytest.fixture(scope="module")
def team(platform):
    return platform.team(quota({"pods": 5}), namespaces=1)


@pytest.fixture(scope="module")
def traffic(sandbox, platform, prometheus, team):
    """Twice, with a scrape between, because a rate needs a series that has been seen to grow."""
    through_gateway = Person(sandbox["gateway_kubeconfigs"]["admin"])
    for _ in range(2):
        team.owner.create(kinds.PODS, pod(team.namespaces[0]))
        with refused("system-node-critical"):
            team.owner.create(kinds.PODS, pod(team.namespaces[0], priorityClassName="system-node-critical"))
        assert list(through_gateway.items(kinds.PODS, team.namespaces[0]))
        portal_session(sandbox, "alice")
        asking = platform.team(quota({"pods": 1}))
        more = {"limits": {"pods": 2}, "reason": "More"}
        assert platform.api("POST", f"tenants/{asking.name}/requests/", json=more).ok
        wait_for_a_scrape(prometheus)


@pytest.fixture(scope="module")
def faults(sandbox, platform, prometheus, team, traffic):
    """Causes the failures that the alerts count. Returns the alerts that were pending without a webhook."""

    def attempt():
        team.owner.dry_run(kinds.PODS, pod(team.namespaces[0]))

    with sandbox.frozen("redis"):
        eventually_refused("retry", attempt)

    binding = platform.admin.get(kinds.CLUSTER_ROLE_BINDINGS, "allotment:worker")
    # The worker must still review Prometheus's token, or its metrics end when the cached review does.
    delegator = binding["roleRef"] | {"name": "system:auth-delegator"}
    reviewing = {"metadata": {"name": "reviewing"}, "roleRef": delegator, "subjects": binding["subjects"]}
    platform.admin.create(kinds.CLUSTER_ROLE_BINDINGS, reviewing)
    platform.admin.patch(kinds.CLUSTER_ROLE_BINDINGS, binding, {"subjects": []})
    try:
        eventually(lambda: not platform.may(binding["subjects"][0]["name"], "get", kinds.TENANTS))
        team.save(wait=False, **quota({"pods": 6}))
        eventually(lambda: prometheus.query('rate(allotment_task_seconds_count{outcome="failed"}[1m]) > 0'))
    finally:
        platform.admin.patch(kinds.CLUSTER_ROLE_BINDINGS, binding, {"subjects": binding["subjects"]})
        platform.admin.remove(kinds.CLUSTER_ROLE_BINDINGS, reviewing)

    with sandbox.frozen("webhook"):
        eventually_refused("failed calling webhook", attempt)
        pending = eventually(lambda: "AllotmentWebhookDown" in active(prometheus) and active(prometheus))
    team.wait_until_ready(90)
    return pending


def wait_for_a_scrape(prometheus):
    now = time.time()
    eventually(lambda: prometheus.query(f'min(timestamp(up{{job="{JOB}"}})) > {now}'))


def active(prometheus):
    return {alert["labels"]["alertname"] for alert in prometheus.api("alerts")["alerts"]}


def scrape(sandbox, process, token):
    headers = {"Authorization": f"Bearer {token}"}
    return requests.get(f"{sandbox['metrics'][process]}/metrics", headers=headers, timeout=30)


def test_every_process_is_scraped_and_has_metrics_of_its_own(prometheus):
    found = prometheus.query('count by (container) ({__name__=~"allotment_.+"})')
    assert {each["metric"]["container"] for each in found} == set(OUR_PROCESSES)


@pytest.mark.parametrize("process", OUR_PROCESSES)
def test_a_scrape_needs_a_token_that_may_read_metrics(sandbox, process):
    alices = Person(sandbox["kubeconfigs"]["alice"]).credentials()
    for token, status, reason in (
        ("", 401, "send a bearer token"),
        ("made-up", 401, "send a bearer token"),
        ("  é x", 401, "send a bearer token"),
        (next(iter(alices.values())).removeprefix("Bearer "), 403, "bind the ClusterRole"),
        (sandbox["metrics_token"], 200, "allotment_"),
    ):
        answer = scrape(sandbox, process, token)
        assert (answer.status_code, reason in answer.text) == (status, True), token


def test_the_alerts_load_and_a_healthy_installation_raises_none(prometheus, traffic):
    def health():
        (group,) = prometheus.api("rules")["groups"]
        return {rule["name"]: rule["health"] for rule in group["rules"]}

    settles_at(health, {rule["alert"]: "ok" for rule in ALERTS})
    # On a busy machine, a process's first few reviews are slow.
    settles_at(lambda: active(prometheus) - {"AllotmentAdmissionSlow"}, set())


@pytest.mark.parametrize("process", OUR_PROCESSES)
def test_the_metrics_follow_the_conventions_and_are_documented(sandbox, traffic, process):
    page = scrape(sandbox, process, sandbox["metrics_token"]).text
    assert promtool("check", "metrics", stdin=page) == ""
    names, manual = re.findall(r"^# TYPE (\w+)", page, re.M), (ROOT / "docs/operations.md").read_text()
    assert names
    assert [name for name in names if f"| `{name}` |" not in manual] == []


def test_the_portal_and_the_gateway_count_what_happened(sandbox, prometheus, traffic):
    def totals():
        wait_for_a_scrape(prometheus)
        series = (
            'allotment_logins_total{outcome="done"}',
            'allotment_logins_total{outcome="failed"}',
            'allotment_web_request_seconds_count{handler="api",code="401"}',
            'allotment_gateway_request_seconds_count{code="404"}',
        )
        return [float(prometheus.query(f"{each} or on () vector(0)")[0]["value"][1]) for each in series]

    before = totals()
    portal_session(sandbox, "alice")
    for path, status in (("oidc/callback/?error=access_denied", 403), ("api/v1/me/", 401)):
        assert requests.get(f"{sandbox['portal']}/{path}", timeout=30).status_code == status
    assert Person(sandbox["gateway_kubeconfigs"]["admin"]).get(kinds.PODS, "missing", "default") is None
    settles_at(totals, [each + 1 for each in before])


def test_a_watch_counts_as_an_open_request_and_not_as_a_slow_one(sandbox):
    def sample(name):
        page = scrape(sandbox, "gateway", sandbox["metrics_token"]).text
        return sum(map(float, re.findall(rf"^allotment_gateway_{name}\S* (\S+)$", page, re.M)))

    admin, before = Person(sandbox["gateway_kubeconfigs"]["admin"]), sample("request_seconds_count")
    with requests.get(
        f"{sandbox['gateway']}{kinds.PODS.path('default')}?watch=true&timeoutSeconds=3",
        headers=admin.credentials(),
        verify=sandbox["settings"]["ALLOTMENT_GATEWAY_CA_FILE"],
        stream=True,
        timeout=30,
    ) as watch:
        assert sample("open_requests") == 1
        assert (watch.status_code, watch.content) == (200, b"")
    settles_at(lambda: sample("open_requests"), 0)
    assert sample("request_seconds_count") == before


def test_a_portal_that_cannot_ask_the_api_server_serves_pages_and_no_metrics(sandbox):
    port = free_port()
    metrics_port = free_port([port])
    with sandbox.another("web", f"--port={port}", f"--metrics-port={metrics_port}", cluster_ca_file=""):
        eventually(lambda: requests.get(f"http://{HOST}:{port}/login/", timeout=30).ok)
        headers = {"Authorization": f"Bearer {sandbox['metrics_token']}"}
        answer = requests.get(f"http://{HOST}:{metrics_port}/metrics", headers=headers, timeout=30)
    assert (answer.status_code, answer.text) == (503, "the API server could not review the token\n")
    assert "ALLOTMENT_CLUSTER_CA_FILE" in sandbox.log("web")


def test_a_webhook_that_stops_answering_raises_its_alert(prometheus, faults):
    assert "AllotmentWebhookDown" in faults
    eventually(lambda: "AllotmentWebhookDown" not in active(prometheus))


@pytest.mark.parametrize("rule", ALERTS, ids=lambda rule: rule["alert"])
def test_every_metric_and_label_that_an_alert_names_is_scraped(prometheus, faults, rule):
    grouped = re.findall(r"by \(([^)]*)\)", rule["expr"])
    named = {
        *re.findall(r"\w+", " ".join(grouped)),
        *re.findall(r"\$labels\.(\w+)", str(rule["annotations"])),
    }
    for selector in selectors(rule["expr"]):
        series = eventually(lambda selector=selector: prometheus.query(selector))
        assert all(named <= each["metric"].keys() for each in series), selector


@pytest.fixture(scope="module")
def variables(prometheus, faults):
    """What Grafana puts in a query when every variable is set to All."""
    values = {"__rate_interval": "10m"}
    for variable in DASHBOARD["templating"]["list"]:
        if variable["type"] == "query":
            selector, label = re.fullmatch(r"label_values\((.+), (\w+)\)", variable["query"]).groups()
            options = prometheus.api(f"label/{label}/values", **{"match[]": substituted(selector, values)})
            assert options, variable["name"]
            values[variable["name"]] = variable.get("allValue", f"({'|'.join(options)})")
    return values


def substituted(expression, values):
    return re.sub(r"\$(\w+)", lambda found: values[found[1]], expression)


@pytest.mark.parametrize("target", QUERIES)
def test_every_query_of_the_dashboard_has_data(prometheus, variables, target):
    # Without its default, which would hide a misspelt name.
    expression = substituted(target["expr"], variables).removesuffix(" or vector(0)")

    def with_numbers():
        return [each for each in prometheus.query(expression) if math.isfinite(float(each["value"][1]))]

    legend = set(re.findall(r"\{\{(\w+)\}\}", target["legendFormat"]))
    assert all(legend <= each["metric"].keys() for each in eventually(with_numbers))


def test_the_tenant_variable_narrows_the_dashboard(prometheus, variables, team):
    (panel,) = (each for each in DASHBOARD["panels"] if each["title"] == "Fullest limits")
    expression = substituted(panel["targets"][0]["expr"], variables | {"tenant": team.name})
    settles_at(
        lambda: [
            (each["metric"]["tenant"], float(each["value"][1])) for each in prometheus.query(expression)
        ],
        [(team.name, 2 / 6)],
    )
