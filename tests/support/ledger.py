"""What the sandbox's ledger and its Lease say, and usage for a ledger that has no watcher."""

from contextlib import contextmanager

from enforcement.ledger.client import PREFIX, Bucket
from enforcement.ledger.lease import LedgerLease
from enforcement.ledger.writer import LedgerWriter, Observation
from enforcement.quota.usage import Usage
from tenants.cluster.client import Cluster
from tenants.runtime import heartbeats
from tenants.runtime.connections import connect
from tests.support.storm import RECOVERY_SECONDS
from tests.support.waiting import eventually

# The wait for a webhook process that does not answer cannot be this short.
WITHOUT_THE_WAIT_SECONDS = 25


def store_pods(redis, tenant, count, environment="", marker="uid/1"):
    writer, usage = LedgerWriter(redis), Usage("", {"pods": 1000}).in_environment(environment)
    writer.claim(redis.hget(f"{PREFIX}meta", "id") or "")
    bucket = Bucket(tenant, "pods", f"{tenant}-dev")
    writer.observe([Observation(bucket, f"pod-{n}", f"uid-{n}", 1, usage) for n in range(count)], fresh=True)
    assert writer.swap_marker(tenant, "pods", "", marker)


def lease_of(sandbox):
    return LedgerLease(Cluster(sandbox["kubeconfig"]), "allotment-system").read()


def open_ledger(url):
    """The ID of the server's ledger, or None while it waits for the webhook's processes."""
    with connect(url) as redis:
        ledger, lost_at = redis.hmget(f"{PREFIX}meta", "id", "lost_at")
    return None if lost_at else ledger


def wait_until_only_live_members_are_listed(sandbox, url):
    def listed_are_alive():
        with connect(url) as redis:
            return lease_of(sandbox).members.keys() <= {each.instance for each in heartbeats.alive(redis)}

    eventually(listed_are_alive, RECOVERY_SECONDS)


@contextmanager
def rebuilt_without_the_wait(sandbox, url=None):
    """The block must lose the ledger. Returns once a new one is open."""
    url = url or sandbox["redis"]
    wait_until_only_live_members_are_listed(sandbox, url)  # an earlier test may have killed one
    before = lease_of(sandbox).ledger
    yield
    eventually(lambda: open_ledger(url) not in (None, before), WITHOUT_THE_WAIT_SECONDS)
