from typing import Any
from uuid import uuid4

from django import forms

from portal.forms.base import RelayingForm, checkbox_field, one_line, text_input
from portal.forms.confirmation import ConfirmationForm
from portal.forms.editing import EditForm
from tenants.actions.edits import team_document
from tenants.actions.tokens import TokenDraft, usual_days
from tenants.declared.drafts import TeamDraft
from tenants.models import Team
from tenants.queries.typos import People
from tenants.spec.errors import FieldError, validate

_NAME_HELP = "Lower-case letters, digits and dashes."


class TeamForm(EditForm):
    name = forms.CharField(widget=text_input("payments"), help_text=_NAME_HELP)
    description = forms.CharField(required=False)
    members = forms.CharField(
        required=False,
        widget=forms.Textarea({"rows": 6, "spellcheck": "false", "placeholder": "alice@example.com"}),
        help_text="One Kubernetes username on each line. They need not have logged in.",
    )

    def __init__(self, data: Any, team: Team | None) -> None:
        super().__init__(data, team, team_document(team) if team else {"description": "", "members": []})
        self._name = self.as_opened("name", team.name if team else "")
        self.initial.update(
            description=one_line(self.seen["description"]), members="\r\n".join(self.seen["members"])
        )
        if self._name:
            del self.fields["name"]

    def clean(self) -> None:
        """Leaves the result in `self.draft` and `self.edit`."""
        super().clean()
        if self.errors:
            return
        data, old = self.cleaned_data, set(self.seen["members"])
        typed = [line.strip() for line in data["members"].splitlines() if line.strip()]
        people = People(typed)
        members = [name for line in typed for name in ([line] if line in old else people.meant(line))]
        description = data["description"] if "description" in self.changed_data else self.seen["description"]
        edited = {"description": description, "members": sorted(set(members))}
        with self.relaying():
            self.draft = validate(TeamDraft, edited | {"name": self._name or data["name"]})
            self.edit = self.edit_to(edited)
            doubts = (people.doubt(name) for name in members if name not in old)
            self.confirm_typos(FieldError("members", doubt) for doubt in doubts if doubt)


class RemovalForm(ConfirmationForm):
    keep_bindings = checkbox_field("Keep them in those RoleBindings")


class GroupForm(RelayingForm):
    displayName = forms.CharField(  # noqa: N815 (as in the API, so that its errors find the field)
        label="Display name",
        required=False,
        help_text="For display only. Tenants still use the identity provider's name for the group.",
    )


class TokenForm(RelayingForm):
    nonce = forms.UUIDField(widget=forms.HiddenInput)
    name = forms.CharField(widget=text_input("laptop"), help_text=_NAME_HELP)
    days = forms.IntegerField(label="Days until it expires", widget=text_input(inputmode="numeric"))
    role = forms.ChoiceField(
        label="Rights",
        help_text="A service token works only while you are an admin. For a pipeline, run allotment token.",
        required=False,
        choices=[
            ("", "Mine, as they change"),
            ("auditor", "A service that reads everything"),
            ("admin", "A service with an admin's rights"),
        ],
    )

    def __init__(self, data: Any, *, is_admin: bool) -> None:
        super().__init__(data, initial={"days": usual_days(), "nonce": uuid4()})
        if not is_admin:
            del self.fields["role"]

    def draft(self) -> TokenDraft:
        data = self.cleaned_data
        return validate(
            TokenDraft, {"name": data["name"], "days": data["days"], "role": data.get("role") or None}
        )
