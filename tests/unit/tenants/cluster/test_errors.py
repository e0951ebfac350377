import pytest

from tenants.cluster import errors

WORKER = 'User "system:serviceaccount:a:allotment-worker"'


@pytest.mark.parametrize(
    ("status", "message", "kind"),
    [
        (
            403,
            f'namespaces is forbidden: {WORKER} cannot create resource "namespaces"',
            errors.UnauthorizedError,
        ),
        (403, f'tenants.allotment.dev "oil" is forbidden: {WORKER} cannot get', errors.UnauthorizedError),
        (403, 'namespaces "a" is forbidden: not yet ready to handle request', errors.UnavailableError),
        (403, 'namespaces "a" is forbidden: ValidatingAdmissionPolicy denied request', errors.RefusedError),
        (
            403,
            f'admission webhook "a.allotment.dev" denied the request: forbidden: {WORKER}',
            errors.VerdictError,
        ),
        (403, 'admission webhook "policy.example.com" denied the request: no', errors.RefusedError),
        (409, 'admission webhook "a.allotment.dev" denied the request: it exists', errors.ConflictError),
        (503, 'admission webhook "a.allotment.dev" denied the request: retry', errors.UnavailableError),
    ],
)
def test_a_failure_is_sorted_by_what_the_caller_can_do(status, message, kind):
    assert type(errors.error_for(status, message)) is kind
