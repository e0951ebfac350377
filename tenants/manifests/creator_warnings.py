"""Warns of a spec that gives an environment's creators a way out of it."""

from collections.abc import Iterator, Mapping
from itertools import chain, islice

from tenants.spec.people import account_namespace
from tenants.spec.tenant import TenantSpec

_MOST_WARNINGS = 5


def _exposed_accounts(spec: TenantSpec, theirs: Mapping[str, str]) -> Iterator[str]:
    for each in spec.role_assignments():
        if environment := theirs.get(account_namespace(*each.principal)):
            places = set(each.environments or (theirs.get(name) for name in each.namespaces or ()))
            if places != {environment}:
                yield (
                    f"the creators of environment {environment} can act as {each.principal[1]}, "
                    "which has a role outside it. Keep that service account in another namespace"
                )


def _exposed_sources(spec: TenantSpec, theirs: Mapping[str, str]) -> Iterator[str]:
    targets = {"": spec.copies} | {name: each.copies for name, each in spec.environments.items()}
    for target, copies in targets.items():
        for each in copies:
            if (environment := theirs.get(each.source, target)) != target:
                yield (
                    f"the creators of environment {environment} can change {each.kind} {each.name} in "
                    f"{each.source}, which is copied outside it. Keep that source in another namespace"
                )


def ways_out(spec: TenantSpec, joined: Mapping[str, str]) -> list[str]:
    """`joined` gives the environment of each of the tenant's namespaces."""
    theirs = {namespace: name for namespace, name in joined.items() if spec.environment(name).creators}
    found = (
        dict.fromkeys(chain(_exposed_accounts(spec, theirs), _exposed_sources(spec, theirs)))
        if theirs
        else {}
    )
    return list(islice(found, _MOST_WARNINGS))
