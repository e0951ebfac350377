"""Shared by the commands that reach a cluster with the caller's own kubeconfig."""

import os
import sys
from argparse import ArgumentParser
from collections.abc import Callable

_CANNOT_CHECK = 2


def add_kubeconfig_flags(parser: ArgumentParser, description: str) -> None:
    parser.add_argument(
        "--kubeconfig",
        default=os.environ.get("ALLOTMENT_KUBECONFIG") or os.environ.get("KUBECONFIG") or "~/.kube/config",
        metavar="FILE",
        help=f"{description} (default: $ALLOTMENT_KUBECONFIG, or as for kubectl)",
    )
    parser.add_argument("--context", metavar="NAME", help="default: the kubeconfig's current context")


def print_verdict(title: str, failure: str, *, width: int = 0, remedy: str = "") -> None:
    line = f"{'FAIL' if failure else 'pass'}  {title:{width}}  {failure}\n      {remedy}"
    print(line.rstrip(), flush=True)


def exit_with_result(check: Callable[[], bool], *errors: type[Exception]) -> None:
    """Exits with 0 if the check passes, 1 if it fails, and 2 if one of `errors` kept it from running."""
    try:
        sys.exit(0 if check() else 1)
    except errors as error:
        print(f"allotment: {error}", file=sys.stderr)
        sys.exit(_CANNOT_CHECK)
