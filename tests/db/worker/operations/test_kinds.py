"""Each kind of operation is declared once, and the rest follows from its declaration."""

from datetime import timedelta

from django.utils import timezone

from tenants.actions.lookups import forget_old_lookups, scan_compliance
from tenants.actions.operations import delete_namespace
from tenants.models import Lookup, Operation
from tenants.models.operation_kinds import Kind
from tenants.permissions import Actor
from tenants.runtime.queue import Lane, backlog
from worker.operations.run import HANDLERS, run_operation
from worker.sync.sweep import sweep


def test_every_kind_has_a_handler():
    assert HANDLERS.keys() == set(Kind)


def test_lookups_are_kept_apart_from_changes_and_only_they_are_forgotten(owner, oil):
    actor = Actor(owner, "api")
    scan, deletion = scan_compliance(actor, oil), delete_namespace(actor, oil.namespaces.get())
    assert (list(Lookup.objects.all()), list(Operation.objects.changes())) == ([scan], [deletion])
    Operation.objects.update(created_at=timezone.now() - timedelta(days=1))
    forget_old_lookups()
    assert list(Operation.objects.all()) == [deletion]


def test_the_sweep_puts_an_operation_in_the_queue_of_its_kind(owner, oil):
    scan_compliance(Actor(owner, "api"), oil)
    sweep()
    assert (backlog(Lane.URGENT), backlog(Lane.BULK)) == (0, 1)


def test_a_kind_from_a_newer_release_does_not_stop_the_sweep_and_is_retried(admin):
    operation = Operation.objects.create(kind="from-the-future", actor=admin)
    sweep()
    run_operation(str(operation.pk))
    operation.refresh_from_db()
    assert (backlog(Lane.URGENT), operation.state, operation.attempts) == (1, "waiting", 1)
