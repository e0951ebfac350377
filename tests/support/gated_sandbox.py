"""Runs `allotment`, and passes the arguments before `--` to the sandbox's API server."""

import sys

from portal.cli import main
from portal.cli.sandbox import services

end = sys.argv.index("--")
flags, sys.argv[1:] = sys.argv[1:end], sys.argv[end + 1 :]
usual = services.foundations
services.foundations = lambda *given: [
    each._replace(command=[*each.command, *flags]) if each.name == "apiserver" else each
    for each in usual(*given)
]
main()
