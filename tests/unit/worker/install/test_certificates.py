import base64
from datetime import UTC, datetime, timedelta

import pytest

from enforcement.webhook.certificate import BadCertificateError, bundles_of, read_authorities
from worker.install.certificate import OVERLAP, RENEW_BEFORE, new_secret_data, trusting, usable_certificate

HOST = "webhook.tools.svc"
GOOD, OTHER = new_secret_data(HOST), new_secret_data(HOST)
OLD, NEW = (read_authorities(data["ca.crt"]) for data in (GOOD, OTHER))
NOW = datetime(2030, 1, 1, tzinfo=UTC)
JUNK = base64.b64encode(b"junk").decode()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ({}, "lacks ca.crt and tls.crt and tls.key"),
        (GOOD | {"ca.crt": ""}, "lacks ca.crt"),
        (GOOD | {"ca.crt": JUNK}, "not a certificate in PEM"),
        (GOOD | {"tls.crt": JUNK}, "not a certificate and its key"),
        (GOOD | {"tls.key": OTHER["tls.key"]}, "not a certificate and its key"),
        (GOOD | {"ca.crt": OTHER["ca.crt"]}, "not signed by its ca.crt"),
        (new_secret_data("elsewhere"), f"not for {HOST}"),
        (new_secret_data(HOST, RENEW_BEFORE - timedelta(days=1)), "ends on"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_secret_that_needs_replacing_says_why(data, cause):
    with pytest.raises(BadCertificateError, match=cause):
        usable_certificate({"data": data}, HOST, RENEW_BEFORE)


@pytest.mark.parametrize("authority", ["ca.crt", "tls.crt"], ids=["ours", "its own authority"])
def test_a_good_secret_is_usable(authority):
    assert usable_certificate({"data": GOOD | {"ca.crt": GOOD[authority]}}, HOST, RENEW_BEFORE).hosts == [
        HOST
    ]


def trusted(configuration):
    (bundle,) = bundles_of(configuration)
    return read_authorities(bundle)


def test_the_former_authority_stays_for_the_overlap_and_no_longer():
    first = trusting({"metadata": {}, "webhooks": [{"clientConfig": {}}]}, OLD, NOW)
    assert trusted(first) == OLD
    assert trusting(first, OLD, NOW + 2 * OVERLAP) == first

    both = trusting(first, NEW, NOW)
    assert trusted(both) == OLD | NEW
    assert trusting(both, NEW, NOW + OVERLAP / 2) == both
    upgraded = both | {"webhooks": [*both["webhooks"], {"clientConfig": {}}]}
    assert trusted(trusting(upgraded, NEW, NOW + OVERLAP / 2)) == OLD | NEW

    last = trusting(both, NEW, NOW + OVERLAP)
    assert (trusted(last), last["metadata"]["annotations"]) == (NEW, {})
