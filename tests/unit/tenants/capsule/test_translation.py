import json
import random
from copy import deepcopy
from functools import reduce

import pytest
import yaml

from tenants.capsule.translation import translate
from tenants.declared.bundle import read_bundle
from tenants.spec.errors import InvalidError
from tests.support.capsule import capsule_tenant
from tests.support.objects import user

SHARED = """
  nodeSelector: {pool: oil}
  containerRegistries: {allowed: [registry.example.com]}
  additionalRoleBindings:
    - clusterRoleName: view
      subjects: [{kind: Group, name: auditors, apiGroup: rbac.authorization.k8s.io}]
"""
SINCE_V1BETA1 = """
  storageClasses: {allowed: [ceph]}
  imagePullPolicies: [Always, IfNotPresent]
  priorityClasses: {allowed: [low, high], allowedRegex: ^oil-}
  serviceOptions:
    additionalMetadata: {annotations: {billed: "yes"}}
    externalIPs: {allowed: [192.0.2.0/24]}
    allowedServices: {nodePort: false, externalName: false, loadBalancer: true}
  resourceQuotas: {scope: Namespace, items: [{hard: {pods: "10"}}]}
  limitRanges: {items: [{limits: [{type: Pod, max: {cpu: "1"}}]}]}
  networkPolicies: {items: [{podSelector: {}, policyTypes: [Ingress]}]}
"""
OLD_ANNOTATIONS = """
    clusterrolenames.capsule.clastix.io/user.alice__AT__example.com: edit,capsule-namespace-deleter
    clusterrolenames.capsule.clastix.io/1: view, capsule-namespace-deleter
    capsule.clastix.io/forbidden-namespace-labels: a,b
    capsule.clastix.io/forbidden-namespace-labels-regexp: ^x
    capsule.clastix.io/forbidden-namespace-annotations: c
    capsule.clastix.io/forbidden-namespace-annotations-regexp: ^y
    capsule.clastix.io/deny-wildcard: "true"
    capsule.clastix.io/protected: ""
"""
ONE_TENANT = {
    "v1alpha1": f"""
apiVersion: capsule.clastix.io/v1alpha1
kind: Tenant
metadata:
  name: oil
  labels: {{capsule.clastix.io/cordon: enabled}}
  annotations:
    owners.capsule.clastix.io/group: leads
    owners.capsule.clastix.io/serviceaccount: "system:serviceaccount:ci:robot"
    capsule.clastix.io/enable-node-ports: "false"
    capsule.clastix.io/enable-external-name: false
    capsule.clastix.io/enable-loadbalancer-service: "True"
    capsule.clastix.io/resource-quota-scope: Namespace
    capsule.clastix.io/allowed-image-pull-policy: Always,IfNotPresent
    priorityclass.capsule.clastix.io/allowed: low,high
    priorityclass.capsule.clastix.io/allowed-regex: ^oil-
    ingress.capsule.clastix.io/hostname-collision-scope: Cluster
{OLD_ANNOTATIONS}
spec:
  owner: Alice@example.com
  namespaceQuota: 3
  namespacesMetadata: {{additionalLabels: {{team: oil}}}}
  servicesMetadata: {{additionalAnnotations: {{billed: "yes"}}}}
  ingressClasses: [nginx]
  ingressHostnames: {{allowedRegex: oil}}
  storageClasses: [ceph]
  externalServiceIPs: {{allowed: [192.0.2.0/24]}}
  resourceQuotas: [{{hard: {{pods: 10}}}}]
  limitRanges: [{{limits: [{{type: Pod, max: {{cpu: 1}}}}]}}]
  networkPolicies: [{{podSelector: {{}}, policyTypes: [Ingress]}}]
{SHARED}""",
    "v1beta1": f"""
apiVersion: capsule.clastix.io/v1beta1
kind: Tenant
metadata:
  name: oil
  annotations:
    capsule.clastix.io/cordon: "true"
{OLD_ANNOTATIONS}
spec:
  owners:
    - {{kind: User, name: Alice@example.com}}
    - {{kind: Group, name: leads}}
    - {{kind: ServiceAccount, name: "system:serviceaccount:ci:robot"}}
  namespaceOptions: {{quota: 3, additionalMetadata: {{labels: {{team: oil}}}}}}
  ingressOptions:
    allowedClasses: {{allowed: [nginx]}}
    allowedHostnames: {{allowedRegex: oil}}
    hostnameCollisionScope: Cluster
{SINCE_V1BETA1}{SHARED}""",
    "v1beta2": f"""
apiVersion: capsule.clastix.io/v1beta2
kind: Tenant
metadata: {{name: oil, uid: "1", labels: {{kubernetes.io/metadata.name: oil}}}}
status: {{size: 1, namespaces: [oil-dev], state: Cordoned}}
spec:
  owners:
    - {{kind: User, name: Alice@example.com, clusterRoles: [edit, capsule-namespace-deleter]}}
    - {{kind: Group, name: leads, clusterRoles: [view, capsule-namespace-deleter]}}
    - {{kind: ServiceAccount, name: "system:serviceaccount:ci:robot"}}
  cordoned: true
  preventDeletion: true
  namespaceOptions:
    quota: 3
    additionalMetadata: {{labels: {{team: oil}}}}
    forbiddenLabels: {{denied: [a, b], deniedRegex: ^x}}
    forbiddenAnnotations: {{denied: [c], deniedRegex: ^y}}
  ingressOptions:
    allowedClasses: {{allowed: [nginx]}}
    allowedHostnames: {{allowedRegex: oil}}
    hostnameCollisionScope: Cluster
    allowWildcardHostnames: false
{SINCE_V1BETA1}{SHARED}""",
}
COUNT = "quota.resources.capsule.clastix.io/mysqls.db.example.com_v1"
PODS = {"name": "shared", "hard": {"pods": "5"}}
BINDING = {"clusterRoleName": "view", "subjects": [user("eve")]}
SELECTOR = {"namespaceSelector": {"matchLabels": {"env": "prod"}}}


def written(document, **options):
    spec = translate(document, **options).spec.as_written()
    assert spec.pop("keepCapsuleLabel") is True
    return spec


def paths(errors):
    return [each.field for each in errors]


@pytest.mark.parametrize("version", ONE_TENANT)
def test_one_tenant_reads_the_same_in_every_version(version):
    expected = yaml.safe_load(ONE_TENANT["v1beta2"])["spec"]
    for owner in expected["owners"][:2]:
        owner["clusterRoles"].pop()
    expected["priorityClasses"]["allowedRegex"] = "^oil-.*"
    document = yaml.safe_load(ONE_TENANT[version])
    before, findings = deepcopy(document), translate(document).findings
    assert written(document) == expected
    (rewrite,) = (each for each in findings.warnings if "rewritten from ^oil- to ^oil-.*" in each.message)
    findings.warnings.remove(rewrite)
    assert [str(each) for each in findings.warnings + findings.losses] == [
        "spec.owner"
        + "s" * (version != "v1alpha1")
        + ": left out capsule-namespace-deleter: every owner has that right"
    ]
    assert document == before


def test_an_early_v1beta1_file_may_keep_the_older_names():
    early = {
        "namespaceQuota": 3,
        "enableNodePorts": False,
        "namespaceOptions": {"additionalMetadata": {"additionalLabels": {"team": "oil"}}},
    }
    spec = written(capsule_tenant(spec=early, version="v1beta1"))
    assert spec["namespaceOptions"] == {"quota": 3, "additionalMetadata": {"labels": {"team": "oil"}}}
    assert spec["serviceOptions"] == {"allowedServices": {"nodePort": False}}
    with pytest.raises(InvalidError, match=r"is also set as spec\.namespaceOptions\.quota"):
        translate(capsule_tenant(spec=early | {"namespaceOptions": {"quota": 4}}, version="v1beta1"))


@pytest.mark.parametrize(("version", "allowed"), [("v1alpha1", True), ("v1beta1", True), ("v1beta2", False)])
def test_wildcards_were_allowed_by_default_before_v1beta2(version, allowed):
    assert translate(capsule_tenant(version=version)).spec.ingress_options.allow_wildcard_hostnames is allowed


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ({"imagePullPolicies": []}, {}),
        ({"containerRegistries": {}}, {"containerRegistries": {}}),
        ({"storageClasses": {"default": ""}}, {"storageClasses": {}}),
        ({"permissions": {}, "rules": [{}], "data": None}, {}),
        ({"namespaceOptions": {"managedMetadataOnly": False}}, {"namespaceOptions": {}}),
        (
            {"rules": [{"quota": [PODS], "permissions": {"bindings": [BINDING]}, "namespaceSelector": {}}]},
            {"resourceQuotas": {"items": [{"hard": {"pods": "5"}}]}, "additionalRoleBindings": [BINDING]},
        ),
        (
            {"resourceQuotas": {"scope": "Namespace"}, "rules": [{"quota": [PODS]}]},
            {"resourceQuotas": {"scope": "Tenant", "items": [{"hard": {"pods": "5"}}]}},
        ),
        (
            {
                "namespaceOptions": {
                    "additionalMetadata": {"labels": {"a": "1", "capsule.clastix.io/tenant": "oil"}},
                    "additionalMetadataList": [{"labels": {"team": "{{ tenant.name }}"}}],
                }
            },
            {"namespaceOptions": {"additionalMetadata": {"labels": {"a": "1", "team": "oil"}}}},
        ),
    ],
)
def test_what_has_an_equal_meaning_carries_over_without_a_word(theirs, ours):
    findings = translate(capsule_tenant(spec=theirs)).findings
    assert (written(capsule_tenant(spec=theirs)), findings.warnings, findings.losses) == (ours, [], [])


@pytest.mark.parametrize("version", ONE_TENANT)
def test_a_count_annotation_is_a_quota(version):
    used = {"used.resources.capsule.clastix.io/mysqls.db.example.com_v1": "1"}
    annotations = {COUNT: "3", "quota.resources.capsule.clastix.io/secrets._v1": 9} | used
    document = capsule_tenant(version=version, annotations=annotations)
    assert written(document)["resourceQuotas"]["items"] == [
        {"hard": {"count/mysqls.db.example.com": "3"}},
        {"hard": {"count/secrets": "9"}},
    ]
    assert translate(document).findings.warnings == []


def metadata_list(labels, **more):
    return {"namespaceOptions": {"additionalMetadataList": [{"labels": labels, **more}]}}


@pytest.mark.parametrize(
    ("spec", "path"),
    [
        ({"deviceClasses": {}}, "spec.deviceClasses"),
        ({"namespaceOptions": {"managedMetadataOnly": True}}, "spec.namespaceOptions.managedMetadataOnly"),
        ({"rules": [{"enforce": {"registries": [{"url": "x"}]}}]}, "spec.rules[0].enforce"),
        ({"rules": [{"mutate": [{"x": 1}]}]}, "spec.rules[0].mutate"),
        ({"rules": [{}, {"quota": [PODS], **SELECTOR}]}, "spec.rules[1].quota[0]"),
        (
            {"resourceQuotas": {"scope": "Namespace", "items": [{}]}, "rules": [{"quota": [PODS]}]},
            "spec.rules[0].quota[0]",
        ),
        (
            metadata_list({"pod-security.kubernetes.io/enforce": "restricted"}, **SELECTOR),
            "spec.namespaceOptions.additionalMetadataList[0].labels[pod-security.kubernetes.io/enforce]",
        ),
        ({"serviceOptions": {"newKnob": True}}, "spec.serviceOptions.newKnob"),
        ({"members": [user("eve") | {"role": "admin"}]}, "spec.members"),
    ],
)
def test_a_restriction_that_cannot_be_carried_stops_the_import_unless_lossy_is_allowed(spec, path):
    with pytest.raises(InvalidError, match="allowLossy") as refusal:
        read_bundle([capsule_tenant(spec=spec)])
    assert paths(refusal.value.errors) == [path]
    (warning,) = read_bundle([capsule_tenant(spec=spec)], allow_lossy=True).warnings
    assert warning.startswith(f"tenant oil: {path}: left out: ")


@pytest.mark.parametrize(
    ("document", "path"),
    [
        ({"spec": {"owners": [user("a") | {"proxySettings": [{}]}]}}, "spec.owners[0].proxySettings"),
        ({"spec": {"owners": [user("a") | {"labels": {"a": "b"}}]}}, "spec.owners[0].labels"),
        ({"spec": {"owners": [user("a") | {"clusterRoles": ["view"]}]}}, "spec.owners[0].clusterRoles"),
        ({"spec": {"permissions": {"matchOwners": [{}]}}}, "spec.permissions.matchOwners"),
        ({"spec": {"permissions": {"allowOwnerPromotion": True}}}, "spec.permissions.allowOwnerPromotion"),
        ({"spec": {"data": {"a": 1}}}, "spec.data"),
        (
            {"spec": {"containerRegistries": {"allowed": ["ghcr.io", "ghcr.io/oil"]}}},
            "spec.containerRegistries.allowed[1]",
        ),
        ({"spec": {"rules": [{"enforce": {"action": "audit"}}]}}, "spec.rules[0].enforce"),
        (
            {"spec": {"rules": [{"permissions": {"bindings": [BINDING]}, **SELECTOR}]}},
            "spec.rules[0].permissions.bindings",
        ),
        (
            {
                "spec": {
                    "additionalRoleBindings": [
                        BINDING | {"subjects": [{"kind": "ServiceAccount", "name": "a"}]}
                    ]
                }
            },
            "spec.additionalRoleBindings[0].subjects[0]",
        ),
        (
            {"spec": metadata_list({"ns": "{{namespace}}"})},
            "spec.namespaceOptions.additionalMetadataList[0].labels[ns]",
        ),
        ({"status": {"owners": [user("promoted")]}}, "status.owners[0]"),
        ({"metadata": {"name": "oil", "labels": {"cost-centre": "7"}}}, "metadata.labels"),
        (
            {"metadata": {"name": "oil", "annotations": {"capsule.clastix.io/enable-node-listing": "a"}}},
            "metadata.annotations[capsule.clastix.io/enable-node-listing]",
        ),
    ],
)
def test_anything_else_that_is_left_out_is_a_warning(document, path):
    findings = translate(capsule_tenant() | document).findings
    assert (paths(findings.warnings), findings.losses) == ([path], [])


@pytest.mark.parametrize(
    ("document", "error"),
    [
        (capsule_tenant(version="v2"), 'apiVersion: Unsupported value: "capsule.clastix.io/v2"'),
        (
            capsule_tenant(anotations={COUNT: "1"}),
            "metadata.anotations: Unknown field; did you mean annotations?",
        ),
        ({**capsule_tenant(), "metadata": {"name": "oil", "spec": {}}}, "metadata.spec: Unknown field"),
        (capsule_tenant("Oil"), "metadata.name: Invalid value"),
        (capsule_tenant(spec={"onwers": []}), "spec.onwers: Unknown field; did you mean owners?"),
        (capsule_tenant(spec={"rules": {}}), "spec.rules: Invalid value: {}: must be a list"),
        (capsule_tenant(spec={"owner": 5}, version="v1alpha1"), "spec.owner: Invalid value: 5"),
        (capsule_tenant(spec={"owner": {"name": "a"}}, version="v1alpha1"), "spec.owner.kind: Required"),
        (capsule_tenant(spec={"namespaceQuota": "3"}, version="v1alpha1"), "spec.namespaceQuota: Invalid"),
        (
            capsule_tenant(spec={"resourceQuotas": [{"hard": {"cpu": "x"}}]}, version="v1alpha1"),
            "spec.resourceQuotas[0].hard[cpu]: Invalid value",
        ),
        (
            capsule_tenant(spec={"rules": [{"quota": [{"hard": {"cpu": "x"}}]}]}),
            "spec.rules[0].quota[0].hard[cpu]: Invalid value",
        ),
        (
            capsule_tenant(annotations={COUNT: "many"}),
            f'metadata.annotations[{COUNT}]: Invalid value: "many"',
        ),
        (
            capsule_tenant(version="v1beta1", annotations={"capsule.clastix.io/deny-wildcard": "yes"}),
            'metadata.annotations[capsule.clastix.io/deny-wildcard]: Invalid value: "yes": must be true or',
        ),
        (
            capsule_tenant(version="v1alpha1", annotations={"capsule.clastix.io/resource-quota-scope": "x"}),
            'metadata.annotations[capsule.clastix.io/resource-quota-scope]: Unsupported value: "x"',
        ),
        (
            capsule_tenant(spec=metadata_list({"capsule.clastix.io/tenant": "gas"})),
            "spec.namespaceOptions.additionalMetadata.labels[capsule.clastix.io/tenant]: Invalid value",
        ),
    ],
)
def test_a_mistake_is_reported_where_its_author_wrote_it(document, error):
    with pytest.raises(InvalidError) as refusal:
        read_bundle([document])
    assert str(refusal.value).startswith(error)


def test_a_live_cluster_adds_matching_tenant_owners_and_the_global_prefix():
    def tenant_owner(name, labels):
        return {"metadata": {"name": name, "labels": labels}, "spec": user(name) | {"aggregate": True}}

    known = [
        tenant_owner("matched", {"team": "sre"}),
        tenant_owner("labelled", {"projectcapsule.dev/tenant": "oil"}),
        tenant_owner("other", {"projectcapsule.dev/tenant": "gas"}),
    ]
    document = capsule_tenant(spec={"permissions": {"matchOwners": [{"matchLabels": {"team": "sre"}}]}})
    assert written(document, tenant_owners=known, force_prefix=True) == {
        "owners": [user("matched"), user("labelled")],
        "forceTenantPrefix": True,
    }
    exempt = {"forceTenantPrefix": False}
    assert written(capsule_tenant(spec=exempt), force_prefix=True) == exempt


def test_a_wildcard_entry_still_allows_only_itself():
    theirs = {"allowed": ["a.example.com", "*.example.com"], "allowedRegex": "(?i)^OIL-"}
    found = translate(capsule_tenant(spec={"ingressHostnames": theirs}, version="v1alpha1"))
    ours = found.spec.ingress_options.allowed_hostnames
    assert (ours.allowed, paths(found.findings.warnings)) == (
        ["a.example.com"],
        ["spec.ingressHostnames.allowedRegex", "spec.ingressHostnames.allowed"],
    )
    hosts = ["*.example.com", "oil-1.org", "gas.example.com", "*.examplexcom", "*.example.com.org"]
    assert [each for each in hosts if ours.matches(each)] == hosts[:2]


def test_owners_that_share_an_anchor_keep_their_own_roles():
    text = "[&alice {kind: User, name: alice}, *alice]"
    roles = {"clusterrolenames.capsule.clastix.io/1": "view"}
    document = capsule_tenant(spec={"owners": yaml.safe_load(text)}, version="v1beta1", annotations=roles)
    assert written(document)["owners"] == [user("alice"), user("alice") | {"clusterRoles": ["view"]}]


def places_in(value, path=()):
    children = (
        value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    )
    return [place for key, each in children for place in [(*path, key), *places_in(each, (*path, key))]]


NEWEST = capsule_tenant(
    spec=metadata_list({"a": "b"}, **SELECTOR)
    | {
        "permissions": {"matchOwners": [{"matchLabels": {"a": "b"}}]},
        "resourceQuotas": {"scope": "Tenant", "items": []},
        "rules": [{"quota": [PODS], "permissions": {"bindings": [BINDING]}}],
    },
    annotations={COUNT: "1"},
) | {"status": {"owners": [user("a")]}}
SAMPLES = [*map(yaml.safe_load, ONE_TENANT.values()), NEWEST]


JUNK = [None, True, 7, "", "x", [], [[]], ["x"], [None], {}, {"x": {}}, {"x": []}]


def test_any_value_anywhere_gives_a_spec_or_a_message():
    draw = random.Random(6)
    for sample in SAMPLES:
        for place, junk in ((place, junk) for place in places_in(sample) for junk in draw.sample(JUNK, 2)):
            document = json.loads(json.dumps(sample))
            reduce(lambda holder, key: holder[key], place[:-1], document)[place[-1]] = junk
            try:
                outcome = translate(document, tenant_owners=[]).spec.keep_capsule_label
            except InvalidError as error:
                outcome = all(each.field and each.message for each in error.errors)
            assert outcome is True, (place, junk)
