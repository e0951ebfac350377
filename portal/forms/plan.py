from typing import Any

from django import forms

from portal.forms.base import RelayingForm, checkbox_field
from portal.forms.copies import suggest_sources
from portal.forms.fields import MapField
from portal.forms.shared import SharedForm
from portal.forms.spec_form import Section
from portal.forms.tables import QUOTA_KEYS
from tenants.actions.edits import plan_document
from tenants.declared.drafts import PlanDraft
from tenants.models import Plan, Tenant, User
from tenants.queries.delegation import plans_under
from tenants.spec.errors import FieldError, validate
from tenants.spec.merging import Spec
from tenants.spec.units import doubtful_amounts, doubtful_units

_PLAN_FIELDS = ("name", "description", "ceiling")
_TENANT_ONLY_FIELDS = ("parent", "owners", "members", "cordoned", "caps")


def _likely_typos(document: Spec) -> list[FieldError]:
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
        help_text="Requests up to these amounts are approved automatically. Any quota key, or namespaces.",
    )
    layout = (
        Section(
            "Plan",
            "What tenants share. Write $(tenant) for each tenant's name.",
            _PLAN_FIELDS,
        ),
        *SharedForm.layout[1:],
    )

    def __init__(self, data: Any, plan: Plan | None) -> None:
        super().__init__(data, plan, plan_document(plan or Plan(spec={})))
        self.fields["name"].widget.attrs["placeholder"] = "medium"
        suggest_sources(self, None)
        self.initial.update({name: self.shown(name, self.seen[name]) for name in ("description", "ceiling")})
        self._name = self.as_opened("name", plan.name if plan else "")
        for name in (*_TENANT_ONLY_FIELDS, *(["name"] if self._name else [])):
            del self.fields[name]

    @property
    def spec(self) -> Spec:
        spec: Spec = self.seen["spec"]
        return spec

    def field_by_path(self) -> dict[str, str]:
        return super().field_by_path() | {name: name for name in _PLAN_FIELDS if name in self.fields}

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
            spec = self.draft.spec.as_written()
            edited = {"description": self.draft.description, "ceiling": self.draft.ceiling, "spec": spec}
            self.edit = self.edit_to(edited)
            self.confirm_typos(_likely_typos(edited), _likely_typos(self.seen))


class PlanChoiceForm(RelayingForm):
    previewed = forms.CharField(widget=forms.HiddenInput, required=False)
    plan = forms.ChoiceField()
    keep_own = checkbox_field(
        "Keep the tenant's own values", "Otherwise the plan's values replace them. People and caps are kept."
    )

    def __init__(self, data: Any, tenant: Tenant, user: User) -> None:
        super().__init__(data, initial={"plan": tenant.declared.get("plan")})
        offered = plans_under(user, next(iter(tenant.ancestors), None))
        names = [(name, name) for name in sorted({each.name for each in (*offered, tenant.plan) if each})]
        self.fields["plan"] = forms.ChoiceField(
            required=False,
            choices=[("", "No plan"), *names],
            error_messages={"invalid_choice": "Plan %(value)s has been deleted."},
        )
