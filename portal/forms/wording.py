"""Rewords a Kubernetes-style field error for display beside a form's field."""

import re
from collections.abc import Mapping

from tenants.spec.errors import FieldError

_STEP = re.compile(r"\[([^\]]*)\]|([^.\[]+)")
_FIELD_ERROR = re.compile(
    r'(?:Invalid|Unsupported) value: (?P<value>.{80}…|"(?:[^"\\]|\\.)*"|[\[{].*[\]}]|\S+): (?P<reason>.*)',
    re.S,
)
_REWORDED = {"supported values:": "must be one of", "Required value": "must be filled in"}
_PREDICATES = ("must ", "is ", "has ", "was ", "belongs ", "appears ", "cannot ")


def form_message(error: FieldError, below: str, labels: Mapping[str, str]) -> str:
    """`below` is the rest of the error's path, after the field's own. `labels` names the field's columns."""
    found = _FIELD_ERROR.fullmatch(error.message)
    value, text = found.groups() if found else ("", error.message)
    for theirs, ours in _REWORDED.items():
        text = ours + text.removeprefix(theirs) if text.startswith(theirs) else text
    names = [key or labels.get(name, "") for key, name in _STEP.findall(below) if not key.isdigit()]
    place = ", ".join(name for name in names if name and f'"{name}"' != value)
    if value and value not in ('""', "null") and value[0] not in "[{":
        text = f"{value}{' ' if text.startswith(_PREDICATES) else ': '}{text}"
    elif text.startswith(_PREDICATES):
        return f"{place or 'This'} {text}"
    elif found and not place:
        return text[0].upper() + text[1:]
    return f"{place}: {text}" if place else text
