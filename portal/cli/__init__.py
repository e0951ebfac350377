"""The `allotment` command. Any subcommand not defined here runs as a Django management command."""

import argparse
import os
import signal
import sys
from importlib.metadata import version

from portal.cli import capsule, clients, isolation, operating, processes, setup, smoke, upgrade

_DJANGO_HELP = """\
commands from Django (`allotment help` lists them all):
    migrate      create or update the database's tables
    token        print a new API token for automation
"""


def main() -> None:
    if os.getpid() == 1:  # as in a container, where the kernel drops a signal that has no handler
        signal.signal(signal.SIGTERM, lambda number, _: os._exit(128 + number))
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "portal.settings")
    parser = argparse.ArgumentParser(
        prog="allotment",
        description="Many teams on one Kubernetes cluster. Settings come from ALLOTMENT_* variables.",
        epilog=_DJANGO_HELP,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"allotment {version('allotment')}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in (setup, operating, clients, capsule, isolation, smoke, upgrade, processes):
        module.add_commands(commands.add_parser)

    # Each command imports what it needs when it runs, so that no process loads another's libraries.
    from tenants.config import ConfigError, config

    first = sys.argv[1] if len(sys.argv) > 1 else "--help"
    try:
        if first in commands.choices or first.startswith("-"):
            arguments = parser.parse_args(sys.argv[1:] or [first])
            arguments.run(arguments)
        else:
            from django.core.management import execute_from_command_line

            config()
            execute_from_command_line(["allotment", *sys.argv[1:]])
    except ConfigError as error:
        sys.exit(f"allotment: {error}")
    except BrokenPipeError:  # as with `| head`. Python would flush the output again on its way out.
        os._exit(128 + signal.SIGPIPE)
