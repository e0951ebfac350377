from dataclasses import replace
from typing import Any

from portal.forms.copies import suggest_sources
from portal.forms.shared import SharedForm
from portal.forms.spec_form import Section
from tenants import permissions
from tenants.declared.limits import counter_of
from tenants.declared.spec import DeclaredManifest
from tenants.declared.variables import VARIABLE, filled_in, uses_variable, with_causes
from tenants.manifests.tenant import TenantManifest, manifest
from tenants.models import Plan, Tenant, User
from tenants.queries.delegation import heirs
from tenants.queries.expansion import over_plan
from tenants.queries.typos import as_meant, missing_namespaces, suggested_names, unmatched_names
from tenants.spec.errors import FieldError, InvalidError, validate
from tenants.spec.merging import Spec
from tenants.spec.units import doubtful_units

_EDITABLE_BY_OWNERS = ("members", "caps", "copies")
_SUBJECT_FIELDS = ("owners", "members", "role_bindings")
_NAMESPACE_COLUMNS = {"members": "namespaces", "caps": "namespace", "exceptions": "namespace"}


def _likely_typos(spec: Spec, tenant: Tenant) -> list[FieldError]:
    return [*doubtful_units(spec), *unmatched_names(spec, tenant, needs_prefix=False)]


class TenantForm(SharedForm):
    """Shows the plan's values, overridden by the tenant's own. A new tenant's has the plan's variables."""

    def __init__(
        self, data: Any, tenant: Tenant | None, user: User, plan: Plan | None = None, parent: str = ""
    ) -> None:
        """`parent` is what a new tenant's form begins with."""
        present = over_plan(plan, tenant.declared, tenant.name) if tenant else plan.spec if plan else {}
        super().__init__(data, tenant, present)
        self.tenant, self.plan = tenant, plan
        self.has_every_field = tenant is None or permissions.MANAGE_TENANT.allows(user, tenant)
        self._offer_parents(user, parent)
        self._suggest(user)
        suggest_sources(self, tenant, is_admin=user.is_admin)
        if plan and not tenant and uses_variable(self.spec):
            self.fields["name"].help_text += f" It takes the place of {VARIABLE} below."
        if tenant:
            self._note_grants(tenant)
        left_out = [*(["name"] if tenant else []), *([] if user.is_admin else ["cordoned"])]
        every = [name for name in self.fields if name not in left_out]
        offered = every if self.has_every_field else _EDITABLE_BY_OWNERS
        # Use only the fields that the page had. One added by an upgrade or new rights would look cleared.
        shown = self.as_opened("fields", list(offered))
        self.fields = {
            name: field for name, field in self.fields.items() if name in shown or field.widget.is_hidden
        }
        if "objects" not in self.fields:  # an owner came by a button that names copies
            own = Section("Copies", "Kept in each namespace.", ("copies",))
            self.layout = tuple(own if "copies" in each.fields else each for each in self.layout)

    def _offer_parents(self, user: User, wanted: str) -> None:
        tenant, present = self.tenant, self.spec.get("parent", "")
        if tenant:
            found = heirs(user, tenant).exclude(pk__in=Tenant.objects.below(tenant))
        else:
            found = Tenant.objects.open_to_children_of(user)
        names = found.values_list("name", flat=True)
        choices = [(name, name) for name in sorted({*names, present, wanted} - {""})]
        self.fields["parent"].widget.choices = [("", "None")] * user.is_admin + choices
        if wanted and not self.is_bound:  # a bound form must see it as a change
            self.initial["parent"] = wanted

    def _suggest(self, user: User) -> None:
        names = suggested_names(user, self.spec)
        namespaces = list(self.tenant.namespaces.values_list("name", flat=True)) if self.tenant else []
        for field in _SUBJECT_FIELDS:
            self.fields[field].widget.suggest("name", names)
        for field, column in _NAMESPACE_COLUMNS.items():
            self.fields[field].widget.suggest(column, namespaces)
        for field in ("members", "role_bindings"):
            self.fields[field].widget.suggest("environments", self.spec.get("environments", ()))

    def _note_grants(self, tenant: Tenant) -> None:
        names = {"namespaces": "namespaces"} | {counter_of(key): name for name, key in self._keys.items()}
        for request in tenant.quota_requests.in_force():
            for key, text in request.granted.items():
                field = self.fields[names.get(key, "other_limits")]
                field.help_text = (
                    f"{field.help_text} Request {request.pk} keeps {key} at {text} or more.".strip()
                )

    def _named(self, spec: Spec, name: str) -> Spec:
        if self.tenant or not self.plan:
            return spec
        # The errors of a bad name are not repeated for each value that has it.
        return filled_in(spec, validate(TenantManifest, manifest(name, {})).metadata.name)

    def _validated(self, spec: Spec, name: str) -> Spec:
        try:
            return validate(DeclaredManifest, manifest(name, spec)).spec.as_written()
        except InvalidError as error:
            raise InvalidError(with_causes(error.errors, self.plan.spec if self.plan else {}, name)) from None

    def clean(self) -> None:
        """Leaves the result in `self.edit`."""
        super().clean()
        tenant = self.tenant or Tenant(name=self.cleaned_data.get("name", ""))
        with self.relaying():
            seen, edited = (self._named(each, tenant.name) for each in (self.spec, self.edited_spec()))
            spec = self._validated(as_meant(edited, seen, tenant), tenant.name)
            self.edit = replace(self.edit_to(spec), seen=seen)
            self.confirm_typos(
                [*_likely_typos(spec, tenant), *missing_namespaces(spec, seen, tenant)],
                _likely_typos(seen, tenant),
            )
