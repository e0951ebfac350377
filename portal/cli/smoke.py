"""`allotment smoke-test`. Needs a cluster admin's kubeconfig, and no database."""

import shlex
import signal
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from portal.cli.kubeconfig import add_kubeconfig_flags, exit_with_result, print_verdict

if TYPE_CHECKING:
    from tenants.cluster.client import Cluster

_TIMEOUT_SECONDS = 120
_REMOVAL = "The tenant and its namespaces are removed"


def _catch_signals() -> list[int]:
    """Returns a list that collects them, so that a run can stop between two requests."""
    caught: list[int] = []
    is_under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
    for number in (signal.SIGINT, signal.SIGTERM, *(() if is_under_nohup else (signal.SIGHUP,))):
        signal.signal(number, lambda number, _: caught.append(number))
    return caught


def _clean_up_command(arguments: Namespace, name: str) -> str:
    context = ["--context", arguments.context] if arguments.context else []
    access = ["--kubeconfig", str(Path(arguments.kubeconfig).expanduser()), *context]
    return shlex.join(["allotment", "smoke-test", *access, "--clean-up", name])


def _passes(title: str, step: Callable[[], None]) -> bool:
    from tenants.cluster.errors import ClusterError, RefusedError, VerdictError
    from worker.tools.smoke.waiting import ASK_THE_DOCTOR, StepError, StoppedError

    try:
        step()
    except StoppedError:
        cause, remedy = "interrupted", ""
    except StepError as error:
        cause, remedy = str(error), error.remedy
    except ClusterError as error:
        cause, remedy = str(error), ASK_THE_DOCTOR
        if isinstance(error, RefusedError) and not isinstance(error, VerdictError):
            remedy = "If another admission policy refused this, try --image, or exempt smoke-test-* from it."
    else:
        print_verdict(title, "")
        return True
    print_verdict(title, cause, remedy=remedy)
    return False


def _clean_up(cluster: "Cluster", arguments: Namespace, name: str, signals: list[int]) -> bool:
    from worker.tools.smoke.removal import remove_run
    from worker.tools.smoke.waiting import Waiter

    # Only a second Ctrl-C stops this, because `timeout` and a closing terminal send their signals twice.
    waiter = Waiter(max(arguments.timeout, _TIMEOUT_SECONDS), lambda: signal.SIGINT in signals[1:])
    if not (is_removed := _passes(_REMOVAL, partial(remove_run, cluster, name, waiter))):
        print(f"      To remove the rest: {_clean_up_command(arguments, name)}")
    return is_removed


def _play(cluster: "Cluster", arguments: Namespace, signals: list[int]) -> bool:
    from tenants.labels import name_of
    from worker.tools.smoke.removal import tenants_of_runs
    from worker.tools.smoke.story import Story
    from worker.tools.smoke.waiting import Waiter

    story = Story(cluster, arguments.image, Waiter(arguments.timeout, lambda: bool(signals)))
    for other in tenants_of_runs(cluster):
        print(f"Another run started at {other['metadata']['creationTimestamp']}. If it is no longer going:")
        print(f"  {_clean_up_command(arguments, name_of(other))}")
    print(f"Testing {cluster.host} with the tenant {story.name}. If this run is killed:")
    print(f"  {_clean_up_command(arguments, story.name)}\n", flush=True)
    try:
        passed = all(_passes(title, step) for title, step in story.steps.items())
    finally:
        is_removed = _clean_up(cluster, arguments, story.name, signals)
    print(f"\nThe smoke test {'passed' if passed and is_removed else 'did not pass'}.")
    return passed and is_removed


def _test(arguments: Namespace) -> bool:
    from tenants.cluster.client import Cluster
    from tenants.cluster.resources import TENANTS
    from worker.tools.owner import CannotCheckError
    from worker.tools.smoke.requirements import require_installation, require_rights

    cluster = Cluster(arguments.kubeconfig, timeout=30, context=arguments.context)
    require_rights(cluster)
    if arguments.clean_up is None:
        require_installation(cluster)
        signals = _catch_signals()
        passed = _play(cluster, arguments, signals)
        if signals:
            sys.exit(128 + signals[0])
        return passed
    if not arguments.clean_up or cluster.get(TENANTS, arguments.clean_up) is None:
        raise CannotCheckError(f"there is no tenant {arguments.clean_up} at {cluster.host}")
    return _clean_up(cluster, arguments, arguments.clean_up, [])


def _run(arguments: Namespace) -> None:
    from tenants.cluster.errors import ClusterError
    from tenants.config import ConfigError
    from worker.tools.owner import CannotCheckError

    try:
        exit_with_result(partial(_test, arguments), ClusterError, CannotCheckError, ConfigError)
    except KeyboardInterrupt:  # before anything was created, or during --clean-up
        sys.exit(128 + signal.SIGINT)


def add_commands(add: Callable[..., ArgumentParser]) -> None:
    parser = add("smoke-test", help="test an installation with a temporary tenant and real pods")
    parser.add_argument(
        "--image",
        default="registry.k8s.io/pause:3.10",
        help="an image that keeps running, as any user (default: %(default)s)",
    )
    parser.add_argument(
        "--timeout",
        type=int,
        default=_TIMEOUT_SECONDS,
        metavar="SECONDS",
        help="how long to wait for each thing to happen (default: %(default)s)",
    )
    parser.add_argument("--clean-up", metavar="TENANT", help="only remove what a killed run left")
    add_kubeconfig_flags(parser, "a cluster admin's kubeconfig")
    parser.set_defaults(run=_run)
