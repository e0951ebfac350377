from pathlib import Path

import pytest
from django.conf import settings
from hypothesis import settings as hypothesis_settings

from portal.cli.sandbox.tools import ensure_tools
from tenants.config import config
from tenants.runtime.connections import queue_redis
from tests.settings import POSTGRES_PORT, REDIS_PORT
from tests.support.platform import Platform
from tests.support.postgres import Postgres
from tests.support.sandbox import Sandbox
from tests.support.valkey import Valkey

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis_settings.load_profile("seeded")

# Quick ones first, and faults last: they leave the shared sandbox busy for a while.
ORDER = ("unit", "db", "browser", "cluster", "workloads", "faults", "operations", "neighbours")


def pytest_xdist_auto_num_workers(config):
    """The quick tests take two processes. The others share a sandbox, and one file is not worth a second."""
    return 2 if {Path(each).name for each in config.args} == {"unit", "db"} else 0


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: ORDER.index(item.path.relative_to(Path(__file__).parent).parts[0]))


@pytest.fixture
def configure(monkeypatch):
    """Changes ALLOTMENT_* settings for one test."""

    def change(**values):
        for name, value in values.items():
            monkeypatch.setenv(f"ALLOTMENT_{name.upper()}", str(value))
        config.cache_clear()

    yield change
    config.cache_clear()


@pytest.fixture(scope="session")
def django_db_modify_db_settings(tmp_path_factory):
    if POSTGRES_PORT:
        with Postgres(POSTGRES_PORT):
            yield
    else:
        # A file, as in production: threads cannot take turns at a database in memory.
        settings.DATABASES["default"].setdefault("TEST", {})["NAME"] = str(
            tmp_path_factory.mktemp("db") / "db"
        )
        yield


@pytest.fixture(scope="session")
def valkey(tmp_path_factory):
    with Valkey(ensure_tools(), tmp_path_factory.mktemp("valkey"), REDIS_PORT) as server:
        yield server


@pytest.fixture
def redis(valkey):
    """The real server that this process's settings name, emptied."""
    queue_redis().flushall()
    return queue_redis()


@pytest.fixture(scope="session")
def sandbox(tmp_path_factory):
    with Sandbox(tmp_path_factory.mktemp("sandbox")) as running:
        yield running
        assert running.tracebacks() == []


@pytest.fixture(scope="session")
def platform(sandbox):
    return Platform(sandbox)
