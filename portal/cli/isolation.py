"""`check-isolation`: it needs a kubeconfig, and no database."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable

from portal.cli.kubeconfig import add_kubeconfig_flags

_MOST_SHOWN = 3
_CANNOT_CHECK = 2


def _check(arguments: Namespace) -> bool:
    from tenants.cluster.client import Cluster
    from worker.tools.isolation.checks import CHECKS
    from worker.tools.isolation.site import find_site

    site = find_site(
        Cluster(arguments.kubeconfig, timeout=30, context=arguments.context),
        arguments.tenant,
        owner=arguments.owner,
        image=arguments.image,
        namespaces=arguments.namespace,
        foreign=arguments.other_namespace,
    )
    print(f"As {site.owner.name}, a compliant pod is admitted in {', '.join(site.namespaces)}.")
    print(f"Others' namespaces: {', '.join(site.foreign)}.\n")
    width, passed = max(map(len, CHECKS)), 0
    for title, check in CHECKS.items():
        invalid_fields = list(check(site))
        passed += not invalid_fields
        more = [f"and {len(invalid_fields) - _MOST_SHOWN} more"] if len(invalid_fields) > _MOST_SHOWN else []
        detail = "; ".join(invalid_fields[:_MOST_SHOWN] + more)
        print(f"{'FAIL' if invalid_fields else 'pass'}  {title:{width}}  {detail}".rstrip(), flush=True)
    print(f"\n{passed} of {len(CHECKS)} checks passed.")
    return passed == len(CHECKS)


def _run(arguments: Namespace) -> None:
    from tenants.cluster.errors import ClusterError
    from worker.tools.isolation.owner import CannotCheckError

    try:
        sys.exit(0 if _check(arguments) else 1)
    except (ClusterError, CannotCheckError) as error:
        print(f"allotment: {error}", file=sys.stderr)
        sys.exit(_CANNOT_CHECK)


def add_commands(add: Callable[..., ArgumentParser]) -> None:
    parser = add("check-isolation", help="run the multi-tenancy benchmarks as a tenant's owner, by dry runs")
    parser.add_argument("tenant", metavar="TENANT")
    parser.add_argument(
        "--owner", default="", metavar="NAME", help="whom to impersonate (default: the first owner)"
    )
    parser.add_argument(
        "--namespace", action="append", default=[], metavar="NAME", help="may be repeated (default: all)"
    )
    parser.add_argument(
        "--other-namespace",
        action="append",
        default=[],
        metavar="NAME",
        help="another tenant's; may be repeated (default: those of a few other tenants that you can see)",
    )
    parser.add_argument(
        "--image", default="", help="one that the tenant may run (default: on its first allowed registry)"
    )
    add_kubeconfig_flags(parser, "an owner's, or that of someone who may impersonate one")
    parser.set_defaults(run=_run)
