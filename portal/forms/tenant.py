from typing import Any

from portal.forms.shared import SharedForm
from tenants.declared.limits import counter_of
from tenants.declared.spec import DeclaredManifest
from tenants.manifests.tenant import manifest
from tenants.models import Plan, Tenant, User
from tenants.queries.expansion import over_plan
from tenants.queries.typos import as_meant, missing_namespaces, suggested_names, unmatched_names
from tenants.spec.errors import FieldError, validate
from tenants.spec.merging import Spec
from tenants.spec.units import doubtful_units

_EDITABLE_BY_OWNERS = ("members", "caps")
_SUBJECT_FIELDS = ("owners", "members", "role_bindings")
_NAMESPACE_COLUMNS = {"members": "namespaces", "caps": "namespace", "exceptions": "namespace"}


def _likely_typos(spec: Spec, tenant: Tenant) -> list[FieldError]:
    return [*doubtful_units(spec), *unmatched_names(spec, tenant, needs_prefix=False)]


class TenantForm(SharedForm):
    """Shows the plan's values, overridden by the tenant's own."""

    def __init__(self, data: Any, tenant: Tenant | None, user: User, plan: Plan | None = None) -> None:
        super().__init__(data, tenant, over_plan(plan, tenant.declared if tenant else {}))
        self.tenant, self.plan = tenant, plan
        self._suggest(user)
        if tenant:
            self._note_grants(tenant)
        offered = (
            [name for name in self.fields if name != "name" or not tenant]
            if user.is_admin
            else _EDITABLE_BY_OWNERS
        )
        # Use only the fields that the page had. One added by an upgrade or new rights would look cleared.
        shown = self.as_opened("fields", list(offered))
        self.fields = {
            name: field for name, field in self.fields.items() if name in shown or field.widget.is_hidden
        }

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

    def clean(self) -> None:
        """Leaves the result in `self.edit`."""
        super().clean()
        tenant = self.tenant or Tenant(name=self.cleaned_data.get("name", ""))
        with self.relaying():
            edited = as_meant(self.edited_spec(), self.spec, tenant)
            spec = validate(DeclaredManifest, manifest(tenant.name, edited)).spec.as_written()
            self.edit = self.edit_to(spec)
            self.confirm_typos(
                [*_likely_typos(spec, tenant), *missing_namespaces(spec, self.spec, tenant)],
                _likely_typos(self.spec, tenant),
            )
