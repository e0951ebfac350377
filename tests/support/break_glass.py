"""Turns enforcement off for a while, with the documented commands."""

import shlex
from contextlib import contextmanager

from tests.support.waiting import settles_at
from worker.install.break_glass import OFF_COMMAND, ON_COMMAND
from worker.install.probe import NOT_ASKED, admission_trouble


@contextmanager
def break_glass(platform):
    assert platform.sandbox.kubectl(*shlex.split(OFF_COMMAND)[1:]).returncode == 0
    try:
        settles_at(lambda: admission_trouble(platform.admin), NOT_ASKED)
        yield
    finally:
        assert platform.sandbox.kubectl(*shlex.split(ON_COMMAND)[1:]).returncode == 0
        settles_at(lambda: admission_trouble(platform.admin), "")
