"""The models of a manifest: its apiVersion, kind and metadata around a spec."""

import json
from collections.abc import Iterator
from typing import Annotated, Any, Literal

import msgspec
from pydantic import BeforeValidator, model_validator

from tenants import labels
from tenants.spec.base import InvalidField, SpecModel
from tenants.spec.common import Metadata
from tenants.spec.scalars import AnnotationKey, DnsLabel, LabelKey, LabelValue, Text
from tenants.spec.tenant import TenantSpec

_OBJECT_META = (
    *("namespace", "generateName", "selfLink", "uid", "resourceVersion", "generation", "clusterName"),
    *("creationTimestamp", "deletionTimestamp", "deletionGracePeriodSeconds"),
    *("labels", "annotations", "ownerReferences", "finalizers", "managedFields"),
)
_BOOKKEEPING = (f"{labels.GROUP}/", "kubectl.kubernetes.io/")
MOST_METADATA_BYTES = 64 * 1024


class ManifestMetadata(SpecModel):
    name: DnsLabel

    @model_validator(mode="before")
    @classmethod
    def _without_what_kubectl_adds(cls, data: Any) -> Any:
        """Drops ObjectMeta's fields. Other keys are errors, so that an over-indented `spec` is noticed."""
        if not isinstance(data, dict):
            return data
        return {key: each for key, each in data.items() if key in cls.model_fields or key not in _OBJECT_META}


# People leave the quotes off `true` and `4711`.
UNQUOTED = BeforeValidator(lambda each: json.dumps(each) if isinstance(each, int | float) else each)


class TenantMetadata(ManifestMetadata):
    labels: dict[LabelKey, Annotated[LabelValue, UNQUOTED]] = {}
    annotations: dict[AnnotationKey, Annotated[Text, UNQUOTED]] = {}

    def invalid_fields(self) -> Iterator[InvalidField]:
        if (size := len(msgspec.json.encode(self.kept.as_written()))) > MOST_METADATA_BYTES:
            yield InvalidField(
                (), f"{size} bytes", f"labels and annotations may take {MOST_METADATA_BYTES} bytes"
            )

    @property
    def kept(self) -> Metadata:
        """The labels and annotations, without those that kubectl and Allotment add."""
        parts = {"labels": self.labels, "annotations": self.annotations}
        return Metadata.model_validate({name: _without_bookkeeping(part) for name, part in parts.items()})


def _without_bookkeeping(part: dict[str, str]) -> dict[str, str]:
    return {key: value for key, value in part.items() if not key.startswith(_BOOKKEEPING)}


def metadata_of(obj: labels.Object) -> Metadata:
    """The labels and annotations that people gave a Tenant object. The API server has validated them."""
    own_labels, own_annotations = map(
        _without_bookkeeping, (labels.labels_of(obj), labels.annotations_of(obj))
    )
    return Metadata.model_construct(labels=own_labels, annotations=own_annotations)


class Manifest(SpecModel):
    api_version: Literal["allotment.dev/v1"]
    metadata: ManifestMetadata


class TenantManifest(Manifest):
    kind: Literal["Tenant"]
    metadata: TenantMetadata
    spec: TenantSpec = TenantSpec()
    status: dict[str, Any] = {}


def manifest(
    name: str, spec: object, kind: str = "Tenant", metadata: Metadata | None = None
) -> dict[str, Any]:
    parts = metadata.model_dump(exclude_defaults=True) if metadata else {}
    return {"apiVersion": labels.API_VERSION, "kind": kind, "metadata": {"name": name, **parts}, "spec": spec}


def is_list(document: Any) -> bool:
    return isinstance(document, dict) and document.get("kind") in ("List", "TenantList")


def unlist(documents: list[Any]) -> list[Any]:
    """Flattens Lists. One with no `items` key is kept, so that a misspelt key gets an error."""
    found = []
    for document in documents:
        if is_list(document) and "items" in document:
            document = document["items"] or []
        found += unlist(document) if isinstance(document, list) else [document]
    return found
