"""The default network policies."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenants.cluster.resources import HTTP_ROUTES, INGRESSES, NETWORK_POLICIES, SERVICES
from tenants.labels import TENANT
from tests.support.network_policies import OUTSIDE, reaches, selects
from tests.support.objects import named, tenant
from tests.support.rules import ingress
from worker.desired.isolation import ISOLATION, MOST_PUBLISHED, MOST_SELECTORS, isolation
from worker.desired.traffic import traffic_of

OWN, OTHER, PLATFORM = {TENANT: "oil"}, {TENANT: "gas"}, {}

keys, values = st.sampled_from("abc"), st.sampled_from("xyz")
labels = st.dictionaries(keys, values)
expressions = st.one_of(
    st.fixed_dictionaries({"key": keys, "operator": st.sampled_from(["Exists", "DoesNotExist"])}),
    st.fixed_dictionaries(
        {
            "key": keys,
            "operator": st.sampled_from(["In", "NotIn"]),
            "values": st.lists(values, min_size=1, max_size=2),
        }
    ),
)
selectors = st.fixed_dictionaries(
    {"matchLabels": labels, "matchExpressions": st.lists(expressions, max_size=2)}
)


def closing(selector, direction="Ingress"):
    return {"podSelector": selector, "policyTypes": [direction]}


def policy(spec):
    return traffic_of(NETWORK_POLICIES, named("ns", spec=spec))


def service(selector, kind="ClusterIP", name="app", **spec):
    ports = [
        {"name": "web", "port": 80, "targetPort": 8080, "protocol": "TCP"},
        {"name": "admin", "port": 81, "targetPort": "admin", "protocol": "TCP"},
    ]
    return traffic_of(
        SERVICES, named("ns", name, spec={"type": kind, "selector": selector, "ports": ports, **spec})
    )


def defaults(*traffic, **options):
    return list(isolation(tenant({"networkPolicies": options}), traffic).policies.values())


@given(
    st.lists(selectors, max_size=3),
    st.lists(selectors, max_size=1),
    labels.filter(bool),
    st.lists(labels, min_size=8),
)
def test_it_shuts_out_other_tenants_and_opens_nothing_that_another_policy_closed(
    owners, admins, exposed, pods
):
    closed = list(map(closing, owners + admins))
    traffic = [*(policy(closing(each)) for each in owners), service(exposed, "LoadBalancer")]
    specs = closed + defaults(*traffic, items=list(map(closing, admins)))
    for pod in pods:
        is_open = reaches(closed, OTHER, pod)
        assert not reaches(specs, OTHER, pod)
        assert reaches(specs, OWN, pod) == reaches(specs, PLATFORM, pod) == is_open
        assert reaches(specs, OUTSIDE, pod, 8080) == (is_open and selects({"matchLabels": exposed}, pod))
        assert not reaches(specs, OUTSIDE, pod, 9090)


def _route(parent="Gateway", **backend):
    spec = {
        "parentRefs": [{"kind": parent}],
        "rules": [{"backendRefs": [{"name": "app", "port": 81} | backend]}],
    }
    return traffic_of(HTTP_ROUTES, named("ns", spec=spec))


APP = {"app": "web"}
BY_NAME = {"defaultBackend": {"service": {"name": "app", "port": {"name": "admin"}}}}


@pytest.mark.parametrize(
    ("traffic", "ports"),
    [
        ([service(APP)], []),
        ([service(APP, "NodePort")], [8080, "admin"]),
        ([service(APP, externalIPs=["192.0.2.1"])], [8080, "admin"]),
        ([service({}, "LoadBalancer")], []),
        ([service(APP), traffic_of(INGRESSES, ingress())], [8080]),
        ([service(APP), traffic_of(INGRESSES, named("ns", spec=BY_NAME))], ["admin"]),
        ([service(APP, name="other"), traffic_of(INGRESSES, ingress())], []),
        ([service(APP), _route()], ["admin"]),
        ([service(APP), _route(namespace="elsewhere")], []),
        ([service(APP), _route(parent="Service")], []),
    ],
)
def test_outside_traffic_reaches_only_what_is_published(traffic, ports):
    specs = defaults(*traffic)
    assert [each for each in (8080, "admin", 80) if reaches(specs, OUTSIDE, APP, each)] == ports


def test_the_spec_names_who_else_is_let_in():
    specs = defaults(allowedTenants=["gas"])
    assert (reaches(specs, OTHER, {}), reaches(specs, {TENANT: "coal"}, {})) == (True, False)
    assert defaults(allowedTenants=["*"]) == defaults(items=[closing({})]) == []


def test_a_policy_on_outgoing_traffic_changes_nothing():
    assert defaults(policy(closing({}, "Egress"))) == defaults(items=[closing({}, "Egress")]) == defaults()


def test_a_pod_stays_isolated_once_its_owners_policy_is_gone():
    assert not reaches(defaults(policy(closing({"matchLabels": APP}))), OTHER, APP)


def test_a_dozen_charts_with_policies_of_their_own_fit():
    def chart(name):
        own = {f"app.kubernetes.io/{key}": name for key in ("name", "instance", "component")}
        return policy(closing({"matchLabels": own}))

    assert isolation(tenant(), [chart(f"c{number}") for number in range(12)]).is_complete


@pytest.mark.parametrize(
    "traffic",
    [
        [policy(closing({"matchLabels": {f"a{n}": "x", f"b{n}": "x"}})) for n in range(40)],
        [policy(closing({"matchLabels": {"a0": "x", "b0": f"x{n or ''}"}})) for n in range(2000)],
        [
            policy(closing({"matchLabels": {"a0": "x"}})),
            *(service({"n": str(n)}, "NodePort", f"s{n}") for n in range(2000)),
        ],
    ],
    ids=["selectors", "values", "services"],
)
def test_past_a_limit_it_allows_less_and_says_so(traffic):
    policies, is_complete = isolation(tenant(), traffic)
    assert not is_complete
    assert ISOLATION in policies
    assert len(policies) <= MOST_SELECTORS + MOST_PUBLISHED + 1
    assert not reaches(list(policies.values()), OWN, {"a0": "x", "b0": "x"})
