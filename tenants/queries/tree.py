"""Reads the tree of tenants, and checks a change against it."""

import time
from collections import Counter
from typing import Any

from django.db.models import Count

from tenants.declared.ancestors_warnings import advise_on_ancestors
from tenants.declared.tree import Specs, added_problems
from tenants.models import Offboarding, Operation, Tenant
from tenants.spec.ancestry import ancestry, descendants
from tenants.spec.errors import FieldError, InvalidError, invalid
from tenants.spec.inheritance import Lineage
from tenants.spec.tenant import TenantSpec


def tree_specs(*also: str | None) -> dict[str, TenantSpec]:
    """The effective spec of each tenant that has a parent or a child, or is named."""
    return Tenant.objects.in_trees(*filter(None, also)).specs()


def check_tree(before: Specs, saved: str = "") -> None:
    """Call this after the writes. `before` is what `tree_specs` gave earlier in the same transaction."""
    if problems := added_problems(before, tree_specs()):
        raise InvalidError(each.as_error(saved) for each in problems)


def check_stays(parent: str) -> None:
    """A tenant that is on its way out takes no child, or that child would be left without a parent."""
    deletions = Operation.objects.waiting().filter(kind=Operation.Kind.DELETE_TENANT, tenant_name=parent)
    if deletions.exists() or Offboarding.objects.filter(tenant__name=parent).exists():
        raise InvalidError([invalid("spec.parent", parent, "that tenant is being offboarded or deleted")])


def tree_warnings(name: str, specs: Specs) -> list[FieldError]:
    """What the tenant's ancestors overrule in it, and what it overrules in its descendants."""
    now = time.time()
    found = advise_on_ancestors(Lineage.of(name, specs), now)
    for below in descendants(name, {each: spec.parent for each, spec in specs.items()}):
        theirs = advise_on_ancestors(Lineage.of(below, specs), now)
        found += [
            FieldError("", f"in tenant {below}, {each}") for each in theirs if f"tenant {name} " in f"{each} "
        ]
    return found


def namespaces_below() -> Counter[str]:
    """For each parent, how many namespaces its descendants have."""
    counted = Tenant.objects.in_trees().annotate(size=Count("namespaces"))
    rows: list[Any] = list(counted.values_list("name", "parent", "size"))
    parents, totals = {name: parent or "" for name, parent, _ in rows}, Counter[str]()
    for name, parent, size in rows:
        totals.update(dict.fromkeys(ancestry(name, parent, parents.get).names, size))
    return totals
