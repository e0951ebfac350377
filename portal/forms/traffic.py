"""Network policies as rows of allowed traffic. Policies add up, so rows can be merged into one."""

import re
from typing import Any

from django import forms

from portal.forms.fields import Column, Row, RowsField, YamlField, split_words
from tenants.labels import TENANT
from tenants.spec.base import STORED
from tenants.spec.errors import InvalidError, validate
from tenants.spec.merging import Spec
from tenants.spec.network_policies import NetworkPolicy

_DIRECTIONS = {"In from": ("Ingress", "from"), "Out to": ("Egress", "to")}
_LABELS = {"Tenant": TENANT, "Namespace": "kubernetes.io/metadata.name"}
_UNNAMED = ("Nothing", "Same namespace", "Anywhere")
_PORT = re.compile(r"(?:(?P<first>\d{1,9})(?:-(?P<last>\d{1,9}))?|(?P<name>[^/]*))(?:/(?P<protocol>.*))?")


def _peer(kind: str, name: str) -> Spec:
    if kind in _LABELS:
        return {"namespaceSelector": {"matchLabels": {_LABELS[kind]: name}}}
    return {"ipBlock": {"cidr": name}} if kind == "Addresses" else {"podSelector": {}}


def _peer_cells(peer: Spec) -> Row | None:
    labels = peer.get("namespaceSelector", {}).get("matchLabels", {})
    name = peer.get("ipBlock", {}).get("cidr") or next(iter(labels.values()), "")
    kinds = (*_LABELS, "Addresses") if name else ("Same namespace",)
    return next(({"peer": kind, "name": name} for kind in kinds if _peer(kind, name) == peer), None)


def _port(text: str) -> Spec:
    found = _PORT.fullmatch(text)
    assert found is not None
    parts = {
        "protocol": found["protocol"] and found["protocol"].upper(),
        "port": int(found["first"]) if found["first"] else found["name"] or None,
        "endPort": int(found["last"]) if found["last"] else None,
    }
    return {key: part for key, part in parts.items() if part is not None}


def _port_text(port: Spec) -> str:
    numbers = "-".join(str(port[key]) for key in ("port", "endPort") if key in port)
    protocol = port.get("protocol", "TCP")
    return numbers if numbers and protocol == "TCP" else f"{numbers}/{protocol}"


def _rows(policy: Spec) -> list[Row]:
    """The policy as rows. Empty if rows cannot express all of it."""
    isolated, rows = NetworkPolicy.model_validate(policy, context=STORED).native()["policyTypes"], []
    for direction, (kind, side) in _DIRECTIONS.items():
        rules = policy.get(kind.lower(), ())
        if kind in isolated and not rules:
            rows.append({"direction": direction, "peer": "Nothing", "name": "", "ports": ""})
        for rule in rules:
            ports = ", ".join(map(_port_text, rule.get("ports", ())))
            for cells in map(_peer_cells, rule[side]) if rule.get(side) else [{"peer": "Anywhere"}]:
                if cells is None or kind not in isolated:
                    return []
                rows.append({"direction": direction, "name": "", "ports": ports} | cells)
    return [] if policy.get("podSelector") else rows


class TrafficField(RowsField):
    def __init__(self, **options: Any) -> None:
        super().__init__(
            Column("direction", "Direction", choices=tuple(_DIRECTIONS)),
            Column(
                "peer", "Peer", choices=("", "Same namespace", *_LABELS, "Addresses", "Anywhere", "Nothing")
            ),
            Column("name", "Name or CIDR", placeholder="ingress-nginx, or 10.0.0.0/8"),
            Column("ports", "Ports", placeholder="All, or 443, 53/UDP"),
            **options,
        )

    def from_spec(self, items: Any) -> list[Row]:
        return [row for policy in items or () for row in _rows(policy)]

    def _check(self, row: Row) -> None:
        if row["direction"] not in _DIRECTIONS or row["peer"] not in (*_UNNAMED, *_LABELS, "Addresses"):
            raise forms.ValidationError("Choose a direction and a peer in each row.")
        if (row["peer"] in _UNNAMED) == bool(row["name"]):
            raise forms.ValidationError(
                f"{row['peer']} {'takes no' if row['name'] else 'needs a'} name or CIDR."
            )
        if row["peer"] == "Nothing" and row["ports"]:
            raise forms.ValidationError("Leave the ports empty when the peer is Nothing.")

    def clean(self, value: list[Row]) -> list[Spec]:
        policy: Spec = {"podSelector": {}, "policyTypes": []}
        for row in value:
            self._check(row)
            kind, side = _DIRECTIONS[row["direction"]]
            policy["policyTypes"] = sorted({*policy["policyTypes"], kind}, reverse=True)
            if row["peer"] != "Nothing":
                peers = [] if row["peer"] == "Anywhere" else [_peer(row["peer"], row["name"])]
                rule = {side: peers, "ports": list(map(_port, split_words(row["ports"])))}
                policy.setdefault(kind.lower(), []).append({key: part for key, part in rule.items() if part})
        try:
            # A plan's variables are checked later, with the whole spec.
            validate(NetworkPolicy, policy, stored=any("$(" in row["name"] for row in value))
        except InvalidError as error:
            raise forms.ValidationError([each.message for each in error.errors]) from None
        return [policy] if value else []


class OtherPoliciesField(YamlField):
    """The policies that `TrafficField` cannot show."""

    def from_spec(self, value: Any) -> str:
        return super().from_spec([policy for policy in value or () if not _rows(policy)])

    def clean(self, value: str) -> list[Spec]:
        policies = super().clean(value) or []
        if not isinstance(policies, list):
            raise forms.ValidationError("Write a list, with a dash before each policy.")
        return policies
