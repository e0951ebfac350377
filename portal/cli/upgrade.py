"""`allotment check-upgrade`. Needs a cluster admin's kubeconfig and no database, and changes nothing."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from pathlib import Path

from portal.cli.kubeconfig import add_kubeconfig_flags, exit_with_result


def _check(arguments: Namespace) -> bool:
    from tenants.cluster.client import Cluster
    from tenants.manifests.reader import to_yaml
    from worker.tools.upgrade.installed import examine_installed
    from worker.tools.upgrade.traffic import KEEPS_TRAFFIC

    reports = examine_installed(Cluster(arguments.kubeconfig, timeout=60, context=arguments.context))
    for name, report in reports.items():
        lines = list(report.lines(is_upgrade=True)) or ["nothing changes for its objects"]
        print(f"Tenant {name}", *(f"  {line}" for line in lines), "", sep="\n")
    affected = [name for name, report in reports.items() if report.breaks or report.remedies]
    print(f"{len(affected)} of {len(reports)} tenants need a change. No running pod will be stopped.")
    policies = [each for report in reports.values() for each in report.policies]
    if arguments.keep_traffic:
        arguments.keep_traffic.write_text("---\n".join(map(to_yaml, policies)))
        print(f"Wrote {len(policies)} network policies to {arguments.keep_traffic}. Apply them beforehand.")
        print(f"Once allowedTenants is set, remove them: kubectl delete networkpolicy -A -l {KEEPS_TRAFFIC}")
    elif policies:
        print("Only clients that name a Service are detected. To keep all traffic, use --keep-traffic FILE.")
    return not affected


def _run(arguments: Namespace) -> None:
    from tenants.cluster.errors import ClusterError
    from tenants.spec.errors import InvalidError

    exit_with_result(lambda: _check(arguments), ClusterError, InvalidError, OSError)


def add_commands(add: Callable[..., ArgumentParser]) -> None:
    parser = add(
        "check-upgrade", help="list the live objects and traffic that this version's defaults would refuse"
    )
    parser.add_argument(
        "--keep-traffic",
        type=Path,
        metavar="FILE",
        help="write network policies that keep today's traffic flowing through the upgrade",
    )
    add_kubeconfig_flags(parser, "a cluster admin's kubeconfig")
    parser.set_defaults(run=_run)
