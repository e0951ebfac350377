"""The index of hosts, on a real server."""

from types import SimpleNamespace

import pytest
from redis import Redis

from enforcement.admission.hosts import MOST_CLAIMS, HostAdmission
from enforcement.admission.request import Caller, Request
from enforcement.admission.verdict import Allowed, RefusalError, UnsureError
from enforcement.ledger.client import Bucket
from enforcement.ledger.host_index import HOSTS, HostIndex, NotIndexedError, indexed_name
from enforcement.ledger.writer import LedgerWriter, Observation
from enforcement.policy.hosts.addresses import WITH_HOSTNAMES
from enforcement.policy.hosts.claims import Holder, claims_of
from portal.cli.sandbox.home import free_port
from tests.support.objects import tenant
from tests.support.rules import ingress, marked

INGRESSES, HOST = WITH_HOSTNAMES[0], "app.example.com"


@pytest.fixture
def writer(redis):
    writer = LedgerWriter(redis)
    writer.claim()
    writer.reopen()
    for kind in WITH_HOSTNAMES:
        writer.swap_marker(HOSTS, indexed_name(kind), "", "indexed")
    return writer


def admit(redis, obj, old=None, meanwhile=lambda: None):
    """Returns the conflicts of the last check. A namespace here has its tenant's name."""
    namespace, found = obj["metadata"]["namespace"], []

    def check(conflicts):
        meanwhile()
        found.append(conflicts)
        if conflicts:
            raise RefusalError(str(conflicts))
        return Allowed()

    admission = HostAdmission(SimpleNamespace(tenant_of=lambda name: name), HostIndex(redis))
    request = Request(Caller("alice"), INGRESSES, namespace, marked(obj, uid=obj["metadata"]["name"]), old)
    admission.admit(tenant(name=namespace), request, check)
    return found


def test_a_claim_that_lands_between_the_read_and_the_reservation_wins(redis, writer):
    with pytest.raises(RefusalError, match=HOST):
        admit(redis, ingress("gas"), meanwhile=lambda: admit(redis, ingress("oil")))
    assert HostIndex(redis).holders([HOST]) == {HOST: {Holder("oil", "Ingress")}}
    assert admit(redis, ingress("oil", path="/a|b")) == [{}]


def test_a_host_is_free_once_its_last_object_is_gone(redis, writer):
    bucket, objects = (
        Bucket(HOSTS, indexed_name(INGRESSES), "oil"),
        {name: ingress("oil", name=name) for name in "ab"},
    )
    for name, obj in objects.items():
        admit(redis, obj)
        writer.observe([Observation(bucket, name, name, 1, claims_of(INGRESSES, obj))], fresh=False)
    for name in objects:
        with pytest.raises(RefusalError, match=HOST):
            admit(redis, ingress("gas"))
        writer.observe([Observation(bucket, name, name, 2)], fresh=False)
    assert admit(redis, ingress("gas")) == [{}]


def test_unknown_is_not_free(redis, writer):
    writer.unmark(HOSTS, indexed_name(WITH_HOSTNAMES[-1]))
    with pytest.raises(NotIndexedError):
        HostIndex(redis).holders([HOST])
    for server, cause in ((redis, "being rebuilt"), (Redis(port=free_port(), retry=None), "unreachable")):
        with pytest.raises(
            UnsureError, match=f"cannot check new hostnames and paths while the ledger is {cause}"
        ):
            admit(server, ingress("oil"))
        assert admit(server, ingress("oil", path="/new"), old=ingress("oil")) == [{}]


def test_an_object_with_too_many_claims_is_refused_before_redis_is_asked(redis, writer):
    def with_hosts(count):
        return ingress("oil", tls=[{"hosts": [f"h{number}.example.com" for number in range(count)]}])

    assert admit(redis, with_hosts(MOST_CLAIMS - 3)) == [{}]
    with pytest.raises(RefusalError, match=f"at most {MOST_CLAIMS} hosts"):
        admit(Redis(port=free_port()), with_hosts(MOST_CLAIMS))
