"""What a preview says about namespaces that would begin to expire, or get another end."""

from collections.abc import Iterator

from django.utils.text import get_text_list

from tenants.models import Tenant
from tenants.spec.tenant import TenantSpec

_MOST_NAMES = 10


def new_end_warning(names: list[str], lifetime: str) -> str:
    more = [f"{len(names) - _MOST_NAMES} more"] if names[_MOST_NAMES:] else []
    listed = get_text_list([*names[:_MOST_NAMES], *more], "and")
    subject, them = (f"Namespaces {listed}", "them") if names[1:] else (f"Namespace {listed}", "it")
    return (
        f"{subject} will expire in {lifetime}, and be deleted with all that is in {them}. "
        f"The owners get a notice and a grace first, in which they can extend {them}."
    )


def expiry_warnings(tenant: Tenant, proposed: TenantSpec) -> Iterator[str]:
    for name, environment in proposed.environments.items():
        if environment.seconds_to_live not in (0, tenant.spec.environment(name).seconds_to_live):
            inside = tenant.namespaces.filter(environment=name, terminating=False)
            if names := list(inside.values_list("name", flat=True)):
                yield new_end_warning(names, environment.lifetime)
