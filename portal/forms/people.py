from typing import Any

from django import forms

from portal.forms.base import RelayingForm, text_input
from portal.forms.confirmation import ConfirmationForm
from tenants.actions.base import MUST_BE_NEW
from tenants.actions.groups import TeamDraft
from tenants.actions.tokens import TokenDraft, usual_days
from tenants.models import Team
from tenants.spec.errors import validate

_NAME_HELP = "Lower-case letters, digits and dashes."


class TeamForm(RelayingForm):
    based_on = forms.CharField(widget=forms.HiddenInput)
    name = forms.CharField(widget=text_input("payments"), help_text=_NAME_HELP)
    description = forms.CharField(required=False)
    members = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 6, "spellcheck": "false", "placeholder": "alice@example.com"}),
        help_text="One on each line, named as the cluster knows them. They need not have logged in.",
    )

    def __init__(self, data: Any, team: Team | None) -> None:
        super().__init__(data, initial={"based_on": team.revision if team else MUST_BE_NEW})
        self._name = {"name": team.name} if team else {}
        if team:
            self.initial.update(description=team.description, members="\n".join(team.member_names))
            del self.fields["name"]

    def draft(self) -> TeamDraft:
        data = self.cleaned_data | self._name
        members = [line.strip() for line in data["members"].splitlines() if line.strip()]
        return validate(
            TeamDraft, {"name": data["name"], "description": data["description"], "members": members}
        )


class RemovalForm(ConfirmationForm):
    keep_bindings = forms.BooleanField(label="Keep them in those RoleBindings", required=False)


class GroupForm(RelayingForm):
    displayName = forms.CharField(  # noqa: N815 (as in the API, so that its errors find the field)
        label="Display name",
        required=False,
        help_text="Shown beside the provider's name, which tenants go on using.",
    )


class TokenForm(RelayingForm):
    name = forms.CharField(widget=text_input("laptop"), help_text=_NAME_HELP)
    days = forms.IntegerField(label="Days until it expires", widget=text_input(inputmode="numeric"))
    role = forms.ChoiceField(
        label="Rights",
        help_text="A service's token works while you are an admin. For a pipeline, use allotment token.",
        required=False,
        choices=[
            ("", "Mine, as they change"),
            ("auditor", "A service that reads everything"),
            ("admin", "A service with an admin's rights"),
        ],
    )

    def __init__(self, data: Any, *, is_admin: bool) -> None:
        super().__init__(data, initial={"days": usual_days()})
        if not is_admin:
            del self.fields["role"]

    def draft(self) -> TokenDraft:
        return validate(TokenDraft, self.cleaned_data | {"role": self.cleaned_data.get("role") or None})
