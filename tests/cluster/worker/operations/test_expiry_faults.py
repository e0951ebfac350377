"""Faults around an expiry. The worker's code runs in this process, against the real cluster, hours ahead."""

import time
from types import SimpleNamespace

import pytest
from django.utils import timezone

from portal.cli.sandbox.home import free_port
from tenants.actions.accounts import Profile, record_login
from tenants.actions.expiry import Extension, extend_namespace
from tenants.actions.restoration import recover
from tenants.actions.tenants import save_tenant
from tenants.cluster.client import cluster
from tenants.cluster.errors import UnavailableError
from tenants.cluster.resources import CLUSTER_ROLE_BINDINGS, NAMESPACES
from tenants.declared.spec import DeclaredSpec
from tenants.labels import EXPIRES, TENANT, is_terminating
from tenants.models import AuditEntry, Expiry, Notice, Tenant
from tenants.permissions import Actor
from tenants.runtime import heartbeats
from tests.support.objects import unique, user
from tests.support.publishing import publish_here
from tests.support.queries import captured_and_rolled_back
from tests.support.waiting import eventually
from worker.install.break_glass import switch_binding
from worker.install.probe import NOT_ASKED, admission_trouble
from worker.notices import deliver_notices
from worker.operations import expiry
from worker.sync import uptime
from worker.sync.expiring import queue_due
from worker.sync.mirror import mirror


class Scene:
    """A namespace with 30 of its 72 hours left, whose owner has had the notice."""

    def __init__(self, platform, monkeypatch):
        self.cluster, self.hours, self.name = platform.admin, 0, unique("t")
        self.admin = Actor(
            record_login(Profile("issuer#a", "a", "A", ["allotment-admins"], "", "a@example.com")), "api"
        )
        self.save()
        self.cluster.create_namespace(self.name, {TENANT: self.name}, annotations={EXPIRES: "30h"})
        mirror(self.name)
        monkeypatch.setattr(expiry, "read_clock", self._read_clock)
        self.advance(0)
        self.advance(5.9)

    def _read_clock(self):
        heartbeats.beat("webhook", "test")
        clock, ahead = uptime.read_clock(), self.hours * 3600
        counted = clock.uptime and clock.uptime._replace(seconds=clock.uptime.seconds + ahead)
        return clock._replace(earliest=clock.earliest + ahead, latest=clock.latest + ahead, uptime=counted)

    def save(self, *, is_published=True, **more):
        spec = {"owners": [user("a")], "environments": {"preview": {"default": True, "expiresAfter": "72h"}}}
        save_tenant(self.admin, self.name, DeclaredSpec.model_validate(spec | more))
        if is_published:
            publish_here(self.name)

    def advance(self, hours=0, *, delivering=True):
        """Two passes, with the mail sent in between. The sandbox's own worker may cause a conflict."""
        self.hours += hours
        eventually(lambda: expiry.advance(self.name) is None)
        if delivering:
            deliver_notices()
            eventually(lambda: expiry.advance(self.name) is None)

    @property
    def is_deleted(self):
        found = self.cluster.get(NAMESPACES, self.name)
        return found is None or is_terminating(found)

    @property
    def notices(self):
        return AuditEntry.objects.filter(action="announced the expiry of").count()


@pytest.fixture
def scene(db, redis, platform, sandbox, configure, monkeypatch, mailoutbox):
    configure(kubeconfig=sandbox.folder / "kubeconfigs/worker", email_url="memorymail://")
    cluster.cache_clear()
    yield Scene(platform, monkeypatch)
    cluster.cache_clear()


def test_undisturbed_it_goes_at_its_end_and_writes_nothing_until_then(scene, mailoutbox):
    (mail,) = mailoutbox
    assert mail.to == ["a@example.com"]
    assert f"/tenants/{scene.name}/namespaces/{scene.name}/" in mail.body
    Expiry.objects.update(check_at=None)
    with captured_and_rolled_back() as statements:
        mirror(scene.name)
        queue_due()
    assert [each for each in statements if "tenants_expiry" in each and not each.startswith("SELECT")] == []
    scene.advance(24)
    assert not scene.is_deleted
    scene.advance(0.2)
    assert (scene.is_deleted, scene.notices, Expiry.objects.count()) == (True, 1, 0)


def restore_the_database(scene, redis):
    recover("marker", {each.name: (each.spec, str(each.revision)) for each in Tenant.objects.all()}, {}, {})


def lose_redis(scene, redis):
    redis.flushall()


def cordon(scene, redis):
    scene.save(cordoned=True)
    scene.advance(24.2)
    scene.hours -= 24.2
    scene.save()


def break_glass(scene, redis):
    switch = scene.cluster.create(CLUSTER_ROLE_BINDINGS, switch_binding())
    try:
        queue_due()
    finally:
        scene.cluster.remove(CLUSTER_ROLE_BINDINGS, switch)
    eventually(lambda: admission_trouble(scene.cluster) != NOT_ASKED)


@pytest.mark.parametrize("fault", [restore_the_database, lose_redis, cordon, break_glass])
def test_after_a_fault_it_gets_a_fresh_notice_and_its_whole_grace(scene, redis, fault):
    fault(scene, redis)
    scene.advance(24.2)
    scene.advance(23.9)
    assert (scene.is_deleted, scene.notices) == (False, 2)
    scene.advance(0.4)
    assert scene.is_deleted


def test_it_stays_while_its_notice_cannot_be_delivered(scene, redis, settings):
    redis.flushall()
    working = settings.EMAIL_BACKEND
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT = "127.0.0.1", free_port()
    scene.advance()
    scene.advance(30)
    assert Expiry.objects.get().is_undelivered
    settings.EMAIL_BACKEND = working
    Notice.objects.update(due_at=timezone.now())
    scene.advance()
    scene.advance(23.9)
    assert not scene.is_deleted
    scene.advance(0.2)
    assert scene.is_deleted


def test_an_extension_just_before_the_delete_wins(scene, monkeypatch):
    delete, patch = cluster().delete, {"metadata": {"annotations": {EXPIRES: "72h"}}}

    def extend_first(*arguments, **options):
        scene.cluster.merge(NAMESPACES, scene.name, patch)
        return delete(*arguments, **options)

    monkeypatch.setattr(cluster(), "delete", extend_first)
    scene.advance(24.2)
    assert AuditEntry.objects.filter(action="began to delete expired namespace").exists()
    assert (scene.is_deleted, Expiry.objects.get().is_announced) == (False, False)


@pytest.mark.parametrize("asked", ["an extension", "an edit"])
def test_the_deletion_waits_for_what_has_not_reached_the_cluster(scene, asked):
    if asked == "an edit":
        scene.save(is_published=False, environments={})
    else:
        extend_namespace(scene.admin, Expiry.objects.get().namespace, Extension())
    scene.advance(24.2)
    assert not scene.is_deleted


def test_a_worker_with_a_wrong_clock_does_nothing(scene, monkeypatch):
    monkeypatch.setattr(expiry, "read_clock", uptime.read_clock)
    monkeypatch.setattr(uptime, "time", SimpleNamespace(time=lambda: time.time() + 1e7))
    with pytest.raises(UnavailableError, match="clock and Redis's differ"):
        expiry.advance(scene.name)


def test_no_uptime_is_counted_while_the_webhook_is_down(scene, redis):
    before = uptime.read_clock().uptime
    redis.delete(heartbeats.KEY)
    assert uptime.read_clock().uptime == before
    heartbeats.beat("webhook", "test")
    assert uptime.read_clock().uptime.seconds > before.seconds
