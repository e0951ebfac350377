"""Pydantic's errors in Kubernetes' form: a field path, then what is wrong with its value."""

import difflib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from tenants.spec.base import MOST_ERRORS, STORED, Path
from tenants.spec.schema import Schema, structural_schema

Model = TypeVar("Model", bound=BaseModel)

_LONGEST_ECHO, _LONGEST_FIELD = 80, 500
_REASONS = {
    "string_type": "must be a string; put it in quotes",
    "string_unicode": "must be valid Unicode",
    "int_type": "must be a whole number",
    "bool_type": "must be true or false",
    "list_type": "must be a list",
    "dict_type": "must be a map",
    "model_type": "must be a map",
    "greater_than": "must be greater than {gt}",
    "greater_than_equal": "must be greater than or equal to {ge}",
    "less_than_equal": "must be less than or equal to {le}",
    "too_short": "must not be empty; leave it out instead",
    "too_long": "must have at most {max_length} items",
    "value_error": "{error}",
}


@dataclass(frozen=True)
class FieldError:
    field: str
    message: str

    def __str__(self) -> str:
        return f"{self.field}: {self.message}" if self.field else self.message


class InvalidError(Exception):
    """The errors in some input. A generator is read only up to the limit, which keeps huge inputs quick."""

    def __init__(self, errors: Iterable[FieldError]) -> None:
        found = list(islice(errors, MOST_ERRORS + 1))
        self.errors = [FieldError(each.field[:_LONGEST_FIELD], each.message) for each in found[:MOST_ERRORS]]
        if len(found) > MOST_ERRORS:
            self.errors.append(FieldError("", f"there are more errors than these {MOST_ERRORS}"))
        super().__init__("; ".join(map(str, self.errors)))


def echo(value: object) -> str:
    """The user's value, quoted and cut short, to show back in a message."""
    text = json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)
    text = text.encode(errors="backslashreplace").decode()
    return text if len(text) <= _LONGEST_ECHO else text[:_LONGEST_ECHO] + "…"


def invalid(field: str, value: object, reason: str) -> FieldError:
    return FieldError(field, f"Invalid value: {echo(value)}: {reason}")


def _walk(schema: Schema, prefix: str, path: Path) -> tuple[str, Schema]:
    """Returns the path as text, and the schema at its end. The schema tells map keys from fields."""
    text = prefix
    for step in path:
        if step == "[key]":
            continue
        if "properties" in schema:
            text += f".{step}" if text else str(step)
            schema = schema["properties"].get(step, {})
        else:
            text += f"[{step}]"
            schema = schema.get("items") or schema.get("additionalProperties") or {}
    return text, schema


def _translate(error: ErrorDetails, root: Schema, prefix: str) -> FieldError:
    field, schema = _walk(root, prefix, error["loc"])
    match error["type"]:
        case "missing":
            return FieldError(field, "Required value")
        case "extra_forbidden" | "invalid_key":
            known = _walk(root, prefix, error["loc"][:-1])[1].get("properties", {})
            close = difflib.get_close_matches(str(error["loc"][-1])[:_LONGEST_ECHO], known, n=1)
            return FieldError(field, f"Unknown field; did you mean {close[0]}?" if close else "Unknown field")
        case "literal_error":
            supported = ", ".join(map(echo, schema["enum"])) if "enum" in schema else error["ctx"]["expected"]
            return FieldError(
                field, f"Unsupported value: {echo(error['input'])}: supported values: {supported}"
            )
        case "greater_than" if error["ctx"]["gt"] == 0:
            return invalid(field, error["input"], "must be greater than zero")
        case kind if kind in _REASONS:
            return invalid(field, error["input"], _REASONS[kind].format(**error.get("ctx", {})))
    return invalid(field, error["input"], error["msg"])


def validate(model: type[Model], data: object, prefix: str = "", *, stored: bool = False) -> Model:
    """Raises InvalidError. Data that is `stored` already need only fit the schema."""
    try:
        return model.model_validate(data, context=STORED if stored else None)
    except ValidationError as error:
        root = structural_schema(model)
        raise InvalidError(_translate(each, root, prefix) for each in error.errors()) from None
