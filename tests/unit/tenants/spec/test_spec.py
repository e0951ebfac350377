import pytest
from hypothesis import given
from hypothesis import strategies as st

from tenants.manifests.warnings import advise
from tenants.spec.errors import InvalidError, validate
from tenants.spec.schema import structural_schema
from tenants.spec.tenant import TenantSpec
from tests.support.objects import quota, user

HARD = "spec.resourceQuotas.items[0].hard"


def errors_in(spec):
    with pytest.raises(InvalidError) as caught:
        validate(TenantSpec, spec, "spec")
    return [str(each) for each in caught.value.errors]


def options(**fields):
    return {"namespaceOptions": fields}


def limit_range(**item):
    return {"limitRanges": {"items": [{"limits": [item]}]}}


def ingress(**rule):
    return {"networkPolicies": {"items": [{"ingress": [rule]}]}}


@pytest.mark.parametrize(
    ("bad", "good", "error"),
    [
        ({"owner": []}, {"owners": []}, "spec.owner: Unknown field; did you mean owners?"),
        ({"force_tenant_prefix": True}, {"forceTenantPrefix": True}, "did you mean forceTenantPrefix?"),
        ({"owners": [{"kind": "User"}]}, {"owners": [user("a")]}, "spec.owners[0].name: Required value"),
        ({"owners": [user("a ")]}, {"owners": [user("a b")]}, "must not start or end with a space"),
        (
            {"cordoned": "yes"},
            {"cordoned": None},
            'spec.cordoned: Invalid value: "yes": must be true or false',
        ),
        (options(quota=-1), options(quota=0), "quota: Invalid value: -1: must be greater than or equal to 0"),
        (
            options(forbiddenLabels={"deniedRegex": "(?=a)"}),
            options(forbiddenLabels={"deniedRegex": r"\pL"}),
            "not an RE2",
        ),
        (
            options(additionalMetadata={"labels": {"a": 1}}),
            options(additionalMetadata={"labels": {"a": "1"}}),
            "put it in quotes",
        ),
        (options(additionalMetadata={"labels": {"allotment.dev/tenant": "x"}}), options(), "is reserved"),
        (
            quota({"Pods": 1}),
            quota({"pods": 1}),
            f'{HARD}[Pods]: Invalid value: "Pods": is not a quota key; did you mean pods?',
        ),
        (quota({"pods": "100Gi"}), quota({"pods": "1k"}), "must be a whole number, since it counts objects"),
        (quota({"count/jobs.batch": 1.5}), quota({"cpu": 1.5}), "must be a whole number"),
        (quota({"namespaces": 1}), options(quota=1), "set namespaceOptions.quota instead"),
        (quota({"memory": "8Ei"}), quota({"memory": "7Ei"}), "must be less than 8Ei"),
        (quota({"pods": True}), quota({"pods": 1.0}), "must be a quantity"),
        (
            quota({"cpu": 1}, scopes=["BestEffort"]),
            quota({"cpu": 1}, scopes=["NotBestEffort"]),
            "cannot be limited in the scope",
        ),
        (
            quota({"cpu": 2}) | options(caps={"dev": {"hard": {"requests.cpu": 3}}}),
            quota({"cpu": 2}) | options(caps={"dev": {"hard": {"requests.cpu": 2}}}),
            'caps[dev].hard[requests.cpu]: Invalid value: "3": must not be above the tenant\'s limit of 2',
        ),
        (
            limit_range(type="Container", min={"cpu": 2}, max={"cpu": 1}),
            limit_range(type="Container", max={"cpu": 1}),
            "above max",
        ),
        (
            limit_range(type="Pod", default={"cpu": 1}),
            limit_range(type="Pod", max={"cpu": 1}),
            "only for the type Container",
        ),
        (ingress(ports=[{"port": "80"}]), ingress(ports=[{"port": 80}]), "without quotes"),
        (
            ingress(**{"from": [{}]}),
            ingress(**{"from": [{"podSelector": {}}]}),
            "either ipBlock or selectors",
        ),
        (
            ingress(**{"from": [{"ipBlock": {"cidr": "10.0.0.1"}}]}),
            ingress(**{"from": [{"ipBlock": {"cidr": "::/0"}}]}),
            "must be a CIDR",
        ),
    ],
)
def test_an_error_names_its_place_and_cause(bad, good, error):
    (found,) = errors_in(bad)
    assert error in found
    assert validate(TenantSpec, good)


def test_every_error_is_reported_at_once():
    found = errors_in(
        {"owners": [{"kind": "user", "name": ""}], "color": 1, **quota({"pods": -1, "memory": "1 GB"})}
    )
    assert [each.partition(":")[0] for each in found] == [
        *("spec.owners[0].kind", "spec.owners[0].name", f"{HARD}[pods]", f"{HARD}[memory]", "spec.color")
    ]


def shaped(schema):
    """Values in the schema's shape, with junk here and there."""
    junk = (
        st.none()
        | st.booleans()
        | st.integers(-2, 70000)
        | st.floats()
        | st.text(st.characters(), max_size=4)
        | st.just([])
    )
    if "properties" in schema:
        optional = {
            name: st.deferred(lambda each=each: shaped(each)) for name, each in schema["properties"].items()
        }
        return st.fixed_dictionaries({}, optional=optional)
    if "items" in schema:
        return st.lists(shaped(schema["items"]), max_size=2)
    if "additionalProperties" in schema:
        return st.dictionaries(
            st.sampled_from(["pods", "cpu", "a/b", "", "\ud800"]),
            shaped(schema["additionalProperties"]),
            max_size=2,
        )
    return st.sampled_from(schema.get("enum", ["1", "a", "10.0.0.0/8"])) | junk


@given(
    st.one_of(
        [
            st.fixed_dictionaries({name: shaped(each)})
            for name, each in structural_schema(TenantSpec)["properties"].items()
        ]
    )
)
def test_any_input_is_refused_in_printable_words_or_reads_back_the_same(data):
    try:
        spec = validate(TenantSpec, data, "spec")
    except InvalidError as error:
        outcome = str(error).encode().startswith(b"spec.")
    else:
        outcome = validate(TenantSpec, spec.as_written()) == spec
    assert outcome


@pytest.mark.parametrize(
    ("doubtful", "fine", "warning"),
    [
        (
            quota({"nvidia.com/gpu": 1}),
            quota({"requests.nvidia.com/gpu": 1}),
            "did you mean requests.nvidia.com/gpu?",
        ),
        *(
            (
                quota({key: 5}),
                quota({meant: 5}),
                f"there is no namespaced kind {key[6:]}; did you mean {meant}?",
            )
            for key, meant in (
                ("count/services.loadbalancers", "services.loadbalancers"),
                ("count/deployments", "count/deployments.apps"),
                ("count/cronjob.batch", "count/cronjobs.batch"),
                ("count/ingresses.extensions", "count/ingresses.networking.k8s.io"),
            )
        ),
        (
            options(caps={"a": {"hard": {"count/jobs": 1}}}),
            options(caps={"a": {"hard": {"count/jobs.batch": 1}}}),
            "count/jobs.batch?",
        ),
        (quota({"memory": "512m"}), quota({"memory": "512Mi"}), "did you mean 512Mi?"),
        (
            quota({"count/secrets": 1}, scopes=["BestEffort"]),
            quota({"count/pods": 1}, scopes=["BestEffort"]),
            "limits nothing",
        ),
        (
            quota({"configmaps": 2}) | options(quota=3),
            quota({"configmaps": 3}) | options(quota=3),
            "makes 3 for 3 namespaces",
        ),
        (quota({"resourcequotas": 0}), quota({"resourcequotas": 1}), "every namespace must have 1"),
        (
            options(requiredMetadata={"labels": {"a": "^dev-"}}),
            options(requiredMetadata={"labels": {"a": "dev-.*"}}),
            "did you mean ^dev-.*?",
        ),
        (
            {"networkPolicies": {"allowedTenants": ["gas"], "items": [{}]}},
            {"networkPolicies": {"allowedTenants": ["gas"], "items": [{"policyTypes": ["Egress"]}]}},
            "lets nobody in",
        ),
        (
            quota({"count/networkpolicies.networking.k8s.io": 0}),
            quota({"count/networkpolicies.networking.k8s.io": 1}),
            "every namespace must have 1",
        ),
        (
            {"owners": [user("a") | {"clusterRoles": ["root"]}]},
            {"owners": [user("a")]},
            "ALLOTMENT_CLUSTER_ROLES",
        ),
        (
            {"resourceQuotas": {"items": [{"hard": {"secrets": 5}}]}},
            {"resourceQuotas": {"scope": "Namespace", "items": [{"hard": {"secrets": 5}}]}},
            "adds secrets to the chart's countedKinds",
        ),
    ],
)
def test_a_valid_spec_that_is_probably_a_mistake_gets_a_warning(doubtful, fine, warning):
    (found,) = advise(validate(TenantSpec, doubtful), ["admin"])
    assert warning in found.message
    assert advise(validate(TenantSpec, fine), ["admin"]) == []
