"""`allotment migrate-capsule`. Needs a cluster admin's kubeconfig, and no database."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from portal.cli.kubeconfig import add_kubeconfig_flags

if TYPE_CHECKING:
    from worker.tools.capsule.plan import Plan

_RESUME = "Nothing is lost; run the same command again to continue"


def _print_lines(lines: Iterable[str]) -> None:
    for line in lines:
        print(line, flush=True)


def _write_manifests(plan: "Plan", folder: Path) -> None:
    from tenants.manifests.reader import to_yaml
    from tenants.manifests.tenant import manifest

    texts = {
        folder / f"{each.name}.yaml": to_yaml(manifest(each.name, each.spec.as_written())).encode()
        for each in plan.tenants
        if each.spec
    }
    if edited := [str(path) for path, text in texts.items() if path.exists() and path.read_bytes() != text]:
        sys.exit(f"allotment: these files hold something else, so nothing was written: {', '.join(edited)}")
    folder.mkdir(parents=True, exist_ok=True)
    for path, text in texts.items():
        path.write_bytes(text)
        print(f"Wrote {path}")


def _migrate(arguments: Namespace) -> None:
    from tenants.cluster.client import Cluster
    from worker.tools.capsule import report
    from worker.tools.capsule.plan import make_plan
    from worker.tools.capsule.snapshot import take_snapshot
    from worker.tools.capsule.takeover import Takeover

    cluster = Cluster(arguments.kubeconfig, timeout=60, context=arguments.context)
    plan = make_plan(take_snapshot(cluster), arguments.tenant)
    details = [*report.plan_lines(plan), *report.defaults_lines(cluster, plan)]
    _print_lines([f"The plan for {cluster.host}", "", *details])
    if plan.has_obstacles:
        sys.exit("allotment: nothing was changed. Fix each error, or choose other tenants with --tenant")
    if plan.has_losses and not arguments.allow_lossy:
        sys.exit(
            "allotment: nothing was changed, since some things cannot be carried over. "
            "Replace them, or pass --allow-lossy to continue without them"
        )
    if arguments.output:
        _write_manifests(plan, arguments.output)
    first = list(report.what_to_do_first(plan))
    if not arguments.yes:
        _print_lines([*first, "The cluster was not changed. To carry out the plan, pass --yes."])
        return
    if first:
        sys.exit("\n".join(["allotment: nothing was changed.", *first]))
    takeover = Takeover(cluster, arguments.timeout, lambda line: _print_lines([line]))
    takeover.run([each for each in plan.tenants if not each.is_done])
    _print_lines(report.what_to_do_next(take_snapshot(cluster)))


def _run(arguments: Namespace) -> None:
    from tenants.cluster.errors import ClusterError
    from tenants.spec.errors import InvalidError
    from worker.tools.capsule.takeover import StoppedError

    try:
        _migrate(arguments)
    except (ClusterError, InvalidError, OSError) as error:
        sys.exit(f"allotment: {error}")
    except StoppedError as error:
        sys.exit(f"allotment: {error}. {_RESUME}")
    except KeyboardInterrupt:
        sys.exit(f"allotment: interrupted. {_RESUME}")


def add_commands(add: Callable[..., ArgumentParser]) -> None:
    parser = add("migrate-capsule", help="plan or run the migration of a cluster's tenants from Capsule")
    parser.add_argument(
        "--tenant", action="append", default=[], metavar="NAME", help="may be repeated (default: all)"
    )
    parser.add_argument("--output", type=Path, metavar="DIR", help="write each tenant's manifest to DIR")
    parser.add_argument("--yes", action="store_true", help="carry out the plan")
    parser.add_argument(
        "--allow-lossy", action="store_true", help="skip the settings that cannot be migrated"
    )
    add_kubeconfig_flags(parser, "a cluster admin's kubeconfig")
    parser.add_argument(
        "--timeout",
        type=float,
        default=300,
        metavar="SECONDS",
        help="how long to wait for a tenant to be ready (default: %(default)s)",
    )
    parser.set_defaults(run=_run)
