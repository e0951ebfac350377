"""The cost of admission for a pod, compared with native quota alone and with OPA."""

import secrets
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from itertools import cycle
from statistics import mean, median

from benchmarks import fleet
from benchmarks.figures import Figure, Result, interleaved
from benchmarks.opa import LABELS, add_condition, running_opa
from benchmarks.stage import CREATED, Stage
from benchmarks.wire import Connection, request
from enforcement.webhook.paths import VALIDATE_OBJECT
from tenants.cluster.ownership import NO_MANAGED_FIELDS
from tenants.cluster.resources import CLUSTER_ROLE_BINDINGS, NAMESPACES, PODS, RESOURCE_QUOTAS
from tenants.labels import Object
from tenants.spec.ancestry import MOST_LEVELS
from tests.support.platform import eventually_refused
from tests.support.waiting import eventually
from tests.support.webhook_configurations import path_secret
from worker.desired.objects import binding
from worker.install.break_glass import IS_ENFORCING

_VIOLATIONS: dict[str, Object] = {
    "the image": {"image": "nginx"},
    "the pull policy": {"imagePullPolicy": "Never"},
    "may run as root": {"securityContext": {}},
}
# Each tenant has three, so these make as many as at ten times the usual size.
_MORE_BINDINGS = 3 * 9 * fleet.USUAL_TENANTS
_PROFILED = ("apiserver", "etcd", "webhook", "watcher", "redis", "worker")
_PROFILED_PODS, _PROFILED_ROUNDS = 100, 24


def _plain_namespace(stage: Stage, labels: Mapping[str, str]) -> str:
    name = f"plain-{secrets.token_hex(3)}"
    stage.admin.create(NAMESPACES, {"metadata": {"name": name, "labels": labels}})
    return _with_quota(stage, name)


def _with_quota(stage: Stage, name: str) -> str:
    quota = {"metadata": {"name": "quota", "namespace": name}, "spec": {"hard": fleet.HARD}}
    stage.admin.create(RESOURCE_QUOTAS, quota)
    eventually(lambda: stage.admin.get(RESOURCE_QUOTAS, "quota", name)["status"].get("used"))
    fleet.wait_for_accounts(stage, [name])
    return name


def _tenants_namespace(stage: Stage, spec: Object) -> str:
    name = f"solo-{secrets.token_hex(3)}"
    fleet.add_tenants(stage, {name: spec}, 1)
    return fleet.namespaces_of(name, 1)[0]


def _dry_run(stage: Stage, namespace: str, pod: Object) -> Object:
    return dict(stage.admin.request("POST", PODS.path(namespace), pod, dryRun="All"))


def _check_rules_hold(stage: Stage, namespace: str) -> None:
    for reason, changes in _VIOLATIONS.items():
        eventually_refused(reason, partial(_dry_run, stage, namespace, fleet.pod(**changes)))


def _creators(
    stage: Stage, run: Callable[[Connection, bytes], Result], namespaces: Mapping[str, str]
) -> dict[str, Callable[[], Result]]:
    """For each namespace, `run` with a connection and the request for a pod there."""
    return {
        name: partial(run, stage.connect(), stage.creation(PODS.path(namespace), fleet.pod()))
        for name, namespace in namespaces.items()
    }


def _median_milliseconds(
    stage: Stage, namespaces: Mapping[str, str], *, alike: bool = True
) -> dict[str, float]:
    """One client makes 20 pods in a row in each namespace, so their background work is measured too.

    Unless they are alike, each asks for a little more CPU than the last, so none can share a reservation.
    """
    sizes = cycle(range(100, 101 if alike else 1000))

    def run(connection: Connection, namespace: str) -> list[float]:
        made = [fleet.pod(millicores=next(sizes)) for _ in range(20)]
        creations = [stage.creation(PODS.path(namespace), each) for each in made]
        return [connection.milliseconds(each, CREATED) for each in creations]

    stage.wait_for_quiet()
    runs = {name: partial(run, stage.connect(), each) for name, each in namespaces.items()}
    found = interleaved(runs, rounds=24)
    return {name: median(each for times in rounds for each in times) for name, rounds in found.items()}


def _median_rates(stage: Stage, variants: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    stage.wait_for_quiet()
    return {name: median(rates) for name, rates in interleaved(variants, rounds).items()}


def _listed(values: Mapping[str, float], shape: str) -> str:
    return ", ".join(f"{name} {shape.format(value)}" for name, value in values.items())


def pods(stage: Stage) -> Iterator[Figure]:
    with running_opa(stage):
        namespaces = {
            "native": _plain_namespace(stage, {}),
            "OPA": _plain_namespace(stage, LABELS),
            "ours": _tenants_namespace(stage, fleet.RULES | fleet.QUOTA),
        }
        # What is left without the ledger: the API server's call, its condition, and the rules.
        no_ledger = _tenants_namespace(stage, fleet.RULES | fleet.QUOTA_PER_NAMESPACE)
        for each in (namespaces["OPA"], namespaces["ours"], no_ledger):
            _check_rules_hold(stage, each)
        times = _median_milliseconds(stage, namespaces | {"no ledger": no_ledger})
        detail = _listed(times, "{:.2f} ms")
        yield Figure(
            "Pod create, median, against OPA", times["ours"] / times["OPA"], "x", detail, at_most=1.1
        )
        title = "Pod create, median, against native quota alone"
        yield Figure(title, times["ours"] / times["native"], "x", at_most=1.28)
        times = _median_milliseconds(stage, namespaces | {"no ledger": no_ledger}, alike=False)
        for other in ("OPA", "native"):
            title = f"Pod create, each of another size, against {other}"
            yield Figure(title, times["ours"] / times[other], "x", _listed(times, "{:.2f} ms"))

        floods = {
            name: partial(stage.flood, [stage.creation(PODS.path(each), fleet.pod())] * 240)
            for name, each in namespaces.items()
        }
        rates = _median_rates(stage, floods, rounds=21)
        title = "Pod creates per second, 16 clients, against OPA"
        yield Figure(title, rates["ours"] / rates["OPA"], "x", _listed(rates, "{:.0f}/s"), at_least=1)


def api_server_costs(stage: Stage) -> Iterator[Figure]:
    """What the API server spends on a quota's managedFields, and on the break-glass condition."""
    with running_opa(stage):
        namespaces = {
            "native": _plain_namespace(stage, {}),
            "cleared": _plain_namespace(stage, {}),
            "OPA": _plain_namespace(stage, LABELS),
            "true": _plain_namespace(stage, add_condition(stage, "constant", "true")),
            "break glass": _plain_namespace(stage, add_condition(stage, "enforcing", IS_ENFORCING)),
        }
        stage.admin.merge(RESOURCE_QUOTAS, "quota", {"metadata": NO_MANAGED_FIELDS}, namespaces["cleared"])
        for name in ("OPA", "true", "break glass"):
            _check_rules_hold(stage, namespaces[name])
        times = _median_milliseconds(stage, namespaces)
        detail = _listed(times, "{:.2f} ms")
        yield Figure(
            "Saved by a quota without managedFields", times["native"] - times["cleared"], "ms", detail
        )
        yield Figure("Added by the match condition `true`", times["true"] - times["OPA"], "ms")
        yield Figure("Added by the break-glass condition", times["break glass"] - times["OPA"], "ms")
        named = ({"metadata": {"generateName": "filler-"}} for _ in range(_MORE_BINDINGS))
        fillers = [
            stage.admin.create(CLUSTER_ROLE_BINDINGS, each | binding("none", [("User", "none")]))
            for each in named
        ]
        times = _median_milliseconds(stage, {name: namespaces[name] for name in ("OPA", "break glass")})
        title = f"The same with {_MORE_BINDINGS} more ClusterRoleBindings"
        yield Figure(title, times["break glass"] - times["OPA"], "ms", _listed(times, "{:.2f} ms"))
        for each in fillers:
            stage.admin.remove(CLUSTER_ROLE_BINDINGS, each)


def deep_tree(stage: Stage) -> Iterator[Figure]:
    """Each level has the limits. Only the deepest has the rules, or in the second case each level."""
    namespaces = {"no parent": _tenants_namespace(stage, fleet.RULES | fleet.QUOTA)}
    for title, above in (("limits", fleet.QUOTA), ("limits and rules", fleet.QUOTA | fleet.RULES)):
        link: Object = {}
        for _ in range(MOST_LEVELS - 1):
            name = f"level-{secrets.token_hex(3)}"
            fleet.add_tenants(stage, {name: above | link}, 1)
            link = {"parent": name}
        namespaces[title] = _tenants_namespace(stage, fleet.RULES | fleet.QUOTA | link)
    for pods, alike in (("Like pods", True), ("Unlike pods", False)):
        times = _median_milliseconds(stage, namespaces, alike=alike)
        for title in list(namespaces)[1:]:
            ratio, detail = times[title] / times["no parent"], _listed(times, "{:.2f} ms")
            yield Figure(f"{pods} four levels down, with {title} on each", ratio, "x", detail, at_most=1.05)


def pod_profile(stage: Stage) -> Iterator[Figure]:
    """Each process's CPU time for one pod."""
    namespaces = {
        "under native quota alone": _plain_namespace(stage, {}),
        "in a tenant": _tenants_namespace(stage, fleet.RULES | fleet.QUOTA),
    }

    def run(connection: Connection, creation: bytes) -> dict[str, float]:
        before = {name: stage.cpu_seconds(name) for name in _PROFILED}
        for _ in range(_PROFILED_PODS):
            connection.milliseconds(creation, CREATED)
        return {name: stage.cpu_seconds(name) - was for name, was in before.items()}

    stage.wait_for_quiet()
    for where, rounds in interleaved(_creators(stage, run, namespaces), _PROFILED_ROUNDS).items():
        spent = {name: 1000 * mean(each[name] for each in rounds) / _PROFILED_PODS for name in _PROFILED}
        yield Figure(f"CPU time of a pod {where}", sum(spent.values()), "ms", _listed(spent, "{:.1f}"))


def reviews(stage: Stage) -> Iterator[Figure]:
    namespace = _tenants_namespace(stage, fleet.RULES)
    _check_rules_hold(stage, namespace)
    asked = {
        "uid": "3f6c1f0e-5b1d-4c57-9a53-0d5f2f6f8c11",
        "kind": {"group": "", "version": "v1", "kind": "Pod"},
        "resource": {"group": "", "version": "v1", "resource": "pods"},
        "namespace": namespace,
        "operation": "CREATE",
        "userInfo": {"username": "system:serviceaccount:kube-system:replicaset-controller"},
        "object": _dry_run(stage, namespace, fleet.pod()),
    }
    review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": asked}
    with running_opa(stage) as opa:

        def flood(url: str, path: str) -> float:
            return stage.flood([request("POST", path, "", review)] * 3000, b'"allowed":true', url)

        floods = {
            "OPA": lambda: flood(opa, "/"),
            "ours": lambda: flood(stage.sandbox["webhook"], f"/{path_secret(stage.admin)}{VALIDATE_OBJECT}"),
        }
        rates = _median_rates(stage, floods, rounds=8)
    title = "Reviews per second, rules only, against OPA"
    yield Figure(title, rates["ours"] / rates["OPA"], "x", _listed(rates, "{:.0f}/s"), at_least=1)


def big_tenant(stage: Stage) -> Iterator[Figure]:
    spec = fleet.RULES | fleet.QUOTA
    fleet.add_tenants(stage, {"big": spec}, namespaces=1000, pods=10)
    times = _median_milliseconds(
        stage, {"empty": _tenants_namespace(stage, spec), "big": "big-0"}, alike=False
    )
    title = "Pod create with 1,000 namespaces and 10,000 pods, against none"
    yield Figure(title, times["big"] / times["empty"], "x", _listed(times, "{:.2f} ms"), at_most=1.15)
