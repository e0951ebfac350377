"""How soon a refused workload has its pod once there is room, while its controller is in a long back-off."""

import secrets
import time
from collections.abc import Callable, Iterator
from functools import partial

from benchmarks import fleet
from benchmarks.figures import Figure
from benchmarks.stage import Stage
from tenants.cluster.resources import DEPLOYMENTS, JOBS, PODS, STATEFUL_SETS
from tenants.labels import Object, name_of
from tenants.manifests.tenant import manifest
from tests.support.back_off import deepen_back_off, workload
from tests.support.objects import pod, quota
from tests.support.waiting import eventually
from worker.install.probe import is_admission_down

_KINDS = (DEPLOYMENTS, STATEFUL_SETS, JOBS)
_ROUNDS = 3
_POLL_SECONDS = 0.02
Times = dict[str, float]


def _new_tenant(stage: Stage, cpu: str) -> tuple[str, list[str]]:
    name = f"retry-{secrets.token_hex(3)}"
    fleet.add_tenants(stage, {name: _limited(cpu)}, 2)
    return name, fleet.namespaces_of(name, 2)


def _limited(cpu: str) -> Object:
    return dict(quota({"requests.cpu": cpu}))


def _refuse_all(stage: Stage, namespace: str) -> None:
    for kind in _KINDS:
        stage.admin.create(kind, workload(kind, namespace))
    deepen_back_off(stage.admin, [namespace], len(_KINDS))


def _seconds_to_pods(stage: Stage, namespace: str, make_room: Callable[[], object]) -> Times:
    times: Times = {}

    def has_all() -> bool:
        for each in stage.admin.items(PODS, namespace):
            kind = next(kind.kind for kind in _KINDS if name_of(each).startswith(kind.kind.lower()))
            times.setdefault(kind, time.perf_counter() - started)
        return len(times) == len(_KINDS)

    started = time.perf_counter()
    make_room()
    eventually(has_all, fleet.TIMEOUT_SECONDS, _POLL_SECONDS)
    return times


def _after_a_raise(stage: Stage) -> Times:
    tenant, (namespace, _) = _new_tenant(stage, "0")
    _refuse_all(stage, namespace)
    save = partial(stage.platform.api, "PUT", f"tenants/{tenant}/", json=manifest(tenant, _limited("1")))
    return _seconds_to_pods(stage, namespace, lambda: save().raise_for_status())


def _after_a_deletion(stage: Stage) -> Times:
    _, (namespace, other) = _new_tenant(stage, "1")
    large = stage.admin.create(PODS, pod(other, requests={"cpu": "1"}))
    _refuse_all(stage, namespace)
    return _seconds_to_pods(stage, namespace, partial(stage.admin.remove, PODS, large))


def _after_an_outage(stage: Stage) -> Times:
    _, (namespace, _) = _new_tenant(stage, "1")
    stage.sandbox.kill("webhook")
    with stage.sandbox.frozen("webhook"):  # before it listens, so that each call fails at once
        _refuse_all(stage, namespace)
    eventually(lambda: not is_admission_down(stage.admin), interval=_POLL_SECONDS)
    return _seconds_to_pods(stage, namespace, lambda: None)


def refused_workloads(stage: Stage) -> Iterator[Figure]:
    causes = {"a raise": _after_a_raise, "a deletion": _after_a_deletion, "an outage": _after_an_outage}
    stage.wait_for_quiet()
    for cause, measure in causes.items():
        rounds = [measure(stage) for _ in range(_ROUNDS)]
        slowest = {kind.kind: max(each[kind.kind] for each in rounds) for kind in _KINDS}
        detail = ", ".join(f"{kind} {seconds:.2f} s" for kind, seconds in slowest.items())
        yield Figure(
            f"A refused workload's pod after {cause}, slowest", max(slowest.values()), "s", detail, 5
        )
