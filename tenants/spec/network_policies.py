"""NetworkPolicy specs, checked as the API server checks them."""

import ipaddress
import re
from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field, PlainValidator, WithJsonSchema

from tenants.spec.base import InvalidField, SpecModel, on_save
from tenants.spec.common import LabelSelector
from tenants.spec.scalars import check_dns_label

ALL_TENANTS = "*"

_PORT_NAME = re.compile(r"(?=.*[a-z])[a-z0-9]+(-[a-z0-9]+)*")


def _check_port(port: object) -> int | str:
    if type(port) is int and 1 <= port <= 65535:
        return port
    if isinstance(port, str) and len(port) <= 15 and _PORT_NAME.fullmatch(port):
        return port
    raise ValueError("must be a number from 1 to 65535, without quotes, or the name of a port")


def _check_cidr(text: str) -> str:
    try:
        ipaddress.ip_network(text, strict=False)
    except ValueError:
        pass
    else:
        if text.partition("/")[2].isdigit():
            return text
    raise ValueError("must be a CIDR, such as 10.0.0.0/8 or 2001:db8::/32")


TenantOrAll = Annotated[str, on_save(lambda name: name == ALL_TENANTS or check_dns_label(name))]
Cidr = Annotated[str, AfterValidator(_check_cidr)]
PortOrName = Annotated[
    int | str, PlainValidator(_check_port), WithJsonSchema({"x-kubernetes-int-or-string": True})
]


class Port(SpecModel):
    protocol: Literal["TCP", "UDP", "SCTP"] = "TCP"
    """The protocol. The default is TCP."""
    port: PortOrName | None = None
    """The port's number or name. The default is every port."""
    end_port: int | None = Field(None, ge=1, le=65535)
    """The last port of a range that starts at `port`."""

    def invalid_fields(self) -> Iterator[InvalidField]:
        if self.end_port and not (isinstance(self.port, int) and self.port <= self.end_port):
            yield InvalidField(("endPort",), self.end_port, "needs a numbered port that is not above it")


class IpBlock(SpecModel):
    cidr: Cidr
    """The addresses to allow."""
    excepted: list[Cidr] = Field([], alias="except")
    """Ranges inside the CIDR to leave out."""

    def invalid_fields(self) -> Iterator[InvalidField]:
        whole = ipaddress.ip_network(self.cidr, strict=False)
        for index, text in enumerate(self.excepted):
            part = ipaddress.ip_network(text, strict=False)
            if part.network_address not in whole or part.prefixlen <= whole.prefixlen:
                yield InvalidField(("except", index), text, f"must be a smaller range inside {self.cidr}")


class Peer(SpecModel):
    pod_selector: LabelSelector | None = None
    """Pods, in the policy's namespace unless namespaceSelector is set."""
    namespace_selector: LabelSelector | None = None
    """The namespaces whose pods match."""
    ip_block: IpBlock | None = None
    """A range of IP addresses, in place of the selectors."""

    def invalid_fields(self) -> Iterator[InvalidField]:
        selects = self.pod_selector is not None or self.namespace_selector is not None
        if selects == (self.ip_block is not None):
            yield InvalidField((), self.as_written(), "must have either ipBlock or selectors")


class IngressRule(SpecModel):
    sources: list[Peer] = Field([], alias="from")
    """Where traffic may come from. The default is anywhere."""
    ports: list[Port] = []
    """The ports that the traffic may reach. The default is all."""


class EgressRule(SpecModel):
    to: list[Peer] = []
    """Where traffic may go. The default is anywhere."""
    ports: list[Port] = []
    """The ports that the traffic may reach. The default is all."""


class NetworkPolicy(SpecModel):
    pod_selector: LabelSelector = LabelSelector()
    """The pods that the policy isolates. The default is all."""
    policy_types: list[Literal["Ingress", "Egress"]] = Field([], max_length=2)
    """The directions in which the policy isolates its pods."""
    ingress: list[IngressRule] = []
    """Traffic to allow in."""
    egress: list[EgressRule] = []
    """Traffic to allow out."""

    @property
    def isolates_ingress(self) -> bool:
        return "Ingress" in self.policy_types or not self.policy_types

    def native(self) -> dict[str, Any]:
        """As the API server stores it, with its defaults."""
        spec = self.model_dump(mode="json", by_alias=True, exclude_defaults=True)
        spec.setdefault("podSelector", {})
        for rule in spec.get("ingress", []) + spec.get("egress", []):
            for port in rule.get("ports", []):
                port.setdefault("protocol", "TCP")
        spec.setdefault("policyTypes", ["Ingress", "Egress"] if self.egress else ["Ingress"])
        return spec


class NetworkPolicies(SpecModel):
    allowed_tenants: list[TenantOrAll] = []
    """Other tenants whose pods may connect to this one's. The default is none, and "*" is all."""
    items: list[NetworkPolicy] = []
    """NetworkPolicy specs for each namespace. A pod that one of them isolates gets only what they allow."""

    @property
    def decide_for_every_pod(self) -> bool:
        selectors = (each.pod_selector for each in self.items if each.isolates_ingress)
        return any(not (each.match_labels or each.match_expressions) for each in selectors)

    @property
    def isolates_by_default(self) -> bool:
        return ALL_TENANTS not in self.allowed_tenants and not self.decide_for_every_pod
