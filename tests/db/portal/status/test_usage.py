"""Where the portal takes usage from: the ledger, or else the Tenant's status, which can be seconds old."""

import pytest

from enforcement.ledger.client import Ledger
from portal.cli.sandbox.home import free_port
from portal.status import environments, tenants
from tenants.runtime.connections import connect
from tests.support.ledger import store_pods
from tests.support.objects import quota


@pytest.fixture
def used(make_tenant, api, admin, redis):
    """The status says that oil has no pods, and the ledger has two of them, in its environment."""
    hard = {"pods": "5"}
    oil = make_tenant("oil", quota(hard) | {"environments": {"dev": {"hard": hard}}})
    last = {"hard": hard, "used": {"pods": "0"}}
    oil.note(
        status={
            "observedRevision": str(oil.revision),
            "conditions": [{"type": "Ready", "status": "True", "reason": "InForce"}],
            "quotas": [last],
            "environments": [{"name": "dev", **last}],
        }
    )

    def read(marker):
        store_pods(redis, "oil", 2, "dev", marker)
        return (
            api(admin)("GET", "tenants/oil/").json()["status"]["quotas"][0]["used"],
            api(admin)("GET", "tenants/oil/environments/").json()["results"][0]["used"],
        )

    return read


def test_usage_comes_from_the_ledger(used):
    assert used(marker="uid/1") == ({"pods": "2"}, {"pods": "2"})


@pytest.mark.parametrize("marker", ["", "a count's token"])
def test_usage_is_unknown_during_a_count_since_a_move_or_an_adoption_has_outdated_the_status(used, marker):
    assert used(marker) == ({}, {})


def test_the_last_known_usage_is_shown_while_redis_is_unreachable(used, monkeypatch):
    unreachable = Ledger(connect(f"redis://127.0.0.1:{free_port()}"))
    for module in (tenants, environments):
        monkeypatch.setattr(module, "ledger", lambda: unreachable)
    assert used(marker="uid/1") == ({"pods": "0"}, {"pods": "0"})
