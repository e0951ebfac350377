"""What a tenant's namespaces must look like."""

from collections.abc import Callable, Iterator

from pydantic import Field

from tenants.labels import CAPSULE_TENANT
from tenants.spec.base import InvalidField, SpecModel
from tenants.spec.common import DenyList, UnreservedMetadata, reserved_keys
from tenants.spec.quotas import Hard
from tenants.spec.scalars import AnnotationKey, DnsLabel, LabelKey, Regex


def longest_prefix(namespace: str, is_tenant: Callable[[str], bool]) -> str | None:
    """The tenant with the longest name that equals the namespace's, or starts it before a dash."""
    words = namespace[:63].split("-")
    return next(filter(is_tenant, ("-".join(words[:count]) for count in range(len(words), 0, -1))), None)


class RequiredMetadata(SpecModel):
    labels: dict[LabelKey, Regex] = {}
    """Labels that a namespace must have, each with an RE2 regex that must match its whole value."""
    annotations: dict[AnnotationKey, Regex] = {}
    """Annotations that a namespace must have, each with such a regex."""

    def invalid_fields(self) -> Iterator[InvalidField]:
        return reserved_keys(labels=self.labels, annotations=self.annotations)


class NamespaceCap(SpecModel):
    hard: Hard = {}
    """The most that this namespace may use of each resource."""


class NamespaceMetadataOptions(SpecModel):
    additional_metadata: UnreservedMetadata = UnreservedMetadata()
    """Labels and annotations kept on each namespace."""
    forbidden_labels: DenyList = DenyList()
    """Namespace labels that owners may not touch."""
    forbidden_annotations: DenyList = DenyList()
    """Namespace annotations that owners may not touch."""
    required_metadata: RequiredMetadata = RequiredMetadata()
    """Labels and annotations that each new namespace must have."""

    def invalid_fields(self) -> Iterator[InvalidField]:
        # A copy of the spec would give one tenant's label to another's namespaces.
        if CAPSULE_TENANT in self.additional_metadata.labels:
            path = ("additionalMetadata", "labels", CAPSULE_TENANT)
            yield InvalidField(path, CAPSULE_TENANT, "is reserved; set spec.keepCapsuleLabel instead")


class NamespaceOptions(NamespaceMetadataOptions):
    quota: int | None = Field(None, ge=0, le=1_000_000)
    """The most namespaces that the tenant may have."""
    caps: dict[DnsLabel, NamespaceCap] = {}
    """Limits for single namespaces, by name, at or below the tenant's. Owners may edit these."""
