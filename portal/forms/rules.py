"""The part of a tenant's or a plan's form that edits the rules."""

from typing import Any

from django import forms
from django.db.models import Model

from portal.forms.base import checkbox_field, text_field, text_input
from portal.forms.fields import Column, MapField, WordsField
from portal.forms.rule_fields import AllowListField, OptOutField, SparseRowsField, spread_field
from portal.forms.spec_form import Explicit, Section, SpecForm, read, write
from tenants.models import SchedulingProfile
from tenants.spec.merging import Spec
from tenants.spec.rollout import RULES_WITH_MODES

_MODES = [("", "Enforce"), ("Warn", "Warn: allow, warn and record"), ("Audit", "Audit: allow and record")]
_TOLERATIONS, _PROFILE = "scheduling.tolerations", "scheduling.profile"


def _words(label: str, example: str = "", help_text: str = "") -> WordsField:
    return WordsField(label=label, required=False, widget=text_input(example), help_text=help_text)


def _choice(label: str, blank: str, *choices: str) -> forms.ChoiceField:
    return forms.ChoiceField(
        label=label, required=False, choices=[("", blank), *zip(choices, choices, strict=True)]
    )


def _classes(label: str, example: str, help_text: str = "") -> AllowListField:
    return AllowListField(example, classes=True, label=label, help_text=help_text)


def _metadata(path: str, of: str) -> dict[str, forms.Field]:
    return {
        f"{path}.additionalMetadata.{part}s": MapField(
            part.title(),
            "Value",
            examples=example,
            noun=f"{of} {part}",
            label=f"{part.title()}s on each {of}",
        )
        for part, example in (
            ("label", ("cost-centre", "4711")),
            ("annotation", ("example.com/contact", "#oil")),
        )
    }


def _mode(rule: str, label: str = "Mode") -> dict[str, forms.Field]:
    return {f"ruleModes.{rule}": forms.ChoiceField(label=label, required=False, choices=_MODES)}


# Each section's title and summary, and its fields by their paths in the spec.
_SECTIONS: dict[tuple[str, str], dict[str, forms.Field]] = {
    ("Images", "Where they come from, and when they are pulled."): {
        "containerRegistries": AllowListField("ghcr.io/acme, registry.example.com", label="Registries"),
        "imagePullPolicies": _words("Pull policies", "Always, IfNotPresent, Never"),
        **_mode("containerRegistries", "Mode for registries"),
        **_mode("imagePullPolicies", "Mode for pull policies"),
    },
    ("Pod security", "By default, baseline: no privileged pods and no host paths."): {
        "podSecurity.level": _choice(
            "Pod Security level", "The default: baseline", "privileged", "baseline", "restricted"
        ),
        **_mode("podSecurity"),
        "podSecurity.requireNonRoot": checkbox_field("Require non-root"),
        "podSecurity.forbidPrivilegeEscalation": checkbox_field("Forbid privilege escalation"),
        "podSecurity.forbidAddedCapabilities": checkbox_field("Forbid added capabilities"),
    },
    ("Pod classes and metadata", "By default, any class except the system-* priority classes."): {
        "priorityClasses": _classes(
            "Priority classes", "low, normal", "A system-* class is allowed only if it is named here."
        ),
        "runtimeClasses": _classes("Runtime classes", "gvisor"),
        **_metadata("podOptions", "pod"),
        **_mode("priorityClasses", "Mode for priority classes"),
        **_mode("runtimeClasses", "Mode for runtime classes"),
        **_mode("podOptions", "Mode for pod metadata"),
    },
    ("Placement", "Where pods run."): {
        "nodeSelector": MapField(
            "Node label", "Value", examples=("pool", "oil"), noun="node label", label="Node selector"
        ),
        "scheduling.nodeLabels.present": _words("Nodes must have the labels"),
        "scheduling.nodeLabels.absent": _words("Must not have"),
        "scheduling.nodeLabels.preferPresent": _words("Should have"),
        "scheduling.nodeLabels.preferAbsent": _words("Should not have"),
        _TOLERATIONS: SparseRowsField(
            Column("key", "Taint"),
            Column("operator", "Operator", placeholder="Equal", suggestions=("Equal", "Exists")),
            Column("value", "Value"),
            Column(
                "effect",
                "Effect",
                placeholder="Any",
                suggestions=("NoSchedule", "PreferNoSchedule", "NoExecute"),
            ),
            Column("tolerationSeconds", "Seconds"),
            numbers=("tolerationSeconds",),
            noun="toleration",
            label="Tolerations",
            help_text="Added to each pod. Pods may then have only these and Kubernetes' default tolerations.",
        ),
        "noTolerations": checkbox_field("Allow no other tolerations, even with none above"),
        "scheduling.topologySpread": spread_field("Spread, for pods that have none"),
        _PROFILE: forms.ChoiceField(
            label="Scheduling profile",
            required=False,
            error_messages={"invalid_choice": "Scheduling profile %(value)s has been deleted."},
        ),
        "scheduling.schedulerName": text_field("Scheduler", "default-scheduler"),
        **_mode("nodeSelector", "Mode for the node selector"),
        **_mode("scheduling", "Mode for the rest"),
    },
    ("Storage", "Storage classes and backups."): {
        "storageClasses": _classes("Storage classes", "standard, ssd"),
        **_mode("storageClasses"),
        "backup": OptOutField(
            "Leave out of backups", "Keeps Velero's exclusion label on namespaces, claims and volumes."
        ),
    },
    ("Services", "By default, any type, and no external IPs."): {
        "serviceOptions.allowedServices.nodePort": OptOutField("Forbid NodePort"),
        "serviceOptions.allowedServices.loadBalancer": OptOutField("Forbid LoadBalancer"),
        "serviceOptions.allowedServices.externalName": OptOutField("Forbid ExternalName"),
        "serviceOptions.externalIPs.allowed": _words(
            "External IPs", "None", "Addresses or CIDRs, such as 192.0.2.0/24. Enforced in every mode."
        ),
        "serviceOptions.forbiddenLabels.denied": _words("Forbidden service labels"),
        "serviceOptions.forbiddenLabels.deniedRegex": text_field("Service labels, by regex"),
        "serviceOptions.forbiddenAnnotations.denied": _words("Forbidden service annotations"),
        "serviceOptions.forbiddenAnnotations.deniedRegex": text_field("Service annotations, by regex"),
        **_metadata("serviceOptions", "service"),
        **_mode("serviceOptions"),
    },
    ("Ingresses and gateways", "By default, a hostname belongs to whoever uses it first."): {
        "ingressOptions.allowedHostnames": AllowListField(
            "oil.example.com, *.oil.example.com", label="Hostnames"
        ),
        "ingressOptions.sharedHostnames": _words(
            "Shared hostnames", "None", "The tenant may use these even if someone else does."
        ),
        "ingressOptions.allowWildcardHostnames": checkbox_field("Allow wildcard hostnames"),
        "ingressOptions.allowedClasses": _classes("Ingress classes", "internal"),
        "gatewayOptions.allowedClasses": _classes("Gateway classes", "internal"),
        "ingressOptions.hostnameCollisionScope": _choice(
            "A host and path is unique in the", "No check", "Namespace", "Tenant", "Cluster"
        ),
        **_mode("ingressOptions", "Mode for hostnames and ingress classes"),
        **_mode("gatewayOptions", "Mode for gateway classes"),
    },
    ("Custom rules", "CEL, which the API server evaluates."): {
        "customRules": SparseRowsField(
            Column("name", "Name", placeholder="few-replicas"),
            Column("resources", "Resources", placeholder="deployments.apps", is_list=True),
            Column("expression", "Must be true", placeholder="object.spec.replicas <= 10"),
            Column("message", "Message"),
            Column("mode", "Mode", choices=("Enforce", "Warn", "Audit")),
            named_by=["name"],
            noun="custom rule",
            label="Custom rules",
        ),
    },
    ("Exceptions", "Each lifts one rule in one namespace."): {
        "exceptions": SparseRowsField(
            Column("rule", "Rule", suggestions=RULES_WITH_MODES),
            Column("namespace", "Namespace"),
            Column("reason", "Reason"),
            Column("until", "Until", placeholder="2030-01-31"),
            noun="exception",
            label="Exceptions",
        ),
    },
}
_FIELDS = {path: field for fields in _SECTIONS.values() for path, field in fields.items()}


def _name(path: str) -> str:
    return path.replace(".", "_")


class RulesForm(SpecForm):
    paths = {_name(path): path for path in _FIELDS if path != "noTolerations"}
    layout = tuple(
        Section(*heading, tuple(map(_name, fields)), folded=True) for heading, fields in _SECTIONS.items()
    )

    def __init__(self, data: Any, subject: Model | None, present: Spec) -> None:
        super().__init__(data, subject, present)
        self.initial["noTolerations"] = read(self.spec, _TOLERATIONS) == []
        self._offer_profiles()
        for row in self.initial["customRules"]:
            row["mode"] = self.spec.get("ruleModes", {}).get(row["name"], "Enforce")

    def _offer_profiles(self) -> None:
        """The present choice is offered even if it does not exist, or any save would clear it."""
        present, field = read(self.spec, _PROFILE) or "", self.fields[_name(_PROFILE)]
        assert isinstance(field, forms.ChoiceField)

        def choices() -> list[tuple[str, str]]:
            names = {present, *SchedulingProfile.objects.values_list("name", flat=True)} - {""}
            return [("", "None"), *((name, name) for name in sorted(names))]

        field.choices, self.initial[_name(_PROFILE)] = choices, present

    def _write_custom_modes(self, spec: Spec) -> None:
        """Moves each custom rule's mode from its row in the form to `ruleModes` in the spec."""
        chosen = {row.get("name", ""): row["mode"] for row in self.cleaned_data["customRules"]}
        modes = {
            rule: mode
            for rule, mode in spec.get("ruleModes", {}).items()
            if rule in (*RULES_WITH_MODES, *chosen)
        }
        for rule, mode in chosen.items():
            if rule and mode != modes.get(rule, "Enforce"):
                modes[rule] = mode
                if mode == "Enforce":
                    del modes[rule]
        for row in spec.get("customRules", ()):
            row.pop("mode", None)
        if modes != spec.get("ruleModes", {}):
            write(spec, "ruleModes", modes)

    def edited_spec(self) -> Spec:
        spec = super().edited_spec()
        if {"noTolerations", _name(_TOLERATIONS)} & set(self.changed_data) and not read(spec, _TOLERATIONS):
            write(spec, _TOLERATIONS, Explicit([]) if self.cleaned_data["noTolerations"] else None)
        if "customRules" in self.changed_data:
            self._write_custom_modes(spec)
        return spec


# Django's metaclass gathers a subclass's fields from here.
RulesForm.declared_fields.update({_name(path): field for path, field in _FIELDS.items()})
