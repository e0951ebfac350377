"""Fields whose values are pieces of a spec."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, repeat, zip_longest
from operator import itemgetter
from typing import Any, NamedTuple

from django import forms

from portal.forms.amounts import UNITS, Amount, read_amount, shown_amount
from tenants.manifests.reader import read_documents, to_yaml
from tenants.spec.errors import InvalidError

Row = dict[str, str]


def split_words(text: str) -> list[str]:
    return text.replace(",", " ").split()


class Column(NamedTuple):
    key: str
    label: str
    choices: tuple[str, ...] = ()
    placeholder: str = ""
    default: str = ""
    is_list: bool = False
    suggestions: tuple[str, ...] = ()
    amount_of: str = ""
    """For an amount, the column that names its resource."""

    def amount_in(self, row: Row) -> Amount | None:
        return shown_amount(row[self.amount_of], row[self.key]) if self.amount_of else None


def _cell(text: str) -> str:
    """Strips single-line text only: in multi-line text, a final line break is part of the value."""
    text = re.sub(r"\r\n?", "\n", text)
    return text if "\n" in text and text.strip() else text.strip()


class RowsWidget(forms.Widget):
    """A table of inputs. The inputs of a column share a name, so rows need no numbering."""

    template_name = "widgets/rows.html"
    use_fieldset = True

    def __init__(self, columns: Sequence[Column], noun: str) -> None:
        super().__init__()
        self.columns = columns
        self.noun = noun
        self.blank = {column.key: column.default or next(iter(column.choices), "") for column in columns}

    def get_context(self, name: str, value: Any, attrs: dict[str, Any] | None) -> dict[str, Any]:
        def cells(row: Row) -> list[tuple[Column, str, Amount | None]]:
            return [(column, row[column.key], column.amount_in(row)) for column in self.columns]

        return {
            "name": name,
            "noun": self.noun,
            "rows": [cells(row) for row in value or [self.blank]],
            "blank": cells(self.blank),
            "units": json.dumps(UNITS) if any(column.amount_of for column in self.columns) else "",
        }

    def suggest(self, key: str, values: Iterable[str]) -> None:
        self.columns = [
            each._replace(suggestions=tuple(values)) if each.key == key else each for each in self.columns
        ]

    def as_submitted(self, rows: Iterable[Row]) -> list[Row]:
        def cell(column: Column, text: str) -> str:
            return (text or column.choices[0]) if column.choices else _cell(text)

        # Drop rows where nothing was typed. A select counts as typed only if its default is empty.
        typed = [column.key for column in self.columns if not column.choices or not self.blank[column.key]]
        sent = ({column.key: cell(column, row[column.key]) for column in self.columns} for row in rows)
        return [row for row in sent if any(row[key] not in ("", self.blank[key]) for key in typed)]

    def value_from_datadict(self, data: Any, files: Any, name: str) -> list[Row]:
        keys = [column.key for column in self.columns]
        columns = (data.getlist(f"{name}-{key}") for key in keys)
        # A page from before an upgrade can lack a column, and its rows must not be lost for that.
        rows = [dict(zip(keys, texts, strict=True)) for texts in zip_longest(*columns, fillvalue="")]
        for column in filter(lambda each: each.amount_of, self.columns):
            units = chain(data.getlist(f"{name}-{column.key}-unit"), repeat(""))
            for row, unit in zip(rows, units, strict=False):
                row[column.key] = read_amount(row[column.amount_of].strip(), row[column.key], unit)
        return self.as_submitted(rows)


class RowsField(forms.Field):
    """A list of objects."""

    def __init__(self, *columns: Column, noun: str, named_by: Sequence[str] = (), **options: Any) -> None:
        """`named_by` lists the columns that identify a row. By default, all of them do."""
        super().__init__(required=False, widget=RowsWidget(columns, noun), **options)
        self.columns = columns
        self._name_of = itemgetter(*(named_by or [column.key for column in columns]))

    def apply_edits(self, shown: list[Row], typed: list[Row], other: list[Row]) -> list[Row]:
        """Applies to `other` the removals, changes and additions that turned `shown` into `typed`."""
        untouched = {repr(row) for row in shown} & {repr(row) for row in typed}
        added, removed = ([row for row in rows if repr(row) not in untouched] for rows in (typed, shown))
        replaced = set(map(self._name_of, added + removed))
        return [row for row in other if self._name_of(row) not in replaced] + added

    def from_spec(self, items: Any) -> list[Row]:
        def text(column: Column, item: Mapping[str, Any]) -> str:
            value = item.get(column.key, column.default)
            return ", ".join(value) if isinstance(value, list) else str(value)

        return [{column.key: text(column, item) for column in self.columns} for item in items or ()]

    def clean(self, value: list[Row]) -> Any:
        return [
            {
                column.key: split_words(row[column.key]) if column.is_list else row[column.key]
                for column in self.columns
                if not column.is_list or row[column.key] != column.default
            }
            for row in value
        ]

    def has_changed(self, initial: Any, data: Any) -> bool:
        return bool((initial or []) != data)


class MapField(RowsField):
    """A map from text to text."""

    def __init__(
        self, key: str, value: str, examples: tuple[str, str], resources: tuple[str, ...] = (), **options: Any
    ) -> None:
        """If `resources` is given, they are suggested as keys, and the values are amounts with units."""
        first = Column("key", key, placeholder=examples[0], suggestions=resources)
        second = Column("value", value, placeholder=examples[1], amount_of="key" if resources else "")
        super().__init__(first, second, named_by=["key"], **options)

    def from_spec(self, items: Any) -> list[Row]:
        return [{"key": key, "value": value} for key, value in (items or {}).items()]

    def clean(self, value: list[Row]) -> dict[str, str]:
        keys = [row["key"] for row in value]
        if repeated := sorted({key for key in keys if keys.count(key) > 1}):
            raise forms.ValidationError(f"{', '.join(repeated)} appears twice")
        return {row["key"]: row["value"] for row in value}


class WordsField(forms.CharField):
    """A list of names."""

    def from_spec(self, words: Any) -> str:
        return ", ".join(words or ())

    def clean(self, value: str) -> list[str]:
        return split_words(super().clean(value))


class YamlField(forms.CharField):
    """Any piece of a spec, for the parts that are native Kubernetes objects."""

    def __init__(self, *, example: str, **options: Any) -> None:
        widget = forms.Textarea({"rows": 4, "class": "code", "spellcheck": "false", "placeholder": example})
        super().__init__(required=False, strip=False, widget=widget, **options)

    def from_spec(self, value: Any) -> str:
        return to_yaml(value) if value else ""

    def clean(self, value: str) -> Any:
        try:
            documents = read_documents(super().clean(value).encode())
        except InvalidError as error:
            raise forms.ValidationError(str(error)) from None
        if len(documents) > 1:
            raise forms.ValidationError("Write one YAML document, without ---.")
        return documents[0] if documents else None

    def has_changed(self, initial: Any, data: Any) -> bool:
        return (initial or "").splitlines() != (data or "").splitlines()
