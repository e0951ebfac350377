import pytest

from portal.forms.amounts import read_amount
from portal.forms.wording import form_message
from tenants.spec.errors import FieldError, invalid
from tenants.spec.units import doubtful_amounts


@pytest.mark.parametrize(
    ("key", "typed", "unit", "amount"),
    [
        ("memory", "2", "Gi", "2Gi"),
        ("memory", "512 MiB", "Gi", "512Mi"),
        ("requests.storage", "2gi", "Mi", "2Gi"),
        ("memory", "10G", "Gi", "10G"),
        ("memory", "512m", "Gi", "512m"),
        ("cpu", "2 cores", "m", "2"),
        ("cpu", "500", "m", "500m"),
        ("cpu", "500M", "", "500M"),
        ("pods", "5", "Gi", "5"),
    ],
)
def test_an_amount_is_read_with_the_typed_unit_or_else_the_chosen_one(key, typed, unit, amount):
    assert read_amount(key, typed, unit) == amount


@pytest.mark.parametrize(
    ("key", "text", "meant"),
    [
        ("memory", "2", "2Gi or 2Mi"),
        ("requests.storage", "512m", "512Mi"),
        ("limits.cpu", "500Mi", "500m"),
        *[("memory", text, None) for text in ("0", "500Ki", "1073741824", "1e9")],
        ("cpu", "500m", None),
        ("pods", "2", None),
    ],
)
def test_an_unlikely_unit_gets_a_suggestion(key, text, meant):
    doubts = [each.message.partition("did you mean ")[2] for each in doubtful_amounts("", {key: text})]
    assert doubts == ([f"{meant}?"] if meant else [])


@pytest.mark.parametrize(
    ("error", "below", "words"),
    [
        (invalid("", {}, "raise at least one limit"), "limits", "Raise at least one limit"),
        (invalid("", 'a: "b"', "must be a name"), "", '"a: \\"b\\"" must be a name'),
        (invalid("", "crew", "there is no such team"), "[2].name", 'Name: "crew": there is no such team'),
        (invalid("", -1, "must be positive"), "[oil-dev].hard[pods]", "oil-dev, pods: -1 must be positive"),
        (invalid("", "x" * 99, "is long"), "", f'"{"x" * 79}… is long'),
        (FieldError("", "Required value"), "[0].name", "Name must be filled in"),
        (FieldError("", 'Unsupported value: "a": supported values: "A"'), "[0]", '"a" must be one of "A"'),
    ],
)
def test_an_error_is_reworded_for_the_form(error, below, words):
    assert form_message(error, below, {"name": "Name"}) == words
