"""What an ancestor's owner may not put in a descendant's spec: whatever they do not hold themselves.

Limits and rules need no check here, because admission applies the ancestors' too.
"""

import re
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from tenants.declared.ancestors_warnings import enforcing_ancestor
from tenants.declared.limits import by_counter
from tenants.declared.tree import lowest_limits
from tenants.manifests.copies import all_copies
from tenants.spec.errors import FieldError
from tenants.spec.inheritance import Lineage
from tenants.spec.people import OWNER_ROLE, account_namespace, service_account_of
from tenants.spec.privileged_keys import is_privileged
from tenants.spec.quota_keys import NAMESPACES
from tenants.spec.tenant import Ancestor, TenantSpec

Principal = tuple[str, str]

# Every owner can give these to members already.
_MEMBERS_ROLES = (OWNER_ROLE, "admin", "edit", "view")


def _forbidden(field: str, reason: str) -> FieldError:
    return FieldError(field, f"Forbidden: {reason}")


def subject_obstacle(principal: Principal, is_reserved: Callable[[str], bool]) -> str:
    """Why only an admin can give this subject a role. `is_reserved` is true of another tenant's names."""
    kind, name = principal
    if not name.startswith("system:"):
        return ""
    if kind == "Group" or not service_account_of(name):
        return "only an admin can add a system: user or group"
    is_others = is_reserved(account_namespace(kind, name))
    return "only an admin can add an account of this namespace" if is_others else ""


def _grants(spec: TenantSpec) -> Iterator[tuple[str, Principal, str]]:
    """The field, the subject and the role of each grant."""
    owners = {"spec.owners": list(spec.owners)}
    owners |= {
        f"spec.environments[{name}].creators": [*each.creators] for name, each in spec.environments.items()
    }
    for field, subjects in owners.items():
        yield from (
            (field, one.principal, role) for one in subjects for role in (OWNER_ROLE, *one.cluster_roles)
        )
    yield from (("spec.members", each.principal, each.role) for each in spec.members)
    for binding in spec.additional_role_bindings:
        role = binding.cluster_role_name
        yield from (("spec.additionalRoleBindings", each.principal, role) for each in binding.subjects)


def _privileged_keys(spec: TenantSpec) -> Iterator[tuple[str, str, str]]:
    for each in spec.by_environment().values():
        metadata = each.namespace_options.additional_metadata
        for part, keys in (("labels", metadata.labels), ("annotations", metadata.annotations)):
            yield from ((part, key, value) for key, value in keys.items() if is_privileged(key))


def _objects(spec: TenantSpec) -> Iterator[tuple[str, str, str]]:
    for holder in (spec, *spec.environments.values()):
        for each in holder.objects:  # type: ignore[attr-defined]
            yield each.kind, each.metadata.name, each.model_dump_json()


def _expressions(spec: TenantSpec) -> set[str]:
    return {rule.expression for each in spec.by_environment().values() for rule in each.custom_rules}


@dataclass(frozen=True)
class Delegation:
    principals: Collection[Principal]
    """The author, and their groups."""
    held: Sequence[TenantSpec]
    """The ancestors' specs, up to the highest that the author owns."""
    before: TenantSpec
    """Whatever the tenant has already may stay, since an admin may have put it there."""
    namespaces: Collection[str]
    is_reserved: Callable[[str], bool]

    @property
    def _known(self) -> tuple[TenantSpec, ...]:
        return self.before, *self.held

    def _roles(self, after: TenantSpec) -> Iterator[FieldError]:
        known = {(principal, role) for each in self._known for _, principal, role in _grants(each)}
        theirs = (owner for each in self.held for owner in each.owners if owner.principal in self.principals)
        roles = {*_MEMBERS_ROLES, *(role for owner in theirs for role in owner.cluster_roles)}
        for field, principal, role in _grants(after):
            if (principal, role) in known:
                continue
            if role not in roles:
                yield _forbidden(field, f"you do not hold the role {role}, so only an admin can grant it")
            elif obstacle := subject_obstacle(principal, self.is_reserved):
                yield _forbidden(field, f"{obstacle}, such as {principal[1]}")

    def _exceptions(self, after: Lineage) -> Iterator[FieldError]:
        for index, each in enumerate(after.own.exceptions):
            whose = enforcing_ancestor(after, each.rule, each.namespace, time.time())
            if whose and each not in self.before.exceptions:
                reason = f"tenant {whose} has no exception to {each.rule} in {each.namespace}"
                yield _forbidden(f"spec.exceptions[{index}]", reason)

    def _namespace_metadata(self, after: TenantSpec) -> Iterator[FieldError]:
        known = set(chain.from_iterable(map(_privileged_keys, self._known)))
        for part, key, _ in sorted(set(_privileged_keys(after)) - known):
            reason = f"{key} grants a privilege, so only an admin can set it"
            yield _forbidden(f"spec.namespaceOptions.additionalMetadata.{part}", reason)
        if after.keep_capsule_label and not any(each.keep_capsule_label for each in self._known):
            yield _forbidden("spec.keepCapsuleLabel", "only an admin can set it")

    def _copies_and_objects(self, after: TenantSpec) -> Iterator[FieldError]:
        copies = {(one.identity, one.source) for each in self._known for _, one in all_copies(each)}
        for field, copy in all_copies(after):
            if copy.source not in self.namespaces and (copy.identity, copy.source) not in copies:
                reason = "a copy must come from the tenant's own namespaces, or be one that the parent has"
                yield _forbidden(f"{field}.from", reason)
        objects = set(chain.from_iterable(map(_objects, self._known)))
        for kind, name, _ in sorted(set(_objects(after)) - objects):
            yield _forbidden(
                "spec.objects", f"the parent has no such {kind} {name}, so only an admin can add it"
            )

    def _custom_rules(self, after: TenantSpec) -> Iterator[FieldError]:
        added = _expressions(after).difference(*map(_expressions, self._known))
        if any(re.search(r"\bauthorizer\b", each) for each in added):  # it can ask about anyone's rights
            yield _forbidden("spec.customRules", "only an admin can write a rule that uses the authorizer")

    def errors(self, after: Lineage) -> list[FieldError]:
        own = after.own
        found = chain(
            self._roles(own),
            self._exceptions(after),
            self._namespace_metadata(own),
            self._copies_and_objects(own),
            self._custom_rules(own),
        )
        return list(dict.fromkeys(found))


def limited_only_by_environment(levels: Sequence[Ancestor]) -> list[str]:
    """What the first tenant's owners can have only so much of, although no limit would cover a child."""
    spec = levels[0].spec
    if not spec.default_environment:
        return []
    limited = [
        {*by_counter(each.hard), *([] if each.namespaces is None else [NAMESPACES])}
        for each in spec.environments.values()
    ]
    return sorted(set.intersection(*limited) - lowest_limits(levels).keys())
