"""This suite's sandbox has the scheduler and the simulated nodes, so its pods run."""

from itertools import product

import pytest

from tenants.cluster.resources import POD_OWNERS, PODS, WORKLOADS
from tests.browser.conftest import chromium, log_in  # noqa: F401
from tests.support.platform import Platform
from tests.support.sandbox import Sandbox
from tests.support.waiting import settles_at


@pytest.fixture(scope="session")
def sandbox(tmp_path_factory):
    with Sandbox(tmp_path_factory.mktemp("workloads"), flags=("--empty",)) as running:
        yield running
        assert running.tracebacks() == []


@pytest.fixture(scope="session")
def platform(sandbox):
    """Defined again, or pytest would reuse the one that it made for the other suites' sandbox."""
    return Platform(sandbox)


@pytest.fixture
def new_team(platform):
    """Like `platform.team`, but deletes the workloads afterwards, so that the next test has empty nodes."""
    teams = []

    def create(spec=None, namespaces=1):
        teams.append(platform.team(spec, namespaces))
        return teams[-1]

    yield create
    for team in teams:
        for namespace, kind in product(team.namespaces, dict.fromkeys((*WORKLOADS, *POD_OWNERS, PODS))):
            options = {"gracePeriodSeconds": 0, "propagationPolicy": "Background"}
            platform.admin.request("DELETE", kind.path(namespace), options)
    settles_at(lambda: [each for team in teams for each in team.pods()], [])
