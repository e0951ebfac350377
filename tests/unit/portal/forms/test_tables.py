"""A spec keeps its meaning round_trip a round trip to a form's rows and back."""

import pytest

from portal.forms.tables import BindingsField, CapsField, LimitRangesField, ScopedQuotasField
from portal.forms.traffic import OtherPoliciesField, TrafficField
from tests.support.objects import user

HIGH = {"scopeName": "PriorityClass", "operator": "In", "values": ["high", "top"]}
NOT_LOW = {"scopeName": "PriorityClass", "operator": "NotIn", "values": ["low"]}
NO_CLASS = {"scopeName": "PriorityClass", "operator": "DoesNotExist"}
FROM_OIL = {"from": [{"namespaceSelector": {"matchLabels": {"allotment.dev/tenant": "oil"}}}]}
PORTS = [{"port": 53, "protocol": "UDP"}, {"port": 80, "endPort": 90}, {"port": "a-b"}, {"protocol": "SCTP"}]


def policy(*types, **rules):
    return {"podSelector": {}, "policyTypes": list(types), **rules}


def round_trip(kind, value):
    field = kind(noun="row")
    return field.clean(field.from_spec(value))


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        (CapsField, {"a": {"hard": {"pods": "1", "cpu": "2"}}, "b": {"hard": {"pods": "3"}}}),
        (
            BindingsField,
            [{"clusterRoleName": "view", "subjects": [user("a"), {"kind": "Team", "name": "b"}]}],
        ),
        (
            LimitRangesField,
            [
                {
                    "limits": [
                        {"type": "Container", "min": {"cpu": "1m"}, "max": {"cpu": "2", "memory": "1Gi"}},
                        {"type": "Pod", "maxLimitRequestRatio": {"cpu": "4"}},
                    ]
                },
                {"limits": [{"type": "Container", "max": {"cpu": "1"}}]},
            ],
        ),
        (
            ScopedQuotasField,
            [
                {"hard": {"pods": "1", "cpu": "1"}, "scopes": ["NotBestEffort", "Terminating"]},
                {"hard": {"pods": "2"}, "scopeSelector": {"matchExpressions": [HIGH, NOT_LOW]}},
                {"hard": {"pods": "3"}, "scopeSelector": {"matchExpressions": [NO_CLASS]}},
                {"hard": {"pods": "4"}},
                {"hard": {"pods": "5"}},
            ],
        ),
        (TrafficField, [policy("Ingress", "Egress")]),
        (TrafficField, [policy("Ingress", ingress=[FROM_OIL, {"from": [{"podSelector": {}}]}, {}])]),
        (TrafficField, [policy("Egress", egress=[{"to": [{"ipBlock": {"cidr": "::/0"}}], "ports": PORTS}])]),
    ],
)
def test_a_spec_comes_back_from_its_rows(kind, value):
    assert round_trip(kind, value) == value


def test_a_service_accounts_short_name_is_spelt_out():
    short = {"kind": "ServiceAccount", "name": "bot", "namespace": "ci"}
    (binding,) = round_trip(BindingsField, [{"clusterRoleName": "edit", "subjects": [short]}])
    assert binding["subjects"] == [{"kind": "ServiceAccount", "name": "system:serviceaccount:ci:bot"}]


def test_policies_are_merged_with_the_directions_that_kubernetes_assumes():
    merged = round_trip(TrafficField, [{"egress": [{}]}, {"ingress": [FROM_OIL]}])
    assert merged == [policy("Ingress", "Egress", ingress=[FROM_OIL], egress=[{}])]


@pytest.mark.parametrize(
    "narrower",
    [
        {"podSelector": {"matchLabels": {"app": "db"}}},
        {"ingress": [{"from": [{"podSelector": {"matchLabels": {"app": "web"}}}]}]},
        {"ingress": [{"from": [FROM_OIL["from"][0] | {"podSelector": {"matchLabels": {"a": "b"}}}]}]},
        {"ingress": [{"from": [{"namespaceSelector": {}}]}]},
        {"ingress": [{"from": [{"ipBlock": {"cidr": "10.0.0.0/8", "except": ["10.1.0.0/16"]}}]}]},
        {"policyTypes": ["Ingress"], "egress": [{}]},
    ],
)
def test_a_policy_that_rows_cannot_express_stays_whole_in_yaml(narrower):
    both, yaml = [narrower, policy("Ingress")], OtherPoliciesField(example="")
    assert round_trip(TrafficField, both) == [policy("Ingress")]
    assert yaml.clean(yaml.from_spec(both)) == [narrower]
