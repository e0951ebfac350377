"""Faults around an operation's write. The worker's code runs in this process, against the real cluster."""

from contextlib import suppress

import pytest

from tenants.actions import operations, transfers
from tenants.actions.accounts import Profile, record_login
from tenants.actions.offboarding import (
    OffboardingDraft,
    advance_offboarding,
    cancel_offboarding,
    start_offboarding,
)
from tenants.actions.tenants import save_tenant
from tenants.cluster.client import cluster
from tenants.cluster.errors import ConflictError, UnavailableError
from tenants.cluster.resources import NAMESPACES, TENANTS
from tenants.declared.spec import DeclaredSpec
from tenants.labels import ENVIRONMENT, TENANT, is_terminating, tenant_of
from tenants.models import Offboarding, Operation, Tenant, User
from tenants.permissions import Actor
from tenants.runtime.queue import BusyError
from tests.support.objects import unique
from tests.support.publishing import publish_here
from tests.support.waiting import eventually
from worker.operations.run import run_operation
from worker.sync.mirror import mirror


class Scene:
    """Two tenants in a database of this test's own, and a namespace in the first."""

    def __init__(self, platform, monkeypatch):
        self.cluster, self._monkeypatch = platform.admin, monkeypatch
        self.admin = Actor(record_login(Profile("issuer#a", "admin", "A", ["allotment-admins"], "")), "api")
        self.home, self.heir = (save_tenant(self.admin, unique("t"), DeclaredSpec()).tenant for _ in range(2))
        for each in (self.home, self.heir):
            publish_here(each.name)
        self.name, self.other = unique("n"), unique("n")
        self.cluster.create_namespace(self.name, {TENANT: self.home.name})
        mirror(self.home.name)
        self.row = self.home.namespaces.get()

    def give(self, kind):
        match kind:
            case "create":
                return operations.create_namespace(
                    self.admin, self.home, operations.NewNamespace(name=self.other)
                )
            case "adopt":
                self.cluster.create_namespace(self.other)
                return transfers.adopt_namespaces(self.admin, self.home, {self.other: ""})[0]
            case "delete":
                return operations.delete_namespace(self.admin, self.row)
            case "move":
                return transfers.move_namespace(self.admin, self.row, self.heir.name)
        return transfers.release_namespace(self.admin, self.row)

    def at_the_write(self, fault):
        """`fault(send)` stands in for the next write of a namespace, and for no later one."""
        request = cluster().request

        def once(method, path, *rest, **query):
            if method == "GET" or not path.startswith(NAMESPACES.path()) or path.count("/") > 4:
                return request(method, path, *rest, **query)
            self._monkeypatch.setattr(cluster(), "request", request)
            return fault(lambda: request(method, path, *rest, **query))

        self._monkeypatch.setattr(cluster(), "request", once)

    def is_alive_in(self, tenant):
        found = self.cluster.get(NAMESPACES, self.name)
        return not is_terminating(found) and tenant_of(found) == (tenant and tenant.name)


@pytest.fixture
def scene(db, redis, platform, sandbox, configure, monkeypatch):
    configure(kubeconfig=sandbox.folder / "kubeconfigs/worker", offboarding_grace_days=0)
    cluster.cache_clear()
    yield Scene(platform, monkeypatch)
    cluster.cache_clear()


def attempt(operation):
    with suppress(BusyError):  # the worker would queue the task again
        run_operation(str(operation.pk))
    operation.refresh_from_db()


def outcome(operation):
    eventually(lambda: attempt(operation) or operation.state != "waiting")
    return operation.message or operation.state


def until_unanswered(scene, operation, fault):
    """The sandbox's own worker can change the namespace first, and the write is then refused."""
    eventually(lambda: scene.at_the_write(fault) or attempt(operation) or operation.writes)
    assert operation.state == "waiting"


def lose_the_answer(send):
    send()
    raise UnavailableError("timed out")


@pytest.mark.parametrize("kind", ["create", "adopt", "delete", "move", "release"])
def test_an_operation_whose_answer_was_lost_says_that_it_succeeded(scene, kind):
    operation = scene.give(kind)
    until_unanswered(scene, operation, lose_the_answer)
    User.objects.update(groups=[])
    assert outcome(operation) == "done"


@pytest.mark.parametrize("kind", ["delete", "move", "release"])
def test_no_operation_succeeds_on_a_namespace_that_someone_deletes_just_before_its_write(scene, kind):
    operation = scene.give(kind)
    scene.at_the_write(
        lambda send: scene.cluster.delete(NAMESPACES, scene.name, uid=scene.row.uid) and send()
    )
    assert outcome(operation) in (
        f"namespace {scene.name} is being deleted",
        f"there is no namespace {scene.name}",
    )


def test_a_deletion_does_not_claim_a_namespace_that_was_replaced(scene):
    scene.row.uid = "of-an-earlier-namespace"
    assert outcome(scene.give("delete")) == f"namespace {scene.name} was deleted and recreated"
    assert scene.is_alive_in(scene.home)


@pytest.mark.parametrize("kind", ["move", "release"])
def test_a_deletion_that_stalls_past_its_lock_cannot_follow_the_namespace(scene, redis, kind):
    deletion = scene.give("delete")

    def stall(send):
        redis.flushall()
        rescue = scene.give(kind)
        attempt(rescue)
        assert (rescue.state, rescue.message) == ("waiting", "an earlier operation must end first")
        assert "has since asked to move or release" in outcome(deletion)
        assert outcome(rescue) == "done"
        return send()

    scene.at_the_write(stall)
    attempt(deletion)
    assert (deletion.state, deletion.took_effect) == ("refused", False)
    assert scene.is_alive_in(scene.heir if kind == "move" else None)


def test_cancelling_an_offboarding_voids_a_deletion_that_is_still_on_its_way(scene):
    start_offboarding(scene.admin, scene.home, OffboardingDraft(disposition="delete"))
    advance_offboarding(scene.home)
    publish_here(scene.home.name)
    deletion, delayed = Operation.objects.get(), []

    def delay(send):
        delayed.append(send)
        raise UnavailableError("timed out")

    until_unanswered(scene, deletion, delay)
    cancel_offboarding(scene.admin, scene.home)
    assert outcome(deletion) == "the offboarding has been cancelled"
    with pytest.raises(ConflictError, match="ResourceVersion"):
        delayed[0]()
    assert scene.is_alive_in(scene.home)
    assert "withdrawn" not in str(scene.cluster.get(NAMESPACES, scene.name)["metadata"].get("annotations"))


def test_a_move_that_fails_stops_the_offboarding_and_loses_nothing(scene, sandbox):
    start_offboarding(scene.admin, scene.home, OffboardingDraft(disposition="delete"))
    draft, move = operations.delete_tenant(scene.admin, scene.heir), scene.give("move")
    with sandbox.frozen("worker"):  # it has imported the tenant, and would publish it again
        assert (outcome(draft), scene.cluster.get(TENANTS, scene.heir.name)) == ("done", None)
        assert outcome(move) == f"the cluster has no valid Tenant object {scene.heir.name}"
    advance_offboarding(scene.home)
    assert Offboarding.objects.get().problem == f"the offboarding did not cover {scene.name}"
    assert scene.is_alive_in(scene.home)


def test_an_offboarding_carries_on_when_a_release_overtakes_its_deletion(scene):
    start_offboarding(scene.admin, scene.home, OffboardingDraft(disposition="delete"))
    advance_offboarding(scene.home)
    deletion, release = Operation.objects.get(), scene.give("release")
    assert "has since asked to move or release" in outcome(deletion)
    advance_offboarding(scene.home)
    assert outcome(release) == "done"
    advance_offboarding(scene.home)
    assert outcome(Operation.objects.waiting().get()) == "done"
    assert (list(Tenant.objects.all()), scene.is_alive_in(None)) == ([scene.heir], True)


def test_a_namespace_that_comes_after_the_deletions_were_ordered_stops_them(scene):
    start_offboarding(scene.admin, scene.home, OffboardingDraft(disposition="delete"))
    advance_offboarding(scene.home)
    scene.cluster.create_namespace(scene.other, {TENANT: scene.home.name})
    assert outcome(Operation.objects.get()) == f"the offboarding did not cover {scene.other}"
    assert scene.is_alive_in(scene.home)


@pytest.mark.parametrize(
    ("doubt", "is_dropped"),
    [({}, True), ({"held": True}, False), ({"tenant_uid": "of another cluster"}, False)],
)
def test_a_namespace_made_anew_unseen_loses_its_members_unless_a_backup_was_restored(
    scene, doubt, is_dropped
):
    members = [{"kind": "User", "name": "old", "role": "admin", "namespaces": [scene.name]}]
    save_tenant(scene.admin, scene.home.name, DeclaredSpec.model_validate({"members": members}))
    scene.home.namespaces.update(uid="its predecessor", **doubt)
    mirror(scene.home.name, exact=False)
    assert Tenant.objects.get(pk=scene.home.pk).declared == ({} if is_dropped else {"members": members})
    assert scene.home.namespaces.values_list("uid", "held").get() == (scene.row.uid, False)


def test_a_waiting_deletion_of_a_namespace_that_has_become_protected_needs_the_typed_name(scene):
    operation = scene.give("delete")
    spec = DeclaredSpec.model_validate({"environments": {"prod": {"protected": True}}})
    publish_here(save_tenant(scene.admin, scene.home.name, spec).tenant.name)
    scene.cluster.merge(NAMESPACES, scene.name, {"metadata": {"labels": {ENVIRONMENT: "prod"}}})
    assert "environment prod is protected" in outcome(operation)
    assert scene.is_alive_in(scene.home)
    assert (
        outcome(operations.delete_namespace(scene.admin, scene.home.namespaces.get(), scene.name)) == "done"
    )
