"""Shapes that several parts of the spec share."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, Self

from pydantic import model_validator

from tenants.labels import GROUP
from tenants.spec.base import InvalidField, SpecModel, raise_invalid_fields
from tenants.spec.scalars import AnnotationKey, LabelKey, LabelValue, PlainName, Regex, Text, search

Operator = Literal["In", "NotIn", "Exists", "DoesNotExist"]


def invalid_operands(operator: Operator, values: list[str]) -> Iterator[InvalidField]:
    if operator in ("In", "NotIn") and not values:
        yield InvalidField(
            ("values",), values, f"must hold at least one value when the operator is {operator}"
        )
    if operator in ("Exists", "DoesNotExist") and values:
        yield InvalidField(("values",), values, f"must be empty when the operator is {operator}")


def reserved_keys(**parts: Iterable[str]) -> Iterator[InvalidField]:
    for part, keys in parts.items():
        for key in keys:
            if key.startswith(f"{GROUP}/") or key == "kubernetes.io/metadata.name":
                yield InvalidField((part, key), key, "is reserved")


class Metadata(SpecModel):
    labels: dict[LabelKey, LabelValue] = {}
    """Labels to keep on the object."""
    annotations: dict[AnnotationKey, Text] = {}
    """Annotations to keep on the object."""


class UnreservedMetadata(Metadata):
    @property
    def is_empty(self) -> bool:
        return not (self.labels or self.annotations)

    @model_validator(mode="after")
    def _has_no_reserved_key(self) -> Self:
        """Checked on every read too, because these keys say which tenant a namespace belongs to."""
        raise_invalid_fields(reserved_keys(labels=self.labels, annotations=self.annotations))
        return self


class DenyList(SpecModel):
    denied: list[PlainName] = []
    """Keys that may not be added, changed or removed."""
    denied_regex: Regex = ""
    """An RE2 regex that denies further keys. It may match any part of a key."""

    def denies(self, key: str) -> bool:
        return key in self.denied or bool(self.denied_regex and search(self.denied_regex, key))


class LabelRequirement(SpecModel):
    key: LabelKey
    """The label to look at."""
    operator: Operator
    """How the label relates to the values."""
    values: list[LabelValue] = []
    """The values to compare with, for the operators In and NotIn."""

    def invalid_fields(self) -> Iterator[InvalidField]:
        return invalid_operands(self.operator, self.values)

    def is_met_by(self, labels: Mapping[str, str]) -> bool:
        found = labels.get(self.key) in self.values if self.values else self.key in labels
        return found == (self.operator in ("In", "Exists"))


class LabelSelector(SpecModel):
    match_labels: dict[LabelKey, LabelValue] = {}
    """Labels that must all be present."""
    match_expressions: list[LabelRequirement] = []
    """Requirements that must all hold."""

    def selects(self, labels: Mapping[str, str]) -> bool:
        has_labels = self.match_labels.items() <= labels.items()
        return has_labels and all(each.is_met_by(labels) for each in self.match_expressions)
