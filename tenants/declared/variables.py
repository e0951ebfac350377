"""`$(tenant)` in a plan, which stands for the name of each tenant that is on the plan."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import count
from typing import Annotated, Any

from pydantic import ValidationError, ValidationInfo, ValidatorFunctionWrapHandler, WrapValidator
from pydantic_core import ErrorDetails, InitErrorDetails

from tenants.spec.base import STORED, InvalidField, Path, raise_invalid_fields
from tenants.spec.errors import FieldError, echo
from tenants.spec.merging import Spec
from tenants.spec.tenant import TenantSpec
from tenants.spec.variables import REFERENCE, expanded

VARIABLE = "$(tenant)"
# How Capsule, Helm and Flux would write it, or the right syntax with a slip.
_LOOKALIKE = re.compile(r"(\$\{|\{\{|\$\((?!\w+\)))\s*\.?tenant\b", re.IGNORECASE)


def _is_objects(path: Path) -> bool:
    """Provisioning fills in the variables of `objects`, which have the namespace's name too."""
    return path == ("objects",) or (path[:1] == ("environments",) and path[2:] == ("objects",))


def _rewritten(value: Any, rewrite: Callable[[str, Path], str], path: Path = ()) -> Any:
    """A copy of a plan's spec, with each key and string that may hold a variable rewritten."""
    if _is_objects(path):
        return expanded(value, {})
    if isinstance(value, list):
        return [_rewritten(each, rewrite, (*path, index)) for index, each in enumerate(value)]
    if not isinstance(value, dict):
        return rewrite(value, path) if isinstance(value, str) else value
    result = {}
    for key, each in value.items():
        is_fixed = path == ("environments",) or not isinstance(key, str)
        result[key if is_fixed else rewrite(key, (*path, key))] = _rewritten(each, rewrite, (*path, key))
    return result


def _texts(spec: Spec) -> list[tuple[Path, str]]:
    found = []

    def collect(text: str, path: Path) -> str:
        found.append((path, text))
        return text

    _rewritten(spec, collect)
    return found


def _fill(text: str, tenant: str) -> str:
    # A plan knows every name, so that `$$` escapes any of them.
    others = {each["name"]: f"$({each['name']})" for each in REFERENCE.finditer(text)}
    return str(expanded(text, others | {"tenant": tenant})) if others else text


def filled_in(spec: Spec, tenant: str) -> Spec:
    """A copy of a plan's spec as it applies to that tenant."""
    filled: Spec = _rewritten(spec, lambda text, _: _fill(text, tenant))
    return filled


def escaped(spec: Spec) -> Spec:
    """The plan that means exactly this text."""
    result: Spec = _rewritten(spec, lambda text, _: REFERENCE.sub(lambda found: f"${found[0]}", text))
    return result


def uses_variable(spec: Spec) -> bool:
    return filled_in(spec, "a") != filled_in(spec, "b")


class StandIn:
    """Checks a plan as a tenant's spec, under a short name that the plan's own text does not have."""

    def __init__(self, spec: Spec) -> None:
        text = repr(spec).lower()
        taken = set(re.findall(r"qz(\d+)x", text))
        self._name = next(f"qz{number}x" for number in count() if str(number) not in taken)
        self.spec = filled_in(spec, self._name)

    def restored(self, value: Any) -> Any:
        """Puts the variable back into a value or a message, for the plan's author to recognize."""
        if isinstance(value, dict | list):
            return json.loads(self.restored(json.dumps(value, default=str, skipkeys=True)))
        return value.replace(self._name, VARIABLE) if isinstance(value, str) else value

    def error(self, error: ErrorDetails) -> InitErrorDetails:
        context = dict(error.get("ctx", {}))
        if "error" in context:
            context["error"] = ValueError(self.restored(str(context["error"])))
        place, value = tuple(map(self.restored, error["loc"])), self.restored(error["input"])
        return InitErrorDetails(type=error["type"], loc=place, input=value, ctx=context)


def _unknown_variables(texts: Iterable[tuple[Path, str]]) -> Iterator[InvalidField]:
    for path, text in texts:
        for found in REFERENCE.finditer(text):
            if not found["escape"] and found[0] != VARIABLE:
                reason = f"a plan has no variable {found[0]}, only {VARIABLE}"
                yield InvalidField(path, text, f"{reason}; write ${found[0]} for the text itself")


def _validate(data: Any, handler: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
    texts = _texts(data) if isinstance(data, dict) and info.context != STORED else []
    if not any(REFERENCE.search(text) for _, text in texts):
        return handler(data)
    raise_invalid_fields(_unknown_variables(texts))
    stand_in = StandIn(data)
    try:
        handler(stand_in.spec)
    except ValidationError as error:
        raise ValidationError.from_exception_data("spec", list(map(stand_in.error, error.errors()))) from None
    return TenantSpec.model_validate(data, context=STORED)


SpecWithVariables = Annotated[TenantSpec, WrapValidator(_validate)]
"""Valid once a name is filled in. The model keeps the variables."""


def lookalikes(spec: Spec) -> Iterator[str]:
    """Warnings of text that was probably meant as the variable."""
    for text in dict.fromkeys(text for _, text in _texts(spec) if _LOOKALIKE.search(text)):
        yield f"{echo(text)} is taken as it is. For the tenant's name, write {VARIABLE}"


def clashing_keys(spec: Spec, tenant: str) -> Iterator[FieldError]:
    """Two keys of one map that this name makes equal, so that one of their values would be lost."""
    seen: dict[tuple[Path, str], str] = {}
    for path, text in _texts(spec):
        if path[-1] == text and (other := seen.setdefault((path[:-1], _fill(text, tenant)), text)) != text:
            yield FieldError("metadata.name", f"makes the plan's keys {echo(other)} and {echo(text)} equal")


def with_causes(errors: Iterable[FieldError], spec: Spec, tenant: str) -> Iterator[FieldError]:
    """Says so wherever a tenant's invalid value is its plan's, with the name filled in."""
    made = {echo(filled): text for _, text in _texts(spec) if (filled := _fill(text, tenant)) != text}
    for error in errors:
        text = next((made[each] for each in made if f": {each}: " in error.message), None)
        cause = f"; the plan makes this value from {echo(text)} and the tenant's name" if text else ""
        yield FieldError(error.field, error.message + cause)
