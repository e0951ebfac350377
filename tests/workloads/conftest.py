"""This suite's sandbox has the scheduler and the simulated nodes, so its pods run."""

import pytest

from tests.support.platform import Platform
from tests.support.sandbox import Sandbox


@pytest.fixture(scope="session")
def sandbox(tmp_path_factory):
    with Sandbox(tmp_path_factory.mktemp("workloads"), flags=("--empty",)) as running:
        yield running
        assert running.tracebacks() == []


@pytest.fixture(scope="session")
def platform(sandbox):
    """Defined again, or pytest would reuse the one that it made for the other suites' sandbox."""
    return Platform(sandbox)
