from typing import Any

from django import forms

from portal.forms.base import RelayingForm
from portal.forms.fields import MapField
from portal.forms.shared import SharedForm
from portal.forms.spec_form import Section
from portal.forms.tables import QUOTA_KEYS
from tenants.actions.edits import plan_document
from tenants.declared.drafts import PlanDraft
from tenants.declared.patches import Spec
from tenants.models import Plan, Tenant
from tenants.spec.errors import FieldError, validate
from tenants.spec.units import doubtful_amounts, doubtful_units

_OF_ONE_TENANT = ("owners", "members", "cordoned", "caps")


def _doubts(document: Spec) -> list[FieldError]:
    return [*doubtful_units(document["spec"]), *doubtful_amounts("ceiling", document["ceiling"])]


class PlanForm(SharedForm):
    """The tenant's form, without what belongs to one tenant."""

    description = forms.CharField(required=False, help_text="Who it is for")
    ceiling = MapField(
        "Resource",
        "Up to",
        examples=("requests.cpu", "16"),
        resources=("namespaces", *QUOTA_KEYS),
        noun="ceiling",
        label="Ceiling",
        help_text="A quota request that stays within these approves itself. Any quota key, or namespaces.",
    )
    layout = (
        Section("Plan", "Limits and rules that tenants share.", ("name", "description", "ceiling")),
        *SharedForm.layout[1:],
    )

    def __init__(self, data: Any, plan: Plan | None) -> None:
        super().__init__(data, plan, plan_document(plan or Plan(spec={})))
        self.fields["name"].widget.attrs["placeholder"] = "medium"
        self.initial.update({name: self.shown(name, self.seen[name]) for name in ("description", "ceiling")})
        self._name = self.as_opened("name", plan.name if plan else "")
        for name in (*_OF_ONE_TENANT, *(["name"] if self._name else [])):
            del self.fields[name]

    @property
    def spec(self) -> Spec:
        spec: Spec = self.seen["spec"]
        return spec

    def places(self) -> dict[str, str]:
        return super().places() | {
            name: name for name in ("name", "description", "ceiling") if name in self.fields
        }

    def clean(self) -> None:
        """Leaves the result in `self.draft` and `self.edit`."""
        super().clean()
        own = {
            name: self.cleaned_data.get(name)
            for name in ("description", "ceiling")
            if name in self.changed_data
        }
        with self.relaying():
            name = self._name or self.cleaned_data.get("name")
            self.draft = validate(PlanDraft, self.seen | own | {"name": name, "spec": self.edited_spec()})
            draft = self.draft
            edited = {
                "description": draft.description,
                "ceiling": draft.ceiling,
                "spec": draft.spec.as_written(),
            }
            self.edit = self.edit_to(edited)
            self.ask(_doubts(edited), _doubts(self.seen))


class PlanChoiceForm(RelayingForm):
    previewed = forms.CharField(widget=forms.HiddenInput, required=False)
    plan = forms.ChoiceField()
    keep_own = forms.BooleanField(
        label="Keep the tenant's own values",
        required=False,
        help_text="Otherwise they go wherever the plan has one. People and caps always stay.",
    )

    def __init__(self, data: Any, tenant: Tenant) -> None:
        super().__init__(data, initial={"plan": tenant.declared.get("plan")})
        names = Plan.objects.values_list("name", "name")
        self.fields["plan"] = forms.ChoiceField(
            required=False,
            choices=[("", "No plan"), *names],
            error_messages={"invalid_choice": "Plan %(value)s has been deleted."},
        )
