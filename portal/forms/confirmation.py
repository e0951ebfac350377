from typing import Any

from django import forms

from portal.forms.base import RelayingForm, text_input


class ConfirmationForm(RelayingForm):
    """Asks for the name of what will be deleted."""

    name = forms.CharField(widget=text_input(autofocus=True))
    identity = forms.CharField(widget=forms.HiddenInput)

    def __init__(self, data: Any, name: str, identity: str) -> None:
        super().__init__(data, initial={"identity": identity})
        self.fields["name"].label = f"Type {name} to confirm"
        self._name, self._identity = name, identity

    def clean(self) -> None:
        if self.cleaned_data.get("name", self._name) != self._name:
            self.add_error("name", f"That is not {self._name}.")
        if self.cleaned_data.get("identity") != self._identity:
            raise forms.ValidationError(
                f"{self._name} was deleted and recreated since you opened this page. Open it again."
            )
