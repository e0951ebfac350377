import re
from copy import deepcopy

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from enforcement.policy.engine import RULES
from enforcement.policy.rules.base import Case, ClassFacts, NodeFacts
from enforcement.policy.rules.registries import locate
from tenants.labels import MANAGED_KEYS
from tests.support.objects import claim, container, pod, service, tenant
from tests.support.rules import EVERY_RULE, gateway, ingress, marked, pod_of
from tests.support.sandbox import ROOT

INGRESSES, CLAIMS = "ingresses.networking.k8s.io", "persistentvolumeclaims"
GATEWAYS = "gateways.gateway.networking.k8s.io"
DIGEST = "@sha256:" + "a" * 64


class Facts:
    def class_named(self, kind, name):
        known = {"gold": ({"tier": "shared"}, False), "cluster-default": ({}, True)}
        return ClassFacts(name, *known[name]) if name in known else None

    def tenant_of_volume(self, name):
        return name.partition("-")[0] or None

    def node(self, name):
        def tainted(key, value="oil", effect="NoSchedule"):
            return NodeFacts({}, [{"key": key, "value": value, "effect": effect}], ["example.com/gpu"])

        return {
            "plain": NodeFacts({}, (), ()),
            "ssd": NodeFacts({"ssd": ""}, (), ()),
            "oil": tainted("pool"),
            "gas": tainted("pool", "gas"),
            "evicting": tainted("pool", effect="NoExecute"),
            "shy": tainted("pool", "gas", "PreferNoSchedule"),
            "busy": tainted("node.kubernetes.io/memory-pressure"),
            "gpu": tainted("example.com/gpu"),
            "kept": tainted("example.com/kept"),
        }.get(name)


def case(ours, resource, obj, old=None, namespace="ns"):
    return Case("oil", ours.spec, Facts(), resource, namespace, obj, old)


def messages(spec, resource, obj, old=None):
    ours = tenant(spec)
    return [each.message for each in ours.engine.violations(case(ours, resource, obj, old))]


@pytest.mark.parametrize(
    ("image", "place"),
    [
        ("nginx", ("docker.io", "library/nginx")),
        ("nginx:1.27", ("docker.io", "library/nginx")),
        ("acme/app" + DIGEST, ("docker.io", "acme/app")),
        ("index.docker.io/nginx", ("docker.io", "library/nginx")),
        ("ghcr.io", ("docker.io", "library/ghcr.io")),
        ("ghcr.io:5000", ("docker.io", "library/ghcr.io")),
        ("localhost/app", ("localhost", "app")),
        ("host:5000/a/b:1" + DIGEST, ("host:5000", "a/b")),
        ("GHCR.io/app", ("ghcr.io", "app")),
        ("Registry/app", ("registry", "app")),
        ("[::1]:5000/app:1", ("[::1]:5000", "app")),
    ],
)
def test_an_image_is_read_as_runtimes_read_it(image, place):
    assert locate(image) == place


def _tolerating(**toleration):
    return pod(tolerations=[toleration])


def _binding(node):
    return {"metadata": {"name": "p"}, "target": {"name": node}}


def _with_image(image):
    return pod_of(image=image)


REGISTRY_PATH = {"containerRegistries": {"allowed": ["ghcr.io/acme"]}}
TAINT = {"scheduling": {"tolerations": [{"key": "pool", "value": "oil", "effect": "NoSchedule"}]}}
FOR_GPUS = {"key": "example.com/gpu", "operator": "Exists", "effect": "NoSchedule"}
HOSTS = {"ingressOptions": {"allowedHostnames": {"allowed": ["*.oil.test"]}}}
ADDRESSES = {"serviceOptions": {"externalIPs": {"allowed": ["192.0.2.0/24", "2001:db8::/32"]}}}
BY_LABEL = {"storageClasses": {"matchLabels": {"tier": "shared"}}}
# A spec, a kind, a refused object, its allowed twin, and the reason.
TWINS = [
    (REGISTRY_PATH, "pods", _with_image("ghcr.io/acme-evil/a"), _with_image("ghcr.io/acme/a"), "not allowed"),
    (REGISTRY_PATH, "pods", _with_image("ghcr.io/acme/../b"), _with_image("ghcr.io/acme:1"), "not allowed"),
    (
        REGISTRY_PATH,
        "pods",
        pod_of(spec={"volumes": [{"name": "v", "image": {"reference": "data"}}]}, image="ghcr.io/acme/a"),
        pod_of(
            spec={"volumes": [{"name": "v", "image": {"reference": "ghcr.io/acme/data"}}]},
            image="ghcr.io/acme/a",
        ),
        'volume v: the image "data" on docker.io',
    ),
    (
        {"podSecurity": {"requireNonRoot": True}},
        "pods",
        pod_of(spec={"securityContext": {"runAsUser": 1}}, securityContext={"runAsUser": 0}),
        pod_of(spec={"securityContext": {"runAsUser": 0}}, securityContext={"runAsUser": 1}),
        "it may run as root",
    ),
    (
        TAINT,
        "pods",
        _tolerating(key="pool", operator="Exists", effect="NoSchedule"),
        _tolerating(key="pool", value="oil", effect="NoSchedule"),
        "the toleration pool:NoSchedule is not allowed",
    ),
    (
        TAINT,
        "pods",
        _tolerating(operator="Exists"),
        _tolerating(key="node.kubernetes.io/not-ready", operator="Exists"),
        "the toleration *:* is not allowed",
    ),
    (
        TAINT,
        "pods",
        pod(limits={"example.com/gpu": "0"}, tolerations=[FOR_GPUS]),
        pod(limits={"example.com/gpu": "1"}, tolerations=[FOR_GPUS]),
        "the toleration example.com/gpu:NoSchedule is not allowed",
    ),
    (
        {"serviceOptions": {"forbiddenLabels": {"denied": ["internal"]}}},
        "services",
        marked(service(), annotations={MANAGED_KEYS: '{"labels": ["internal"]}'}),
        marked(service(), annotations={MANAGED_KEYS: '{"labels": ["other"]}'}),
        "cannot name the forbidden label internal",
    ),
    (HOSTS, INGRESSES, ingress(host="a.b.oil.test"), ingress(host="b.oil.test"), '"a.b.oil.test" is not'),
    (HOSTS, INGRESSES, ingress(host="oil.test"), ingress(host="b.oil.test"), '"oil.test" is not allowed'),
    (
        ADDRESSES,
        "services",
        service(externalIPs=["192.0.2.010"]),
        service(externalIPs=["192.0.2.10", "2001:DB8::1"]),
        '"192.0.2.010" is not allowed',
    ),
    (BY_LABEL, CLAIMS, claim(storageClassName="tin"), claim(storageClassName="gold"), '"tin" is not allowed'),
    ({}, CLAIMS, claim(volumeName="gas-1"), claim(volumeName="oil-1"), "used by another tenant"),
    *(
        (spec, "bindings", _binding(bad), _binding(twin), f'"{bad}" is not allowed, since it {cause}')
        for spec, bad, twin, cause in [
            ({"scheduling": {"nodeLabels": {"present": ["ssd"]}}}, "plain", "ssd", "lacks the label ssd"),
            ({"scheduling": {"nodeLabels": {"absent": ["ssd"]}}}, "ssd", "gas", "has the label ssd"),
            (TAINT, "gas", "oil", "has the taint pool=gas:NoSchedule"),
            (TAINT, "evicting", "shy", "has the taint pool=oil:NoExecute"),
            (TAINT, "kept", "gpu", "has the taint example.com/kept=oil:NoSchedule"),
            (TAINT, "unborn", "busy", "does not exist"),
        ]
    ),
]


@pytest.mark.parametrize(("spec", "resource", "bad", "twin", "reason"), TWINS)
def test_a_rule_refuses_with_its_reason_and_only_what_is_new(spec, resource, bad, twin, reason):
    (message,) = messages(spec, resource, bad)
    assert reason in message
    assert messages(spec, resource, twin) == []
    assert messages(spec, resource, bad, old=twin) == [message]
    assert messages(spec, resource, marked(bad, labels={"a": "b"}), old=bad) == []


def test_the_spec_for_these_tests_sets_every_rule():
    spec = tenant(EVERY_RULE).spec
    assert all(rule.is_set(spec) and (not rule.default or rule.default.is_set(spec)) for rule in RULES)


def _some(**choices):
    return st.fixed_dictionaries({}, optional={key: st.sampled_from(each) for key, each in choices.items()})


_CLASSES = ["gold", "tin", "cluster-default"]
_TERMS = [{"matchExpressions": [{"key": key, "operator": "Exists"}]} for key in ("ssd", "gpu")]
_POD_SPECS = _some(
    priorityClassName=_CLASSES,
    runtimeClassName=_CLASSES,
    nodeSelector=[{}, {"pool": "gas"}, {"zone": "a"}],
    schedulerName=["default-scheduler", "other"],
    tolerations=[[], [{"key": "pool", "value": "oil", "effect": "NoSchedule"}], [{"operator": "Exists"}]],
    affinity=[
        {},
        {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": _TERMS}}},
    ],
    topologySpreadConstraints=[[], [{"topologyKey": "rack"}]],
    initContainers=[[container("init", image="nginx")]],
)
_BARE = st.one_of(
    st.tuples(st.just("pods"), _POD_SPECS.map(lambda spec: pod(name="p", **spec))),
    st.tuples(st.just(CLAIMS), _some(storageClassName=_CLASSES).map(lambda spec: claim(name="c", **spec))),
    st.tuples(st.just("services"), st.sampled_from([service(), service(kind="NodePort")])),
    st.tuples(st.just("endpoints"), st.just({"metadata": {"name": "e"}})),
    st.tuples(st.just(INGRESSES), _some(ingressClassName=_CLASSES).map(lambda s: ingress(name="i", **s))),
    st.tuples(st.just(GATEWAYS), st.just(gateway())),
)
_METADATA = _some(
    labels=[{}, {"app": "a"}, {"cost": "other"}, {"cost": "4711"}],
    annotations=[{MANAGED_KEYS: "[not ours"}, {"kubernetes.io/ingress.class": "tin"}],
)
OBJECTS = st.builds(lambda bare, parts: (bare[0], marked(bare[1], **parts)), _BARE, _METADATA)
STRICT = tenant(EVERY_RULE)


@given(OBJECTS)
def test_filling_twice_is_filling_once_and_leaves_its_input_alone(given):
    resource, obj = given
    before = deepcopy(obj)
    once = STRICT.engine.filled(case(STRICT, resource, obj))
    assert STRICT.engine.filled(case(STRICT, resource, once)) == once
    assert obj == before


@given(OBJECTS)
def test_an_object_from_before_the_rules_can_be_updated_and_keeps_its_spec(given):
    resource, old = given
    update = marked(old, finalizers=[])
    filled = STRICT.engine.filled(case(STRICT, resource, update, old))
    assert STRICT.engine.violations(case(STRICT, resource, filled, old)) == []
    if resource != GATEWAYS:  # its class is required, and may change
        assert filled.get("spec") == old.get("spec")


def _offenders():
    bad_container = container(
        imagePullPolicy="IfNotPresent", securityContext={"capabilities": {"add": ["NET_ADMIN"]}}
    )
    bad_pod = pod(
        containers=[bad_container | {"image": "nginx"}],
        priorityClassName="gold",
        runtimeClassName="gold",
        nodeSelector={"pool": "gas"},
        nodeName="node-1",
        schedulerName="other",
        tolerations=[{"key": "gpu", "operator": "Exists"}],
    )
    exposed = service(kind="NodePort", externalIPs=["10.0.0.1"])
    yield "pods", marked(bad_pod, labels={"cost-centre": "other"})
    yield CLAIMS, claim(storageClassName="tin", volumeName="gas-data")
    yield "services", marked(exposed, annotations={"service.beta.kubernetes.io/lb-type": "nlb"})
    yield (
        INGRESSES,
        ingress(host="bank.example.com", ingressClassName="public", tls=[{"hosts": ["*.oil.example.com"]}]),
    )
    yield GATEWAYS, gateway(gatewayClassName="public")


def _examples(page):
    return re.findall(r"```yaml\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


@pytest.mark.parametrize("example", _examples("rules.md") + _examples("tenants.md"))
def test_the_manuals_examples_are_valid_and_quote_real_refusals(example):
    spec = yaml.safe_load(example)
    said = {message for resource, obj in _offenders() for message in messages(spec, resource, obj)}
    assert set(re.findall(r"^# (.*)", example, re.MULTILINE)) <= said
