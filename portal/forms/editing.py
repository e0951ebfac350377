"""A form that carries a signed copy of the document it showed, so that a save is a three-way merge."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

from django import forms
from django.core import signing
from django.db.models import Model
from django.utils import timezone

from portal.forms.base import RelayingForm
from tenants.actions.edits import Edit, MergeConflictError
from tenants.declared.three_way import ABSENT, Path
from tenants.manifests.reader import to_yaml
from tenants.spec.merging import Spec

Value = TypeVar("Value")


class ShownConflict(NamedTuple):
    place: str
    author: str
    theirs: str
    yours: str


def _text(value: Any) -> str:
    if value is ABSENT:
        return "Nothing"
    return value if isinstance(value, str) else to_yaml(value).removesuffix("...\n")


class EditForm(RelayingForm):
    based_on = forms.CharField(widget=forms.HiddenInput, required=False)
    overrules = forms.CharField(widget=forms.HiddenInput, required=False)
    previewed = forms.CharField(widget=forms.HiddenInput, required=False)

    clashes: Sequence[ShownConflict] = ()
    edit: Edit
    """What a valid form asks for."""

    def __init__(self, data: Any, subject: Model | None, present: Spec) -> None:
        super().__init__(data)
        salt, identity = type(self).__name__, subject.pk if subject else None
        self._opened: dict[str, Any] = {}
        self._is_unreadable = False
        if data is not None:
            try:
                self._opened = signing.loads(data.get("based_on", ""), salt=salt)
            except signing.BadSignature:
                self._is_unreadable = True
        self.seen = self.as_opened("document", present)
        self._opened_at = datetime.fromisoformat(self.as_opened("at", timezone.now().isoformat()))
        self.is_gone = self.as_opened("subject", identity) != identity
        """Whether the edited object has been deleted. Another object may have its name by now."""
        self.initial["based_on"] = lambda: signing.dumps(self._opened, salt=salt, compress=True)

    def as_opened(self, name: str, present: Value) -> Value:
        """The value that `name` had when the form was first shown. The first showing stores `present`."""
        value: Value = self._opened.setdefault(name, present)
        return value

    def clean(self) -> None:
        if self._is_unreadable:
            self.add_error(None, "This page is out of date, so nothing was saved. Open it again.")

    def edit_to(self, edited: Spec) -> Edit:
        return Edit(self.seen, edited, self._opened_at, self.cleaned_data.get("overrules", ""))

    def label_of(self, path: Path) -> str:
        return ".".join(filter(None, path))

    def refuse(self, error: Exception) -> None:
        super().refuse(error)
        if isinstance(error, MergeConflictError):
            self.resend_with("overrules", error.digest)
            self.clashes = [
                ShownConflict(self.label_of(clash.path), author, _text(clash.present), _text(clash.edited))
                for clash, author in error.clashes
            ]
