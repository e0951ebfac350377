import random
from decimal import Decimal

import pytest

from tenants.costs.charges import apportioned, cost_of, in_cents, total
from tenants.costs.prices import PriceDraft, unit_of
from tenants.costs.spans import HOUR, Span
from tenants.spec.errors import InvalidError, validate
from tenants.spec.quantity import LARGEST
from tenants.spec.tenant import TenantSpec


def test_the_parts_add_up_to_the_total_and_each_is_within_a_cent():
    rng = random.Random(1)
    for _ in range(100):
        parts = {key: Decimal(rng.randrange(10**5)) / 10**4 for key in range(rng.randrange(8))}
        cents = apportioned(parts)
        assert total(cents.values()) == in_cents(total(parts.values()))
        assert all(abs(cents[key] - parts[key]) < Decimal("0.01") for key in parts)


def test_half_a_cent_is_rounded_up_and_the_largest_amounts_lose_nothing():
    assert in_cents(cost_of("requests.cpu", 1000 * HOUR, "0.025")) == Decimal("0.03")
    assert cost_of("requests.cpu", LARGEST * HOUR, "999999999999") == (2**63 - 1) * 999999999999


@pytest.mark.parametrize(
    ("resource", "unit"),
    [
        ("requests.hugepages-2Mi", "GiB-Hours"),
        ("fast.storageclass.storage.k8s.io/requests.storage", "GiB-Hours"),
        ("requests.example.com/gpu-memory", "Unit-Hours"),
    ],
)
def test_the_unit_of_a_price(resource, unit):
    assert unit_of(resource).name == unit


def test_a_span_without_others_has_exactly_the_moments_that_they_lack():
    rng = random.Random(2)
    for _ in range(200):
        span, *others = (Span(*sorted(rng.sample(range(20), 2))) for _ in range(rng.randrange(1, 5)))
        left = [at for each in span.without(others) for at in range(*each)]
        assert left == [at for at in range(*span) if not any(at in range(*each) for each in others)]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"currency": "euro"}, "ISO 4217"),
        ({"hourly": {"cpu": "1"}}, "did you mean requests.cpu?"),
        ({"hourly": {"nvidia.com/gpu": "1"}}, "did you mean requests.nvidia.com/gpu?"),
        ({"hourly": {"limits.cpu": "1"}}, "cannot have a price"),
        *(
            ({"hourly": {"requests.cpu": bad}}, "must be an amount")
            for bad in ("-1", "NaN", "0,04", True, 1e-10)
        ),
        ({"hourly": {f"requests.a.io/{n}": 1 for n in range(101)}}, "at most 100 entries"),
        ({"from": "tomorrow"}, "must be a date or a time"),
        ({"from": "0001-01-01T00:00:00+05:00"}, "years 2000 to 2999"),
    ],
)
def test_bad_prices_are_refused(change, reason):
    good = {"currency": "EUR", "hourly": {"requests.cpu": 0.00001}, "from": "2030-01-01"}
    assert validate(PriceDraft, good).hourly == {"requests.cpu": "0.00001"}
    with pytest.raises(InvalidError) as refusal:
        validate(PriceDraft, good | change)
    assert reason in str(refusal.value)


def test_a_budget_is_above_zero():
    assert validate(TenantSpec, {"monthlyBudget": 499.99}).monthly_budget == "499.99"
    with pytest.raises(InvalidError, match="must be greater than 0"):
        validate(TenantSpec, {"monthlyBudget": "0.00"})
