"""The webhook answers the API server, and nobody else who can reach it."""

import re

import pytest

from enforcement.webhook.path_secrets import read_secrets
from enforcement.webhook.paths import VALIDATE_OBJECT
from tenants.cluster import resources as kinds
from tenants.labels import WEBHOOK_CONFIGURATION
from tests.support.node import PROBES
from tests.support.objects import pod, quota
from tests.support.platform import race, refused
from tests.support.traffic import unbroken_traffic
from tests.support.waiting import eventually, settles_at
from tests.support.webhook_configurations import path_secret
from worker.install.rotation import ROTATE_AT


def send_review(site, namespace, prefix):
    """Sends each replica a review of a pod that does not exist."""
    obj = pod(namespace)
    obj["metadata"]["uid"] = "made-up"
    asked = {"uid": "u", "operation": "CREATE", "resource": {"resource": "pods"}, "userInfo": {}}
    review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview"}
    review["request"] = asked | {"namespace": namespace, "object": obj}
    urls = (f"https://{each.address}:{each.port('https')}" for each in site.node.pods("webhook"))
    return [PROBES.request("POST", url + prefix + VALIDATE_OBJECT, json=review) for url in urls]


def statuses(site, team, secret):
    return [each.status for each in send_review(site, team.namespaces[0], f"/{secret}")]


@pytest.fixture(scope="module")
def unlimited(platform):
    return platform.team(namespaces=1)


def test_a_made_up_review_reads_no_limit_and_holds_no_quota(site, platform):
    team = platform.team(quota({"pods": 1}), namespaces=1)
    (namespace,) = team.namespaces
    for prefix in ("", "/", "/" + "0" * 32, "/%C3%A9", "/" + path_secret(site.admin)[:-1]):
        for answer in send_review(site, namespace, prefix):
            assert (answer.status, b"lacks the secret" in answer.data) == (403, True), prefix
    team.owner.create(kinds.PODS, pod(namespace))
    for answer in send_review(site, namespace, f"/{path_secret(site.admin)}"):
        assert "limited pods=1" in answer.json()["response"]["status"]["message"]
    assert path_secret(site.admin) not in str(site.samples())


def test_a_rotation_fails_no_admission_and_ends_the_former_secret(site, team, unlimited):
    former = path_secret(site.admin)
    with unbroken_traffic(team):
        kind_names = ",".join(each.plural for each in kinds.WEBHOOK_CONFIGURATIONS)
        site.kubectl("annotate", kind_names, WEBHOOK_CONFIGURATION, f"{ROTATE_AT}-")
        eventually(lambda: path_secret(site.admin) != former, interval=0.5)
        assert statuses(site, unlimited, former) == [200] * 2
        eventually(lambda: statuses(site, unlimited, former) == [403] * 2, 90, 0.5)
    assert statuses(site, unlimited, path_secret(site.admin)) == [200] * 2


def test_an_oversized_object_does_not_make_the_api_server_quote_the_url(team):
    obj = pod(team.namespaces[0])
    # The API server spends six bytes on each of these.
    obj["spec"]["containers"][0]["args"] = ["<" * 2_900_000]
    with refused("responded with the status code 413") as refusal:
        team.owner.dry_run(kinds.PODS, obj)
    assert VALIDATE_OBJECT not in str(refusal.value)


@pytest.mark.slow
def test_a_secret_that_leaked_during_an_outage_is_rotated_afterwards(site, unlimited):
    owner, (namespace,) = unlimited.owner, unlimited.namespaces
    with site.node.without("webhook"):
        with pytest.raises(AssertionError, match="failed calling webhook") as failure:
            site.kubectl("run", "a", "--image=a", f"--namespace={namespace}", f"--as={owner.username}")
        (leaked,) = set(re.findall(rf"/(\w+){VALIDATE_OBJECT}", str(failure.value)))
        kept = read_secrets(site.admin.get(kinds.VALIDATING_WEBHOOKS, WEBHOOK_CONFIGURATION))
        assert leaked in (kept.current, kept.former)
        (ours,) = race([lambda: owner.dry_run(kinds.PODS, pod(namespace))])
        assert f"/***{VALIDATE_OBJECT}" in str(ours), "our own client masks it"
    site.wait_until_working()
    with unbroken_traffic(unlimited):
        settles_at(lambda: statuses(site, unlimited, leaked), [403] * 2, 120)
