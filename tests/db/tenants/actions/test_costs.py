"""From the watcher's reports to bills, on a clock that the test sets. The month is that of docs/costs.md."""

import csv
import io
import json
import re
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from enforcement.admission.recorder import STREAM, Entry, Occurrence
from enforcement.policy.impact.limits import QUOTA_RULE
from tenants.actions.thresholds import check_budgets, check_limits
from tenants.costs import reports, spans
from tenants.costs.reports import Holding, Place, Report
from tenants.costs.spans import Span
from tenants.models import AuditEntry, MeteredUsage, Notice, Reported, Tenant
from tenants.runtime.connections import queue_redis
from tenants.spec import quantity
from tests.support.objects import user
from worker.sync.costs import collect_costs
from worker.sync.refusals import collect_refusals

FAST = "fast.storageclass.storage.k8s.io/requests.storage"
HOURLY = {
    "requests.cpu": "0.04",
    "requests.memory": "0.005",
    "requests.storage": "0.0001",
    FAST: "0.0002",
    "services.loadbalancers": "0.025",
    "requests.nvidia.com/gpu": "2.5",
}


def at(text):
    return spans.millis(datetime.fromisoformat(f"2100-{text}").replace(tzinfo=UTC))


def held(namespace, start, end, amounts, uid="uid-1"):
    place = Place("oil", uid, namespace, namespace.removeprefix("oil-"))
    return Holding(place, Span(at(start), at(end)), {k: quantity.parse(v) for k, v in amounts.items()})


def report(start, end, *holdings):
    reports.send(Report(Span(at(start), at(end)), list(holdings)))
    collect_costs()


@pytest.fixture
def clock(monkeypatch):
    return lambda text: monkeypatch.setattr(spans, "now", lambda: at(text))


@pytest.fixture
def call(api, admin, oil, clock):
    """The admin's REST client, with prices from the start of April."""
    clock("04-01")
    call = api(admin)
    assert call("PUT", "prices/", {"currency": "EUR", "hourly": HOURLY}).status_code == 200
    return call


APRIL = (
    held("oil-prod", "04-01", "05-01", {"requests.cpu": "2", "requests.memory": "8Gi"}),
    held("oil-prod", "04-01", "05-01", {FAST: "100Gi", "services.loadbalancers": "1"}),
    held("oil-dev", "04-02T08:00", "04-02T20:00", {"requests.cpu": "500m"}),
    held("oil-dev", "04-02T20:00", "04-03T08:00", {"asleep:requests.cpu": "500m"}),
    held("oil-dev", "04-05T09:00", "04-05T09:00:10", {"requests.nvidia.com/gpu": "4"}),
)


@pytest.fixture
def april(call, clock):
    clock("04-16T12:00")
    call("PUT", "prices/", {"currency": "EUR", "hourly": HOURLY | {"requests.cpu": "0.05"}})
    clock("05-01T01:00")
    report("04-01", "04-20T02:00", *APRIL)
    report("04-20T04:00", "05-01T01:00", *APRIL)


def parts(costs, by):
    return {each["name"]: each["cost"] for each in costs[by]}


def rows_of(response):
    return list(csv.DictReader(io.StringIO(response.text)))


def test_a_worked_month_equals_the_calculation_by_hand(april, call, pages, owner):
    costs = call("GET", "tenants/oil/costs/?month=2100-04").json()
    assert parts(costs, "resources") == {
        "requests.cpu": "64.60",  # 2 * 372 * 0.04 + 2 * 346 * 0.05 + 0.5 * 12 * 0.04
        "requests.memory": "28.72",  # 8 * 718 * 0.005
        "services.loadbalancers": "17.95",  # 718 * 0.025
        FAST: "14.36",  # 100 * 718 * 0.0002
        "requests.nvidia.com/gpu": "0.03",  # 4 * 10 / 3600 * 2.5
    }
    assert parts(costs, "namespaces") == {"oil-prod": "125.39", "oil-dev": "0.27"}
    assert parts(costs, "environments") == {"prod": "125.39", "dev": "0.27"}
    figures = [costs[key] for key in ("cost", "savedBySleep", "unobservedSeconds", "closed", "forecast")]
    assert figures == ["125.66", "0.24", 7200, True, None]
    page = pages(owner).get("/tenants/oil/costs/?month=2100-04").text
    assert "125.66 EUR" in page
    assert "20 Apr, 02:00:00 to 20 Apr, 04:00:00" in page


def test_the_csv_follows_focus(april, call):
    """By the column definitions and attributes of FOCUS 1.2."""
    rows = rows_of(call("GET", "costs/csv/?month=2100-04"))
    costs = ("BilledCost", "ContractedCost", "EffectiveCost", "ListCost")
    times = ("BillingPeriodStart", "ChargePeriodStart", "ChargePeriodEnd", "BillingPeriodEnd")
    names = ("BillingAccountId", "BillingAccountName", "InvoiceIssuerName", "ProviderName", "PublisherName")
    assert round(sum(Decimal(row["BilledCost"]) for row in rows), 2) == Decimal("125.66")
    assert {row["x_UnobservedSeconds"] for row in rows} == {"0", "7200"}
    assert list(rows[0]) == sorted(rows[0], key=lambda column: column.startswith("x_"))
    for row in rows:
        assert all(row[column] for column in (*names, "ServiceName", "ChargeDescription"))
        assert all(re.fullmatch(r"\d+\.\d+", row[column]) for column in (*costs, "PricingQuantity"))
        assert all(re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", row[column]) for column in times)
        assert row[times[0]] <= row[times[1]] < row[times[2]] <= row[times[3]]
        assert Decimal(row["ListUnitPrice"]) * Decimal(row["PricingQuantity"]) == Decimal(row["ListCost"])
        assert (row["BillingCurrency"], row["ChargeCategory"], row["ChargeClass"]) == ("EUR", "Usage", "")
        assert row["ServiceCategory"] in ("Compute", "Networking", "Storage")
        assert row["PricingUnit"] in ("Core-Hours", "GiB-Hours", "Unit-Hours")
    assert "must be a year and a month" in call("GET", "costs/csv/?month=2100-13").text


def test_a_closed_month_never_changes(april, call, api, owner, make_tenant, configure):
    before = call("GET", "costs/csv/?month=2100-04").text
    free = {"currency": "EUR", "hourly": {}}
    assert (
        "a month that has ended never changes" in call("PUT", "prices/", free | {"from": "2100-04-30"}).text
    )
    assert "applied in a month that has ended" in call("DELETE", "prices/?from=2100-04-01").text
    assert call("PUT", "prices/", free | {"from": "2100-05-01"}).status_code == 200
    report("04-20T02:00", "04-20T04:00", *APRIL)
    assert api(owner)("GET", "costs/csv/?month=2100-04").text == before
    Tenant.objects.get().delete()
    make_tenant("oil", {"owners": [user("alice@example.com")]})
    configure(cluster_name="renamed")
    assert call("GET", "costs/csv/?month=2100-04").text == before
    assert [each["deleted"] for each in call("GET", "costs/?month=2100-04").json()["tenants"]] == [True]
    assert rows_of(api(owner)("GET", "costs/csv/?month=2100-04")) == []
    assert MeteredUsage.objects.count() == 7


def core(start, end, **options):
    return held("oil-dev", start, end, {"requests.cpu": "1"}, **options)


def test_no_time_counts_twice_and_none_that_was_missed_counts_as_zero(call, clock):
    def figures():
        costs = call("GET", "tenants/oil/costs/").json()
        return costs["cost"], costs["unobservedSeconds"] // 3600

    clock("04-01T10:00")
    assert figures() == (None, 10)
    for start, end in (("02", "04"), ("02", "04"), ("07", "09"), ("03", "08")):
        report(f"04-01T{start}:00", f"04-01T{end}:00", core("04-01", "04-02"))
    report("06-01", "06-02", core("06-01", "06-02"))  # from a watcher with a wrong clock
    assert figures() == ("0.28", 3)
    assert not reports.are_waiting()


def test_late_usage_goes_to_the_tenant_of_its_time_and_a_restore_keeps_the_tenant(call, clock, api, owner):
    clock("04-01T10:00")
    Tenant.objects.update(created_at=spans.moment(at("04-01T02:00")))
    lives = [("00", "01", "earlier"), ("03", "05", "present"), ("05", "08", "restored")]
    for start, end, uid in lives:
        span = f"04-01T{start}:00", f"04-01T{end}:00"
        report(*span, core(*span, uid=uid))
    assert api(owner)("GET", "tenants/oil/costs/").json()["cost"] == "0.20"
    listed = call("GET", "costs/").json()["tenants"]
    assert [(each["cost"], each["deleted"]) for each in listed] == [("0.20", False), ("0.04", True)]


def test_the_forecast_uses_the_recent_rate_and_the_prices_to_come(call, clock):
    clock("04-11")
    report("04-01", "04-09", core("04-02", "04-11"))
    report("04-10", "04-11", core("04-02", "04-11"))
    call("PUT", "prices/", {"currency": "EUR", "hourly": {"requests.cpu": "0.1"}, "from": "2100-04-21"})
    assert call("GET", "tenants/oil/costs/").json()["forecast"] == "41.28"  # (192 + 240) * 0.04 + 240 * 0.1


def test_each_caller_sees_what_their_roles_cover(april, make_tenant, person, api, outsider):
    members = [
        user("nina@example.com") | {"role": "view", "namespaces": ["oil-prod"]},
        user("emil@example.com") | {"role": "view", "environments": ["dev"]},
    ]
    make_tenant("oil", {"members": members, "environments": {"dev": {}}, "monthlyBudget": 100})
    for who, namespaces in ((person("nina"), {"oil-prod"}), (person("emil"), {"oil-dev"}), (outsider, set())):
        call = api(who)
        assert {
            row["SubAccountName"] for row in rows_of(call("GET", "costs/csv/?month=2100-04"))
        } == namespaces
        costs = call("GET", "tenants/oil/costs/?month=2100-04").json()
        assert ({each["name"] for each in costs.get("namespaces", ())}, costs.get("budget")) == (
            namespaces,
            None,
        )


def test_prices_of_the_open_month_can_be_corrected(call, clock, api, owner):
    clock("04-03")
    report("04-01", "04-03", core("04-01", "04-03"))
    dearer = {"currency": "EUR", "hourly": {"requests.cpu": "1"}, "from": "2100-04-02"}
    assert api(owner)("PUT", "prices/", dearer).status_code == 403
    assert "is in the past" in call("PUT", "prices/", dearer | {"from": "2100-04-02T10:00Z"}).text
    assert "must be EUR" in call("PUT", "prices/", dearer | {"currency": "USD"}).text
    assert "+  requests.cpu: '1'" in call("PUT", "prices/?dryRun=true", dearer).json()["diff"]
    seen = call("GET", "prices/")["ETag"]
    assert call("PUT", "prices/", dearer, **{"If-Match": seen}).status_code == 200
    assert call("PUT", "prices/", dearer, **{"If-Match": seen}).status_code == 412
    assert api(owner)("GET", "prices/").json() == dearer | {"from": "2100-04-02T00:00:00Z"}
    assert call("GET", "costs/").json()["cost"] == "24.96"
    manifest = {
        "apiVersion": "allotment.dev/v1",
        "kind": "PriceList",
        "metadata": {"name": "a"},
        "spec": dearer,
    }
    assert call("POST", "apply/", manifest).json()["results"][0]["result"] == "unchanged"
    assert api(owner)("DELETE", "prices/?from=2100-04-02").status_code == 403
    assert call("DELETE", "prices/?from=2100-04-02").status_code == 204
    assert call("GET", "costs/").json()["cost"] == "1.92"
    audited = AuditEntry.objects.filter(target__startswith="prices").values_list("action", flat=True)
    assert list(audited) == ["deleted", "set", "set"]


def test_an_export_restores_the_prices_in_an_empty_database(api, admin, oil, clock):
    def lists(*starts):
        head = {"apiVersion": "allotment.dev/v1", "kind": "PriceList"}
        return "\n---\n".join(
            json.dumps(head | {"metadata": {"name": f"list-{index}"}, "spec": spec})
            for index, start in enumerate(starts)
            for spec in [{"currency": "EUR", "hourly": {"requests.cpu": index + 1}, "from": f"2100-{start}"}]
        )

    call = api(admin)
    clock("04-03")
    report("04-02", "04-02T12:00", core("04-01", "04-03"))  # the watcher has yet to hear of the loss
    assert call("POST", "apply/", lists("02-10T09:30Z", "04-02T10:00Z")).status_code == 200
    report("04-02T22:00", "04-03", core("04-01", "04-03"))
    assert call("POST", "apply/", lists("02-10T09:30Z", "04-02T10:00Z", "03-05T08:00Z")).status_code == 200
    assert call("GET", "costs/").json()["cost"] == "4.00"


def test_creators_and_environments_tokens_see_no_costs(april, make_tenant, person, api, admin, client):
    make_tenant("oil", {"environments": {"dev": {"creators": [user("carl@example.com")]}}})
    made = api(admin)("POST", "tenants/oil/environments/dev/tokens/", {"name": "ci", "days": 1}).json()
    headers = {"Authorization": f"Bearer {made['secret']}"}
    assert api(admin)("GET", "costs/?month=2100-04").json()["cost"] == "125.66"
    for call in (api(person("carl")), lambda _, path: client.get(f"/api/v1/{path}", headers=headers)):
        assert call("GET", "tenants/oil/costs/?month=2100-04").status_code == 404
        assert call("GET", "costs/csv/?month=2100-04&tenant=oil").status_code == 404
        assert rows_of(call("GET", "costs/csv/?month=2100-04")) == []
        listed = call("GET", "costs/?month=2100-04").json()
        assert (listed["cost"], listed["tenants"]) == ("0.00", [])


def test_no_cell_of_the_csv_is_a_formula(call, clock, configure):
    configure(cluster_name="=1+1")
    clock("04-02")
    report("04-01", "04-02", core("04-01", "04-02"))
    (row,) = rows_of(call("GET", "costs/csv/"))
    assert row["ProviderName"] == "'=1+1"
    assert [cell for cell in row.values() if cell.startswith(("=", "+", "-", "@"))] == []


@pytest.fixture
def subjects(owner, configure):
    """Takes the subjects of the notices that wait for the owner."""
    configure(email_url="memorymail://")

    def take():
        found = [str(each).partition("] ")[2] for each in Notice.objects.filter(recipient=owner.email)]
        Notice.objects.all().delete()
        return found

    return take


def test_owners_hear_once_of_each_mark_of_a_budget(call, clock, make_tenant, subjects):
    make_tenant("oil", {"owners": [user("alice@example.com")], "monthlyBudget": "1"})
    clock("04-03")
    for end, marks in (("01T19", []), ("01T20", [80]), ("02T00", []), ("02T01", [100]), ("02T09", [])):
        report("04-01", f"04-{end}:00", core("04-01", "04-03"))
        check_budgets()
        assert subjects() == [
            f"Tenant oil has reached {each}% of its budget for April 2100" for each in marks
        ]


def test_lower_prices_bring_no_notice_of_a_mark_that_was_passed(call, clock, make_tenant, subjects):
    make_tenant("oil", {"owners": [user("alice@example.com")], "monthlyBudget": "0.9"})
    clock("04-02")
    report("04-01", "04-02", core("04-01", "04-02"))
    assert subjects() == ["Tenant oil has reached 100% of its budget for April 2100"]
    call("PUT", "prices/", {"currency": "EUR", "hourly": {"requests.cpu": "0.035"}, "from": "2100-04-01"})
    check_budgets()
    assert (call("GET", "costs/").json()["cost"], subjects()) == ("0.84", [])


def test_owners_hear_once_that_a_limit_is_nearly_full(oil, subjects):
    def notices(pods):
        Tenant.objects.update(
            status={"quotas": [{"hard": {"pods": "10", "cpu": "0"}, "used": {"pods": pods, "cpu": "0"}}]}
        )
        check_limits()
        return len(subjects())

    assert [notices(pods) for pods in ("7", "8", "10", "2", "9")] == [0, 1, 0, 0, 0]
    Reported.objects.update(until=oil.created_at)
    assert [notices(pods) for pods in ("2", "9")] == [0, 1]


def test_owners_hear_once_that_a_limit_refused_a_controller(oil, subjects):
    def notices(who, name, message="exceeded quota: requested pods=1"):
        seen = Occurrence("oil", "oil-dev", who, "pods", name, QUOTA_RULE, "Enforce", "pods")
        queue_redis().xadd(STREAM, {"entry": json.dumps(Entry(seen, message, 1, 0))})
        collect_refusals()
        return subjects()

    controller = "system:serviceaccount:kube-system:replicaset-controller"
    assert (
        notices("alice@example.com", "web")
        == notices(controller, "web", "cannot check the shared quota")
        == []
    )
    assert notices(controller, "web") == ["A limit of tenant oil has refused a controller"]
    assert notices(controller, "api") == []
