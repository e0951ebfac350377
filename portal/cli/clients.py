"""The flags of `allotment apply` and `allotment export`. manifests.py runs the commands."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable


def _run(arguments: Namespace) -> None:
    from portal.cli.manifests import run

    run(arguments)


def _add_client(add: Callable[..., ArgumentParser], name: str, summary: str) -> ArgumentParser:
    parser = add(name, help=summary)
    url = os.environ.get("ALLOTMENT_URL") or os.environ.get("ALLOTMENT_PUBLIC_URL", "")
    parser.add_argument("--url", default=url, help="the portal's address (default: $ALLOTMENT_URL)")
    parser.add_argument(
        "--token",
        default=os.environ.get("ALLOTMENT_TOKEN", ""),
        help="an API token (default: $ALLOTMENT_TOKEN)",
    )
    parser.set_defaults(run=_run, command=name)
    return parser


def add_commands(add: Callable[..., ArgumentParser]) -> None:
    apply = _add_client(add, "apply", "create or replace tenants, plans, teams and scheduling profiles")
    apply.add_argument(
        "-f",
        "--filename",
        action="append",
        required=True,
        metavar="FILE",
        help="a YAML or JSON file, a folder of them, or - for standard input; may be repeated",
    )
    apply.add_argument("--dry-run", action="store_true", help="show what would change, and change nothing")
    apply.add_argument(
        "--keep-bindings",
        action="store_true",
        help="keep removed people in the RoleBindings that Allotment does not manage",
    )
    apply.add_argument(
        "--allow-lossy", action="store_true", help="skip the Capsule settings that Allotment does not support"
    )
    export = _add_client(add, "export", "print tenants, plans, teams and scheduling profiles as manifests")
    export.add_argument(
        "name",
        nargs="*",
        help="TENANT, plan/NAME, team/NAME or schedulingprofile/NAME (default: all that the token may see)",
    )
    export.add_argument(
        "--effective", action="store_true", help="expand plans and teams in each tenant, for use with kubectl"
    )
