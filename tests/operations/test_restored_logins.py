"""The web process alone, with no worker and no cluster, while its database is restored or restarted."""

import os
import shutil
import signal
import sqlite3
import subprocess
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
import requests

from portal.cli.sandbox.home import free_port
from portal.cli.sandbox.services import ALLOTMENT
from portal.cli.sandbox.tools import ensure_tools
from tenants.runtime.connections import connect
from tests.support.postgres import Postgres
from tests.support.provider import Provider
from tests.support.sandbox import clean_environment
from tests.support.valkey import Valkey
from tests.support.waiting import eventually

RESTORED, UNSURE = "the database was restored", "not yet known whether it was restored"
# What the worker does once it has read the cluster. test_recovery.py has the worker itself.
RECOVER = "from tenants.actions.restoration import recover_copy; recover_copy({})"


class Portal:
    def __init__(self, database_url, redis, provider):
        self.redis, self._provider, self._port = redis, provider, free_port()
        self.url = f"http://127.0.0.1:{self._port}"
        self._environment = clean_environment() | {
            "ALLOTMENT_PUBLIC_URL": self.url,
            "ALLOTMENT_SECRET_KEY": os.urandom(32).hex(),
            "ALLOTMENT_DATABASE_URL": database_url,
            "ALLOTMENT_REDIS_URL": redis.url,
            "ALLOTMENT_OIDC_ISSUER": provider.issuer,
            "ALLOTMENT_OIDC_CLIENT_SECRET": "secret",
        }
        self.command("migrate")

    def command(self, *arguments):
        done = subprocess.run([*ALLOTMENT, *arguments], env=self._environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    @contextmanager
    def serving(self):
        web = subprocess.Popen([*ALLOTMENT, "web", f"--port={self._port}"], env=self._environment)
        try:
            eventually(lambda: self._session().get(f"{self.url}/ready").ok, 90)
            yield self
        finally:
            web.terminate()
            web.wait(60)

    def _session(self):
        session = requests.Session()
        session.trust_env = False
        return session

    def log_in(self):
        """Creates a browser session and an API token, and checks that both work."""
        self._provider.claims = {"sub": "a", "email": "a@example.com", "email_verified": True}
        self.browser, self.token = self._session(), self.command("token", "tests")
        self.browser.get(f"{self.url}/oidc/authenticate/")
        self.assert_open()

    def call(self, method, path, **options):
        headers = {"Authorization": f"Bearer {self.token}"}
        return self._session().request(method, f"{self.url}/api/v1/{path}", headers=headers, **options)

    def write(self):
        assert self.call("POST", "tokens/", json={"name": "later"}).status_code == 201

    def assert_open(self):
        assert self.call("GET", "me/").status_code == 200
        assert "Log out" in self.browser.get(f"{self.url}/tenants/").text

    def assert_closed(self, status, reason):
        answer = self.call("GET", "me/")
        assert (answer.status_code, reason in answer.text) == (status, True), answer.text
        for path in ("/tenants/", "/oidc/authenticate/"):
            page = self.browser.get(self.url + path)
            assert (page.status_code, reason in page.text.lower()) == (503, True), page.text

    def lose_redis(self):
        with connect(self.redis.url) as client:
            client.flushall()

    @contextmanager
    def without_redis(self):
        self.redis.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.redis.process.send_signal(signal.SIGCONT)

    def recover(self):
        self.command("shell", "-v0", "-c", RECOVER)
        self.assert_logged_out()

    def assert_logged_out(self):
        assert "unknown or has expired" in self.call("GET", "me/").text
        assert "/login/" in self.browser.get(f"{self.url}/tenants/").url


@pytest.fixture(scope="module")
def surroundings(tmp_path_factory):
    with (
        Valkey(ensure_tools(), tmp_path_factory.mktemp("valkey"), free_port()) as redis,
        Provider(free_port()) as provider,
    ):
        yield redis, provider


@pytest.fixture(scope="module")
def postgres():
    with Postgres(free_port()) as server:
        yield server


@pytest.fixture(scope="module")
def running(postgres, surroundings):
    with Portal(postgres.url, *surroundings).serving() as portal:
        yield portal


@pytest.fixture
def portal(running):
    running.log_in()
    running.write()
    return running


def test_an_outage_of_redis_or_a_restart_of_the_database_ends_no_login(portal, postgres):
    with portal.without_redis():
        portal.write()
        portal.assert_open()
    postgres.stop()
    postgres.start()
    with portal.without_redis():
        portal.assert_closed(503, UNSURE)
    portal.assert_open()
    postgres.load(b"VACUUM FULL")
    portal.assert_open()


def test_a_dump_is_refused_without_redis(portal, postgres):
    postgres.restore(postgres.dump())
    portal.lose_redis()
    with portal.without_redis():
        portal.assert_closed(401, RESTORED)
    portal.assert_closed(401, RESTORED)
    portal.recover()


def test_restored_files_are_refused_and_stay_so_when_redis_is_lost(portal, postgres, tmp_path):
    postgres.copy_files(tmp_path / "backup")
    portal.assert_open()
    portal.write()
    postgres.restore_files(tmp_path / "backup")
    with portal.without_redis():
        portal.assert_closed(503, UNSURE)
    portal.assert_closed(401, RESTORED)
    portal.lose_redis()
    portal.assert_closed(401, RESTORED)
    portal.recover()


def test_rows_that_are_loaded_into_the_same_tables_are_refused(portal, postgres):
    rows = postgres.dump("--data-only", "--disable-triggers")
    portal.write()
    tables = b"SELECT 'TRUNCATE ' || string_agg(tablename, ',') FROM pg_tables WHERE schemaname = 'public'"
    postgres.load(tables + b" \\gexec\n" + rows)
    portal.assert_closed(401, RESTORED)
    portal.recover()


def test_sqlite_is_refused_after_a_restore_into_its_file_or_of_its_whole_folder(surroundings, tmp_path):
    def copy(source, target):
        with closing(sqlite3.connect(source)) as one, closing(sqlite3.connect(target)) as other:
            one.backup(other)

    live, backup = Path(tmp_path, "live"), tmp_path / "backup"
    live.mkdir()
    portal = Portal(f"sqlite:///{live}/db", *surroundings)
    with portal.serving():
        portal.log_in()
        copy(live / "db", backup)
        portal.write()
        copy(backup, live / "db")
        portal.lose_redis()
        portal.assert_closed(401, RESTORED)
        portal.recover()
        portal.log_in()
    shutil.copytree(live.rename(tmp_path / "old"), live)
    with portal.serving():
        portal.assert_closed(401, RESTORED)
