"""Costs that grow with the cluster's size. Run at the usual size and at ten times that, to compare."""

import os
import re
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator
from http import HTTPStatus

from benchmarks import fleet, promptness
from benchmarks.figures import Figure, p95
from benchmarks.stage import Stage
from benchmarks.wire import request
from portal.cli.sandbox.home import HOST, free_port
from tenants.cluster.resources import PODS
from tenants.labels import TENANT
from tenants.runtime import heartbeats
from tests.support.logins import portal_session
from tests.support.waiting import eventually

_WRITES = re.compile(
    rb'^apiserver_request_total\{(.*verb="(?:POST|PUT|PATCH|APPLY|DELETE)".*)\} (\S+)$', re.M
)
# Writes that no sweep causes. The webhook configurations change on a timer, to rotate their secret.
_OTHER_WRITES = re.compile(rb'resource="(leases|\w+reviews|\w+webhookconfigurations)"|subresource="token"')
_SETTLED_SECONDS, _MOST_SETTLING_SECONDS = 10, 120


def _seconds_until(*conditions: Callable[[], object]) -> float:
    started = time.perf_counter()
    for condition in conditions:
        eventually(condition, fleet.TIMEOUT_SECONDS, interval=0.1)
    return time.perf_counter() - started


def _writes_so_far(stage: Stage) -> Counter[str]:
    """By resource."""
    series = _WRITES.findall(stage.sandbox.kubectl("get", "--raw", "/metrics").stdout.encode())
    found: Counter[str] = Counter()
    for labels, count in series:
        if not _OTHER_WRITES.search(labels):
            found[b"/".join(re.findall(rb'resource="([^"]+)"', labels)).decode()] += int(float(count))
    return found


def _writes_once_settled(stage: Stage) -> Counter[str]:
    """The tenants' statuses follow their usage some seconds after a fill, with the CPU idle meanwhile."""
    stage.wait_for_quiet()
    deadline, writes = time.monotonic() + _MOST_SETTLING_SECONDS, _writes_so_far(stage)
    while time.monotonic() < deadline:
        time.sleep(_SETTLED_SECONDS)
        before, writes = writes, _writes_so_far(stage)
        if before == writes:
            break
    return writes


def _writes_since(stage: Stage, title: str, before: Counter[str]) -> Figure:
    stage.wait_for_quiet()
    new = _writes_so_far(stage) - before
    return Figure(title, new.total(), "", ", ".join(f"{n} to {name}" for name, n in new.items()), at_most=0)


def sweep(stage: Stage) -> Iterator[Figure]:
    """A new watcher starts with an empty cache, so it checks every managed object and every tenant."""
    writes, old = _writes_once_settled(stage), stage.sandbox["pids"]["watcher"]
    beats: set[object] = set()

    def has_swept() -> bool:
        """The watcher sends one heartbeat before its first full pass, and the next one after it."""
        mine = f"-{stage.sandbox['pids']['watcher']}-"
        beats.update(beat for name, beat in stage.redis.hgetall(heartbeats.KEY).items() if mine in str(name))
        return len(beats) > 1

    os.kill(old, signal.SIGTERM)
    eventually(lambda: stage.sandbox["pids"]["watcher"] != old)
    yield Figure("A sweep of everything", _seconds_until(has_swept, stage.has_no_tasks), "s", at_most=30)
    yield _writes_since(stage, "Its writes to the cluster", writes)


def idle_pass(stage: Stage) -> Iterator[Figure]:
    """A new watcher checks every managed object, and asks for a pass over every namespace's copies."""
    names = sorted(each for each in fleet.namespace_names(stage, TENANT) if each.startswith("team"))
    fleet.wait_until_ready(stage)
    writes, old = _writes_once_settled(stage), stage.sandbox["pids"]["watcher"]
    os.kill(old, signal.SIGTERM)
    eventually(lambda: stage.sandbox["pids"]["watcher"] != old)
    started, since = time.perf_counter(), time.time()  # the sandbox's Redis has this clock too

    def have_passed() -> bool:
        found = stage.copy_reports(names)
        return len(found) == len(names) and all(each.started > since for each in found)

    eventually(have_passed, fleet.TIMEOUT_SECONDS, interval=1)
    seconds = time.perf_counter() - started
    yield Figure("A pass over every namespace's copies and objects", seconds, "s", f"{len(names)} namespaces")
    yield _writes_since(stage, "Writes to the cluster since the watcher's start", writes)
    failed = sum(bool(each.problems) for each in stage.copy_reports(names))
    yield Figure("Namespaces with an entry that failed", failed, "", at_most=0)


def takeover(stage: Stage) -> Iterator[Figure]:
    """A deletion frees nothing until a new leader has listed every pod."""

    def used() -> str:
        return str(stage.platform.api("GET", "tenants/team0/").json()["status"]["quotas"][0]["used"]["pods"])

    stage.wait_for_quiet()
    fewer, old = str(int(used()) - 1), stage.sandbox["pids"]["watcher"]
    os.kill(old, signal.SIGTERM)
    eventually(lambda: stage.sandbox["pids"]["watcher"] != old)
    stage.admin.remove(PODS, stage.admin.items(PODS, "team0-0")[0])
    yield Figure(
        "From a new watcher's start to its freeing quota", _seconds_until(lambda: used() == fewer), "s"
    )
    stage.flood([stage.creation(PODS.path("team0-0"), fleet.pod())])


def webhook_start(stage: Stage) -> Iterator[Figure]:
    stage.wait_for_quiet()
    port, probe = free_port(), request("GET", "/ready")
    with stage.sandbox.another("webhook", f"--port={port}"):
        seconds = _seconds_until(lambda: stage.connect(f"https://{HOST}:{port}").ask(probe, b"HTTP/1.1 200"))
    yield Figure("Webhook from start to ready", seconds, "s", at_most=10)


def memory(stage: Stage) -> Iterator[Figure]:
    for process, most in (("webhook", 200), ("watcher", 400), ("worker", None), ("redis", None)):
        yield Figure(f"Memory of the largest {process} process", stage.megabytes(process), "MB", at_most=most)


def pages(stage: Stage) -> Iterator[Figure]:
    session = portal_session(stage.sandbox, "admin")

    def milliseconds(path: str) -> float:
        started = time.perf_counter()
        status = session.get(stage.sandbox["portal"] + path, allow_redirects=False).status_code
        if status != HTTPStatus.OK:
            raise RuntimeError(f"{path} answered {status}")
        return 1000 * (time.perf_counter() - started)

    stage.wait_for_quiet()
    for title, path in (("Dashboard", "/"), ("Tenant list", "/tenants/"), ("Tenant page", "/tenants/team0/")):
        yield Figure(f"{title}, p95", p95([milliseconds(path) for _ in range(60)]), "ms", at_most=200)


def plan_change(stage: Stage) -> Iterator[Figure]:
    tenant = promptness.owned_tenant(stage)
    times: list[float] = []
    stage.wait_for_quiet()
    started = time.perf_counter()
    fleet.save_plan(stage, pods=int(time.time()))
    while not times or any(each["spec"].get("plan") for each in fleet.unready(stage)):
        times.append(promptness.milliseconds_to_first_pod(stage, tenant) / 1000)
        time.sleep(2)  # people do not make namespaces back to back
    detail = f"of {len(times)}; the change took {time.perf_counter() - started:.0f} s"
    yield Figure("A new namespace during a plan's change, slowest", max(times), "s", detail, at_most=2)
