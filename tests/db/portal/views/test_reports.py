"""The dashboard, usage history, the kubeconfig and the API's description."""

import csv
from datetime import UTC, datetime, timedelta
from importlib import import_module

import pytest
import yaml
from django.apps import apps
from django.core.management import call_command
from django.utils import timezone

from portal.status.gauges import Gauge
from tenants.models import Namespace, Tenant, UsageSample
from tenants.runtime import heartbeats
from tests.support.html import form_values
from tests.support.ledger import store_pods
from tests.support.objects import quota, user
from tests.support.routes import ROUTES
from worker.sync.samples import DAY, FINEST, HOUR, floor_to, record_capacity, record_usage, thin_samples


def report(tenant, **condition):
    """As the mirror would."""
    condition = {"type": "Ready", "status": "True", "reason": "InForce"} | condition
    quotas = [{"hard": tenant.spec.resource_quotas.items[0].hard}]
    tenant.note(
        status={"observedRevision": str(tenant.revision), "conditions": [condition], "quotas": quotas}
    )


def test_the_dashboard_lists_the_failing_and_the_nearly_full(api, admin, make_tenant, redis):
    for name, used in {"calm": 7, "near": 8, "full": 10, "past": 11, "banned": 0}.items():
        report(make_tenant(name, quota({"pods": 0 if name == "banned" else 10})))
        store_pods(redis, name, used)
    report(make_tenant("sick", quota({"pods": 10})), status="False", reason="Failed", message="no such role")
    found = api(admin)("GET", "dashboard/").json()["attention"]
    assert [(each["tenant"], each["level"], each["message"]) for each in found] == [
        ("full", "error", "at a limit: Pods 10 of 10"),
        ("past", "error", "over a limit: Pods 11 of 10"),
        ("sick", "error", "no such role"),
        ("near", "warning", "near a limit: Pods 8 of 10"),
    ]


def test_quota_handed_out_stands_against_the_schedulable_nodes(api, admin, owner, oil, make_tenant):
    each = {"resourceQuotas": {"scope": "Namespace", "items": [{"hard": {"cpu": "500m"}}]}}
    make_tenant("gas", each | {"namespaceOptions": {"quota": 4}})
    make_tenant("coal", {})
    node = {"status": {"allocatable": {"cpu": "3500m", "memory": "8Gi", "pods": "110"}}}
    record_capacity([node, node, node | {"spec": {"unschedulable": True}}])
    cpu = api(admin)("GET", "dashboard/").json()["allocations"][0]
    expected = {
        "resource": "requests.cpu",
        "handedOut": "10",
        "guaranteed": "0",
        "capacity": "7",
        "unlimited": 1,
    }
    assert cpu == expected
    # A limit under another is no more to hand out, and a guarantee inside another counts once.
    for name, parent, cores in (("rig", "oil", "5"), ("drill", "rig", "3"), ("pump", "oil", "2")):
        amounts = {"items": [{"hard": {"cpu": "8"}}], "guaranteed": {"cpu": cores}}
        make_tenant(name, {"parent": parent, "resourceQuotas": amounts})
    assert api(admin)("GET", "dashboard/").json()["allocations"][0] == expected | {"guaranteed": "7"}
    assert api(owner)("GET", "dashboard/").json()["allocations"] == []


def test_health_names_who_is_silent_and_what_waits(api, pages, admin, oil, make_tenant):
    applying = {"status": "False", "reason": "Applying", "message": "waiting for the webhook"}
    report(make_tenant("gas", quota({"pods": 1})), **applying)
    for process in ("worker", "cluster", "webhook"):
        heartbeats.beat(process, "one")
    health = {each["name"]: each for each in api(admin)("GET", "dashboard/").json()["health"]}
    assert [name for name in health if not health[name]["healthy"]] == ["watcher"]
    assert "the oldest change for" in health["worker"]["behind"]
    assert (health["watcher"]["behind"], health["webhook"]["behind"]) == ("1 tenant", "1 tenant")
    assert "watcher is not running" in pages(admin).get("/tenants/").text


@pytest.mark.parametrize(("alive", "cluster"), [("watcher", None), ("worker", False)])
def test_the_cluster_is_called_down_only_by_a_worker_that_has_asked_it(api, admin, alive, cluster):
    heartbeats.beat(alive, "one")
    health = {each["name"]: each["healthy"] for each in api(admin)("GET", "dashboard/").json()["health"]}
    assert health["cluster"] is cluster


def test_the_banner_is_sent_when_it_has_changed_and_never_to_a_stranger(client, pages, owner):
    shown = {"outage": "Allotment's worker is not running", "unchecked": "False"}
    assert pages(owner).get("/banners/", shown).status_code == 204
    assert "worker is not running" in pages(owner).get("/banners/", shown | {"outage": ""}).text
    lapsed = client.get("/banners/", headers={"HX-Request": "true"})
    assert (lapsed.status_code, "HX-Refresh" in lapsed) == (204, False)


def test_a_sample_keeps_the_peak_and_has_nothing_for_what_was_not_counted(oil):
    now = timezone.now()
    record_usage(now)
    Namespace.objects.all().delete()
    record_usage(now)
    assert UsageSample.objects.get().readings == {"namespaces": [1000, None]}


@pytest.mark.parametrize("limits", [("5", "50"), ("50", "5")])
def test_of_two_limits_on_the_same_thing_the_history_has_the_one_that_binds(make_tenant, limits):
    items = [{"hard": {"pods": each}} for each in limits]
    tenant = make_tenant("gas", {"resourceQuotas": {"scope": "Namespace", "items": items}})
    report(tenant)
    status = Tenant.objects.get().status | {"quotas": [each | {"fullest": {"pods": "5"}} for each in items]}
    Tenant.objects.update(status=status)
    record_usage(timezone.now())
    assert UsageSample.objects.get().readings["pods (in the fullest namespace)"] == [5000, 5000]


def test_under_scope_namespace_the_total_and_the_fullest_namespace_are_told_apart(pages, admin, make_tenant):
    tenant = make_tenant("gas", {"resourceQuotas": {"scope": "Namespace", "items": [{"hard": {"pods": 5}}]}})
    tenant.samples.create(
        at=timezone.now() - timedelta(hours=2), seconds=FINEST, readings={"pods": [2000, 5000]}
    )
    import_module("tenants.migrations.0008_label_the_fullest_namespace").label(apps, None)
    report(tenant)
    quotas = [{"used": {"pods": "7"}, "fullest": {"pods": "4"}}]
    Tenant.objects.update(status=Tenant.objects.get().status | {"quotas": quotas})
    record_usage(timezone.now())
    rows = csv.DictReader(pages(admin).get("/tenants/gas/usage/csv/").text.splitlines())
    assert [(row["resource"], row["peak"], row["limit"]) for row in rows][1:] == [
        ("pods", "7", ""),
        ("pods (in the fullest namespace)", "2", "5"),
        ("pods (in the fullest namespace)", "4", "5"),
    ]
    assert "<small>In the fullest namespace</small>" in pages(admin).get("/tenants/gas/usage/").text


def test_a_tenant_without_limits_shows_what_its_pods_were_measured_to_use(pages, admin, make_tenant):
    tenant = make_tenant("gas", {})
    record_usage(timezone.now(), {tenant.pk: {"pods": 2000, "requests.cpu": 500, "requests.memory": 0}})
    gauges = pages(admin).get("/tenants/gas/").context["gauges"]
    assert [each.reading for each in gauges[1:]] == ["2", "0.5", "0"]


def test_a_young_tenants_chart_fills_its_box_and_has_its_values(pages, owner, oil):
    at = floor_to(timezone.now() - timedelta(minutes=1), FINEST)
    oil.samples.create(at=at, seconds=2 * FINEST, readings={"pods": [3000, 10000]})
    (chart,) = pages(owner).get("/tenants/oil/usage/?period=year").context["charts"]
    assert (chart.used[:6], chart.used[-7:]) == ("M0.00 ", "H600.00")
    assert set(chart.columns) == {f"{at:%-d %b, %H:%M} UTC: 3 of 10"}


def test_thinning_keeps_peaks_and_gaps(oil):
    now = datetime(2030, 6, 1, 12, tzinfo=UTC)
    hours = {0: 1, 72: 2, 72.25: 5, 72.5: 3, 75: 4, 24 * 40: 6, 24 * 40 + 3: 7, 24 * 500: 8}
    for ago, used in hours.items():
        oil.samples.create(at=now - timedelta(hours=ago), seconds=FINEST, readings={"pods": [used, 10]})
    for _ in range(2):
        thin_samples(now)
    kept = [
        ((now - each.at) / timedelta(hours=1), each.seconds, each.readings["pods"][0])
        for each in oil.samples.all()
    ]
    assert kept == [(24 * 40 + 12, DAY, 7), (75, HOUR, 4), (73, HOUR, 5), (72, HOUR, 2), (0, FINEST, 1)]


def test_a_gap_is_a_gap_in_the_chart_and_the_export(pages, api, owner, oil):
    start = floor_to(timezone.now() - timedelta(hours=9), HOUR)
    for hour in (0, 1, 5):
        readings = {"requests.cpu": [1500, 8000], "=cmd|x": [0, None]}
        oil.samples.create(at=start + timedelta(hours=hour), seconds=HOUR, readings=readings)
    chart = pages(owner).get("/tenants/oil/usage/?period=day").context["charts"][1]
    assert (chart.used.count("M"), chart.limit.count("M"), chart.peak.reading) == (2, 2, "1.5 of 8")
    assert (chart.columns[0].endswith("1.5 of 8"), chart.columns[22]) == (True, "Not measured")
    rows = list(
        csv.DictReader(api(owner)("GET", "tenants/oil/usage/csv/", Accept="text/csv").text.splitlines())
    )
    assert [(row["resource"], row["peak"], row["limit"]) for row in rows] == [("'=cmd|x", "0", "")] * 3 + [
        ("requests.cpu", "1.5", "8")
    ] * 3


def test_the_kubeconfig_trusts_the_authority_of_the_server_that_it_names(api, owner, configure, tmp_path):
    def cluster():
        return yaml.safe_load(api(owner)("GET", "kubeconfig/").text)["clusters"][0]["cluster"]

    for name in ("api", "gateway"):
        (tmp_path / name).write_text(name)
    configure(api_server_url="https://api.test", api_server_ca_file=tmp_path / "api")
    assert cluster() == {"server": "https://api.test", "certificate-authority-data": "YXBp"}
    configure(gateway_url="https://gateway.test")
    assert cluster() == {"server": "https://gateway.test"}
    configure(gateway_ca_file=tmp_path / "gateway")
    assert cluster() == {"server": "https://gateway.test", "certificate-authority-data": "Z2F0ZXdheQ=="}


def test_the_kubeconfig_has_the_namespaces_in_which_one_has_a_role(
    api, admin, owner, member, oil, make_tenant, configure
):
    assert "ALLOTMENT_API_SERVER_URL" in api(owner)("GET", "kubeconfig/").text
    configure(api_server_url="https://cluster.example.com", cluster_name="EU West")
    Namespace.objects.create(tenant=oil, name="oil-prod", uid="uid-2", created_at=oil.created_at)
    bound = [{"clusterRoleName": "view", "subjects": [user(str(admin))]}]

    def contexts(who):
        return [each["name"] for each in yaml.safe_load(api(who)("GET", "kubeconfig/").text)["contexts"]]

    assert contexts(admin) == ["eu-west"]
    members = [oil.declared["members"][0] | {"namespaces": ["oil-dev"]}]
    make_tenant("oil", oil.declared | {"members": members, "additionalRoleBindings": bound})
    assert contexts(owner) == contexts(admin) == ["eu-west/oil-dev", "eu-west/oil-prod", "eu-west"]
    assert contexts(member) == ["eu-west/oil-dev", "eu-west"]


@pytest.mark.parametrize("path", ["tenants", "plans", "teams", "people"])
def test_a_list_is_paged(api, admin, make_tenant, path):
    call = api(admin)
    for name in ("a", "b", "c"):
        call("PUT", f"plans/x{name}x/", {"name": f"x{name}x"})
        call("PUT", f"teams/x{name}x/", {"name": f"x{name}x", "members": [f"x{name}x"]})
        make_tenant(f"x{name}x", {})
    first = call("GET", f"{path}/?pageSize=2").json()
    second = call("GET", first["next"].partition("/api/v1/")[2]).json()
    assert (len(first["results"] + second["results"]), second["next"]) == (first["count"], None)
    assert call("GET", f"{path}/?q=xbx").json()["count"] == 1


def test_the_description_is_valid_openapi_and_has_every_operation(client, tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", file=tmp_path / "openapi.yaml")
    paths = client.get("/api/v1/schema/").json()["paths"]
    routed = (
        methods or {} for name, methods in ROUTES.items() if name.startswith("api:") and name != "api:schema"
    )
    assert sum(map(len, paths.values())) == sum(len(methods.keys() - {"?"}) for methods in routed)


@pytest.mark.parametrize(("used", "level"), [(0, "fine"), (1000, "full")])
def test_a_ban_is_no_alarm_while_it_is_kept(used, level):
    assert Gauge.of("services.loadbalancers", used, 0).level == level


def test_the_list_of_tenants_filters_by_plan_and_says_when_nothing_matches(
    pages, api, admin, oil, make_tenant
):
    api(admin)("PUT", "plans/small/", {"name": "small"})
    make_tenant("gas", {"plan": "small"})
    page = pages(admin).get("/tenants/?plan=small")
    assert ([each.name for each in page.context["page"]], form_values(page)["plan"]) == (["gas"], ["small"])
    assert "Nothing matches" in pages(admin).get("/tenants/?source=manifest").text


def test_a_part_that_asks_the_cluster_holds_no_thread_during_an_outage(pages, owner, oil, monkeypatch):
    monkeypatch.setattr(
        "portal.common.waiting.wait_for_completion", lambda *_: pytest.fail("it waited for a silent worker")
    )
    assert "has not answered yet" in pages(owner).get("/tenants/oil/namespaces/oil-dev/inside/").text
