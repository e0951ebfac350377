"""Which tenants and plans name each scheduling profile, and whether a spec may name one."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Q, QuerySet

from tenants.config import config
from tenants.manifests.warnings import NO_SCHEDULER
from tenants.models import Plan, SchedulingProfile, Tenant
from tenants.spec.environments import rules_in
from tenants.spec.errors import InvalidError, invalid
from tenants.spec.merging import Spec


@dataclass
class Users:
    plans: list[str] = field(default_factory=list)
    tenants: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        named = [*(f"plan {each}" for each in self.plans), *(f"tenant {each}" for each in self.tenants)]
        return ", ".join(named)


def _named_in(spec: Spec) -> dict[str, str]:
    """Each profile that the spec or one of its environments names, with the field that does."""
    parts = {"spec": spec} | {f"spec.environments[{name}].rules": rules for name, rules in rules_in(spec)}
    named = {path: (part.get("scheduling") or {}).get("profile") for path, part in parts.items()}
    return {name: f"{path}.scheduling.profile" for path, name in reversed(named.items()) if name}


def _names_and_profiles(rows: QuerySet[Any], column: str) -> Iterator[tuple[str, str]]:
    # Read through the parent, since SQLite would take a name such as 123 or true for a JSON value.
    may_name = Q(**{f"{column}__scheduling__has_key": "profile"}) | Q(
        **{f"{column}__has_key": "environments"}
    )
    parts = rows.filter(may_name).values_list("name", f"{column}__scheduling", f"{column}__environments")
    for name, scheduling, environments in parts:
        yield from (
            (name, each) for each in _named_in({"scheduling": scheduling, "environments": environments})
        )


def users_by_profile() -> defaultdict[str, Users]:
    found: defaultdict[str, Users] = defaultdict(Users)
    for name, profile in _names_and_profiles(Plan.objects.all(), "spec"):
        found[profile].plans.append(name)
    for name, profile in _names_and_profiles(Tenant.objects.all(), "effective"):
        found[profile].tenants.append(name)
    return found


def check_profile(spec: Spec, before: Spec | None) -> None:
    """Refuses a profile under which no pod would start. One that the spec already had blocks no edit."""
    earlier = _named_in(before or {})
    for name, path in _named_in(spec).items():
        if name in earlier:
            continue
        if not SchedulingProfile.objects.filter(name=name).exists():
            raise InvalidError([invalid(path, name, "there is no scheduling profile of this name")])
        if not config().scheduler:
            raise InvalidError([invalid(path, name, NO_SCHEDULER)])
