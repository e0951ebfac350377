"""The commands that call a running portal."""

import os
from argparse import ArgumentParser, Namespace
from collections.abc import Callable


def _apply(arguments: Namespace) -> None:
    from portal.cli.manifests import apply, run

    run(apply, arguments)


def _export(arguments: Namespace) -> None:
    from portal.cli.manifests import export, run

    run(export, arguments)


def _add_client(parser: ArgumentParser, run: Callable[[Namespace], None]) -> ArgumentParser:
    url = os.environ.get("ALLOTMENT_URL") or os.environ.get("ALLOTMENT_PUBLIC_URL", "")
    parser.add_argument("--url", default=url, help="the portal's address (default: $ALLOTMENT_URL)")
    parser.add_argument(
        "--token",
        default=os.environ.get("ALLOTMENT_TOKEN", ""),
        help="an API token (default: $ALLOTMENT_TOKEN)",
    )
    parser.set_defaults(run=run)
    return parser


def add_commands(add: Callable[..., ArgumentParser]) -> None:
    apply = _add_client(add("apply", help="create or replace tenants, plans and teams"), _apply)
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
        help="leave whoever is removed in the RoleBindings that others made",
    )
    apply.add_argument(
        "--allow-lossy", action="store_true", help="import Capsule's Tenants without what has no equal here"
    )
    export = _add_client(add("export", help="print tenants, plans and teams as manifests"), _export)
    export.add_argument(
        "name", nargs="*", help="a tenant's, plan/NAME or team/NAME (default: all that the token may see)"
    )
    export.add_argument(
        "--effective", action="store_true", help="write plans and teams out in each tenant, as kubectl needs"
    )
