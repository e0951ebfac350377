"""The results of admission: a handler returns `Allowed`, or raises a `RefusalError`."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from enforcement.policy.violation import Violation
from tenants.labels import Object


@dataclass(frozen=True, slots=True)
class Allowed:
    warnings: Sequence[str] = ()
    patch: Sequence[Object] = ()
    tenant: str = ""
    violations: Sequence[Violation] = ()
    """Violations of rules in Warn or Audit mode, for the tenant's refusal log."""


class RefusalError(Exception):
    code = 403
    reason = "Forbidden"

    def __init__(self, message: str, tenant: str = "", violations: Sequence[Violation] = ()) -> None:
        super().__init__(message)
        self.tenant = tenant
        self.violations = violations


class InvalidObjectError(RefusalError):
    code = 422
    reason = "Invalid"


class AlreadyExistsError(RefusalError):
    code = 409
    reason = "AlreadyExists"


class UnsureError(RefusalError):
    code = 503
    reason = "ServiceUnavailable"

    def __init__(self, cause: str, tenant: str = "", violations: Sequence[Violation] = ()) -> None:
        super().__init__(f"{cause}. A retry may work", tenant, violations)


class StaleTenantError(UnsureError):
    def __init__(self, tenant: str) -> None:
        super().__init__(f"tenant {tenant}: its limits have just changed")


def refusal(tenant: str, violations: Sequence[Violation], advice: str = "") -> RefusalError:
    causes = "; ".join(each.message for each in violations)
    return RefusalError(f"tenant {tenant}: {causes}" + (f". {advice}" if advice else ""), tenant, violations)


def refuse_all(tenant: str, messages: Iterable[str], rule: str = "namespaceOptions") -> None:
    if violations := [Violation(rule, each, each) for each in messages]:
        raise refusal(tenant, violations)
