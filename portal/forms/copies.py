"""The fields for copies and objects, and the form in which owners edit one environment's copies."""

from typing import Any

from portal.forms.fields import Column, Row, RowsField, YamlField
from portal.forms.spec_form import Section, SpecForm
from tenants.config import config
from tenants.declared.spec import DeclaredSpec
from tenants.models import Tenant
from tenants.queries.expansion import over_plan
from tenants.spec.errors import validate
from tenants.spec.merging import Spec

_PULL_SECRET = "Pull secret"


class CopiesField(RowsField):
    def __init__(self) -> None:
        super().__init__(
            Column("kind", "Kind", choices=("Secret", _PULL_SECRET, "ConfigMap")),
            Column("name", "Name", placeholder="Name"),
            Column("from", "From namespace"),
            noun="copy",
            named_by=["kind", "name"],
            label="Copies",
        )

    def from_spec(self, items: Any) -> list[Row]:
        return super().from_spec(
            [each | {"kind": _PULL_SECRET} if each.get("imagePullSecret") else each for each in items or ()]
        )

    def clean(self, value: list[Row]) -> list[Spec]:
        attached = {"kind": "Secret", "imagePullSecret": True}
        return [row | attached if row["kind"] == _PULL_SECRET else row for row in super().clean(value)]


def objects_field() -> YamlField:
    return YamlField(
        label="Objects, in YAML",
        example="- {apiVersion: v1, kind: ServiceAccount, metadata: {name: deployer}}",
        help_text="A list of objects without a namespace. $(tenant) and $(namespace) stand for those names.",
    )


class EnvironmentCopiesForm(SpecForm):
    copies = CopiesField()

    def __init__(self, data: Any, tenant: Tenant | None, environment: str, *, is_admin: bool) -> None:
        self.paths, self._environment = {"copies": f"environments.{environment}.copies"}, environment
        self.layout = (Section("Copies", f"Besides the tenant's, in {environment} only.", ("copies",)),)
        super().__init__(data, tenant, over_plan(tenant.plan, tenant.declared, tenant.name) if tenant else {})
        suggest_sources(self, tenant, is_admin=is_admin)

    def field_by_path(self) -> dict[str, str]:
        return {f"spec.environments[{self._environment}].copies": "copies"}

    def clean(self) -> None:
        """Leaves the result in `self.edit`."""
        super().clean()
        spec = self.edited_spec()
        if self._environment in self.seen.get("environments", ()):  # it stays, even with nothing in it
            spec.setdefault("environments", {}).setdefault(self._environment, {})
        with self.relaying():
            self.edit = self.edit_to(validate(DeclaredSpec, spec, "spec").as_written())


def suggest_sources(form: SpecForm, tenant: Tenant | None, *, is_admin: bool = True) -> None:
    own = tenant.namespaces.values_list("name", flat=True) if tenant else ()
    offered, field = config().source_namespaces if is_admin else (), form.fields["copies"]
    field.widget.suggest("from", [*offered, *own])
    elsewhere = f" or in {' or '.join(offered)}" if offered else ""
    field.help_text = (
        f"Each follows a source of the same name, in one of the tenant's namespaces{elsewhere}. "
        "A pull secret is also attached to the default service account."
    )
    if config().source_namespaces and not is_admin:
        field.help_text += " Only an admin can add or remove a copy from elsewhere."
