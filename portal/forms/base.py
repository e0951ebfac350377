"""Forms only gather input. Pydantic and the actions judge it, and their errors come back to the fields."""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from django import forms

from portal.forms.wording import in_words
from tenants.actions.base import EditConflictError, ManagedByManifestError, NotAllowedError
from tenants.spec.base import MOST_ERRORS
from tenants.spec.errors import FieldError, InvalidError


def text_input(placeholder: str = "", **attributes: object) -> forms.TextInput:
    return forms.TextInput(
        {"placeholder": placeholder, "autocomplete": "off", "spellcheck": "false", **attributes}
    )


def one_line(text: str) -> str:
    """What comes back from a text input."""
    return text.replace("\r", "").replace("\n", "").strip()


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()


class RelayingForm(forms.Form):
    confirmed = forms.CharField(widget=forms.HiddenInput, required=False)

    has_questions = False
    to_commit = ""
    """The edit as a manifest, when the portal may not make it."""

    def __init__(self, data: Any = None, **options: Any) -> None:
        super().__init__(data, label_suffix="", **options)

    def places(self) -> dict[str, str]:
        """For each error path that a field answers for, that field."""
        return {name: name for name in self.fields}

    def wording(self, error: FieldError, name: str | None, below: str) -> str:
        columns = getattr(self.fields[name].widget, "columns", ()) if name else ()
        return in_words(error, below, {column.key: column.label for column in columns})

    def relay(self, errors: Iterable[FieldError]) -> None:
        places = self.places()
        for error in errors:
            inside = [
                path
                for path in places
                if error.field == path or error.field.startswith((f"{path}.", f"{path}["))
            ]
            path = max(inside, key=len, default="")
            name = places.get(path)
            self.add_error(name, self.wording(error, name, error.field.removeprefix(path)))

    def ask(self, doubts: Iterable[FieldError], before: Iterable[FieldError] = ()) -> None:
        """Holds the form back once, for new values that are valid but look like slips."""
        old = {each.message for each in before}
        if found := [each for each in doubts if each.message not in old][:MOST_ERRORS]:
            digest = _digest([each.message for each in found])
            if self.data.get("confirmed") != digest:
                self.has_questions = not self.errors
                self.relay(found)
            self.resend_with("confirmed", digest)

    @contextmanager
    def relaying(self) -> Iterator[None]:
        """An action's refusal ends the block, and goes on the form."""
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
        """Whether the author has seen these very changes. If not, they will have by the next submission."""
        digest = _digest(changes)
        self.resend_with("previewed", digest)
        return bool(self.cleaned_data["previewed"] == digest)
