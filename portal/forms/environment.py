"""Forms for one environment of a tenant or a plan. Each edits the whole spec that it is in."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from functools import cached_property
from typing import Any

from django import forms
from pydantic.alias_generators import to_snake

from portal.forms.base import checkbox_field, text_field, text_input
from portal.forms.copies import suggest_sources
from portal.forms.editing import EditForm
from portal.forms.fields import Column, RowsField, WordsField
from portal.forms.shared import SharedForm
from portal.forms.spec_form import Section, read, write
from portal.forms.tables import WHO
from tenants.actions.edits import plan_document
from tenants.declared.drafts import PlanDraft
from tenants.declared.patches import overrides
from tenants.declared.quotas import items_of, with_items
from tenants.declared.spec import DeclaredSpec
from tenants.declared.three_way import Path
from tenants.models import Namespace, Plan, Tenant
from tenants.queries.expansion import over_plan
from tenants.spec.environments import EnvironmentRules
from tenants.spec.errors import validate
from tenants.spec.merging import Spec, merged
from tenants.spec.tenant import TenantSpec
from tenants.spec.units import doubtful_units

_RULE_FIELDS = [str(field.alias) for field in EnvironmentRules.model_fields.values()]
_QUOTA = "namespaceOptions.quota"
_AWAKE_PATHS = {
    f"awake_{to_snake(field)}": f"environment.awake.{field}" for field in ("days", "from", "to", "timeZone")
}
_TENANT_ONLY_FIELDS = (
    *("owners", "members", "role_bindings", "scope", "more_quotas", "caps", "exceptions"),
    *("force_prefix", "cordoned", "prevent_deletion", "parent", "guaranteed"),
)


def _document(holder: Tenant | Plan | None) -> Spec:
    if isinstance(holder, Tenant):
        return over_plan(holder.plan, holder.declared, holder.name)
    return plan_document(holder) if holder else {}


def _spec_in(document: Spec) -> Spec:
    """A plan's document holds its spec, and a tenant's is one."""
    spec: Spec = document.get("spec", document)
    return spec


def _with_environment(document: Spec, name: str, environment: Spec | None) -> Spec:
    edited = deepcopy(document)
    spec = _spec_in(edited)
    others = {key: value for key, value in spec.get("environments", {}).items() if key != name}
    if environment is None:
        write(spec, "environments", others)
        return edited
    for other in others.values() if environment.get("default") else ():
        other.pop("default", None)
    spec["environments"] = spec.get("environments", {}) | {name: environment}
    return edited


class EnvironmentForm(SharedForm):
    """Shows the environment as a spec of its own: its limits, and the tenant's rules with its own on top."""

    name = text_field("Name", "prod", "Lower-case letters, digits and dashes. It cannot be changed later.")
    is_default = checkbox_field("Default", "New namespaces that name no environment join this one.")
    is_protected = checkbox_field("Protected", "Its namespaces can be deleted only in the portal, by name.")
    creators = RowsField(
        *WHO,
        Column("clusterRoles", "Roles", default="admin", is_list=True),
        noun="creator",
        label="Creators",
        help_text="They create and delete its namespaces and work in them, and nothing else. "
        "A service account's name is system:serviceaccount:NAMESPACE:NAME.",
    )
    expires_after = text_field(
        "Expires after",
        "Never",
        "Such as 72h or 14d. Its namespaces are then deleted, unless someone extends them.",
    )
    awake_days = WordsField(
        label="Days", required=False, help_text="Empty means every day.", widget=text_input("Mon, Tue, Wed")
    )
    awake_from = text_field("Awake from", "07:00")
    awake_to = text_field("Awake to", "20:00", "An earlier time is on the next day.")
    awake_time_zone = text_field("Time zone", "Europe/Berlin", "Empty means UTC.")

    # A path below `environment` is one of the environment's own fields. The others are rules.
    paths = SharedForm.paths | {"is_default": "environment.default"}
    paths |= {"expires_after": "environment.expiresAfter"}
    paths |= _AWAKE_PATHS
    paths |= {"is_protected": "environment.protected", "creators": "environment.creators"}
    paths |= {"copies": "environment.copies", "objects": "environment.objects"}
    layout = (
        Section("Environment", "A kind of namespace, such as dev or prod.", ("name", "is_default")),
        Section(
            "Access",
            "Who else may create its namespaces, and how they are deleted.",
            ("creators", "is_protected"),
        ),
        Section("Expiry", "For namespaces that people forget, such as previews.", ("expires_after",)),
        Section("Limits", "Its namespaces share these, inside the tenant's.", SharedForm.layout[2].fields),
        Section(
            "Sleep",
            "Outside these hours, its workloads hold no node. With all fields empty, it stays awake.",
            tuple(_AWAKE_PATHS),
            folded=True,
        ),
        *(
            each._replace(summary="Besides the tenant's, which are not listed here.")
            if "copies" in each.fields
            else each
            for each in SharedForm.layout[3:]
        ),
    )

    def __init__(self, data: Any, holder: Tenant | Plan | None, name: str) -> None:
        """An empty `name` adds an environment."""
        self._name = name
        self._plan = holder if isinstance(holder, Plan) else None
        super().__init__(data, holder, _document(holder))
        suggest_sources(self, holder if isinstance(holder, Tenant) else None)
        for field in (*_TENANT_ONLY_FIELDS, *(["name"] if name else [])):
            del self.fields[field]

    @cached_property
    def _written(self) -> Spec:
        written: Spec = _spec_in(self.seen).get("environments", {}).get(self._name, {})
        return written

    @cached_property
    def _inherited(self) -> Spec:
        rules = {key: deepcopy(value) for key, value in _spec_in(self.seen).items() if key in _RULE_FIELDS}
        for path in (_QUOTA, "namespaceOptions.caps"):
            write(rules, path, None)
        return rules

    @cached_property
    def spec(self) -> Spec:
        own = dict(self._written)
        spec = merged(self._inherited, own.pop("rules", {}))
        write(spec, _QUOTA, own.pop("namespaces", None))
        hard = own.pop("hard", None)
        return with_items(spec, [{"hard": hard}] if hard else None) | {"environment": own}

    def _edited_environment(self) -> Spec:
        spec = self.edited_spec()
        environment: Spec = spec.pop("environment", {})
        write(environment, "namespaces", read(spec, _QUOTA))
        write(environment, "hard", next((item["hard"] for item in items_of(spec)), None))
        write(spec, _QUOTA, None)
        rules = overrides(self._inherited, with_items(spec, None), self._written.get("rules", {}))
        write(environment, "rules", rules)
        return environment

    @property
    def environment_name(self) -> str:
        return self._name or str(self.cleaned_data.get("name", ""))

    def field_by_path(self) -> dict[str, str]:
        own = f"spec.environments[{self.environment_name}]"
        moves = {
            "spec.resourceQuotas.items[0]": own,
            f"spec.{_QUOTA}": f"{own}.namespaces",
            "spec.environment": own,
            "spec": f"{own}.rules",
            "metadata.name": own,
        }

        def moved(path: str) -> str:
            old = next(each for each in moves if path.startswith(each))
            return moves[old] + path.removeprefix(old)

        return {moved(path): name for path, name in super().field_by_path().items()}

    def label_of(self, path: Path) -> str:
        steps = path[path.index("environments") + 1 :]
        if steps[1:2] == ("rules",) and steps[2:]:
            return super().label_of(steps[2:])
        return ": ".join([f"Environment {steps[0]}", *steps[1:]]) if steps else "Environments"

    def sections(self) -> Iterator[tuple[Section, list[forms.BoundField], bool]]:
        """Opens only the sections in which the environment differs from the tenant."""
        own = self._written.get("rules", {})
        for section, fields, is_open in super().sections():
            roots = {self.paths[each.name].partition(".")[0] for each in fields if each.name in self.paths}
            is_inherited = section.folded and roots <= set(_RULE_FIELDS) and roots.isdisjoint(own)
            is_touched = self.is_bound and any(
                each.errors or each.name in self.changed_data for each in fields
            )
            yield section, fields, is_touched or (is_open and not is_inherited)

    def _validated(self, spec: Spec) -> TenantSpec:
        if self._plan:
            return validate(PlanDraft, {"name": self._plan.name, "spec": spec}).spec
        return validate(DeclaredSpec, spec, "spec")

    def clean(self) -> None:
        """Leaves the result in `self.edit`."""
        super().clean()
        name = self.environment_name
        if not self._name and name in _spec_in(self.seen).get("environments", {}):
            self.add_error("name", f"There is an environment {name} already.")
            return
        with self.relaying():
            edited = _with_environment(self.seen, name, self._edited_environment())
            spec = _spec_in(edited)
            spec["environments"] = self._validated(spec).as_written()["environments"]
            self.edit = self.edit_to(edited)
            self.confirm_typos(doubtful_units(spec), doubtful_units(_spec_in(self.seen)))


class EnvironmentRemovalForm(EditForm):
    def __init__(self, data: Any, holder: Tenant | Plan | None, name: str) -> None:
        super().__init__(data, holder, _document(holder))
        self.environment_name = name

    def clean(self) -> None:
        super().clean()
        self.edit = self.edit_to(_with_environment(self.seen, self.environment_name, None))


def environment_field(
    tenant: Tenant, blank: str, only: Sequence[str] = (), **options: Any
) -> forms.ChoiceField:
    lifetimes = {
        name: tenant.spec.environment(name).lifetime for name in sorted(only or tenant.spec.environments)
    }
    names = [
        (name, f"{name} (deleted after {after})" if after else name) for name, after in lifetimes.items()
    ]
    return forms.ChoiceField(
        required=False,
        choices=[("", blank), *names] if blank else names,
        error_messages={"invalid_choice": "Environment %(value)s has been removed."},
        **options,
    )


class EnvironmentChoiceForm(EditForm):
    """Moves a namespace to another environment."""

    def __init__(self, data: Any, namespace: Namespace) -> None:
        super().__init__(data, namespace, {})
        self.fields["environment"] = environment_field(
            namespace.tenant, "None", initial=namespace.environment
        )
