"""How long a plan's new limit takes to reach every namespace, and what it costs."""

import re
import time
from collections import Counter
from collections.abc import Iterator

from benchmarks import fleet
from benchmarks.figures import Figure
from benchmarks.stage import Stage
from tenants.cluster.resources import RESOURCE_QUOTAS
from tenants.labels import Object, name_of, tenant_of
from tenants.spec import quantity
from tests.support.waiting import eventually

_REQUESTS = re.compile(r'^apiserver_request_total\{.*[{,]resource="(\w+)".*verb="(\w+)".*\} (\S+)$', re.M)
_PROFILED = ("apiserver", "etcd", "controller-manager", "worker", "watcher", "webhook", "web", "redis")


def _requests_so_far(stage: Stage) -> Counter[str]:
    counts: Counter[str] = Counter()
    for resource, verb, count in _REQUESTS.findall(stage.sandbox.kubectl("get", "--raw", "/metrics").stdout):
        if resource in ("namespaces", "resourcequotas", "tenants") and verb != "WATCH":
            counts[f"{verb} {resource}"] += int(float(count))
    return counts


def _wait_for_quotas(stage: Stage, version: str, behind: set[str], pods: int) -> None:
    """Follows a watch, since polling thousands of quotas would slow down what is measured."""
    deadline = time.monotonic() + fleet.TIMEOUT_SECONDS
    while time.monotonic() < deadline:
        for kind, obj in stage.admin.watch(RESOURCE_QUOTAS, version):
            version = obj["metadata"]["resourceVersion"]
            if kind == "MODIFIED" and _enforced_pods(obj) == pods:
                behind.discard(obj["metadata"]["namespace"])
            if not behind:
                return
    raise TimeoutError(f"{len(behind)} namespaces lack the new limit")


def _enforced_pods(quota: Object) -> int:
    return quantity.parse(quota["status"].get("hard", {}).get("pods", "0")) // quantity.ONE


def plan_limit(stage: Stage) -> Iterator[Figure]:
    listed = stage.platform.api("GET", "tenants/?pageSize=1000").json()["results"]
    tenants = {name_of(each) for each in listed if each["spec"].get("plan") == fleet.PLAN}
    stage.wait_for_quiet()
    requests = _requests_so_far(stage)
    quotas = stage.admin.request("GET", RESOURCE_QUOTAS.path())
    behind = {each["metadata"]["namespace"] for each in quotas["items"] if tenant_of(each) in tenants}
    count, pods = len(behind), int(time.time())
    cpu = {name: stage.cpu_seconds(name) for name in _PROFILED}

    started = time.perf_counter()
    fleet.save_plan(stage, pods)
    _wait_for_quotas(stage, quotas["metadata"]["resourceVersion"], behind, pods)
    detail = f"the native quotas had it after {time.perf_counter() - started:.1f} s"
    eventually(lambda: tenants.isdisjoint(map(name_of, fleet.unready(stage))), fleet.TIMEOUT_SECONDS, 0.5)
    title = f"A plan's new limit is Ready in {count} namespaces"
    yield Figure(title, time.perf_counter() - started, "s", detail, at_most=40)

    spent = {name: 1000 * (stage.cpu_seconds(name) - was) / count for name, was in cpu.items()}
    detail = ", ".join(f"{name} {each:.1f}" for name, each in spent.items())
    yield Figure("Its CPU time for each namespace", sum(spent.values()), "ms", detail)
    sent = _requests_so_far(stage) - requests
    detail = ", ".join(f"{name} {each / count:.2f}" for name, each in sent.most_common())
    yield Figure(
        "Its requests for each namespace, Kubernetes' own included", sent.total() / count, "", detail
    )
