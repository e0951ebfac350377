"""The part of a spec that an environment can set differently from its tenant."""

from typing import Literal

from tenants.spec.allow_lists import ClassList, RegistryList
from tenants.spec.base import SpecModel
from tenants.spec.limit_ranges import LimitRanges
from tenants.spec.network_policies import NetworkPolicies
from tenants.spec.networking import GatewayOptions, IngressOptions, ServiceOptions
from tenants.spec.pods import SYSTEM_PRIORITY_PREFIX, PodOptions, PodSecurity, Scheduling
from tenants.spec.rollout import CustomRule, Mode
from tenants.spec.scalars import LabelKey, LabelValue, PlainName


class Rules(SpecModel):
    backup: bool = True
    """Set it to false to exclude the tenant's namespaces, claims and volumes from Velero's backups."""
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

    @property
    def system_priority_classes(self) -> list[str]:
        """Only classes listed by name count, since a regex or a selector could match one by accident."""
        classes = self.priority_classes or ClassList()
        named = (*classes.allowed, classes.default or "")
        return [name for name in named if name.startswith(SYSTEM_PRIORITY_PREFIX)]
