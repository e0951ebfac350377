import subprocess

from portal.cli.sandbox.services import ALLOTMENT
from tests.support.sandbox import clean_environment


def command_in(folder, **variables):
    """Runs `allotment` in a folder of the test's own, in a locale that has only ASCII."""
    environment = clean_environment() | {"PYTHONIOENCODING": "ascii"} | variables

    def run(*arguments, stdin=None):
        return subprocess.run(
            [*ALLOTMENT, *arguments],
            cwd=folder,
            env=environment,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            timeout=90,
        )

    return run
