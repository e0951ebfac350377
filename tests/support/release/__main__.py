"""`write FOLDER` makes a release's fixtures, and `read FOLDER` checks that they still open.

A process of its own, since Django's database is chosen once.
"""

import os
import sys
import tempfile
from pathlib import Path

import django

os.environ |= {"TEST_DATABASE": "postgresql", "DJANGO_SETTINGS_MODULE": "tests.settings"}
django.setup()

from portal.cli.sandbox.tools import ensure_tools  # noqa: E402
from tests.settings import POSTGRES_PORT, REDIS_PORT  # noqa: E402
from tests.support.postgres import Postgres  # noqa: E402
from tests.support.release import fixtures  # noqa: E402
from tests.support.valkey import Valkey  # noqa: E402

with (
    tempfile.TemporaryDirectory() as scratch,
    Valkey(ensure_tools(), Path(scratch), REDIS_PORT),
    Postgres(POSTGRES_PORT) as postgres,
):
    {"write": fixtures.write, "read": fixtures.read}[sys.argv[1]](postgres, Path(sys.argv[2]))
