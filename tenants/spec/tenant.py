"""The Tenant spec. Field docstrings are published in the CRD, in OpenAPI and in docs/spec.md."""

import difflib
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

import msgspec

from tenants.labels import POD_SECURITY_ENFORCE
from tenants.spec import quantity
from tenants.spec.allow_lists import ClassList, RegistryList
from tenants.spec.base import InvalidField, Path, SpecModel
from tenants.spec.errors import FieldError, InvalidError, validate
from tenants.spec.limit_ranges import LimitRanges
from tenants.spec.namespaces import NamespaceOptions
from tenants.spec.network_policies import NetworkPolicies
from tenants.spec.networking import GatewayOptions, IngressOptions, ServiceOptions
from tenants.spec.people import AdditionalRoleBinding, Member, Owner, Subject
from tenants.spec.pods import SYSTEM_PRIORITY_PREFIX, PodOptions, PodSecurity, Scheduling
from tenants.spec.quota_keys import meter_for
from tenants.spec.quotas import ResourceQuotas
from tenants.spec.rollout import RULES_WITH_MODES, CustomRule, Mode, RuleException
from tenants.spec.scalars import LabelKey, LabelValue, PlainName


class TenantSpec(SpecModel):
    """Who a tenant's people are, and what its namespaces may use."""

    owners: list[Owner] = []
    """Who may create, edit and delete the tenant's namespaces."""
    members: list[Member] = []
    """Who else may work in the tenant's namespaces. Owners may edit this list."""
    additional_role_bindings: list[AdditionalRoleBinding] = []
    """Further RoleBindings, which Allotment keeps in each namespace."""

    namespace_options: NamespaceOptions = NamespaceOptions()
    """The limit on namespaces, their caps, and the rules on their labels and annotations."""
    force_tenant_prefix: bool = False
    """Whether a namespace's name must be the tenant's, or start with it and a dash."""
    cordoned: bool = False
    """Whether the tenant is frozen: its people and service accounts can change nothing."""
    prevent_deletion: bool = False
    """Whether deleting the tenant is refused."""
    keep_capsule_label: bool = False
    """Whether each namespace has the label capsule.clastix.io/tenant, for NetworkPolicies that select it."""
    backup: bool = True
    """Set it to false to exclude the tenant's namespaces, claims and volumes from Velero's backups."""

    resource_quotas: ResourceQuotas = ResourceQuotas()
    """Limits on what the tenant's namespaces use."""
    limit_ranges: LimitRanges = LimitRanges()
    """Bounds and defaults for single containers, pods and claims."""
    network_policies: NetworkPolicies = NetworkPolicies()
    """Network isolation that owners cannot remove."""

    container_registries: RegistryList | None = None
    """Where images may come from."""
    image_pull_policies: list[Literal["Always", "IfNotPresent", "Never"]] | None = None
    """The pull policies that containers may have."""
    priority_classes: ClassList | None = None
    """The priority classes that pods may have. A pod may have none. A system-* class must be listed."""
    runtime_classes: ClassList | None = None
    """The runtime classes that pods may have. A pod may have none."""
    storage_classes: ClassList | None = None
    """The storage classes that claims may have. A claim must then have one."""
    ingress_options: IngressOptions = IngressOptions()
    """Rules on Ingresses, and on hostnames."""
    gateway_options: GatewayOptions = GatewayOptions()
    """Rules on Gateways."""
    service_options: ServiceOptions = ServiceOptions()
    """Rules on Services."""
    pod_options: PodOptions = PodOptions()
    """Labels and annotations for pods."""
    pod_security: PodSecurity = PodSecurity()
    """Limits on the privileges of pods."""
    node_selector: dict[LabelKey, LabelValue] = {}
    """Labels to add to each pod's nodeSelector. A conflicting selector is refused, and so is nodeName."""
    scheduling: Scheduling = Scheduling()
    """Further rules on where pods run."""
    custom_rules: list[CustomRule] = []
    """CEL rules, which the API server evaluates."""
    rule_modes: dict[PlainName, Mode] = {}
    """Each rule's mode: Enforce (the default), Warn (allow, warn and record) or Audit (allow and record)."""
    exceptions: list[RuleException] = []
    """Exceptions, each of which lifts one rule in one namespace."""

    def mode_of(self, rule: str, namespace: str, now: float) -> Mode | None:
        """None while an exception lifts the rule there. Rules that protect other tenants have no modes."""
        if rule not in RULES_WITH_MODES:
            return "Enforce"
        if any(
            each.rule == rule and each.namespace == namespace and now < each.end for each in self.exceptions
        ):
            return None
        return self.rule_modes.get(rule, "Enforce")

    def pod_security_level(self, mode: Mode | None) -> str | None:
        """The level that the spec enforces under that mode. None leaves it to the default."""
        level = self.pod_security.level
        if level and mode == "Enforce":
            return level
        # Capsule's way to set a level, which has no modes.
        labelled = self.namespace_options.additional_metadata.labels.get(POD_SECURITY_ENFORCE)
        return labelled or (level if level == "privileged" else None)

    @property
    def system_priority_classes(self) -> list[str]:
        """Only classes listed by name count, since a regex or a selector could match one by accident."""
        classes = self.priority_classes or ClassList()
        named = (*classes.allowed, classes.default or "")
        return [name for name in named if name.startswith(SYSTEM_PRIORITY_PREFIX)]

    def subjects(self) -> list[Subject]:
        """Everyone who is given any access."""
        bound = (subject for binding in self.additional_role_bindings for subject in binding.subjects)
        return [*self.owners, *self.members, *bound]

    def named_roles(self) -> Iterator[tuple[str, str]]:
        """Yields the field and the name of each ClusterRole that the spec grants."""
        for index, owner in enumerate(self.owners):
            for role in owner.cluster_roles:
                yield f"spec.owners[{index}].clusterRoles", role
        for index, member in enumerate(self.members):
            yield f"spec.members[{index}].role", member.role
        for index, binding in enumerate(self.additional_role_bindings):
            yield f"spec.additionalRoleBindings[{index}].clusterRoleName", binding.cluster_role_name

    def invalid_fields(self) -> Iterator[InvalidField]:
        yield from self._invalid_caps()
        yield from self._invalid_rule_names()

    def _invalid_rule_names(self) -> Iterator[InvalidField]:
        known = list(RULES_WITH_MODES)
        for index, rule in enumerate(self.custom_rules):
            if rule.name in known:
                yield InvalidField(("customRules", index, "name"), rule.name, "is the name of another rule")
            known.append(rule.name)
        places: list[tuple[Path, str]] = [(("ruleModes", name), name) for name in self.rule_modes]
        places += [(("exceptions", index, "rule"), each.rule) for index, each in enumerate(self.exceptions)]
        for path, name in places:
            if name not in known:
                close = difflib.get_close_matches(name, known, n=1)
                hint = f"did you mean {close[0]}?" if close else f"these have: {', '.join(known)}"
                yield InvalidField(path, name, f"is no rule that has modes; {hint}")

    def _invalid_caps(self) -> Iterator[InvalidField]:
        limits = [
            (meter_for(key), text)
            for item in self.resource_quotas.items
            if not item.requirements()
            for key, text in item.hard.items()
        ]
        for namespace, cap in self.namespace_options.caps.items():
            for key, text in cap.hard.items():
                for meter, limit in limits:
                    if meter and meter == meter_for(key) and quantity.parse(text) > quantity.parse(limit):
                        path = ("namespaceOptions", "caps", namespace, "hard", key)
                        yield InvalidField(path, text, f"must not be above the tenant's limit of {limit}")


@lru_cache(maxsize=2048)
def _read(text: bytes) -> TenantSpec:
    return validate(TenantSpec, msgspec.json.decode(text), "spec", stored=True)


def stored_spec(written: object) -> TenantSpec:
    """Reads a spec from the database or the cluster. It is cached, since specs rarely change."""
    return _read(msgspec.json.encode(written))


def errors_on_save(written: object) -> list[FieldError]:
    """Why this release would refuse the spec as input, although it can read it."""
    try:
        validate(TenantSpec, written, "spec")
    except InvalidError as error:
        return error.errors
    return []
