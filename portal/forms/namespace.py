from typing import Any

from django import forms

from enforcement.policy.managed_metadata import PARTS
from portal.forms.amounts import amount_field
from portal.forms.base import RelayingForm, text_input
from portal.forms.editing import EditForm
from portal.forms.spec_form import read, write
from portal.status.gauges import label_for
from tenants.actions.operations import NewNamespace
from tenants.declared.limits import by_counter, counter_of, plain_limits
from tenants.declared.patches import Spec
from tenants.declared.three_way import Path
from tenants.models import Namespace, Tenant
from tenants.spec import quota_keys
from tenants.spec.errors import validate
from tenants.spec.tenant import TenantSpec
from tenants.spec.units import doubtful_units


class NamespaceForm(RelayingForm):
    """Asks for the name and the required metadata. The admission webhook checks them."""

    name = forms.CharField(widget=text_input(autofocus=True))

    def __init__(self, data: Any, tenant: Tenant) -> None:
        super().__init__(data)
        self.fields["name"].help_text = "Lower-case letters, digits and dashes."
        if tenant.spec.force_tenant_prefix:
            self.fields["name"].help_text += f" The prefix {tenant.name}- is added if you leave it out."
        self._metadata_fields: dict[str, tuple[str, str]] = {}
        options = tenant.spec.namespace_options
        for part in PARTS:
            for key, pattern in getattr(options.required_metadata, part).items():
                if key not in getattr(options.additional_metadata, part):
                    hint = f"A required {part[:-1]}" + (f" that must match {pattern}" if pattern else "")
                    self.fields[f"{part}[{key}]"] = forms.CharField(label=key, help_text=hint)
                    self._metadata_fields[f"{part}[{key}]"] = part, key

    def clean(self) -> None:
        """Leaves the result in `self.namespace`."""
        if self.errors:
            return
        wanted: dict[str, Any] = {"name": self.cleaned_data["name"]}
        for field, (part, key) in self._metadata_fields.items():
            wanted.setdefault(part, {})[key] = self.cleaned_data[field]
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
