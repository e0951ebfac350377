from typing import Any

from django import forms

from portal.forms.base import RelayingForm, checkbox_field
from tenants.declared.bundle import LOSSY_HINT, Bundle, read_bundle
from tenants.manifests.reader import MAX_BYTES, decode, read_documents
from tenants.spec.errors import FieldError, InvalidError


class SourceForm(RelayingForm):
    source = forms.ChoiceField(
        choices=[(each, each) for each in ("portal", "manifest")], widget=forms.HiddenInput
    )


class UploadForm(RelayingForm):
    file = forms.FileField(
        required=False,
        help_text="YAML or JSON. It replaces the text below.",
        widget=forms.FileInput({"accept": ".yaml,.yml,.json,.txt"}),
    )
    text = forms.CharField(
        label="Or paste manifests",
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 14, "class": "code", "spellcheck": "false"}),
    )
    allow_lossy = checkbox_field("Allow a lossy import", "Skip Capsule restrictions that Allotment lacks.")
    previewed = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, data: Any, files: Any) -> None:
        super().__init__(data, files=files if data is not None else None)

    def wording(self, error: FieldError, name: str | None, below: str) -> str:
        return str(error).replace(LOSSY_HINT, "Tick “Allow a lossy import” to continue without it")

    def bundle(self) -> Bundle:
        return read_bundle(self._documents(), allow_lossy=self.cleaned_data["allow_lossy"])

    def _documents(self) -> list[Any]:
        """A browser cannot send a file twice, so its text goes into the form for the next step."""
        upload = self.cleaned_data["file"]
        data = upload.read(MAX_BYTES + 1) if upload else self.cleaned_data["text"].encode()
        if not data.strip():
            raise InvalidError([FieldError("", "choose a file, or paste some manifests")])
        if upload and len(data) <= MAX_BYTES:
            self.resend_with("text", decode(data))
        return read_documents(data)
