"""The cost of admitting a new host while the cluster has many Ingresses, against none."""

import secrets
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from benchmarks import fleet
from benchmarks.figures import Figure, interleaved
from benchmarks.stage import CREATED, Stage
from benchmarks.wire import request
from enforcement.ledger.client import PREFIX
from tenants.cluster.resources import INGRESSES
from tenants.labels import Object, name_of
from tests.support.sandbox import Sandbox
from tests.support.waiting import eventually

TENANTS, NAMESPACES_EACH, INGRESSES_EACH = 10, 10, 100
_ROUNDS, _PER_ROUND = 24, 20
_NEWCOMER = "newcomer"


def _ingress(host: str) -> Object:
    backend = {"service": {"name": "app", "port": {"number": 80}}}
    rule = {"host": host, "http": {"paths": [{"path": "/", "pathType": "Prefix", "backend": backend}]}}
    return {"metadata": {"name": host}, "spec": {"rules": [rule]}}


def _host(label: str) -> str:
    """All hosts share a parent domain, as they do behind one wildcard certificate."""
    return f"{label}.apps.example.com"


def _prepare(stage: Stage, ingresses_each: int) -> int:
    """Returns the number of Ingresses."""
    names = [f"site{number}" for number in range(TENANTS)]
    fleet.add_tenants(stage, {name: {} for name in (*names, _NEWCOMER)}, NAMESPACES_EACH)
    hosts = {
        _host(f"{namespace}-{number}"): namespace
        for name in names
        for namespace in fleet.namespaces_of(name, NAMESPACES_EACH)
        for number in range(ingresses_each)
    }
    stage.flood(stage.creation(INGRESSES.path(each), _ingress(host)) for host, each in hosts.items())
    if hosts:  # proves that the hosts are checked
        taken = stage.creation(INGRESSES.path(f"{_NEWCOMER}-0"), _ingress(next(iter(hosts))))
        stage.connect().ask(taken, b"HTTP/1.1 403")
    eventually(lambda: not stage.redis.exists(f"{PREFIX}pending"), fleet.TIMEOUT_SECONDS)
    return len(hosts)


def _one_round(stage: Stage) -> Callable[[], list[float]]:
    """Each Ingress is deleted again, so that the empty cluster stays empty."""
    connection, namespace = stage.connect(), f"{_NEWCOMER}-0"

    def run() -> list[float]:
        made = [_ingress(_host(secrets.token_hex(6))) for _ in range(_PER_ROUND)]
        creations = [stage.creation(INGRESSES.path(namespace), each) for each in made]
        times = [connection.milliseconds(each, CREATED) for each in creations]
        for each in made:
            connection.ask(
                request("DELETE", INGRESSES.path(namespace, name_of(each)), stage.token), b"Success"
            )
        return times

    return run


def new_host() -> Iterator[Figure]:
    """The hosts' index covers a whole cluster, so two sandboxes take turns."""
    with (
        tempfile.TemporaryDirectory() as scratch,
        Sandbox(Path(scratch, "none")) as empty,
        Sandbox(Path(scratch, "many")) as full,
    ):
        none, many = Stage(empty), Stage(full)
        _prepare(none, 0)
        count = _prepare(many, INGRESSES_EACH)
        many.wait_for_quiet()
        found = interleaved({"none": _one_round(none), "many": _one_round(many)}, _ROUNDS)
    times = {name: median(each for times in rounds for each in times) for name, rounds in found.items()}
    title, detail = (
        f"A new host with {count} Ingresses, against none",
        "none {none:.2f} ms, many {many:.2f} ms",
    )
    yield Figure(title, times["many"] / times["none"], "x", detail.format(**times), at_most=1.1)
