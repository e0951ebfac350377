"""A form whose fields edit places in a spec. What it has no field for stays as it is."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any, NamedTuple

from django import forms
from django.db.models import Model

from portal.forms.base import one_line
from portal.forms.editing import EditForm
from portal.forms.fields import RowsField
from tenants.declared.three_way import Path

Spec = dict[str, Any]

# Each edited row is compared with this many old ones at most.
_MOST_ROWS = 50


class Section(NamedTuple):
    title: str
    summary: str
    fields: tuple[str, ...]
    folded: bool = False


class Kept(NamedTuple):
    """A value that means something although it looks empty."""

    value: object


def read(spec: Spec, path: str) -> Any:
    value: Any = spec
    for step in path.split("."):
        value = (value or {}).get(step)
    return value


def write(spec: Spec, path: str, value: object) -> None:
    """An empty value takes the field out, along with any parent that it leaves empty."""
    step, _, rest = path.partition(".")
    if rest:
        write(spec.setdefault(step, {}), rest, value)
    elif isinstance(value, Kept):
        spec[step] = value.value
        return
    else:
        spec[step] = value
    if spec[step] is False or spec[step] in (None, "", [], {}):
        del spec[step]


def _is_edit_of(row: Any, original: Any, reread: Any) -> bool:
    """Whether one cell of that row was changed. If the form rewrites the row, nothing of it can be kept."""
    if not (isinstance(row, dict) and isinstance(original, dict)):
        return False
    is_verbatim = all(original.get(key, value) == value for key, value in reread.items())
    return is_verbatim and sum(row.get(key) != reread.get(key) for key in row | reread) == 1


def _as_written(edited: Any, original: Any, reread: Any) -> Any:
    """Keeps what an input cannot show, such as an explicit default. `reread` is what it gives untouched."""
    if edited == reread:
        return original
    if edited and all(isinstance(each, dict) for each in (edited, original, reread)):
        unshown = {key: value for key, value in original.items() if key not in reread}
        parts = {key: _as_written(part, original.get(key), reread.get(key)) for key, part in edited.items()}
        return unshown | {key: part for key, part in parts.items() if part is not None}
    if all(isinstance(each, list) for each in (edited, original, reread)) and len(original) == len(reread):
        untouched = {repr(shown): written for written, shown in zip(original, reread, strict=True)}
        kept = set(map(repr, edited))
        touched = [pair for pair in zip(original, reread, strict=True) if repr(pair[1]) not in kept][
            :_MOST_ROWS
        ]

        def row_as_written(row: Any) -> Any:
            earlier = (_as_written(row, *pair) for pair in touched if _is_edit_of(row, *pair))
            return untouched[repr(row)] if repr(row) in untouched else next(earlier, row)

        return list(map(row_as_written, edited))
    return edited


class SpecForm(EditForm):
    paths: dict[str, str] = {}
    """For each field, its place below `spec`. Fields that share a place each hold a part of its list."""
    layout: tuple[Section, ...] = ()

    def __init__(self, data: Any, subject: Model | None, present: Spec) -> None:
        super().__init__(data, subject, present)
        self.initial.update(
            {name: self.shown(name, read(self.spec, path)) for name, path in self.paths.items()}
        )

    @property
    def spec(self) -> Spec:
        """As the form showed it."""
        return self.seen

    def shown(self, name: str, value: Any) -> Any:
        """Exactly what a browser sends back, if the field is left alone."""
        field = self.fields[name]
        if hasattr(field, "from_spec"):
            value = field.from_spec(value)
        if isinstance(field, forms.ChoiceField):
            return value if field.valid_value(value) else ""
        if isinstance(field.widget, forms.TextInput) and isinstance(value, str):
            return one_line(value)
        return field.widget.as_sent(value) if hasattr(field.widget, "as_sent") else value

    def edited_value(self, name: str, original: object) -> Any:
        edited = self.cleaned_data.get(name)
        if not isinstance(edited, dict | list):
            return edited
        return _as_written(edited, original, self.fields[name].clean(self.initial[name]))

    def edited_spec(self) -> Spec:
        spec = deepcopy(self.spec)
        for name, path in self.paths.items():
            if name in self.changed_data and name in self.cleaned_data:
                sharing = [self.cleaned_data.get(each) for each in self.paths if self.paths[each] == path]
                if len(sharing) > 1:
                    write(spec, path, [item for part in sharing for item in part or ()])
                else:
                    write(spec, path, self.edited_value(name, read(spec, path)))
        return spec

    def place_of(self, path: Path) -> str:
        steps = path[1:] if path[0] == "spec" else path
        for name, place in self.paths.items():
            depth = place.count(".") + 1
            if name in self.fields and ".".join(steps[:depth]) == place:
                rest = (step for step in steps[depth:] if step != "hard")
                return ": ".join([str(self[name].label), *rest])
        return super().place_of(steps)

    def keep_input_of(self, other: "SpecForm") -> None:
        """Shows what was typed into the other form, as changes to this one."""
        typed = [other[name] for name in other.changed_data if not other[name].is_hidden]
        for each in typed:
            value = each.data
            if isinstance(each.field, RowsField):  # or the rows that only this form has would be cleared
                value = each.field.carried_over(each.initial, value, self.initial[each.name])
            self.initial[each.name] = value

    def places(self) -> dict[str, str]:
        """For each error path that a field answers for, that field."""
        return {f"spec.{path}": name for name, path in reversed(self.paths.items())}

    def sections(self) -> Iterator[tuple[Section, list[forms.BoundField], bool]]:
        """Each section, its fields, and whether to show it open."""
        for section in self.layout:
            fields = [self[name] for name in section.fields if name in self.fields]
            if fields:
                yield (
                    section,
                    fields,
                    not section.folded or any(field.errors or field.value() for field in fields),
                )
