import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenants.spec import quantity


@pytest.mark.parametrize(
    ("text", "millis"),
    [
        ("0", 0),
        ("1", 1000),
        ("0.1", 100),
        ("100m", 100),
        ("1n", 1),
        ("-1n", -1),
        ("1.5Gi", 1536 * 2**20 * 1000),
        ("1E", 10**21),
        ("1E3", 10**6),
        ("9007199254740993", 9007199254740993000),
        ("8Ei", quantity.LARGEST),
        ("1e999999999", quantity.LARGEST),
        ("1e-999999999", 1),
        ("0e999999999", 0),
    ],
)
def test_parsing_is_exact(text, millis):
    assert quantity.parse(text) == millis


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("10 GB", "did you mean 10G or 10Gi?"),
        ("10gb", "did you mean 10G or 10Gi?"),
        ("512MiB", "did you mean 512Mi?"),
        ("1K", "did you mean 1k or 1Ki?"),
        ("500 m", "did you mean 500m?"),
        ("8 cores", "did you mean 8?"),
        *(
            (text, "such as 10, 500m or 16Gi")
            for text in ("", ".", "Gi", "1.2.3", "1,5", "1e3Gi", "\N{ARABIC-INDIC DIGIT ONE}")
        ),
    ],
)
def test_what_is_no_quantity_gets_advice(text, advice):
    with pytest.raises(quantity.QuantityError) as caught:
        quantity.parse(text)
    assert str(caught.value).endswith(advice)


@given(st.integers(0, 2**40), st.sampled_from([1, 1000, 1024000, 10**9]), st.sampled_from(["1", "1Gi"]))
def test_rendering_loses_nothing(number, scale, like):
    assert quantity.parse(quantity.render(number * scale, like=like)) == number * scale
