"""The base model of every part of the spec, and its two levels of validation.

Every read enforces the schema: known fields, types, enums, ranges, and values that code must parse.
All other checks, `on_save` and `invalid_fields`, apply only to input. A release can therefore make them
stricter without stopping the pods of a tenant that an earlier release saved.
"""

from collections.abc import Callable, Iterable
from itertools import islice
from typing import Any, NamedTuple, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError, ValidationInfo, model_validator
from pydantic.alias_generators import to_camel
from pydantic_core import InitErrorDetails

Path = tuple[str | int, ...]

MOST_ERRORS = 100
# The validation context of data that comes from the database or the cluster.
STORED = "stored"


def on_save(check: Callable[[Any], object]) -> AfterValidator:
    """A validator for input alone. `check` raises ValueError, and cannot change the value."""

    def validator(value: Any, info: ValidationInfo) -> Any:
        if info.context != STORED:
            check(value)
        return value

    return AfterValidator(validator)


class InvalidField(NamedTuple):
    """A validation error, whose path is relative to the model that found it."""

    path: Path
    value: object
    reason: str


def raise_invalid_fields(invalid_fields: Iterable[InvalidField]) -> None:
    """Call this inside a validator. Pydantic puts the validator's path before each field's."""
    details = [
        InitErrorDetails(type="value_error", loc=path, input=value, ctx={"error": ValueError(reason)})
        for path, value, reason in islice(invalid_fields, MOST_ERRORS + 1)
    ]
    if details:
        raise ValidationError.from_exception_data("spec", details)


class SpecModel(BaseModel):
    model_config = ConfigDict(
        alias_generator=to_camel,
        extra="forbid",
        frozen=True,
        strict=True,
        use_attribute_docstrings=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, data: Any) -> Any:
        if not isinstance(data, dict) or None not in data.values():
            return data
        known = {field.alias for field in cls.model_fields.values()}
        return {key: value for key, value in data.items() if value is not None or key not in known}

    @model_validator(mode="after")
    def _fields_agree(self, info: ValidationInfo) -> Self:
        if info.context != STORED:
            raise_invalid_fields(self.invalid_fields())
        return self

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        """A frozen model needs no copy, and copying defaults would take half of each validation."""
        return self

    def invalid_fields(self) -> Iterable[InvalidField]:
        """The checks that involve several fields. They run only on input, once each field is valid."""
        return ()

    def as_written(self) -> dict[str, Any]:
        """JSON with only the fields that the author set."""
        return self.model_dump(mode="json", by_alias=True, exclude_unset=True)
