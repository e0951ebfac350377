"""Translates Capsule's TenantResources and GlobalTenantResources into copies and objects."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import ValidationError

from tenants.capsule.findings import Findings, as_map, maps_in
from tenants.labels import CAPSULE_GROUP, CAPSULE_TENANT, Object, name_of
from tenants.spec.common import LabelSelector
from tenants.spec.copies import MOST_ENTRIES, Copy, Entry, TenantObject
from tenants.spec.errors import InvalidError, validate
from tenants.spec.namespaces import longest_prefix
from tenants.spec.tenant import TenantSpec

KINDS = ("TenantResource", "GlobalTenantResource")

_KNOWN = ("namespaceSelector", "namespacedItems", "rawItems", "additionalMetadata")
_VARIABLES = {"tenant.name": "$(tenant)", "namespace": "$(namespace)"}
_TEMPLATE = re.compile(r"\{\{\s*(tenant\.name|namespace)\s*\}\}|\$\((?:tenant|namespace)\)")

NamesOf = Callable[[str, str, Object], list[str]]
"""The names of the objects of a kind, in a namespace, that a label selector selects."""


def selects(selector: Object | None, labels: dict[str, str], *, if_unreadable: bool = True) -> bool:
    try:
        return LabelSelector.model_validate(selector or {}).selects(labels)
    except ValidationError:
        return if_unreadable


def is_replication(document: Any) -> bool:
    is_capsules = isinstance(document, dict) and str(document.get("apiVersion")).startswith(
        f"{CAPSULE_GROUP}/"
    )
    return is_capsules and document.get("kind") in KINDS and isinstance(document.get("metadata"), dict)


def title_of(replication: Object) -> str:
    place = "/".join(map(str, filter(None, (replication["metadata"].get("namespace"), name_of(replication)))))
    return f"{replication['kind']} {place}"


def tenants_for(replication: Object, tenants: Mapping[str, dict[str, str]]) -> list[str]:
    """For a file, which does not say whose a namespace is. `tenants` has each tenant's labels."""
    if replication["kind"] == "TenantResource":
        namesake = longest_prefix(str(replication["metadata"].get("namespace")), tenants.__contains__)
        return [namesake] if namesake else []
    selector = as_map(replication.get("spec"), "spec").get("tenantSelector")
    labelled = {name: {key: str(value) for key, value in labels.items()} for name, labels in tenants.items()}
    return [name for name, labels in labelled.items() if selects(selector, labels, if_unreadable=False)]


def _with_our_variables(item: Object) -> Object:
    """Text that would read as one of our variables is escaped."""
    text = _TEMPLATE.sub(
        lambda found: _VARIABLES.get(found[1], f"${found[0]}"), json.dumps(item, default=str)
    )
    translated: Object = json.loads(text)
    return translated


@dataclass(frozen=True)
class Translator:
    tenant: str
    spec: TenantSpec
    findings: Findings
    namespaces: Collection[str] | None = None
    names_of: NamesOf | None = None
    """Only a live migration has these two."""

    def with_entries_of(self, replications: Iterable[Object]) -> TenantSpec:
        entries: dict[tuple[str, str, str], Entry] = {}
        for replication in replications:
            try:
                for path, entry in self._entries(replication):
                    if entry.identity not in entries and len(entries) >= MOST_ENTRIES:
                        self.findings.lose(path, f"the import takes at most {MOST_ENTRIES} entries")
                    elif entries.setdefault(entry.identity, entry) != entry:
                        self.findings.lose(path, f"another item has the {entry.kind} {entry.identity[2]}")
            except InvalidError as error:
                self.findings.losses += error.errors
        lists = {
            field: [each.as_written() for each in entries.values() if isinstance(each, kind)]
            for field, kind in (("copies", Copy), ("objects", TenantObject))
        }
        added = {field: listed for field, listed in lists.items() if listed}
        return validate(TenantSpec, self.spec.as_written() | added, "spec")

    def _entries(self, replication: Object) -> Iterator[tuple[str, Entry]]:
        title = title_of(replication)
        spec = as_map(replication.get("spec"), f"{title}: spec")
        if spec.get("scope", "Namespace") != "Namespace":
            self.findings.lose(
                f"{title}: spec.scope", "Allotment keeps an object in each namespace, or in none"
            )
            return
        if spec.get("cordoned"):
            self.findings.warn(f"{title}: spec.cordoned", "left out: its entries are kept up to date again")
        # Every namespace has these labels, so a selector that needs no others selects them all.
        common = self.spec.namespace_options.additional_metadata.labels | {CAPSULE_TENANT: self.tenant}
        for path, part in maps_in(spec.get("resources"), f"{title}: spec.resources"):
            selector = as_map(part.get("namespaceSelector"), f"{path}.namespaceSelector")
            expressions = maps_in(selector.get("matchExpressions"), f"{path}.namespaceSelector")
            keys = {str(each.get("key")) for _, each in expressions}
            if not (keys <= common.keys() and selects(selector, common, if_unreadable=False)):
                remedy = "give those namespaces an environment, and put the items in its copies and objects"
                self.findings.lose(
                    f"{path}.namespaceSelector", f"it may select only some namespaces; {remedy}"
                )
                continue
            for key in (key for key in part if part[key] and key not in _KNOWN):
                self.findings.lose(f"{path}.{key}", "Allotment has nothing with the same meaning")
            yield from self._validated(Copy, self._copies(replication, path, part))
            yield from self._validated(TenantObject, self._objects(path, part))

    def _validated(
        self, model: type[Copy] | type[TenantObject], items: Iterable[tuple[str, Object]]
    ) -> Iterator[tuple[str, Entry]]:
        for path, item in items:
            try:
                yield (
                    path,
                    validate(Copy, item, path) if model is Copy else validate(TenantObject, item, path),
                )
            except InvalidError as error:
                self.findings.losses += error.errors

    def _copies(self, replication: Object, parent: str, part: Object) -> Iterator[tuple[str, Object]]:
        home = replication["metadata"].get("namespace")
        for path, item in maps_in(part.get("namespacedItems"), f"{parent}.namespacedItems"):
            kind, name, source = item.get("kind"), item.get("name"), item.get("namespace") or home
            name, source = (_for_tenant(each, self.tenant) for each in (name, source))
            if kind not in ("Secret", "ConfigMap"):
                self.findings.lose(path, "only Secrets and ConfigMaps are copied; write it out in objects")
            elif home and self.namespaces is not None and source not in self.namespaces:
                self.findings.warn(path, f"left out: {source} is not the tenant's, so Capsule skips it too")
            elif name or self.names_of:
                names = [name] if name else self._selected(path, kind, source, item.get("selector"))
                if names and part.get("additionalMetadata"):
                    self.findings.warn(
                        f"{parent}.additionalMetadata", "left off the copies, which get only data"
                    )
                yield from ((path, {"kind": kind, "name": each, "from": source}) for each in names)
            else:
                self.findings.lose(path, "only `allotment migrate-capsule` can tell which names it selects")

    def _selected(self, path: str, kind: str, source: Any, selector: Any) -> list[str]:
        assert self.names_of is not None
        names = self.names_of(kind, str(source), as_map(selector, f"{path}.selector"))
        self.findings.warn(
            f"{path}.selector", f"becomes the names that it selects now: {', '.join(names) or 'none'}"
        )
        return names

    def _objects(self, parent: str, part: Object) -> Iterator[tuple[str, Object]]:
        added = as_map(part.get("additionalMetadata"), f"{parent}.additionalMetadata")
        for path, item in maps_in(part.get("rawItems"), f"{parent}.rawItems"):
            written = as_map(item.get("metadata"), f"{path}.metadata")
            metadata = {"name": written.get("name")}
            for key in ("labels", "annotations"):
                if both := as_map(written.get(key), f"{path}.metadata.{key}") | as_map(
                    added.get(key), parent
                ):
                    metadata[key] = both
            body = {key: value for key, value in item.items() if key != "status"}
            yield path, _with_our_variables(body | {"metadata": metadata})


def _for_tenant(text: Any, tenant: str) -> Any:
    return re.sub(r"\{\{\s*tenant\.name\s*\}\}", tenant, text) if isinstance(text, str) else text
