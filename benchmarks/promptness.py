"""How soon a change takes effect."""

import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import median

from benchmarks import fleet
from benchmarks.figures import Figure, p95
from benchmarks.stage import CREATED, Stage
from benchmarks.wire import Connection, request
from tenants.cluster.resources import NAMESPACES, PODS, RESOURCE_QUOTAS
from tenants.labels import TENANT, Object, name_of
from tenants.manifests.tenant import manifest
from tests.support.waiting import eventually

_ROUNDS = 40
_POLL_SECONDS = 0.01
_TIMEOUT_SECONDS = 120


def _until(connection: Connection, message: bytes, expected: bytes) -> None:
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while expected not in (answer := connection.ask(message)):
        if time.monotonic() > deadline:
            raise TimeoutError(answer.decode())
        time.sleep(_POLL_SECONDS)


def _timed(*steps: Callable[[], object]) -> float:
    started = time.perf_counter()
    for step in steps:
        step()
    return 1000 * (time.perf_counter() - started)


def _figure(title: str, times: Sequence[float], at_most: float) -> Figure:
    return Figure(f"{title}, p95", p95(times), "ms", f"median {median(times):.0f} ms", at_most=at_most)


def _save(stage: Stage, name: str, spec: Object) -> None:
    stage.platform.api("PUT", f"tenants/{name}/", json=manifest(name, spec)).raise_for_status()


def _new_tenant(stage: Stage, spec: Object, namespaces: int) -> str:
    name = f"prompt-{secrets.token_hex(3)}"
    fleet.add_tenants(stage, {name: spec}, namespaces)
    return name


def owned_tenant(stage: Stage) -> str:
    return _new_tenant(stage, fleet.OWNED | fleet.RULES | fleet.QUOTA, 0)


def milliseconds_to_first_pod(stage: Stage, tenant: str) -> float:
    """The owner makes a namespace, and tries a pod in it until one is accepted."""
    name, connection, token = f"{tenant}-{secrets.token_hex(3)}", stage.connect(), stage.token_of(fleet.OWNER)
    namespace = {"metadata": {"name": name, "labels": {TENANT: tenant}}}
    return _timed(
        partial(connection.ask, request("POST", NAMESPACES.path(), token, namespace), CREATED),
        partial(_until, connection, request("POST", PODS.path(name), token, fleet.pod()), CREATED),
    )


def new_namespace(stage: Stage) -> Iterator[Figure]:
    tenant, times = owned_tenant(stage), []
    stage.wait_for_quiet()
    for _ in range(_ROUNDS):
        times.append(milliseconds_to_first_pod(stage, tenant))
        eventually(stage.has_no_tasks)
    yield _figure("From creating a namespace to its first pod", times, 500)


def new_limit(stage: Stage) -> Iterator[Figure]:
    def limited(cpu: int) -> Object:
        return {"resourceQuotas": {"items": [{"hard": {"requests.cpu": cpu}}]}}

    tenant, connection = _new_tenant(stage, limited(3), 20), stage.connect()
    big = fleet.pod(resources={"requests": {"cpu": "2"}})
    probes = [
        stage.creation(f"{PODS.path(each)}?dryRun=All", big) for each in fleet.namespaces_of(tenant, 20)
    ]

    def natives_have_followed() -> bool:
        quotas = stage.admin.cached_items(RESOURCE_QUOTAS, f"{TENANT}={tenant}")
        return all(each["status"]["hard"] == {"requests.cpu": "3"} for each in quotas)

    lowered, raised = [], []
    stage.wait_for_quiet()
    for number in range(_ROUNDS // 2):
        refused = partial(_until, connection, probes[number % 20], b"exceeded quota")
        lowered.append(_timed(partial(_save, stage, tenant, limited(1)), refused))
        fleet.wait_until_ready(stage)
        # Every native quota must be raised too. Read them: trying a pod in each would add 0.2 s.
        followed = partial(eventually, natives_have_followed, interval=_POLL_SECONDS)
        admitted = partial(_until, connection, probes[number % 20], CREATED)
        raised.append(_timed(partial(_save, stage, tenant, limited(3)), followed, admitted))
        for each in probes:
            connection.ask(each, CREATED)
        fleet.wait_until_ready(stage)
    yield _figure("From lowering a limit to a refusal", lowered, 1000)
    yield _figure("From raising a limit to its being in force in 20 namespaces", raised, 1000)


def revocation(stage: Stage) -> Iterator[Figure]:
    tenant = _new_tenant(stage, fleet.OWNED, 20)
    connection, token = stage.connect(), stage.token_of(fleet.OWNER)
    lists = [request("GET", PODS.path(each), token) for each in fleet.namespaces_of(tenant, 20)]
    times = []
    for _ in range(_ROUNDS // 4):
        _save(stage, tenant, fleet.OWNED)
        fleet.wait_until_ready(stage)
        for each in lists:
            _until(connection, each, b"HTTP/1.1 200")
        denied = (partial(_until, connection, each, b"HTTP/1.1 403") for each in lists)
        times.append(_timed(partial(_save, stage, tenant, {}), *denied))
    yield _figure("From removing an owner to no access in 20 namespaces", times, 5000)


def deletion(stage: Stage) -> Iterator[Figure]:
    tenant = _new_tenant(stage, {"resourceQuotas": {"items": [{"hard": {"pods": 1}}]}}, 2)
    connection, places, times = stage.connect(), fleet.namespaces_of(tenant, 2), []
    connection.ask(stage.creation(PODS.path(places[0]), fleet.pod()), CREATED)
    for _ in range(_ROUNDS):
        (old,) = stage.admin.items(PODS, places[0])
        delete = partial(connection.ask, request("DELETE", PODS.path(places[0], name_of(old)), stage.token))
        places.reverse()
        replace = partial(_until, connection, stage.creation(PODS.path(places[0]), fleet.pod()), CREATED)
        times.append(_timed(delete, replace))
    yield _figure("From deleting a pod to its place being taken elsewhere", times, 1000)


def redis_unreachable(stage: Stage) -> Iterator[Figure]:
    connection, creation = stage.connect(), stage.creation(PODS.path("team0-0"), fleet.pod())
    with stage.sandbox.frozen("redis"):
        times = [connection.milliseconds(creation, b"(Redis) is unreachable") for _ in range(5)]
    yield Figure("A refusal while Redis is frozen, slowest", max(times), "ms", at_most=2000)
