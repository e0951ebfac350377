"""Who may read the metrics, which name every tenant and its usage."""

import re

import pytest

from tenants.cluster import resources as kinds
from tests.support.chart import PORTAL, render
from tests.support.platform import Person
from tests.support.sandbox import OUR_PROCESSES
from tests.support.site import NAMESPACE
from tests.support.waiting import eventually


@pytest.mark.parametrize("process", OUR_PROCESSES)
def test_a_tenants_pod_gets_the_probes_and_no_metrics(site, team, process):
    pod = site.node.pods(process)[0]
    for token, status, reason in (
        ("", 401, b"send a bearer token"),
        ("made-up", 401, b"send a bearer token"),
        (
            site.node.token("default", team.namespaces[0]),
            403,
            b"bind the ClusterRole allotment:metrics-reader",
        ),
    ):
        answer = pod.get("metrics", "/metrics", token)
        assert (answer.status, reason in answer.data, b"allotment_" in answer.data) == (status, True, False)
    port = pod.container["livenessProbe"]["httpGet"]["port"]
    assert [pod.get(port, path).data for path in ("/health", "/ready")] == [b"ok\n"] * 2
    assert b"allotment_" in pod.get("metrics", "/metrics", site.metrics_token).data


def test_the_charts_monitor_gets_a_token_that_reads_the_metrics(site, team):
    rendered = {obj["kind"]: obj for obj in render(NAMESPACE, monitoring={"enabled": True})}
    (endpoint,) = rendered["PodMonitor"]["spec"]["podMetricsEndpoints"]
    source = endpoint["authorization"]["credentials"]
    site.admin.create(kinds.SECRETS, rendered["Secret"])
    token = eventually(lambda: site.node.secret(source["name"])[source["key"]])
    pages = [pod.get(endpoint["port"], "/metrics", token) for pod in site.node.pods(*OUR_PROCESSES)]
    assert {page.status for page in pages} == {200}
    assert any(team.name.encode() in page.data for page in pages)


def test_the_monitors_account_may_do_nothing_else(site):
    def rights(account):
        path = "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews"
        who = Person(str(site.node.kubeconfig(account)))
        found = who.request("POST", path, {"spec": {"namespace": NAMESPACE}})["status"]
        return found["resourceRules"] + found["nonResourceRules"]

    anyones = rights("default")
    assert [rule for rule in rights("allotment-metrics") if rule not in anyones] == [
        {"verbs": ["get"], "nonResourceURLs": ["/metrics"]}
    ]


def test_scrapes_share_a_cached_token_review(site):
    def reviews():
        counts = re.findall(r'^apiserver_request_total\{.*"tokenreviews".*\} (\d+)$', metrics(), re.M)
        return sum(map(int, counts))

    def metrics():
        return site.kubectl("get", "--raw=/metrics")

    pod, token, before = site.node.pods("worker")[0], site.node.token("allotment-metrics"), reviews()
    assert [pod.get("metrics", "/metrics", token).status for _ in range(10)] == [200] * 10
    assert reviews() - before in (1, 2), "the cache may have lapsed once"


def test_the_public_ports_name_no_tenant_to_a_stranger(site, team):
    gateway = site.node.pods("gateway")[0]
    for path in ("/metrics", "/api/v1/namespaces", "/apis/allotment.dev/v1/tenants"):
        answer = gateway.get("https", path)
        assert (answer.status in (401, 403), team.name.encode() in answer.data) == (True, False), path
    for path in ("tenants/", "dashboard/", f"tenants/{team.name}/usage/"):
        answer = site.session().get(f"https://{PORTAL}/api/v1/{path}")
        assert (answer.status_code, team.name in answer.text) == (401, False), path
