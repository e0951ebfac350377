"""An amount with a choice of unit, so that 16 is never taken for sixteen bytes."""

import re
from typing import Any, NamedTuple

from django import forms

from portal.forms.base import text_input
from tenants.declared.limits import counter_of
from tenants.spec import quota_keys

# The first unit of each kind is the default.
UNITS = {
    "cpu": {"": "cores", "m": "millicores"},
    "bytes": {"Gi": "GiB", "Mi": "MiB", "Ti": "TiB", "": "bytes"},
}
_NUMBER = re.compile(r"[0-9]*\.?[0-9]+")
_WITH_UNIT = re.compile(rf"(?P<number>{_NUMBER.pattern}) *(?P<unit>[A-Za-z]+)")


class Amount(NamedTuple):
    number: str
    unit: str
    units: list[tuple[str, str]]
    """The units to choose from. Empty for a plain count."""


def units_of(key: str) -> dict[str, str]:
    return UNITS["bytes"] if quota_keys.is_bytes(key) else UNITS["cpu"] if quota_keys.is_cpu(key) else {}


def shown_amount(key: str, text: str) -> Amount:
    units = units_of(key)
    fitting = (unit for unit in units if text.endswith(unit) and _NUMBER.fullmatch(text.removesuffix(unit)))
    unit = next(fitting, None)
    chosen = next(iter(units), "") if unit is None else unit
    return Amount(text.removesuffix(unit or ""), chosen, list(units.items()))


def read_amount(key: str, text: str, unit: str) -> str:
    """A unit that is typed, as in 10G or 2 GiB, wins over the chosen one."""
    text, units = text.strip(), units_of(key)
    if _NUMBER.fullmatch(text):
        return text + (unit if unit in units else "")
    found = _WITH_UNIT.fullmatch(text)
    word = found["unit"].lower().removesuffix("s") if found else ""
    for suffix, name in units.items():
        # "m" and "M" differ, so one letter is never guessed at.
        if found and len(word) > 1 and word in (suffix.lower(), name.lower().removesuffix("s")):
            return found["number"] + suffix
    return text


class UnitsInput(forms.TextInput):
    template_name = "widgets/units.html"

    def __init__(self, key: str, placeholder: str) -> None:
        super().__init__(text_input(placeholder).attrs)
        self.key = key

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        amount = shown_amount(self.key, str(value or ""))
        context = super().get_context(name, amount.number, attrs)
        return context | {"amount": amount, "noun": counter_of(self.key)}

    def value_from_datadict(self, data: Any, files: Any, name: str) -> str:
        return read_amount(self.key, str(data.get(name, "")), data.get(f"{name}-unit", ""))


def amount_field(key: str, label: str, placeholder: str = "", help_text: str = "") -> forms.CharField:
    widget = UnitsInput(key, placeholder) if units_of(key) else text_input(placeholder)
    return forms.CharField(label=label, required=False, help_text=help_text, widget=widget)
