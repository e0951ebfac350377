"""The base of every part of the spec."""

from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator
from pydantic.alias_generators import to_camel
from pydantic_core import InitErrorDetails

Path = tuple[str | int, ...]

MOST_ERRORS = 100


class InvalidField(NamedTuple):
    """Something wrong at a path below the model that found it."""

    path: Path
    value: object
    reason: str


def raise_invalid_fields(invalid_fields: Iterable[InvalidField]) -> None:
    """Raised inside a validator, these join pydantic's own errors under the validator's path."""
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
    def _fields_agree(self) -> Self:
        raise_invalid_fields(self.invalid_fields())
        return self

    def __deepcopy__(self, memo: dict[int, Any] | None = None) -> Self:
        """It is frozen. Otherwise half of a validation would go to copying defaults."""
        return self

    def invalid_fields(self) -> Iterable[InvalidField]:
        """What is wrong between fields that are each valid."""
        return ()

    def as_written(self) -> dict[str, Any]:
        """JSON with only the fields that the author set."""
        return self.model_dump(mode="json", by_alias=True, exclude_unset=True)
