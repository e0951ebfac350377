"""A form whose fields each edit one path in a spec. Parts of the spec with no field are left unchanged."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any, NamedTuple

from django import forms
from django.db.models import Model

from portal.forms.base import one_line
from portal.forms.editing import EditForm
from portal.forms.fields import RowsField
from tenants.declared.three_way import Path
from tenants.spec.merging import Spec

# Each edited row is compared with this many old ones at most.
_MOST_ROWS = 50


class Section(NamedTuple):
    title: str
    summary: str
    fields: tuple[str, ...]
    folded: bool = False


class Explicit(NamedTuple):
    """Wraps an empty value, such as False or [], that `write` must store and not remove."""

    value: object


def read(spec: Spec, path: str) -> Any:
    value: Any = spec
    for step in path.split("."):
        value = (value or {}).get(step)
    return value


def write(spec: Spec, path: str, value: object) -> None:
    """Sets a dotted path. An empty value removes the field, along with any parent that it leaves empty."""
    step, _, rest = path.partition(".")
    if rest:
        write(spec.setdefault(step, {}), rest, value)
    elif isinstance(value, Explicit):
        spec[step] = value.value
        return
    else:
        spec[step] = value
    if spec[step] is False or spec[step] in (None, "", [], {}):
        del spec[step]


def _is_edit_of(row: Any, original: Any, reread: Any) -> bool:
    """Whether `row` is `original` with one cell changed. False if the form itself rewrites that row."""
    if not (isinstance(row, dict) and isinstance(original, dict)):
        return False
    is_verbatim = all(original.get(key, value) == value for key, value in reread.items())
    return is_verbatim and sum(row.get(key) != reread.get(key) for key in row | reread) == 1


def _keep_unshown(edited: Any, original: Any, reread: Any) -> Any:
    """Keeps what the form cannot show, such as an explicit default. `reread` is the unedited form's value."""
    if edited == reread:
        return original
    if edited and all(isinstance(each, dict) for each in (edited, original, reread)):
        unshown = {key: value for key, value in original.items() if key not in reread}
        parts = {key: _keep_unshown(part, original.get(key), reread.get(key)) for key, part in edited.items()}
        return unshown | {key: part for key, part in parts.items() if part is not None}
    if all(isinstance(each, list) for each in (edited, original, reread)) and len(original) == len(reread):
        untouched = {repr(shown): written for written, shown in zip(original, reread, strict=True)}
        kept = set(map(repr, edited))
        pairs = zip(original, reread, strict=True)
        touched = [pair for pair in pairs if repr(pair[1]) not in kept][:_MOST_ROWS]

        def merged_row(row: Any) -> Any:
            earlier = (_keep_unshown(row, *pair) for pair in touched if _is_edit_of(row, *pair))
            return untouched[repr(row)] if repr(row) in untouched else next(earlier, row)

        return list(map(merged_row, edited))
    return edited


class SpecForm(EditForm):
    paths: dict[str, str] = {}
    """For each field, its path below `spec`. Fields that share a path each hold a part of its list."""
    layout: tuple[Section, ...] = ()

    def __init__(self, data: Any, subject: Model | None, present: Spec) -> None:
        super().__init__(data, subject, present)
        self.initial.update(
            {name: self.shown(name, read(self.spec, path)) for name, path in self.paths.items()}
        )

    @property
    def spec(self) -> Spec:
        """The spec as it was when the form was first shown."""
        return self.seen

    def shown(self, name: str, value: Any) -> Any:
        """The field's initial value, exactly as a browser would submit it, so that it counts as unchanged."""
        field = self.fields[name]
        if hasattr(field, "from_spec"):
            value = field.from_spec(value)
        if isinstance(field, forms.ChoiceField):
            return value if field.valid_value(value) else ""
        if isinstance(field.widget, forms.TextInput) and isinstance(value, str):
            return one_line(value)
        return field.widget.as_submitted(value) if hasattr(field.widget, "as_submitted") else value

    def edited_value(self, name: str, original: object) -> Any:
        edited = self.cleaned_data.get(name)
        if not isinstance(edited, dict | list):
            return edited
        return _keep_unshown(edited, original, self.fields[name].clean(self.initial[name]))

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

    def label_of(self, path: Path) -> str:
        steps = path[1:] if path[0] == "spec" else path
        for name, place in self.paths.items():
            depth = place.count(".") + 1
            if name in self.fields and ".".join(steps[:depth]) == place:
                rest = (step for step in steps[depth:] if step != "hard")
                return ": ".join([str(self[name].label), *rest])
        return super().label_of(steps)

    def keep_input_of(self, other: "SpecForm") -> None:
        """Shows what was typed into the other form, as changes to this one."""
        typed = [other[name] for name in other.changed_data if not other[name].is_hidden]
        for each in typed:
            value = each.data
            if isinstance(each.field, RowsField):  # or the rows that only this form has would be cleared
                value = each.field.apply_edits(each.initial, value, self.initial[each.name])
            self.initial[each.name] = value

    def field_by_path(self) -> dict[str, str]:
        return {f"spec.{path}": name for name, path in reversed(self.paths.items())}

    def sections(self) -> Iterator[tuple[Section, list[forms.BoundField], bool]]:
        """Each section, its fields, and whether to show it open."""
        for section in self.layout:
            fields = [self[name] for name in section.fields if name in self.fields]
            if fields:
                is_open = not section.folded or any(field.errors or field.value() for field in fields)
                yield section, fields, is_open
