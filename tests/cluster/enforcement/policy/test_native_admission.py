"""A scan's reading of Pod Security and of limit ranges, compared with the API server's own verdicts."""

import pytest

from enforcement.policy.impact.native import NativeAdmission
from tenants.cluster.resources import CLAIMS, LIMIT_RANGES, PODS, SERVICE_ACCOUNTS
from tenants.labels import POD_SECURITY_ENFORCE, name_of
from tenants.spec.tenant import TenantSpec
from tests.support.objects import claim, container, named, pod, unique
from tests.support.platform import race
from tests.support.rules import pod_of
from tests.support.waiting import eventually

SAFE = {
    "runAsNonRoot": True,
    "allowPrivilegeEscalation": False,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}


def disagreements(platform, spec, labels, objects, words):
    """Of the `objects` for a namespace, some must pass, and the others be refused in these words."""
    spec, namespace = TenantSpec.model_validate(spec), platform.admin.create_namespace(unique("n"), labels)
    name, native = name_of(namespace), NativeAdmission(spec, namespace, [])
    for each in spec.limit_ranges.items:
        platform.admin.create(LIMIT_RANGES, named(name, spec=each.native()))
    eventually(lambda: platform.admin.get(SERVICE_ACCOUNTS, "default", name))
    cases = objects(name)
    errors = race([lambda each=each: platform.admin.dry_run(*each) for each in cases])
    assert 0 < errors.count(None) < len(errors)
    assert [each for each in errors if each and not any(word in str(each) for word in words)] == []
    return [
        (obj, error)
        for (kind, obj), error in zip(cases, errors, strict=True)
        if any(native.violations(kind.qualified, obj)) != bool(error)
    ]


def test_our_reading_of_restricted_is_the_api_servers(platform):
    def without(field):
        return {key: value for key, value in SAFE.items() if key != field}

    variants = [
        (SAFE, {}),
        *((without(field), {}) for field in SAFE),
        *(
            (without(field), {"securityContext": {field: SAFE[field]}})
            for field in ("runAsNonRoot", "seccompProfile")
        ),
        *((SAFE, {"securityContext": each}) for each in ({"runAsNonRoot": False}, {"runAsUser": 0})),
        *((SAFE | {"runAsUser": each}, {}) for each in (0, 1000)),
        (without("runAsNonRoot") | {"runAsUser": 1000}, {}),
        *(
            (SAFE | {"capabilities": {"drop": ["ALL"], "add": [each]}}, {})
            for each in ("CHOWN", "NET_BIND_SERVICE")
        ),
        (SAFE | {"seccompProfile": {"type": "Unconfined"}}, {}),
        ({"runAsNonRoot": True}, {"os": {"name": "windows"}}),
        (SAFE, {"hostNetwork": True}),
        (SAFE, {"initContainers": [container("init")]}),
        *(
            (SAFE, {"volumes": [{"name": "v", **each}]})
            for each in (
                {"emptyDir": {}},
                {"image": {"reference": "a"}},
                {"nfs": {"server": "a", "path": "/"}},
            )
        ),
    ]

    def pods(namespace):
        return [(PODS, pod_of(namespace, spec, securityContext=own)) for own, spec in variants]

    spec, labels = {"podSecurity": {"level": "restricted"}}, {POD_SECURITY_ENFORCE: "restricted"}
    assert disagreements(platform, spec, labels, pods, ["violates PodSecurity"]) == []


@pytest.mark.parametrize(
    "item",
    [
        {"type": "Container", "min": {"cpu": "200m"}, "max": {"cpu": "1"}},
        {"type": "Container", "default": {"cpu": "500m"}, "defaultRequest": {"cpu": "100m"}},
        {"type": "Container", "maxLimitRequestRatio": {"cpu": "2"}},
        {"type": "Pod", "min": {"cpu": "200m"}, "max": {"cpu": "1"}},
        {"type": "PersistentVolumeClaim", "min": {"storage": "1Gi"}, "max": {"storage": "2Gi"}},
    ],
)
def test_our_reading_of_a_limit_range_is_the_api_servers(platform, item):
    amounts = [None, *({"cpu": each} for each in ("100m", "500m", "1", "2"))]
    pairs = [(low, high) for index, low in enumerate(amounts) for high in (None, *amounts[max(index, 1) :])]

    def objects(namespace):
        two = [container(name, limits={"cpu": "600m"}) for name in "ab"]
        return [
            *((PODS, pod(namespace, None, *each)) for each in pairs),
            (PODS, named(namespace, spec={"containers": two})),
            (PODS, named(namespace, spec={"containers": two[:1], "initContainers": two[1:]})),
            *((CLAIMS, claim(namespace, size=size)) for size in ("1Mi", "1Gi", "2Gi", "3Gi")),
        ]

    words = ("usage per", "ratio per", "must be less than or equal to cpu limit")
    assert disagreements(platform, {"limitRanges": {"items": [{"limits": [item]}]}}, {}, objects, words) == []
