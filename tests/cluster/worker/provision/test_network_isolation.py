"""The default network policies as the API server stores them, evaluated by Kubernetes' rules for traffic."""

import pytest

from tenants.cluster.resources import HTTP_ROUTES, INGRESSES, NAMESPACES, NETWORK_POLICIES, SERVICES
from tenants.labels import is_managed, labels_of, name_of
from tests.support.network_policies import OUTSIDE, reaches
from tests.support.objects import named, quota, service, unique
from tests.support.platform import eventually_refused, refused
from tests.support.rules import ingress, install_gateway_api
from tests.support.waiting import eventually, settles_at
from worker.desired.isolation import ISOLATION

WEB, DATABASE = {"app": "web"}, {"app": "db", "tier": "data"}


@pytest.fixture(scope="module")
def gas(platform):
    return platform.team(namespaces=1)


@pytest.fixture
def oil(platform):
    return platform.team(namespaces=2)


@pytest.fixture
def callers(platform, oil, gas):
    """Who reaches a pod with these labels, in oil's first namespace."""
    names = {"own": oil.namespaces[1], "other": gas.namespaces[0], "platform": "kube-system"}
    sources = {who: labels_of(platform.admin.get(NAMESPACES, name)) for who, name in names.items()}

    def find(pod, port=80):
        specs = [each["spec"] for each in platform.admin.items(NETWORK_POLICIES, oil.namespaces[0])]
        return {
            who
            for who, source in (sources | {"outside": OUTSIDE}).items()
            if reaches(specs, source, pod, port)
        }

    return find


def closing(selector):
    return {"podSelector": {"matchLabels": selector}, "policyTypes": ["Ingress"]}


def test_other_tenants_are_shut_out_until_the_spec_names_them(oil, gas, callers):
    assert callers(WEB) == {"own", "platform"}
    with refused("is managed by Allotment"):
        oil.owner.remove(NETWORK_POLICIES, named(oil.namespaces[0], ISOLATION))
    oil.save(networkPolicies={"allowedTenants": [gas.name]})
    assert callers(WEB) == {"own", "platform", "other"}
    oil.save(networkPolicies={"allowedTenants": ["*"]})
    assert oil.owner.items(NETWORK_POLICIES, oil.namespaces[0]) == []


def test_outside_traffic_follows_what_is_published(platform, oil, callers):
    install_gateway_api(platform.admin)
    namespace, inside = oil.namespaces[0], {"own", "platform"}
    app = oil.owner.create(SERVICES, service(namespace, "app", selector=WEB, ports=2))
    routed = {"parentRefs": [{"name": "public"}], "rules": [{"backendRefs": [{"name": "app", "port": 80}]}]}
    for kind, obj in (
        (INGRESSES, ingress(namespace, f"{unique('h')}.test")),
        (HTTP_ROUTES, named(namespace, spec=routed)),
    ):
        made = eventually(lambda kind=kind, obj=obj: platform.admin.create(kind, obj))
        settles_at(lambda: callers(WEB), inside | {"outside"})
        assert callers(WEB, 81) == callers(DATABASE) == inside
        platform.admin.remove(kind, made)
        settles_at(lambda: callers(WEB), inside)
    oil.owner.patch(SERVICES, app, {"spec": {"type": "LoadBalancer"}})
    settles_at(lambda: callers(WEB, 81), inside | {"outside"})


def test_what_an_owner_or_the_spec_has_closed_stays_closed(platform, oil, callers):
    namespace, inside = oil.namespaces[0], {"own", "platform"}
    oil.owner.create(SERVICES, service(namespace, kind="NodePort", selector={"app": "db"}))
    settles_at(lambda: callers(DATABASE), inside | {"outside"})
    theirs = oil.owner.create(NETWORK_POLICIES, named(namespace, spec=closing(DATABASE)))
    settles_at(lambda: callers(DATABASE), set())
    oil.wait_until_ready()
    assert (callers(WEB), callers({"app": "db"})) == (inside, inside | {"outside"})

    oil.save(networkPolicies={"items": [closing(WEB)]})
    assert (callers(WEB), callers(DATABASE), callers({})) == (set(), set(), inside)
    oil.save(networkPolicies=None)
    oil.owner.remove(NETWORK_POLICIES, theirs)
    settles_at(lambda: callers(DATABASE), inside | {"outside"})
    settles_at(lambda: len(platform.admin.items(NETWORK_POLICIES, namespace)), 2)


def test_a_limit_on_network_policies_does_not_keep_the_defaults_out(platform):
    key = "count/networkpolicies.networking.k8s.io"
    team = platform.team({"resourceQuotas": quota({key: 0})["resourceQuotas"] | {"scope": "Namespace"}}, 1)
    namespace = team.namespaces[0]
    team.owner.create(SERVICES, service(namespace, kind="NodePort", selector=WEB))
    settles_at(
        lambda: [is_managed(each) for each in team.owner.items(NETWORK_POLICIES, namespace)], [True] * 2
    )
    eventually_refused(
        "exceeded quota", lambda: team.owner.dry_run(NETWORK_POLICIES, named(namespace, spec={}))
    )


def test_a_namespace_with_more_policies_than_isolation_supports_says_so(oil, callers):
    namespace = oil.namespaces[0]
    for number in range(6):
        oil.owner.create(
            NETWORK_POLICIES, named(namespace, spec=closing({f"a{number}": "x", f"b{number}": "x"}))
        )
    eventually(lambda: f"namespace {namespace} has too many network policies" in oil.status()["notices"][0])
    assert "other" not in callers({})
    for each in oil.owner.items(NETWORK_POLICIES, namespace):
        if not name_of(each).startswith("allotment."):
            oil.owner.remove(NETWORK_POLICIES, each)
    settles_at(lambda: (oil.status()["notices"], callers({})), ([], {"own", "platform"}))
