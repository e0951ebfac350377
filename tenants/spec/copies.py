"""Copies and objects: what Allotment keeps in each namespace, from a source or from the spec itself."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, ValidationInfo, model_validator

from tenants.labels import MANAGED_BY, MANAGED_NAME_PREFIXES, MANAGER
from tenants.spec.base import STORED, InvalidField, SpecModel, on_save, raise_invalid_fields
from tenants.spec.common import reserved_keys
from tenants.spec.scalars import DnsLabel, DnsSubdomain, PlainName, Text

MOST_ENTRIES = 50
LARGEST_OBJECT = 64 * 1024

_API_VERSION = re.compile(r"([a-z0-9][-a-z0-9.]{0,252}/)?[a-z][a-z0-9]{0,62}")


def _check_api_version(text: str) -> None:
    if not _API_VERSION.fullmatch(text):
        raise ValueError("must be a version or <group>/<version>, such as v1 or policy/v1")


def _check_kind(text: str) -> None:
    if not re.fullmatch(r"[A-Z][A-Za-z0-9]{0,62}", text):
        raise ValueError("must be a kind, such as ServiceAccount")


def _check_name(text: str) -> None:
    if text in (".", "..") or "/" in text or "%" in text:
        raise ValueError("must not be '.' or '..', or hold '/' or '%'")
    if text.startswith(MANAGED_NAME_PREFIXES):
        raise ValueError(
            f"names that start with {' or '.join(map(repr, MANAGED_NAME_PREFIXES))} are reserved"
        )


def _check_source(name: str) -> None:
    if name.startswith("kube-"):
        raise ValueError("is the cluster's own, so it can be neither a tenant's nor offered")


Source = Annotated[DnsLabel, on_save(_check_source)]


class Copy(SpecModel):
    kind: Literal["Secret", "ConfigMap"]
    """The kind of the source and of its copies."""
    name: DnsSubdomain
    """The name of the source and of its copies."""
    source: Source = Field(alias="from")
    """The source's namespace: one of the tenant's own, or one that the installation offers."""
    image_pull_secret: bool = False
    """Whether to list the Secret in the imagePullSecrets of each namespace's default service account."""

    @property
    def identity(self) -> tuple[str, str, str]:
        return "", self.kind, self.name

    def invalid_fields(self) -> Iterator[InvalidField]:
        if self.image_pull_secret and self.kind != "Secret":
            yield InvalidField(("imagePullSecret",), True, "is only for a Secret")


class ObjectMetadata(SpecModel):
    name: Annotated[PlainName, on_save(_check_name)]
    """The object's name."""
    labels: dict[Text, Text] = {}
    """The object's labels."""
    annotations: dict[Text, Text] = {}
    """The object's annotations."""

    def invalid_fields(self) -> Iterator[InvalidField]:
        yield from reserved_keys(labels=self.labels, annotations=self.annotations)
        if self.labels.get(MANAGED_BY) == MANAGER:
            yield InvalidField(("labels", MANAGED_BY), MANAGER, "is reserved")


class TenantObject(SpecModel):
    """A Kubernetes object, without a namespace. Its other fields are those of its kind."""

    model_config = ConfigDict(extra="allow")

    api_version: Annotated[str, on_save(_check_api_version)]
    """The object's group and version."""
    kind: Annotated[str, on_save(_check_kind)]
    """One of the namespaced kinds that the installation lists. Never Secret."""
    metadata: ObjectMetadata
    """The object's name, labels and annotations."""

    @model_validator(mode="before")
    @classmethod
    def _is_no_secret(cls, data: Any, info: ValidationInfo) -> Any:
        """Runs first and quotes only the kind, because any other error could repeat the Secret's data."""
        is_secret = isinstance(data, dict) and data.get("kind") == "Secret"
        if is_secret and info.context != STORED and "." not in str(data.get("apiVersion")):
            reason = (
                "a spec cannot hold a Secret's data; put the Secret in a namespace, and list it in copies"
            )
            raise_invalid_fields([InvalidField(("kind",), "Secret", reason)])
        return data

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def identity(self) -> tuple[str, str, str]:
        return self.group, self.kind, self.metadata.name

    def invalid_fields(self) -> Iterator[InvalidField]:
        fields = self.model_extra or {}
        if "status" in fields:
            yield InvalidField(
                ("status",), fields["status"], "belongs to the object's controller; leave it out"
            )
        try:
            text = json.dumps(fields, allow_nan=False, ensure_ascii=False).encode()
        except (TypeError, ValueError):
            yield InvalidField((), self.metadata.name, "must hold only what JSON can")
            return
        if re.search(rb"(?<!\\)(\\\\)*\\u0000", text):
            yield InvalidField((), self.metadata.name, "must not hold a NUL")
        if len(text) + len(self.metadata.model_dump_json()) > LARGEST_OBJECT:
            yield InvalidField(
                (), self.metadata.name, f"must be at most {LARGEST_OBJECT // 1024} KiB as JSON"
            )


Copies = Annotated[list[Copy], Field(max_length=MOST_ENTRIES)]
Objects = Annotated[list[TenantObject], Field(max_length=MOST_ENTRIES)]
Entry = Copy | TenantObject


def repeated_entries(copies: Sequence[Copy], objects: Sequence[TenantObject]) -> Iterator[InvalidField]:
    seen = set()
    lists: dict[str, Sequence[Entry]] = {"copies": copies, "objects": objects}
    for field, entries in lists.items():
        for index, entry in enumerate(entries):
            if entry.identity in seen:
                yield InvalidField((field, index), entry.identity[2], f"this {entry.kind} is listed already")
            seen.add(entry.identity)
