"""`allotment check-isolation`. Needs a kubeconfig, and no database."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from portal.cli.kubeconfig import add_kubeconfig_flags, exit_with_result, print_verdict

_MOST_SHOWN = 3


def _check(arguments: Namespace) -> bool:
    from tenants.cluster.client import Cluster
    from worker.tools.isolation.checks import CHECKS
    from worker.tools.isolation.site import find_site

    site = find_site(
        Cluster(arguments.kubeconfig, timeout=30, context=arguments.context),
        arguments.tenant,
        owner=arguments.owner,
        creator=arguments.creator,
        image=arguments.image,
        namespaces=arguments.namespace,
        foreign=arguments.other_namespace,
    )
    print(f"As {site.owner.name}, a compliant pod is admitted in {', '.join(site.namespaces)}.")
    print(f"Others' namespaces: {', '.join(site.foreign)}.\n")
    width, passed = max(map(len, CHECKS)), 0
    for title, check in CHECKS.items():
        failures = list(check(site))
        passed += not failures
        more = [f"and {len(failures) - _MOST_SHOWN} more"] if len(failures) > _MOST_SHOWN else []
        print_verdict(title, "; ".join(failures[:_MOST_SHOWN] + more), width=width)
    print(f"\n{passed} of {len(CHECKS)} checks passed.")
    return passed == len(CHECKS)


def _run(arguments: Namespace) -> None:
    from tenants.cluster.errors import ClusterError
    from worker.tools.owner import CannotCheckError

    exit_with_result(lambda: _check(arguments), ClusterError, CannotCheckError)


def add_commands(add: Callable[..., ArgumentParser]) -> None:
    parser = add("check-isolation", help="run the multi-tenancy benchmarks as a tenant's owner, by dry runs")
    parser.add_argument("tenant", metavar="TENANT")
    who = parser.add_mutually_exclusive_group()
    who.add_argument(
        "--owner", default="", metavar="NAME", help="the owner to impersonate (default: the first)"
    )
    who.add_argument(
        "--creator",
        default="",
        metavar="NAME",
        help="impersonate this creator, and try the other environments too",
    )
    parser.add_argument(
        "--namespace", action="append", default=[], metavar="NAME", help="may be repeated (default: all)"
    )
    parser.add_argument(
        "--other-namespace",
        action="append",
        default=[],
        metavar="NAME",
        help="another tenant's namespace; may be repeated (default: from a few tenants that you can see)",
    )
    parser.add_argument(
        "--image", default="", help="an image that the tenant may run (default: one in its first registry)"
    )
    add_kubeconfig_flags(parser, "the kubeconfig of an owner, or of someone who may impersonate one")
    parser.set_defaults(run=_run)
