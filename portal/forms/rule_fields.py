"""Field types that only the rules use."""

import re
from typing import Any

from django import forms

from portal.forms.base import one_line
from portal.forms.fields import Column, Row, RowsField, split_words
from portal.forms.spec_form import Explicit
from tenants.spec.errors import InvalidError
from tenants.spec.merging import Spec
from tenants.spec.selector_text import read_selector, selector_text


class _AllowListWidget(forms.Widget):
    template_name = "widgets/allow_list.html"
    use_fieldset = True

    def __init__(self, columns: tuple[Column, ...]) -> None:
        super().__init__()
        self.columns = columns

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        value = value or {}
        return {
            "name": name,
            "cells": [(each, value.get(each.key, "")) for each in self.columns],
            "none": "none" in value,
        }

    def as_submitted(self, value: Row) -> Row:
        return {key: one_line(text) for key, text in value.items() if text.strip()}

    def value_from_datadict(self, data: Any, files: Any, name: str) -> Row:
        keys = [*(column.key for column in self.columns), "none"]
        return {key: text for key in keys if (text := data.get(f"{name}-{key}", "").strip())}


class AllowListField(forms.Field):
    """An allow list. A blank one allows anything, so "Allow none" is a separate checkbox."""

    def __init__(self, example: str, *, classes: bool = False, **options: Any) -> None:
        columns: tuple[Column, ...] = (
            Column("allowed", "Allowed", placeholder=example),
            Column("allowedRegex", "Or wholly matching the regex"),
        )
        if classes:
            selector = Column("selector", "Or with the labels", placeholder="tier=shared")
            columns += (selector, Column("default", "Default"))
        super().__init__(required=False, widget=_AllowListWidget(columns), **options)

    def from_spec(self, value: Spec | None) -> Row:
        if value is None:
            return {}
        texts = {key: value.get(key) for key in ("allowedRegex", "default")}
        texts |= {"allowed": ", ".join(value.get("allowed", ())), "selector": selector_text(value)}
        return {key: text for key, text in texts.items() if text} or {"none": "on"}

    def clean(self, value: Row) -> Spec | None:
        if "none" in value:
            if len(value) > 1:
                raise forms.ValidationError("Either list what is allowed, or allow none.")
            return {"allowed": []}
        parts: Spec = value | {"allowed": split_words(value.get("allowed", ""))}
        try:
            parts |= read_selector(parts.pop("selector", ""))
        except InvalidError as error:
            raise forms.ValidationError(str(error)) from None
        return {key: part for key, part in parts.items() if part}

    def has_changed(self, initial: Any, data: Any) -> bool:
        return bool((initial or {}) != data)


class OptOutField(forms.BooleanField):
    """A checkbox for a spec field that defaults to true. Ticking it writes false."""

    def __init__(self, label: str, help_text: str = "") -> None:
        super().__init__(label=label, required=False, help_text=help_text)

    def from_spec(self, value: object) -> bool:
        return value is False

    def clean(self, value: Any) -> Explicit | None:
        return Explicit(False) if super().clean(value) else None


class SparseRowsField(RowsField):
    """Rows whose blank cells are left out of the spec."""

    def __init__(self, *columns: Column, numbers: tuple[str, ...] = (), **options: Any) -> None:
        super().__init__(*columns, **options)
        self._numbers = numbers

    def clean(self, value: list[Row]) -> list[Spec]:
        return [
            {
                key: int(cell) if key in self._numbers and re.fullmatch(r"-?[0-9]{1,18}", cell) else cell
                for key, cell in row.items()
                if cell != ""
            }
            for row in super().clean(value)
        ]


def spread_field(label: str, help_text: str = "") -> SparseRowsField:
    return SparseRowsField(
        Column("topologyKey", "Node label", placeholder="topology.kubernetes.io/zone"),
        Column("maxSkew", "Greatest skew", default="1"),
        Column("whenUnsatisfiable", "Otherwise", choices=("ScheduleAnyway", "DoNotSchedule")),
        numbers=("maxSkew",),
        noun="spread",
        label=label,
        help_text=help_text,
    )
