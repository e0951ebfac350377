"""An error about a manifest's field, in the words of a form."""

import re
from collections.abc import Mapping

from tenants.spec.errors import FieldError

_STEP = re.compile(r"\[([^\]]*)\]|([^.\[]+)")
_VERDICT = re.compile(
    r'(?:Invalid|Unsupported) value: (?P<value>.{80}…|"(?:[^"\\]|\\.)*"|[\[{].*[\]}]|\S+): (?P<reason>.*)',
    re.S,
)
_REWORDED = {"supported values:": "must be one of", "Required value": "must be filled in"}
_PREDICATES = ("must ", "is ", "has ", "was ", "belongs ", "appears ", "cannot ")


def in_words(error: FieldError, below: str, labels: Mapping[str, str]) -> str:
    """`below` is what the error's path has beyond the form's field. `labels` are those of its columns."""
    found = _VERDICT.fullmatch(error.message)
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
