"""Rules on how a tenant's workloads are exposed."""

import ipaddress
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from tenants.spec.allow_lists import ClassList, HostnameList, SharedHostname
from tenants.spec.base import SpecModel
from tenants.spec.common import DenyList, UnreservedMetadata


def _check_addresses(text: str) -> str:
    try:
        ipaddress.ip_network(text, strict=False)
    except ValueError:
        raise ValueError("must be an IP address or a CIDR, such as 192.0.2.0/24") from None
    return text


class IngressOptions(SpecModel):
    allowed_classes: ClassList | None = None
    """The classes that an Ingress may name, by field or legacy annotation. It must then name one."""
    allowed_hostnames: HostnameList | None = None
    """The hostnames that Ingresses, their TLS entries, and Gateway API listeners and routes may use."""
    allow_wildcard_hostnames: bool = False
    """Whether a hostname may start with a star."""
    shared_hostnames: list[SharedHostname] = []
    """Hostnames that the tenant may use although someone else uses them. "*" is an Ingress with no host."""
    hostname_collision_scope: Literal["Disabled", "Namespace", "Tenant", "Cluster"] = "Disabled"
    """The scope within which no two Ingresses or HTTPRoutes may have the same host and path."""


class GatewayOptions(SpecModel):
    allowed_classes: ClassList | None = None
    """The classes that a Gateway may name."""


class AllowedServices(SpecModel):
    node_port: bool = True
    """Whether a Service may be of type NodePort. The default is true."""
    load_balancer: bool = True
    """Whether a Service may be of type LoadBalancer. The default is true."""
    external_name: bool = True
    """Whether a Service may be of type ExternalName. The default is true."""


class ExternalIps(SpecModel):
    allowed: list[Annotated[str, AfterValidator(_check_addresses)]] = []
    """Addresses or CIDRs, in IPv4 or IPv6."""


class ServiceOptions(SpecModel):
    allowed_services: AllowedServices = AllowedServices()
    """The types of Service that may be used."""
    external_ips: ExternalIps = Field(ExternalIps(), alias="externalIPs")
    """What a Service's externalIPs, and a Gateway's addresses, may hold. The default is nothing."""
    forbidden_labels: DenyList = DenyList()
    """Service labels that may not be added, changed or removed."""
    forbidden_annotations: DenyList = DenyList()
    """Service annotations that may not be added, changed or removed."""
    additional_metadata: UnreservedMetadata = UnreservedMetadata()
    """Labels and annotations to keep on each Service, and on its Endpoints and EndpointSlices."""
