"""The base form, which shows the errors of Pydantic and of the actions beside the fields they concern."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from django import forms

from portal.forms.wording import form_message
from tenants.actions.base import EditConflictError, ManagedByManifestError, NotAllowedError
from tenants.spec.base import MOST_ERRORS
from tenants.spec.errors import FieldError, InvalidError


def text_input(placeholder: str = "", **attributes: object) -> forms.TextInput:
    return forms.TextInput(
        {"placeholder": placeholder, "autocomplete": "off", "spellcheck": "false", **attributes}
    )


def text_field(label: str, placeholder: str = "", help_text: str = "") -> forms.CharField:
    return forms.CharField(label=label, required=False, help_text=help_text, widget=text_input(placeholder))


def checkbox_field(label: str, help_text: str = "") -> forms.BooleanField:
    return forms.BooleanField(label=label, required=False, help_text=help_text)


def one_line(text: str) -> str:
    """The text as a single-line input submits it."""
    return text.replace("\r", "").replace("\n", "").strip()


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()


class RelayingForm(forms.Form):
    confirmed = forms.CharField(widget=forms.HiddenInput, required=False)

    needs_confirmation = False
    to_commit = ""
    """The manifest to commit, if the edit was refused because a manifest manages the tenant."""

    def __init__(self, data: Any = None, **options: Any) -> None:
        super().__init__(data, label_suffix="", **options)

    def field_by_path(self) -> dict[str, str]:
        """Maps an error's path to the field that shows it. An error goes to the longest matching path."""
        return {name: name for name in self.fields}

    def wording(self, error: FieldError, name: str | None, below: str) -> str:
        columns = getattr(self.fields[name].widget, "columns", ()) if name else ()
        return form_message(error, below, {column.key: column.label for column in columns})

    def relay(self, errors: Iterable[FieldError]) -> None:
        fields = self.field_by_path()
        for error in errors:
            matching = (each for each in fields if f"{error.field}.".startswith((f"{each}.", f"{each}[")))
            path = max(matching, key=len, default="")
            name = fields.get(path)
            self.add_error(name, self.wording(error, name, error.field.removeprefix(path)))

    def confirm_typos(self, typos: Iterable[FieldError], before: Iterable[FieldError] = ()) -> None:
        """Rejects new values that are valid but look like typos. Submitting them again accepts them."""
        old = {each.message for each in before}
        if found := [each for each in typos if each.message not in old][:MOST_ERRORS]:
            digest = _digest([each.message for each in found])
            if self.data.get("confirmed") != digest:
                self.needs_confirmation = not self.errors
                self.relay(found)
            self.resend_with("confirmed", digest)

    @contextmanager
    def relaying(self) -> Iterator[None]:
        """Catches an action's refusal, and adds it to the form's errors."""
        try:
            yield
        except InvalidError as error:
            self.relay(error.errors)
        except (NotAllowedError, EditConflictError) as error:
            self.refuse(error)

    def refuse(self, error: Exception) -> None:
        self.add_error(None, str(error))
        self.to_commit = error.manifest if isinstance(error, ManagedByManifestError) else ""

    def resend_with(self, field: str, value: object) -> None:
        """Changes a hidden field for the next submission."""
        self.data = self.data.copy()  # type: ignore[attr-defined]
        self.data[field] = str(value)

    def was_previewed(self, *changes: object) -> bool:
        """Whether the last preview showed exactly these changes. Records them for the next submission."""
        digest = _digest(changes)
        self.resend_with("previewed", digest)
        return bool(self.cleaned_data["previewed"] == digest)
