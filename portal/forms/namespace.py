from collections import ChainMap
from collections.abc import Mapping, Sequence
from typing import Any

from django import forms

from enforcement.policy.managed_metadata import PARTS
from portal.forms.amounts import amount_field
from portal.forms.base import RelayingForm, text_input
from portal.forms.editing import EditForm
from portal.forms.environment import environment_field
from portal.forms.spec_form import read, write
from portal.status.gauges import label_for
from tenants.actions.operations import NewNamespace
from tenants.declared.limits import by_counter, counter_of, plain_limits
from tenants.declared.three_way import Path
from tenants.models import Namespace, Tenant
from tenants.spec import quota_keys
from tenants.spec.errors import validate
from tenants.spec.merging import Spec
from tenants.spec.tenant import TenantSpec
from tenants.spec.units import doubtful_units


class NamespaceForm(RelayingForm):
    """Asks for the name and the required metadata. The admission webhook checks them."""

    name = forms.CharField(widget=text_input(autofocus=True))

    def __init__(self, data: Any, tenant: Tenant, environment: str = "", only: Sequence[str] = ()) -> None:
        """`only` has the environments of a creator, who may choose no other."""
        super().__init__(data)
        self.fields["name"].help_text = "Lower-case letters, digits and dashes."
        if tenant.lineage.in_environment().force_tenant_prefix:
            self.fields["name"].help_text += f" The prefix {tenant.name}- is added if you leave it out."
        self._metadata_fields: dict[str, tuple[str, str]] = {}
        default = tenant.spec.environment_for(only) or next(iter(only), "")
        if tenant.spec.environments or (data and data.get("environment")):
            self.fields["environment"] = environment_field(
                tenant,
                "" if default else "None",
                only,
                initial=environment or default,
                help_text="It sets the namespace's rules and limits. Only an admin can change it later.",
            )
        specs = {name: spec for name, spec in tenant.lineage.by_environment().items() if name or not default}
        specs = {name: specs[name] for name in only} or specs
        for part in PARTS:
            self._ask_for_metadata(part, specs)

    def _ask_for_metadata(self, part: str, specs: Mapping[str, TenantSpec]) -> None:
        asked: dict[str, dict[str, str]] = {}
        for name, spec in specs.items():
            required = (getattr(each.namespace_options.required_metadata, part) for each in spec.lineage)
            for key, pattern in ChainMap(*required).items():
                if key not in getattr(spec.namespace_options.additional_metadata, part):
                    asked.setdefault(key, {})[name] = pattern
        for key, patterns in asked.items():
            is_always, (pattern, *others) = len(patterns) == len(specs), set(patterns.values())
            hint = f"A required {part[:-1]}"
            hint += "" if is_always else f" in {', '.join(name or 'no environment' for name in patterns)}"
            hint += f" that must match {pattern}" if pattern and not others else ""
            self.fields[f"{part}[{key}]"] = forms.CharField(label=key, help_text=hint, required=is_always)
            self._metadata_fields[f"{part}[{key}]"] = part, key

    def clean(self) -> None:
        """Leaves the result in `self.namespace`."""
        if self.errors:
            return
        data = self.cleaned_data
        wanted: dict[str, Any] = {"name": data["name"], "environment": data.get("environment") or None}
        for field, (part, key) in self._metadata_fields.items():
            if data[field]:
                wanted.setdefault(part, {})[key] = data[field]
        with self.relaying():
            self.namespace = validate(NewNamespace, wanted)


class CapForm(EditForm):
    """A namespace's cap. Has fields for pods, CPU and memory, the tenant's limits, and the capped keys."""

    def __init__(self, data: Any, name: str, namespace: Namespace | None) -> None:
        spec = namespace.tenant.spec if namespace else TenantSpec()
        self._path, cap = f"namespaceOptions.caps.{name}.hard", spec.namespace_options.caps.get(name)
        super().__init__(data, namespace, self._document(cap.hard if cap else {}))
        self._name, hard, limits = name, read(self.seen, self._path) or {}, plain_limits(spec)
        self.initial.update(hard)
        offered = dict.fromkeys(["pods", "requests.cpu", "requests.memory", *limits])
        capped = by_counter(hard).keys() | {quota_keys.NAMESPACES}
        self._keys = self.as_opened("keys", [*hard, *(key for key in offered if key not in capped)])
        for key in self._keys:
            limit = limits.get(counter_of(key))
            hint = f"The tenant has {limit}" if limit else ""
            self.fields[key] = amount_field(key, label_for(key), "No cap", hint)

    def _document(self, hard: dict[str, str]) -> Spec:
        document: Spec = {}
        write(document, self._path, hard)
        return document

    def field_by_path(self) -> dict[str, str]:
        return {f"spec.namespaceOptions.caps[{self._name}].hard[{key}]": key for key in self._keys}

    def label_of(self, path: Path) -> str:
        return label_for(path[-1])

    def clean(self) -> None:
        """Leaves the result in `self.edit`."""
        super().clean()
        edited = self._document({key: text for key in self._keys if (text := self.cleaned_data.get(key))})
        with self.relaying():
            self.edit = self.edit_to(validate(TenantSpec, edited, "spec").as_written())
            self.confirm_typos(doubtful_units(self.edit.edited), doubtful_units(self.seen))
