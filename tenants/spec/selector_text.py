"""Label selectors as people type them."""

import re
from typing import Any

from tenants.spec.common import LabelSelector
from tenants.spec.errors import FieldError, InvalidError, validate

# Parentheses belong to a word only in a plan's variable.
_LETTER = r"(?:\$\(\w+\)|[^\s=!,()])"
_REQUIREMENT = re.compile(
    rf"\s*(?:(?P<absent>!)?(?P<key>{_LETTER}+)(?:\s*(?P<sign>!=|==?)\s*(?P<value>{_LETTER}*)"
    r"|\s+(?P<verb>in|notin)\s*\((?P<values>(?:\$\(\w+\)|[^()])*)\))?)\s*(?:,|$)"
)
_SPELLINGS = {"In": "{} in ({})", "NotIn": "{} notin ({})", "Exists": "{}", "DoesNotExist": "!{}"}


def selector_text(selector: dict[str, Any]) -> str:
    """As `kubectl -l` takes it."""
    equal = [f"{key}={value}" for key, value in selector.get("matchLabels", {}).items()]
    others = [
        _SPELLINGS[each["operator"]].format(each["key"], ", ".join(each.get("values", ())))
        for each in selector.get("matchExpressions", ())
    ]
    return ", ".join(equal + others)


def read_selector(text: str, field: str = "") -> dict[str, Any]:
    labels, expressions, position = {}, [], 0
    while position < len(text):
        found = _REQUIREMENT.match(text, position)
        if found is None or (found["absent"] and (found["sign"] or found["verb"])):
            cause = f"Cannot read {text[position:]!r}. Write labels as in: tier=fast, zone in (a, b), !legacy"
            raise InvalidError([FieldError(field, cause)])
        position, key = found.end(), found["key"]
        if found["sign"] in ("=", "=="):
            labels[key] = found["value"]
        elif found["sign"] or found["verb"]:
            values = [found["value"]] if found["sign"] else found["values"].replace(",", " ").split()
            expressions.append(
                {"key": key, "operator": "In" if found["verb"] == "in" else "NotIn", "values": values}
            )
        else:
            expressions.append({"key": key, "operator": "DoesNotExist" if found["absent"] else "Exists"})
    return {"matchLabels": labels, "matchExpressions": expressions}


def parse_selector(text: str, field: str) -> LabelSelector:
    return validate(LabelSelector, read_selector(text, field), field)
