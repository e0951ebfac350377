"""Runs `allotment`. The first two arguments replace the sandbox's URLs for the tasks and the ledger."""

import sys

from portal.cli import main
from portal.cli.sandbox import services

urls = {"ALLOTMENT_REDIS_URL": sys.argv.pop(1), "ALLOTMENT_LEDGER_URL": sys.argv.pop(1)}
usual = services.settings
services.settings = lambda home: usual(home) | urls
main()
