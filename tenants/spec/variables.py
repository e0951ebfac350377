"""Variables, written as in a container's command: `$(tenant)`, and `$$(tenant)` for the text itself.

Helm and Flux leave this syntax alone, whereas each would expand one of `{{ tenant }}` and `${tenant}`.
"""

import re
from collections.abc import Mapping
from typing import Any

REFERENCE = re.compile(r"(?P<escape>\$?)\$\((?P<name>\w+)\)")


def expanded(value: Any, variables: Mapping[str, str]) -> Any:
    """A copy of a JSON value, with the variables filled in in every key and string. Other names stay."""

    def replacement(found: re.Match[str]) -> str:
        if found["name"] not in variables:
            return found[0]
        return found[0][1:] if found["escape"] else variables[found["name"]]

    if isinstance(value, dict):
        return {expanded(key, variables): expanded(each, variables) for key, each in value.items()}
    if isinstance(value, list):
        return [expanded(each, variables) for each in value]
    return REFERENCE.sub(replacement, value) if isinstance(value, str) else value
