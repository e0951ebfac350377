from typing import Any

from django import forms
from django.db.models import QuerySet

from portal.forms.base import RelayingForm
from portal.forms.confirmation import ConfirmationForm
from tenants import permissions
from tenants.actions.offboarding import OffboardingDraft
from tenants.config import config
from tenants.models import Namespace, Tenant, User
from tenants.queries.delegation import heirs
from tenants.spec.errors import validate


def _tenant_field(among: QuerySet[Tenant], **options: Any) -> forms.ChoiceField:
    others = among.filter(offboarding=None).values_list("name", "name")
    return forms.ChoiceField(choices=[("", "Choose a tenant"), *others], **options)


class MoveForm(ConfirmationForm):
    def __init__(self, data: Any, namespace: Namespace) -> None:
        super().__init__(data, namespace.name, namespace.uid)
        self.fields["name"].widget.attrs["autofocus"] = False
        others = Tenant.objects.exclude(pk=namespace.tenant_id)
        self.fields = {"destination": _tenant_field(others, label="To tenant")} | self.fields


class OffboardingForm(ConfirmationForm):
    def __init__(self, data: Any, tenant: Tenant, user: User) -> None:
        super().__init__(data, tenant.name, str(tenant.pk))
        self.fields["name"].widget.attrs["autofocus"] = False
        choices = [
            ("transfer", "Transfer them to another tenant, now"),
            ("release", "Release them, now: they stay, in no tenant"),
            ("delete", f"Delete them after {config().offboarding_grace_days:g} days"),
        ]
        choices = [
            each for each in choices if each[0] != "release" or permissions.RELEASE_NAMESPACE.allows(user)
        ]
        self._namespaces = " ".join(tenant.namespaces.values_list("uid", flat=True))
        self.initial["namespaces"] = self._namespaces
        self.fields = {
            "namespaces": forms.CharField(widget=forms.HiddenInput, required=False),
            "disposition": forms.ChoiceField(label="Its namespaces", choices=choices),
            "destination": _tenant_field(heirs(user, tenant), label="To tenant", required=False),
        } | self.fields

    def clean(self) -> None:
        super().clean()
        if not set(self._namespaces.split()) <= set(self.cleaned_data.get("namespaces", "").split()):
            self.resend_with("namespaces", self._namespaces)
            self.add_error(
                None, "It has gained a namespace since you opened this page. Check the list again."
            )

    def draft(self) -> OffboardingDraft:
        disposition = self.cleaned_data["disposition"]
        destination = self.cleaned_data["destination"] if disposition == "transfer" else ""
        return validate(OffboardingDraft, {"disposition": disposition, "destination": destination or None})


class AdoptionForm(RelayingForm):
    """Carries each previewed namespace with its UID, so that a later one of the same name is left alone."""

    def namespaces(self) -> dict[str, str]:
        return dict(each.partition("/")[::2] for each in self.data.getlist("namespace"))  # type: ignore[attr-defined]
