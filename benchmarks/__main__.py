import argparse
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks import (
    admission,
    churn,
    fleet,
    gateway,
    hosts,
    plans,
    promptness,
    recovery,
    retry,
    size,
    start,
)
from benchmarks.figures import Figure
from benchmarks.stage import Stage
from tests.support.sandbox import Sandbox

Benchmark = Callable[[Stage], Iterator[Figure]]


class Suite(NamedTuple):
    times_usual_size: int
    benchmarks: tuple[Benchmark, ...]
    standalone: tuple[Callable[[], Iterator[Figure]], ...] = ()
    """Benchmarks that start their own sandboxes."""
    with_environments: bool = False
    """Whether every tenant has environments, a copy and an object."""


_BY_SIZE = (
    size.pages,
    size.webhook_start,
    size.sweep,
    size.takeover,
    recovery.recovery,
    plans.plan_limit,
    size.plan_change,
    size.memory,
)
_PROMPTNESS = (promptness.new_namespace, promptness.new_limit, promptness.revocation, promptness.deletion)
_WITH_ENVIRONMENTS = (
    size.idle_pass,
    promptness.new_namespace_in_environment,
    promptness.copy_follows,
    promptness.every_copy_follows,
    size.memory,
)
# Suites of one size share a sandbox, so the one that leaves thousands of pods behind comes last.
SUITES = {
    "usual": Suite(1, _BY_SIZE),
    "promptness": Suite(1, (*_PROMPTNESS, promptness.redis_unreachable)),
    "retry": Suite(1, (retry.refused_workloads,)),
    "churn": Suite(1, (churn.churn,)),
    "admission": Suite(1, (gateway.added_time, admission.reviews, admission.pods, admission.pod_profile)),
    "api-server": Suite(1, (admission.api_server_costs,)),
    "tree": Suite(0, (admission.deep_tree,)),
    "big-tenant": Suite(0, (admission.big_tenant,)),
    "tenfold": Suite(10, _BY_SIZE),
    "hosts": Suite(0, (), (hosts.new_host,)),
    "environments": Suite(10, _WITH_ENVIRONMENTS, with_environments=True),
    "start": Suite(0, (), (start.sandbox_start,)),
}


def _run(name: str, folder: Path, only: str) -> Iterator[Figure]:
    suite = SUITES[name]
    for measure in suite.standalone:
        print(f"\n{name}: starting sandboxes", flush=True)
        yield from measure()
    if not suite.benchmarks:
        return
    print(f"\n{name}: filling a sandbox", flush=True)
    suffix = "-environments" if suite.with_environments else ""
    with Sandbox(folder / f"size-{suite.times_usual_size}{suffix}", settings={}) as sandbox:
        stage = Stage(sandbox)
        if suite.times_usual_size:
            fleet.fill(stage, suite.times_usual_size, with_environments=suite.with_environments)
        for benchmark in suite.benchmarks:
            if only in benchmark.__name__:
                yield from benchmark(stage)


def main() -> None:
    parser = argparse.ArgumentParser("./dev bench", description="Needs an otherwise idle machine.")
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)} (default: all)")
    parser.add_argument("--only", default="", metavar="WORD", help="the benchmarks with this in their name")
    parser.add_argument("--dir", type=Path, help="keep the sandboxes here, to save filling them next time")
    arguments = parser.parse_args()
    if unknown := set(arguments.suites) - SUITES.keys():
        parser.error(f"there is no suite {unknown.pop()}")
    chosen = [
        name
        for name in arguments.suites or SUITES
        if any(
            arguments.only in each.__name__ for each in (*SUITES[name].benchmarks, *SUITES[name].standalone)
        )
    ]
    if not chosen:
        parser.error(f"no benchmark there has {arguments.only} in its name")
    missed = 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.dir or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        for name in chosen:
            for figure in _run(name, folder, arguments.only):
                print(figure, flush=True)
                missed += figure.is_missed
    sys.exit(f"\nMissed: {missed}" if missed else 0)


main()
