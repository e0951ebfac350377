"""Webhook configurations with a URL, as for a webhook that runs outside the cluster."""

import subprocess

import pytest

from portal.cli.sandbox.services import ALLOTMENT
from tenants.cluster.errors import ConflictError
from tenants.cluster.resources import VALIDATING_WEBHOOKS
from tenants.labels import WEBHOOK_CONFIGURATION
from tests.support.platform import Person, refused
from tests.support.traffic import unbroken_traffic


def test_installing_again_fails_no_admission(platform, sandbox):
    team = platform.team(namespaces=1)
    with unbroken_traffic(team), sandbox.frozen("worker"):
        subprocess.run([*ALLOTMENT, "install"], env=sandbox.environment("cluster-admin"), check=True)
        entries = platform.admin.get(VALIDATING_WEBHOOKS, WEBHOOK_CONFIGURATION)["webhooks"]
        assert all("/validate/" in each["clientConfig"]["url"] for each in entries)


@pytest.mark.parametrize(
    "elsewhere",
    ["https://other.example.test", "{}/other", "https://127.0.0.1:1", "https://other.example.test/{}"],
)
def test_the_worker_changes_only_the_secret_in_a_url(sandbox, elsewhere):
    worker = Person(str(sandbox.folder / "kubeconfigs/worker"))

    def move(base):
        configuration = worker.get(VALIDATING_WEBHOOKS, WEBHOOK_CONFIGURATION)
        configuration["webhooks"][0]["clientConfig"]["url"] = f"{base}/{'0' * 32}/validate/namespaces"
        try:
            worker.request(
                "PUT", VALIDATING_WEBHOOKS.path("", WEBHOOK_CONFIGURATION), configuration, dryRun="All"
            )
        except ConflictError:  # with a rotation
            move(base)

    move(sandbox["webhook"])
    with refused("may change only the secret in a webhook's path"):
        move(elsewhere.format(sandbox["webhook"]))
