from typing import Any

from django import forms

from portal.forms.base import RelayingForm
from portal.forms.editing import EditForm
from portal.forms.fields import YamlField
from tenants.actions.edits import tenant_document
from tenants.actions.revisions import spec_yaml
from tenants.declared.spec import DeclaredManifest, DeclaredSpec
from tenants.models import Tenant
from tenants.spec.errors import FieldError, InvalidError, invalid, validate
from tenants.spec.merging import Spec


class SpecYamlForm(EditForm):
    spec = YamlField(
        label="Spec",
        example="plan: small",
        help_text="The contents of the manifest's spec field, or the whole manifest.",
    )

    def __init__(self, data: Any, name: str, tenant: Tenant | None) -> None:
        super().__init__(data, tenant, tenant_document(tenant or Tenant(declared={})))
        self._name = name
        self.initial["spec"] = spec_yaml(self.seen["spec"])

    def wording(self, error: FieldError, name: str | None, below: str) -> str:
        return str(error)

    def _document(self, typed: Any) -> Spec:
        if not (isinstance(typed, dict) and "kind" in typed):
            return self.seen | {"spec": validate(DeclaredSpec, typed, "spec").as_written()}
        whole = validate(DeclaredManifest, typed)
        if whole.metadata.name != self._name:
            raise InvalidError([invalid("metadata.name", whole.metadata.name, f"must be {self._name}")])
        return {"metadata": whole.metadata.kept.model_dump(), "spec": whole.spec.as_written()}

    def clean(self) -> None:
        """Leaves the result in `self.edit`."""
        super().clean()
        if "spec" in self.cleaned_data:
            with self.relaying():
                self.edit = self.edit_to(self._document(self.cleaned_data["spec"]))


class RevertForm(RelayingForm):
    based_on = forms.CharField(widget=forms.HiddenInput)
