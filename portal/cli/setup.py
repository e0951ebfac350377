"""`allotment sandbox`, to try Allotment out, and `allotment doctor`, to check an installation."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from tenants.runtime.logs import redact


def _sandbox(arguments: Namespace) -> None:
    if not (find_spec("rattler") and find_spec("oidc_provider_mock")):
        sys.exit("allotment: the sandbox needs an extra: pip install 'allotment[sandbox]'")
    from portal.cli.sandbox.errors import SandboxError
    from portal.cli.sandbox.run import run_sandbox

    try:
        run_sandbox(
            arguments.dir.resolve(),
            arguments.port,
            with_demo=not arguments.empty,
            with_nodes=not arguments.no_nodes,
        )
    except SandboxError as error:
        sys.exit(f"allotment: {error}")


def _doctor(_: Namespace) -> None:
    import django

    django.setup()
    from portal.cli.doctor.run import examine

    problems = 0
    for name, finding in examine():
        if isinstance(finding, str):
            print(f"ok    {name}: {finding}", flush=True)
        else:
            problems += 1
            print(f"FAIL  {name}: {redact(str(finding))}\n      {finding.remedy}.", flush=True)
    sys.exit(1 if problems else 0)


def add_commands(add: Callable[..., ArgumentParser]) -> None:
    sandbox = add("sandbox", help="run a real control plane with Allotment, on loopback")
    sandbox.add_argument(
        "--dir", type=Path, default=Path(".sandbox"), help="the folder for its state (default: %(default)s)"
    )
    sandbox.add_argument(
        "--port", type=int, help="the portal's port (default: as last time, or 8000, or any free one)"
    )
    sandbox.add_argument("--empty", action="store_true", help="leave out the demo tenants")
    sandbox.add_argument(
        "--no-nodes",
        action="store_true",
        help="leave out the scheduler and the nodes, so that pods stay Pending",
    )
    sandbox.set_defaults(run=_sandbox)
    add("doctor", help="check an installation, and say how to fix each problem").set_defaults(run=_doctor)
