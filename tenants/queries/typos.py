"""Finds typos: names that are valid but match nothing. Clear ones are corrected, others get a warning."""

import difflib
import re
from collections.abc import Iterable, Iterator
from copy import deepcopy
from itertools import islice

from django.db.models.functions import Lower

from tenants import permissions
from tenants.declared.spec import subject_lists
from tenants.models import ProviderGroup, Team, Tenant, User
from tenants.spec.base import MOST_ERRORS
from tenants.spec.errors import FieldError
from tenants.spec.merging import Spec

_MAX_SUGGESTIONS = 300


def _split(name: str) -> list[str]:
    """Only addresses are split: an LDAP name has commas of its own."""
    parts = list(filter(None, re.split(r"[,;\s]+", name)))
    return parts if parts and all("@" in part for part in parts) else [name]


class People:
    """Compares typed user names with those seen at logins. The cluster's own comparison is case-sensitive."""

    def __init__(self, typed: Iterable[str]) -> None:
        # The names are not validated yet, and PostgreSQL refuses NUL.
        wanted = {part.lower() for name in typed if "\0" not in name for part in _split(name)}
        found = User.objects.annotate(folded=Lower("name_in_cluster")).filter(folded__in=wanted)
        self._spellings: dict[str, list[str]] = {}
        for name in found.values_list("name_in_cluster", flat=True):
            self._spellings.setdefault(name.lower(), []).append(name)

    def meant(self, typed: str) -> list[str]:
        """Splits a list of addresses, and spells each as its owner's login does."""
        known = ((name, set(self._spellings.get(name.lower(), ()))) for name in _split(typed))
        return [spellings.pop() if len(spellings) == 1 else name for name, spellings in known]

    def doubt(self, name: str) -> str:
        if len(meant := self.meant(name)) > 1:
            return f"{name} is read as one name; give each address apart"
        if meant != [name]:
            return f"{name} matches nobody; did you mean {meant[0]}?"
        is_unknown = name not in self._spellings.get(name.lower(), ())
        if is_unknown and "@" in name and name != name.lower():
            return f"nobody has logged in as {name}, and capitals count; did you mean {name.lower()}?"
        return ""


def _users(spec: Spec) -> Iterator[tuple[str, str]]:
    for path, subjects in subject_lists(spec):
        for index, subject in enumerate(subjects):
            if subject["kind"] == "User":
                yield f"{path}[{index}].name", subject["name"]


def _caps(spec: Spec) -> Spec:
    caps: Spec = (spec.get("namespaceOptions") or {}).get("caps") or {}
    return caps


def _namespaces(spec: Spec) -> Iterator[tuple[str, str]]:
    for index, member in enumerate(spec.get("members") or ()):
        for name in member.get("namespaces") or ():
            yield f"spec.members[{index}].namespaces", name
    for name in _caps(spec):
        yield f"spec.namespaceOptions.caps[{name}]", name
    for index, exception in enumerate(spec.get("exceptions") or ()):
        yield f"spec.exceptions[{index}].namespace", exception.get("namespace", "")


class _Namespaces:
    def __init__(self, tenant: Tenant, needs_prefix: bool) -> None:
        self._tenant, self._needs_prefix = tenant.name, needs_prefix
        self.names = set(tenant.namespaces.values_list("name", flat=True)) if tenant.pk else set()

    def meant(self, name: str) -> str:
        if not name or name in self.names or f"{name}-".startswith(f"{self._tenant}-"):
            return name
        prefixed = f"{self._tenant}-{name}"
        return prefixed if self._needs_prefix or prefixed in self.names else name


def unmatched_names(spec: Spec, tenant: Tenant, needs_prefix: bool) -> list[FieldError]:
    people, namespaces = People(name for _, name in _users(spec)), _Namespaces(tenant, needs_prefix)
    found = [FieldError(field, doubt) for field, name in _users(spec) if (doubt := people.doubt(name))]
    return found + [
        FieldError(field, f"{tenant} has no namespace {name}; did you mean {meant}?")
        for field, name in _namespaces(spec)
        if (meant := namespaces.meant(name)) != name
    ]


def missing_namespaces(spec: Spec, seen: Spec, tenant: Tenant) -> Iterator[FieldError]:
    """Warns of newly named namespaces that do not exist, unless the tenant has none at all yet."""
    existing = _Namespaces(tenant, needs_prefix=False).names
    known = existing | {name for _, name in _namespaces(seen)}
    missing = ((field, name) for field, name in _namespaces(spec) if existing and name not in known)
    for field, name in islice(missing, MOST_ERRORS):
        close = difflib.get_close_matches(name, existing, n=1, cutoff=0.75)
        hint = f"; did you mean {close[0]}?" if close else ""
        yield FieldError(field, f"{tenant} has no namespace {name} yet{hint}")


def as_meant(typed: Spec, seen: Spec, tenant: Tenant) -> Spec:
    """Corrects the names that are new since `seen`, where only one correction is possible."""
    spec, old = deepcopy(typed), {name for _, name in (*_users(seen), *_namespaces(seen))}
    people = People(name for _, name in _users(spec) if name not in old)
    namespaces = _Namespaces(tenant, bool(spec.get("forceTenantPrefix")))

    def subjects_for(subject: Spec) -> list[Spec]:
        is_new = subject["kind"] == "User" and subject["name"] not in old
        return [subject | {"name": name} for name in people.meant(subject["name"])] if is_new else [subject]

    def namespace_for(name: str) -> str:
        return name if name in old else namespaces.meant(name)

    for _, subjects in subject_lists(spec):
        subjects[:] = [each for subject in subjects for each in subjects_for(subject)]
    for member in spec.get("members") or ():
        if member.get("namespaces"):
            member["namespaces"] = list(map(namespace_for, member["namespaces"]))
    for exception in spec.get("exceptions") or ():
        if "namespace" in exception:
            exception["namespace"] = namespace_for(exception["namespace"])
    caps = _caps(spec)
    for name in [name for name in caps if namespace_for(name) != name]:
        caps.setdefault(namespace_for(name), {}).setdefault("hard", {}).update(caps.pop(name)["hard"])
    return spec


def suggested_names(user: User, spec: Spec) -> list[str]:
    """Only admins learn who else is in the cluster."""
    names = {each["name"] for _, subjects in subject_lists(spec) for each in subjects[:_MAX_SUGGESTIONS]}
    names.update(user.current_groups)
    if permissions.MANAGE_TENANT.allows(user):
        people = User.objects.filter(is_active=True).exclude(name_in_cluster="").order_by("-last_login")
        names.update(people.values_list("name_in_cluster", flat=True)[:_MAX_SUGGESTIONS])
        for model in (ProviderGroup, Team):
            names.update(model.objects.values_list("name", flat=True)[:_MAX_SUGGESTIONS])
    return sorted(names)
