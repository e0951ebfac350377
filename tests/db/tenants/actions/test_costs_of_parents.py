"""energy has the children oil and gas, and oil has the child rig. Each holds cores at 1 EUR an hour."""

import csv
import io
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache

import pytest

from tenants.actions.thresholds import check_budgets, check_limits, report_refused_controller
from tenants.costs import reports, spans
from tenants.costs.reports import Holding, Place, Report
from tenants.costs.spans import Span
from tenants.models import Namespace, Notice, Tenant
from tests.support.objects import user
from worker.sync.costs import collect_costs

PARENTS = {"energy": None, "water": None, "oil": "energy", "gas": "energy", "rig": "oil"}
CORES = {"oil": 1, "gas": 2, "rig": 4}


def at(text):
    return spans.millis(datetime.fromisoformat(f"2100-{text}").replace(tzinfo=UTC))


class Tree:
    """Each tenant's owner has the tenant's name."""

    def __init__(self, make_tenant, person, api, admin, monkeypatch):
        self.now, self._make_tenant = at("04-01"), make_tenant
        monkeypatch.setattr(spans, "now", lambda: self.now)
        self.call = cache(lambda who: api(admin if who == "admin" else person(who)))
        self.call("admin")("PUT", "prices/", {"currency": "EUR", "hourly": {"requests.cpu": "1"}})
        for name in PARENTS:
            person(name)
            self.save(name)

    def save(self, name, **spec):
        self._make_tenant(name, {"owners": [user(f"{name}@example.com")], "parent": PARENTS[name]} | spec)

    def hold(self, until, cores=CORES):
        span, holdings = Span(self.now, at(until)), []
        for name, count in cores.items():
            tenant = Tenant.objects.get(name=name)
            above = tuple((each.name, f"uid-{each.pk}") for each in reversed(tenant.ancestors))
            place = Place(name, f"uid-{tenant.pk}", f"{name}-prod", "", above)
            holdings.append(Holding(place, span, {"requests.cpu": round(count * 1000)}))
        self.now = span.end
        reports.send(Report(span, holdings))
        collect_costs()

    def costs(self, who, name=""):
        return self.call(who)("GET", f"{name and f'tenants/{name}/'}costs/?month=2100-04").json()

    def export(self, who, query=""):
        text = self.call(who)("GET", f"costs/csv/?month=2100-04{query}").text
        rows = csv.DictReader(io.StringIO(text))
        return [(row["x_Ancestors"], row["BillingAccountName"], row["BilledCost"]) for row in rows]


@pytest.fixture
def tree(make_tenant, person, api, admin, monkeypatch):
    return Tree(make_tenant, person, api, admin, monkeypatch)


def parts(costs, by):
    return {each["name"]: each["cost"] for each in costs[by]}


def test_a_parent_includes_its_descendants_and_the_total_counts_each_once(tree, pages, person):
    tree.hold("04-01T10:00", CORES | {"energy": 8})
    costs = tree.costs("energy", "energy")
    assert (costs["cost"], costs["own"]["cost"], costs["forecast"]) == ("150.00", "80.00", "10800.00")
    assert parts(costs, "children") == {"oil": "50.00", "gas": "20.00"}
    listed = tree.costs("admin")
    assert parts(listed, "tenants") == {"energy": "80.00", "oil": "10.00", "gas": "20.00", "rig": "40.00"}
    wholes = {each["name"]: (each["withDescendants"] or {}).get("cost") for each in listed["tenants"]}
    assert (listed["cost"], wholes) == (
        "150.00",
        {"energy": "150.00", "oil": "50.00", "gas": None, "rig": None},
    )
    assert tree.export("admin", "&tenant=oil") == [("energy", "oil", "10.0"), ("energy/oil", "rig", "40.0")]
    assert "By child" in pages(person("energy")).get("/tenants/energy/costs/").text


@pytest.mark.parametrize("until", ["04-02", pytest.param("05-01T01:00", marks=pytest.mark.slow)])
def test_nobody_sees_upwards_or_sideways_and_only_owners_see_downwards(tree, until):
    tree.save("oil", monthlyBudget=9, members=[user("dave@example.com") | {"role": "view"}])
    tree.hold(until, CORES | {"energy": 8})
    seen = {
        "energy": {"energy", *CORES},
        "oil": {"oil", "rig"},
        "rig": {"rig"},
        "dave": {"oil"},
        "water": set(),
    }
    for who, names in seen.items():
        assert {name for _, name, _ in tree.export(who)} == parts(tree.costs(who), "tenants").keys() == names
    assert "errors" in tree.costs("oil", "energy")
    owners, members = tree.costs("oil", "oil"), tree.costs("dave", "oil")
    assert (owners["budget"], owners["partial"], len(owners["children"])) == ("9", False, 1)
    assert (members["budget"], members["partial"], members["children"]) == (None, True, [])
    assert members["cost"] == owners["own"]["cost"]


@pytest.mark.slow
def test_a_move_leaves_past_costs_with_the_former_parent(tree):
    tree.hold("04-11")
    tree.save("oil", parent="water", monthlyBudget=7)
    tree.hold("04-16")
    figures = {name: tree.costs(name, name) for name in ("energy", "water", "oil")}
    assert {name: (each["cost"], each["forecast"]) for name, each in figures.items()} == {
        "energy": ("1920.00", "2640.00"),  # 5 cores for 240 hours, and gas's 2 for 360 and then 720
        "water": ("600.00", "2400.00"),
        "oil": ("1800.00", "3600.00"),
    }
    (oil,) = (each for each in tree.costs("energy")["tenants"] if each["name"] == "oil")
    assert (oil["cost"], oil["visible"], oil["budget"], oil["forecast"]) == ("240.00", False, None, None)
    assert tree.costs("admin")["cost"] == "2520.00"


def test_a_closed_month_of_a_parent_outlasts_moves_and_deletions(tree):
    def month():
        costs = tree.costs("energy", "energy")
        return costs["cost"], costs["budget"], parts(costs, "children"), tree.export("energy")

    tree.save("energy", monthlyBudget=6000)
    tree.hold("05-01T01:00")
    before = month()
    assert before[:3] == ("5040.00", "6000", {"oil": "3600.00", "gas": "1440.00"})
    tree.save("energy", monthlyBudget=1)
    tree.save("oil", parent="water")
    Tenant.objects.get(name="gas").delete()
    tree.save("gas")
    tree.hold("05-02")
    assert month() == before
    assert (tree.costs("water", "water")["cost"], tree.export("gas")) == ("0.00", [])


@pytest.mark.slow
def test_a_parents_tables_add_up_to_what_its_children_are_told(tree):
    tree.hold("04-01T01:00", dict.fromkeys(("energy", "oil", "gas", "rig"), 0.005))
    costs = tree.costs("admin", "energy")
    assert parts(costs, "children") == {name: tree.costs("admin", name)["cost"] for name in ("oil", "gas")}
    sums = {
        sum(map(Decimal, parts(costs, by).values())) for by in ("resources", "namespaces", "environments")
    }
    assert sums == {Decimal(costs["cost"])} == {Decimal("0.04")}


@pytest.fixture
def mail(configure):
    configure(email_url="memorymail://")

    def take():
        found = sorted(
            (each.recipient.partition("@")[0], str(each).partition("] ")[2]) for each in Notice.objects.all()
        )
        Notice.objects.all().delete()
        return found

    return take


@pytest.mark.slow
def test_a_parents_budget_and_limits_cover_its_descendants(tree, mail):
    tree.save("energy", monthlyBudget=85, namespaceOptions={"quota": 2})
    tree.hold("04-01T10:00")
    check_budgets()
    assert mail() == [("energy", "Tenant energy has reached 80% of its budget for April 2100")]
    for name, sent in (("gas", []), ("rig", [("energy", "A limit of tenant energy is nearly full")])):
        tenant = Tenant.objects.get(name=name)
        Namespace.objects.create(tenant=tenant, name=name, uid=name, created_at=tenant.created_at)
        check_limits()
        assert mail() == sent


@pytest.mark.slow
def test_the_owners_of_a_limit_hear_once_that_it_refused_a_descendants_controller(tree, mail):
    def told(name):
        report_refused_controller(
            Tenant.objects.get(name=name), "pods of tenant energy", "pods web", "exceeded"
        )
        return mail()

    subject = "A limit of tenant energy has refused a controller in tenant"
    assert told("rig") == [("energy", f"{subject} rig"), ("rig", f"{subject} rig")]
    assert (told("rig"), told("gas")) == ([], [("gas", f"{subject} gas")])


@pytest.mark.slow
def test_a_parents_owner_sets_a_childs_budget_and_its_own_owner_cannot(tree):
    manifest = tree.call("energy")("GET", "tenants/oil/").json()
    manifest["spec"]["monthlyBudget"] = 50
    assert "owners can change only" in tree.call("oil")("PUT", "tenants/oil/", manifest).text
    assert tree.call("energy")("PUT", "tenants/oil/", manifest).status_code == 200
    assert tree.costs("oil", "oil")["budget"] == "50"
