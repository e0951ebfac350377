import json

import pytest
from werkzeug.test import Client

from enforcement.admission.verdict import Allowed
from enforcement.webhook.app import MAX_BODY_BYTES, WebhookApp

REQUEST = {
    "uid": "u1",
    "operation": "CREATE",
    "resource": {"resource": "pods"},
    "userInfo": {},
    "object": {"metadata": {"name": "a"}},
}


def review(**changes):
    return json.dumps(
        {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": REQUEST | changes}
    )


def buggy_rule(request):
    return Allowed([request.obj["metadata"]["name"]])


@pytest.fixture
def webhook():
    return Client(WebhookApp({"/check": buggy_rule}, lambda: True, print, "secret".__eq__))


@pytest.mark.parametrize(
    "body",
    [
        *("", "{", "[]", "{}", b"\xff", review().replace("/v1", "/v2")),
        *(
            review(uid=None),
            review(operation="EAT"),
            review(object=None),
            review(object={"metadata": 1}),
            review(operation="UPDATE"),
        ),
        pytest.param(review().replace('"a"', "[" * 100_000 + "]" * 100_000), id="deep"),
    ],
)
def test_a_malformed_review_gets_a_400(webhook, body):
    response = webhook.post("/secret/check", data=body)
    assert (response.status_code, response.text.startswith("not an AdmissionReview: ")) == (400, True)


@pytest.mark.parametrize(
    "path", ["/check", "//check", "/guess/check", "/secrets/check", "/check/secret", "/"]
)
def test_a_review_without_the_secret_gets_a_403(webhook, path):
    response = webhook.post("/", data=review(), environ_overrides={"PATH_INFO": path})
    assert (response.status_code, "lacks the secret" in response.text) == (403, True)
    assert webhook.post("/secret/check", data=review()).json["response"]["allowed"]


def test_an_oversized_review_gets_a_413(webhook):
    assert webhook.post("/secret/check", data=review().ljust(MAX_BODY_BYTES + 1)).status_code == 413
    assert webhook.post("/secret/check", data=review().ljust(MAX_BODY_BYTES)).status_code == 200


def test_a_bug_in_a_rule_refuses_that_one_request_and_is_logged(webhook, caplog):
    answer = webhook.post("/secret/check", data=review(object={"metadata": {}})).json["response"]
    assert (answer["uid"], answer["allowed"], answer["status"]["code"]) == ("u1", False, 500)
    assert "u1" in caplog.records[-1].message
    assert caplog.records[-1].exc_info[0] is KeyError
    assert webhook.post("/secret/check", data=review()).json["response"] == {
        "uid": "u1",
        "allowed": True,
        "warnings": ["a"],
    }


def test_before_it_has_read_the_cluster_it_is_alive_but_not_ready_and_refuses():
    starting = Client(WebhookApp({"/check": buggy_rule}, lambda: False, print, "secret".__eq__))
    assert (starting.get("/health").status_code, starting.get("/ready").status_code) == (200, 503)
    assert (
        "A retry may work"
        in starting.post("/secret/check", data=review()).json["response"]["status"]["message"]
    )
