"""Regexes that were written to match anywhere."""

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from re2 import error as RegexError  # noqa: N812

from tenants.spec.regexes import as_whole
from tenants.spec.scalars import fullmatch, search


@pytest.mark.parametrize(
    ("subject", "pattern", "meant", "not_meant"),
    [
        ("registry", r"registry\.example\.com", "registry.example.com", "registry.example.com.other.example"),
        ("registry", r"registry\.example\.com", "registry.example.com", "my-registry.example.com"),
        (
            "registry",
            r"^registry\.example\.com",
            "registry.example.com",
            "registry.example.com.other.example",
        ),
        ("registry", r"registry.example.com", "registry.example.com", "registry.example.com.other.example"),
        ("registry", r"gcr\.io", "eu.gcr.io", "evilgcr.io"),
        ("registry", r"example\.com$", "registry.example.com", "evilexample.com"),
        ("registry", r"\.example\.com$", "a.b.example.com", "example.com"),
        ("registry", r"\.example\.com", "a.example.com", "a.example.com.other.example"),
        ("registry", r".*\.example\.com", "a.example.com", "a.example.com.other.example"),
        ("registry", r"^harbor\.", "harbor.example.com", "my.harbor.example.com"),
        ("registry", r"^harbor", "harbor-2.example.com", "my.harbor.example.com"),
        ("registry", r"quay\.io|ghcr\.io", "ghcr.io", "quay.io.other.example"),
        ("registry", r"(^quay\.|\.corp$)", "a.corp", "a.corp.example"),
        ("registry", r"^(quay|ghcr)\.io$", "ghcr.io", "a.ghcr.io"),
        ("registry", r"localhost", "localhost", "localhost.other.example"),
        ("hostname", r"oil\.example\.com", "shop.oil.example.com", "soil.example.com"),
        ("hostname", r"(?i)^OIL-", "oil-1.example.com", "soil-1.example.com"),
        ("hostname", r"^[a-z|]+\.oil\.example\.com$", "a.oil.example.com", "a.b.oil.example.com"),
        ("name", r"^oil-", "oil-fast", "soil-fast"),
        ("name", r"^gold", "gold-ssd", "fools-gold"),
        ("name", r"ssd$", "fast-ssd", "ssd-gold"),
        ("name", r"dev|prod", "prod", "not-prod"),
        ("name", r"^OPS-[0-9]+$", "OPS-1", "OPS-1x"),
        ("name", r".+", "two\nlines", ""),
        ("name", r".", "anything", ""),
    ],
)
def test_a_rewritten_regex_allows_what_was_meant_and_no_more(subject, pattern, meant, not_meant):
    whole = as_whole(pattern, subject)
    assert (fullmatch(whole, meant), fullmatch(whole, not_meant)) == (True, False), whole


@pytest.mark.parametrize("pattern", [r"registry\.example\.com", r"^a$|^b$", r"^.*\.example\.com$", ".*"])
def test_one_that_already_describes_the_whole_value_stays(pattern):
    assert as_whole(pattern, "registry") == pattern


pieces = st.sampled_from(
    ["a", "b", "-", r"\.", ".", "^", "$", "|", "(", ")", "*", "+", "[a|(]", "(?i)", r"\|"]
)


@given(
    st.lists(pieces, max_size=7).map("".join),
    st.sampled_from(["registry", "hostname", "name"]),
    st.lists(st.text("ab.-", max_size=5), min_size=10),
)
def test_a_rewrite_allows_nothing_new_loses_no_whole_match_and_is_final(pattern, subject, texts):
    try:
        search(pattern, "")
    except RegexError:
        assume(False)
    whole = as_whole(pattern, subject)
    assert as_whole(whole, subject) == whole
    for text in texts:
        assert fullmatch(pattern, text) <= fullmatch(whole, text) <= search(pattern, text)
