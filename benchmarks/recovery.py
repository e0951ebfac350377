"""How soon pods are admitted again after Redis has lost the ledger."""

import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks import fleet
from benchmarks.figures import Figure
from benchmarks.stage import Stage
from enforcement.ledger.client import counted_key, read_hashes
from portal.cli.sandbox.home import free_port
from portal.cli.sandbox.tools import ensure_tools
from tenants.cluster.resources import PODS, TENANTS
from tenants.labels import name_of
from tenants.runtime.connections import connect
from tests.support.ledger import lease_of, wait_until_only_live_members_are_listed
from tests.support.objects import unique
from tests.support.valkey import Valkey, follow
from tests.support.waiting import eventually

_ROUNDS = 3
_USUAL_SECONDS, _LARGER_SECONDS = 5, 15


def _flush(stage: Stage) -> float:
    """Like the other faults, returns the moment from which the time counts."""
    started = time.perf_counter()
    stage.redis.flushall()
    return started


def _restart(stage: Stage) -> float:
    started = time.perf_counter()
    stage.sandbox.kill("redis")
    return started


def _failover(stage: Stage) -> float:
    """The server at Redis's address becomes another's replica, and is then promoted with that copy."""
    with (
        tempfile.TemporaryDirectory() as folder,
        Valkey(ensure_tools(), Path(folder), free_port()) as server,
        connect(server.url, 30) as other,
    ):
        follow(other, stage.redis)
        other.replicaof("NO", "ONE")
        follow(stage.redis, other)
        started = time.perf_counter()
        stage.redis.replicaof("NO", "ONE")
    return started


def _recover(stage: Stage, fault: Callable[[Stage], float], tenants: list[str]) -> tuple[float, float]:
    """The seconds until a pod is admitted, and until every tenant is counted."""
    wait_until_only_live_members_are_listed(stage.sandbox, stage.sandbox["redis"])
    stage.wait_for_quiet()
    # The last tenant in a list of all pods.
    obj = fleet.pod() | {"metadata": {"name": unique("probe"), "namespace": f"{max(tenants)}-0"}}
    before, started = lease_of(stage.sandbox).ledger, fault(stage)
    created = eventually(lambda: stage.admin.create(PODS, obj), fleet.TIMEOUT_SECONDS)
    admitted = time.perf_counter() - started
    if lease_of(stage.sandbox).ledger == before:
        raise RuntimeError("the ledger was not lost")

    def is_counted() -> bool:
        markers = read_hashes(stage.redis, map(counted_key, tenants)).values()
        return all("/" in each.get("pods", "") for each in markers)

    eventually(is_counted, fleet.TIMEOUT_SECONDS, interval=0.1)
    counted = time.perf_counter() - started
    stage.admin.remove(PODS, created)
    return admitted, counted


def recovery(stage: Stage) -> Iterator[Figure]:
    tenants = [name for name in map(name_of, stage.admin.items(TENANTS)) if name.startswith("team")]
    most = _USUAL_SECONDS if len(tenants) <= fleet.USUAL_TENANTS else _LARGER_SECONDS
    for title, fault in (("is flushed", _flush), ("restarts", _restart), ("fails over", _failover)):
        admitted, counted = zip(*(_recover(stage, fault, tenants) for _ in range(_ROUNDS)), strict=True)
        detail = f"median {statistics.median(admitted):.2f} s; every tenant counted in {max(counted):.1f} s"
        yield Figure(f"A pod is admitted after Redis {title}, slowest", max(admitted), "s", detail, most)
