"""The fields of a spec other than its rules."""

from typing import Any

from django import forms
from django.db.models import Model

from portal.forms.amounts import amount_field
from portal.forms.base import checkbox_field, text_field, text_input
from portal.forms.copies import CopiesField, objects_field
from portal.forms.fields import Column, MapField, RowsField, WordsField
from portal.forms.rules import RulesForm
from portal.forms.spec_form import Section, read, write
from portal.forms.tables import QUOTA_KEYS, WHO, BindingsField, CapsField, LimitRangesField, ScopedQuotasField
from portal.forms.traffic import OtherPoliciesField, TrafficField
from tenants.declared.three_way import Path
from tenants.spec.merging import Spec

# Limits with a field of their own, and the quota keys that mean each. A new limit gets the first key.
_COMMON_LIMITS = {"pods": ("pods",), "cpu": ("requests.cpu", "cpu"), "memory": ("requests.memory", "memory")}
_QUOTA_FIELDS = (*_COMMON_LIMITS, "other_limits", "more_quotas")
_ITEMS = "resourceQuotas.items"


class SharedForm(RulesForm):
    """The base of the tenant form and the plan form."""

    name = text_field("Name", "oil", "Lower-case letters, digits and dashes. It cannot be changed later.")

    parent = forms.CharField(
        required=False,
        widget=forms.Select,
        help_text="Its limits also cover this tenant, its rules bind it, and its owners manage it.",
    )
    guaranteed = MapField(
        "Resource",
        "Amount",
        examples=("requests.cpu", "10"),
        resources=QUOTA_KEYS,
        noun="guarantee",
        label="Guaranteed",
        help_text="The part of the parent's limit that the tenant's siblings can never take.",
    )

    owners = RowsField(
        *WHO,
        Column("clusterRoles", "Roles", default="admin", is_list=True),
        noun="owner",
        label="Owners",
        help_text="They create and delete the tenant's namespaces, and choose its members.",
    )
    members = RowsField(
        *WHO,
        Column("role", "Role", choices=("view", "edit", "admin")),
        Column("namespaces", "Namespaces", placeholder="All", is_list=True),
        Column("environments", "Or environments", placeholder="All", is_list=True),
        noun="member",
        label="Members",
        help_text="They work inside the namespaces.",
    )

    namespaces = forms.IntegerField(
        label="Namespaces",
        required=False,
        widget=forms.TextInput({"placeholder": "No limit", "inputmode": "numeric"}),
    )
    pods = text_field("Pods", "No limit")
    cpu = amount_field("cpu", "CPU requests", "No limit")
    memory = amount_field("memory", "Memory requests", "No limit")
    other_limits = MapField(
        "Resource",
        "Limit",
        examples=("requests.storage", "100"),
        resources=QUOTA_KEYS,
        noun="limit",
        label="Other limits",
        help_text="Any key of a ResourceQuota, such as limits.memory or count/jobs.batch.",
    )
    scope = forms.ChoiceField(
        label="These limits are",
        required=False,
        choices=[("", "Shared by all the namespaces"), ("Namespace", "Given whole to each namespace")],
    )

    budget = text_field("Monthly budget", "None", "Owners hear at 80% and 100% of it. It blocks nothing.")

    force_prefix = checkbox_field(
        "Require the tenant's prefix", "Names must start with the tenant's name and a dash."
    )
    cordoned = checkbox_field("Cordon", "Blocks changes by its users and service accounts, not controllers.")
    prevent_deletion = checkbox_field("Prevent deletion", "The tenant cannot be deleted while this is on.")

    labels = MapField(
        "Label", "Value", examples=("cost-centre", "4711"), noun="label", label="Labels to keep"
    )
    annotations = MapField(
        "Annotation",
        "Value",
        examples=("example.com/contact", "#oil"),
        noun="annotation",
        label="Annotations to keep",
    )
    required_labels = MapField(
        "Label", "Regex", examples=("env", "dev|prod"), noun="required label", label="Required labels"
    )
    required_annotations = MapField(
        "Annotation",
        "Regex",
        examples=("example.com/ticket", "OPS-[0-9]+"),
        noun="required annotation",
        label="Required annotations",
    )
    denied_labels = WordsField(label="Forbidden labels", required=False, help_text="Separated by commas")
    denied_labels_regex = text_field("Forbidden labels, by regex")
    denied_annotations = WordsField(
        label="Forbidden annotations", required=False, help_text="Separated by commas"
    )
    denied_annotations_regex = text_field("Forbidden annotations, by regex")

    caps = CapsField(noun="cap", label="Caps on single namespaces")
    more_quotas = ScopedQuotasField(
        noun="scoped limit",
        label="Limits with scopes",
        help_text="Scopes such as BestEffort, NotTerminating, PriorityClass=high|low or PriorityClass!=low.",
    )
    limit_ranges = LimitRangesField(
        noun="range", label="Limit ranges", help_text="Defaults and bounds for each container, pod or claim."
    )
    allowed_tenants = WordsField(
        label="Tenants that may connect",
        required=False,
        widget=text_input("None"),
        help_text="Use * for all. Platform namespaces, and outside traffic to exposed pods, always can.",
    )
    traffic = TrafficField(
        noun="allowed traffic",
        label="Allowed traffic",
        help_text="Once a direction has a row, only the listed traffic is allowed, in place of the default. "
        "For egress, remember DNS: 53/UDP and 53.",
    )
    network_policies = OtherPoliciesField(
        label="Other network policies, in YAML",
        example="- podSelector: {matchLabels: {app: db}}\n  policyTypes: [Ingress]",
    )
    role_bindings = BindingsField(noun="binding", label="Additional role bindings")
    copies = CopiesField()
    objects = objects_field()

    paths = RulesForm.paths | {
        "copies": "copies",
        "objects": "objects",
        "parent": "parent",
        "guaranteed": "resourceQuotas.guaranteed",
        "owners": "owners",
        "members": "members",
        "namespaces": "namespaceOptions.quota",
        "scope": "resourceQuotas.scope",
        "budget": "monthlyBudget",
        "force_prefix": "forceTenantPrefix",
        "cordoned": "cordoned",
        "prevent_deletion": "preventDeletion",
        "labels": "namespaceOptions.additionalMetadata.labels",
        "annotations": "namespaceOptions.additionalMetadata.annotations",
        "required_labels": "namespaceOptions.requiredMetadata.labels",
        "required_annotations": "namespaceOptions.requiredMetadata.annotations",
        "denied_labels": "namespaceOptions.forbiddenLabels.denied",
        "denied_labels_regex": "namespaceOptions.forbiddenLabels.deniedRegex",
        "denied_annotations": "namespaceOptions.forbiddenAnnotations.denied",
        "denied_annotations_regex": "namespaceOptions.forbiddenAnnotations.deniedRegex",
        "caps": "namespaceOptions.caps",
        "limit_ranges": "limitRanges.items",
        "allowed_tenants": "networkPolicies.allowedTenants",
        "network_policies": "networkPolicies.items",
        "traffic": "networkPolicies.items",
        "role_bindings": "additionalRoleBindings",
    }
    layout = (
        Section("Tenant", "A team's share of the cluster.", ("name", "budget")),
        Section("People", "Use their user and group names in Kubernetes.", ("owners", "members")),
        Section(
            "Limits", "Lowering one evicts nothing.", ("namespaces", *_COMMON_LIMITS, "other_limits", "scope")
        ),
        Section("Parent", "A department, whose budget it shares.", ("parent", "guaranteed"), folded=True),
        Section(
            "Safeguards",
            "These apply to both the portal and kubectl.",
            ("force_prefix", "cordoned", "prevent_deletion"),
        ),
        Section(
            "Namespace metadata",
            "Labels and annotations to add, require or forbid.",
            (
                *("labels", "annotations", "required_labels", "required_annotations"),
                *("denied_labels", "denied_labels_regex", "denied_annotations", "denied_annotations_regex"),
            ),
            folded=True,
        ),
        Section("Caps", "Keep one namespace from using everything.", ("caps",), folded=True),
        Section(
            "Finer limits",
            "Scoped quotas and limit ranges.",
            ("more_quotas", "limit_ranges"),
            folded=True,
        ),
        Section(
            "Network",
            "By default, other tenants cannot connect.",
            ("allowed_tenants", "traffic", "network_policies"),
            folded=True,
        ),
        Section("More access", "Other roles, in each namespace.", ("role_bindings",), folded=True),
        Section("Copies and objects", "Kept in each namespace.", ("copies", "objects"), folded=True),
        *RulesForm.layout,
    )

    def __init__(self, data: Any, subject: Model | None, present: Spec) -> None:
        super().__init__(data, subject, present)
        # The first item without scopes gets fields of its own; the others go in `more_quotas`.
        self._items: list[Spec] = read(self.spec, _ITEMS) or []
        self._main = next((index for index, item in enumerate(self._items) if item.keys() <= {"hard"}), None)
        hard = {} if self._main is None else dict(self._items[self._main].get("hard", {}))
        self._keys = {
            name: next((key for key in keys if key in hard), keys[0]) for name, keys in _COMMON_LIMITS.items()
        }
        self.initial.update({name: hard.pop(key, "") for name, key in self._keys.items()})
        self.initial["other_limits"] = self.shown("other_limits", hard)
        self._others = [item for index, item in enumerate(self._items) if index != self._main]
        self.initial["more_quotas"] = self.shown("more_quotas", self._others)

    def _write_quotas(self, spec: Spec) -> None:
        data = self.cleaned_data
        hard = {key: data[name] for name, key in self._keys.items() if data.get(name)}
        if repeated := hard.keys() & data.get("other_limits", {}).keys():
            self.add_error("other_limits", f"{', '.join(sorted(repeated))} has a field of its own above")
        hard |= data.get("other_limits", {})
        items = list(self.edited_value("more_quotas", self._others) or ())
        self._main = min(len(items), len(items) if self._main is None else self._main) if hard else None
        if self._main is not None:
            items.insert(self._main, {"hard": hard})
        write(spec, _ITEMS, items)

    def field_by_path(self) -> dict[str, str]:
        fields = super().field_by_path() | {"metadata.name": "name", f"spec.{_ITEMS}": "more_quotas"}
        if self._main is not None:
            hard = f"spec.{_ITEMS}[{self._main}].hard"
            fields |= {hard: "other_limits"} | {f"{hard}[{key}]": name for name, key in self._keys.items()}
        return {path: name for path, name in fields.items() if name in self.fields}

    def label_of(self, path: Path) -> str:
        if "resourceQuotas" not in path or "items" not in path:
            return super().label_of(path)
        name = next((name for name, key in self._keys.items() if key == path[-1]), None)
        return str(self[name].label) if name else f"Limits: {path[-1]}".removesuffix(": ")

    def edited_spec(self) -> Spec:
        spec = super().edited_spec()
        if not set(self.changed_data).isdisjoint(_QUOTA_FIELDS):
            self._write_quotas(spec)
        return spec
