"""How soon a change takes effect."""

import base64
import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from statistics import median

from benchmarks import fleet
from benchmarks.figures import Figure, interleaved, p95
from benchmarks.stage import CREATED, Stage
from benchmarks.wire import Connection, request
from portal.cli.sandbox.services import SOURCE_NAMESPACE
from tenants.cluster.resources import NAMESPACES, PODS, RESOURCE_QUOTAS, SECRETS, SERVICE_ACCOUNTS
from tenants.labels import COPIED, TENANT, Object, name_of
from tenants.manifests.tenant import manifest
from tests.support.waiting import eventually

_ROUNDS = 40
_POLL_SECONDS = 0.01
_TIMEOUT_SECONDS = 300
_FOUND = b"HTTP/1.1 200"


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


def _status(stage: Stage, name: str) -> Object:
    return dict(stage.platform.api("GET", f"tenants/{name}/").json()["status"])


def _new_tenant(stage: Stage, spec: Object, namespaces: int) -> str:
    name = f"prompt-{secrets.token_hex(3)}"
    fleet.add_tenants(stage, {name: spec}, namespaces)
    return name


def owned_tenant(stage: Stage) -> str:
    return _new_tenant(stage, fleet.OWNED | fleet.RULES | fleet.QUOTA, 0)


def _new_name(tenant: str) -> str:
    return f"{tenant}-{secrets.token_hex(3)}"


def milliseconds_to_first_pod(stage: Stage, tenant: str, name: str = "") -> float:
    """The owner makes a namespace, and tries a pod in it until one is accepted."""
    name, connection, token = name or _new_name(tenant), stage.connect(), stage.token_of(fleet.OWNER)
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


def new_namespace_in_environment(stage: Stage) -> Iterator[Figure]:
    """The two tenants take turns, and differ only in environments, a copy and an object."""
    connection, complete = stage.connect(), []

    def create(tenant: str, *, has_entries: bool) -> float:
        name = _new_name(tenant)
        milliseconds = milliseconds_to_first_pod(stage, tenant, name)
        if has_entries:
            paths = (SECRETS.path(name, fleet.PULL_SECRET), SERVICE_ACCOUNTS.path(name, fleet.ACCOUNT))
            reads = (partial(_until, connection, request("GET", each, stage.token), _FOUND) for each in paths)
            complete.append(milliseconds + _timed(*reads))
        # What is left to do for this namespace must not slow the other tenant's.
        eventually(lambda: name in (status := _status(stage, tenant))["namespaces"] and status["ready"])
        eventually(stage.has_no_tasks)
        return milliseconds

    equipped = _new_tenant(stage, fleet.OWNED | fleet.RULES | fleet.QUOTA | fleet.ENVIRONMENTS, 0)
    variants = {
        "plain": partial(create, owned_tenant(stage), has_entries=False),
        "equipped": partial(create, equipped, has_entries=True),
    }
    stage.wait_for_quiet()
    plain, ours = (median(each) for each in interleaved(variants, _ROUNDS).values())
    detail = f"medians of {ours:.0f} ms and {plain:.0f} ms"
    yield Figure(
        "Time to a first pod in an environment, against a plain tenant", ours / plain, "x", detail, 1.2
    )
    yield _figure("Until that namespace also has its copy and object", complete[1:], 5000)


def _milliseconds_to_follow(stage: Stage, source: str, namespaces: Sequence[str]) -> float:
    value, connection = secrets.token_hex(6), stage.connect()
    reads = (request("GET", SECRETS.path(each, fleet.PULL_SECRET), stage.token) for each in namespaces)
    followed = (partial(_until, connection, each, base64.b64encode(value.encode())) for each in reads)
    return _timed(partial(fleet.save_source, stage, source, value), *followed)


def copy_follows(stage: Stage) -> Iterator[Figure]:
    tenant, times = _new_tenant(stage, {}, 21), []
    source, *followers = fleet.namespaces_of(tenant, 21)
    fleet.save_source(stage, source, "first")
    _save(stage, tenant, {"copies": [{"kind": "Secret", "name": fleet.PULL_SECRET, "from": source}]})
    fleet.wait_until_ready(stage)
    for _ in range(_ROUNDS // 4):
        stage.wait_for_quiet()
        times.append(_milliseconds_to_follow(stage, source, followers))
    yield _figure("From changing a source to its copies in 20 namespaces", times, 5000)


def every_copy_follows(stage: Stage) -> Iterator[Figure]:
    """The whole fleet copies one offered Secret. Each copy is a write, so this grows with the fleet."""
    copies = stage.admin.iterate(SECRETS, metadata_only=True, labelSelector=COPIED)
    names = [name for each in copies if (name := each["metadata"]["namespace"]).startswith("team")]
    stage.wait_for_quiet()
    seconds = _milliseconds_to_follow(stage, SOURCE_NAMESPACE, names) / 1000
    yield Figure(
        "From changing an offered source to all its copies", seconds, "s", f"{len(names)} namespaces"
    )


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
            _until(connection, each, _FOUND)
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
