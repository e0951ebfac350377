"""An operation that keeps failing."""

import pytest
from django.utils import timezone

from tenants.actions.lookups import look_up
from tenants.actions.operations import NewNamespace, create_namespace
from tenants.cluster.errors import ClusterError, UnauthorizedError, UnavailableError
from tenants.models import AuditEntry, Operation
from tenants.permissions import Actor
from worker.operations import run
from worker.operations.retries import MAX_ATTEMPTS


@pytest.fixture
def fail_with(monkeypatch, redis):
    def patch(error):
        def step(operation):
            raise error

        monkeypatch.setattr(run, "_run_handler", step)

    return patch


@pytest.fixture
def operation(admin, oil):
    return create_namespace(Actor(admin, "api"), oil, NewNamespace(name="oil-qa"))


def attempt(operation):
    run.run_operation(str(operation.pk))
    operation.refresh_from_db()


@pytest.mark.parametrize(
    ("error", "reason"),
    [
        (KeyError("secret"), "Allotment hit a bug (KeyError)"),
        (UnauthorizedError("forbidden: no right", 403), "forbidden: no right"),
        (ClusterError("a policy says no"), "a policy says no"),
    ],
)
def test_it_says_why_backs_off_and_ends_as_failed(fail_with, operation, api, admin, error, reason):
    fail_with(error)
    pauses = []
    for _ in range(MAX_ATTEMPTS - 1):
        started = timezone.now()
        attempt(operation)
        assert (operation.state, reason in operation.message) == ("waiting", True)
        pauses.append(operation.retry_at - started)
    assert not Operation.objects.due().exists()
    assert [
        each.total_seconds() >= least for each, least in zip(pauses, (2, 4, 8, 16, 32, 60), strict=False)
    ] == [True] * 6
    attempt(operation)
    told = api(admin)("GET", f"operations/{operation.pk}/").json()
    assert (told["state"], f"it failed {MAX_ATTEMPTS} times" in told["message"]) == ("failed", True)
    assert reason in AuditEntry.objects.get(action="could not create namespace").detail


def test_an_outage_uses_up_no_attempt(fail_with, operation):
    fail_with(UnavailableError("the API server did not answer"))
    for _ in range(MAX_ATTEMPTS + 1):
        attempt(operation)
    assert (operation.state, operation.attempts, operation.message) == (
        "waiting",
        0,
        "the API server did not answer",
    )


def test_a_lookup_fails_at_once(fail_with, admin):
    fail_with(KeyError())
    lookup = look_up(Actor(admin, "api"), Operation.Kind.LIST_ADOPTABLE)
    attempt(lookup)
    assert lookup.state == "failed"
