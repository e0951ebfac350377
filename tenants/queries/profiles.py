"""Which tenants and plans name each scheduling profile, and whether a spec may name one."""

from collections import defaultdict
from dataclasses import dataclass, field

from tenants.config import config
from tenants.declared.patches import Spec
from tenants.manifests.warnings import NO_SCHEDULER
from tenants.models import Plan, SchedulingProfile, Tenant
from tenants.spec.errors import InvalidError, invalid


@dataclass
class Users:
    plans: list[str] = field(default_factory=list)
    tenants: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        named = [*(f"plan {each}" for each in self.plans), *(f"tenant {each}" for each in self.tenants)]
        return ", ".join(named)


def users_by_profile() -> defaultdict[str, Users]:
    # Read through the parent, since SQLite would take a name such as 123 or true for a JSON value.
    found: defaultdict[str, Users] = defaultdict(Users)
    plans = Plan.objects.filter(spec__scheduling__has_key="profile")
    for name, scheduling in plans.values_list("name", "spec__scheduling"):
        found[scheduling["profile"]].plans.append(name)
    tenants = Tenant.objects.filter(effective__scheduling__has_key="profile")
    for name, scheduling in tenants.values_list("name", "effective__scheduling"):
        found[scheduling["profile"]].tenants.append(name)
    return found


def check_profile(spec: Spec, before: Spec | None) -> None:
    """Refuses a profile under which no pod would start. One that the spec already had blocks no edit."""
    name, earlier = ((each.get("scheduling") or {}).get("profile") for each in (spec, before or {}))
    if name in (None, earlier):
        return
    if not SchedulingProfile.objects.filter(name=name).exists():
        reason = "there is no scheduling profile of this name"
    elif not config().scheduler:
        reason = NO_SCHEDULER
    else:
        return
    raise InvalidError([invalid("spec.scheduling.profile", name, reason)])
