from types import SimpleNamespace

import pytest

from enforcement.admission.namespaces.handler import NamespaceAdmission
from enforcement.admission.request import Caller, Request
from enforcement.admission.verdict import Allowed, RefusalError
from tenants.cluster import resources as kinds
from tenants.cluster.resources import Resource
from tenants.labels import CAPSULE_TENANT, TENANT, name_of
from tenants.manifests.tenant import manifest
from tenants.spec.errors import InvalidError
from tests.support import capsule
from tests.support.capsule import CAPSULE_TENANTS, capsule_object, capsule_tenant, configuration, owned_by
from tests.support.objects import tenant, user
from worker.tools.capsule import report
from worker.tools.capsule.plan import make_plan
from worker.tools.capsule.snapshot import Snapshot

OIL = capsule_tenant("oil", {"owners": [user("alice")]}, uid="oil-uid", labels={"tier": "gold"})
DEV = {"metadata": owned_by(OIL, name="oil-dev", labels={"env": "dev"})}
GENERATED = {"resources": [{"generators": [{"template": "{{ range }}"}]}]}
IMPORTED = {"oil": manifest("oil", {"owners": [user("alice")], "keepCapsuleLabel": True})}


def snapshot(*extras, tenant=OIL, **changes):
    found = {"namespaces": [DEV], "bindable_roles": ["admin"]} | changes
    return Snapshot(capsule=[(CAPSULE_TENANTS, tenant), *extras], **found)


def oil(*extras, **changes):
    return make_plan(snapshot(*extras, **changes)).tenants[0]


def extra(kind, spec, **metadata):
    resource = Resource(capsule.V1BETA2, f"{kind.lower()}s", kind)
    return resource, {"metadata": {"name": "default", "uid": "extra-uid", **metadata}, "spec": spec}


def with_metadata(obj, **changes):
    return obj | {"metadata": obj["metadata"] | changes}


def test_only_what_capsule_manages_for_the_tenant_is_retired():
    quotas, place = kinds.RESOURCE_QUOTAS, {"namespace": "oil-dev"}
    theirs = capsule_object(OIL, quotas, "oil-dev")
    by_rule = {"uid": "extra-uid", "apiVersion": capsule.V1BETA2, "kind": "GlobalResourceQuota", "name": "x"}
    contents = [
        theirs,
        with_metadata(theirs, name="restored", ownerReferences=None),
        {"metadata": {"name": "of-a-rule", "ownerReferences": [by_rule], **place}},
        {"metadata": {"name": "capsule-oil-1", "labels": {CAPSULE_TENANT: "oil"}, **place}},
        with_metadata(theirs, name="elsewhere", namespace="kube-system"),
    ]
    plan = oil(
        extra("GlobalResourceQuota", {}, **owned_by(OIL)), contents=[(quotas, each) for each in contents]
    )
    assert [name_of(obj) for _, obj in plan.to_retire] == ["capsule-oil-0", "restored", "of-a-rule"]
    assert plan.findings.losses == []


def test_a_namespace_with_only_the_label_or_on_its_way_out_is_not_taken():
    forged = {"metadata": {"name": "forged", "labels": {CAPSULE_TENANT: "oil"}}}
    plan = oil(namespaces=[DEV, forged, with_metadata(DEV, name="going", deletionTimestamp="now")])
    assert plan.to_take == [DEV]
    assert "namespace forged" in [each.field for each in plan.findings.warnings]


@pytest.mark.parametrize(
    ("kind", "spec", "metadata", "stops"),
    [
        ("ResourcePool", {"selectors": [{"matchLabels": {"env": "dev"}}]}, {}, True),
        ("ResourcePool", {"selectors": [{"matchLabels": {"env": "prod"}}]}, {}, False),
        ("ResourcePool", {"selectors": [{"ofNextYear": "x"}]}, {}, True),
        ("GlobalResourceQuota", {"namespaceSelectors": [{}]}, {}, True),
        ("GlobalTenantResource", GENERATED | {"tenantSelector": {"matchLabels": {"tier": "gold"}}}, {}, True),
        ("GlobalTenantResource", GENERATED | {"tenantSelector": {"matchLabels": {"tier": "tin"}}}, {}, False),
        ("GlobalTenantResource", GENERATED, {}, True),
        ("TenantResource", GENERATED, {"namespace": "oil-dev"}, True),
        ("TenantResource", GENERATED, {"namespace": "gas-dev"}, False),
        ("KindOfNextYear", {}, {}, True),
        ("RuleStatus", {}, {"namespace": "oil-dev"}, False),
        ("ProxySetting", {}, {"namespace": "oil-dev"}, False),
    ],
)
def test_another_of_capsules_kinds_stops_only_the_tenants_that_it_reaches(kind, spec, metadata, stops):
    plan = make_plan(snapshot(extra(kind, spec, **metadata)))
    assert plan.has_losses is stops
    assert (f"cannot be carried over: {kind} " in "\n".join(report.plan_lines(plan))) is stops


@pytest.mark.parametrize(
    ("labels", "stops"),
    [({CAPSULE_TENANT: "oil"}, True), ({"size": "s"}, True), ({CAPSULE_TENANT: "gas"}, False)],
)
def test_a_pool_reaches_a_tenant_that_has_no_namespace_yet(labels, stops):
    empty = OIL | {"spec": {"namespaceOptions": {"additionalMetadata": {"labels": {"size": "s"}}}}}
    pool = extra("ResourcePool", {"selectors": [{"matchLabels": labels}]})
    assert make_plan(snapshot(pool, tenant=empty, namespaces=[])).has_losses is stops


def test_a_namespace_that_is_cordoned_on_its_own_stops_the_move():
    frozen = [with_metadata(DEV, labels={"projectcapsule.dev/cordoned": "true"})]
    (loss,) = oil(namespaces=frozen).findings.losses
    assert (loss.field, "cordons only whole tenants" in loss.message) == ("namespace oil-dev", True)
    assert oil(namespaces=frozen, tenant=OIL | {"spec": {"cordoned": True}}).findings.losses == []


def test_an_owner_who_would_gain_the_right_to_delete_namespaces_stops_the_move():
    def losses(*roles):
        spec = {"owners": [user("joe") | {"clusterRoles": list(roles)}]}
        return oil(tenant=OIL | {"spec": spec}).findings.losses

    (loss,) = losses("view")
    assert str(loss).startswith("spec.owners[0].clusterRoles: lacks capsule-namespace-deleter")
    assert losses("view", "capsule-namespace-deleter") == []


@pytest.mark.parametrize(
    ("spec", "settings", "warnings", "losses"),
    [
        ({"protectedNamespaceRegex": "^ops-"}, {}, 0, 1),
        ({"protectedNamespaceRegex": "^ops-"}, {"protected_namespace_regex": "^ops-"}, 0, 0),
        ({"nodeMetadata": {"forbiddenLabels": {"denied": ["a"]}}}, {}, 0, 1),
        ({"nodeMetadata": {"forbiddenLabels": {"denied": [], "deniedRegex": ""}}}, {}, 0, 0),
        ({"knobOfNextYear": False}, {}, 0, 1),
        ({"knobOfNextYear": {}, "rbac": {"deleter": "x"}, "cacheInvalidation": "24h"}, {}, 0, 0),
        ({"allowIngressHostnameCollision": False}, {}, 0, 1),
        ({"users": [{"kind": "Group", "name": "devs"}]}, {}, 1, 0),
        ({"userGroups": ["devs"]}, {"tenant_user_groups": "devs"}, 0, 0),
        ({"administrators": [user("root")], "enableTLSReconciler": True}, {}, 1, 0),
    ],
)
def test_the_configuration_is_compared_with_our_settings(configure, spec, settings, warnings, losses):
    configure(**settings)
    findings = make_plan(snapshot(extra("CapsuleConfiguration", spec))).findings
    assert (len(findings.warnings), len(findings.losses)) == (warnings, losses)


HELM = {"apiVersion": "helm.toolkit.fluxcd.io/v2", "kind": "HelmRelease", "name": "r", "uid": "u"}


@pytest.mark.parametrize(
    ("changes", "obstacle"),
    [
        ({"bindable_roles": []}, "Allotment may not bind admin"),
        ({"ours": {"oil": manifest("oil", {})}}, "Allotment has a tenant of this name already"),
        ({"tenant": with_metadata(OIL, deletionTimestamp="now")}, "Capsule's Tenant is being deleted"),
        ({"tenant": OIL | {"spec": {"owners": [{}]}}}, "spec.owners[0].kind: Required value"),
        ({"namespaces": [with_metadata(DEV, name="kube-oil")]}, "the name kube-oil is reserved"),
        ({"namespaces": [with_metadata(DEV, labels={TENANT: "gas"})]}, "namespace oil-dev is in Allotment's"),
        (
            {"namespaces": [with_metadata(DEV, ownerReferences=[*DEV["metadata"]["ownerReferences"], HELM])]},
            "namespace oil-dev would be deleted with HelmRelease r",
        ),
    ],
)
def test_an_obstacle_is_named(changes, obstacle):
    assert oil().obstacles == []
    assert oil(**changes).obstacles[0].startswith(obstacle)


def test_a_tenant_that_was_imported_before_stays_as_it_is():
    assert [each.field for each in oil(ours=IMPORTED).findings.warnings] == ["metadata.labels"]
    plan = oil(ours={"oil": manifest("oil", {"keepCapsuleLabel": True, "cordoned": True})})
    assert (plan.is_imported, plan.obstacles) == (True, [])
    assert plan.findings.warnings[-1].message.endswith("differs in owners, cordoned")


def test_a_tenant_is_done_only_once_capsules_tenant_lets_go():
    taken = {"ours": IMPORTED, "namespaces": [{"metadata": {"name": "oil-dev", "labels": {TENANT: "oil"}}}]}
    assert oil(**taken).is_done
    assert not oil(**taken, tenant=OIL | {"status": {"spaces": [{"name": "oil-dev"}]}}).is_done
    assert not oil(**taken, tenant=with_metadata(OIL, finalizers=[capsule.FINALIZER])).is_done
    assert oil(**taken, tenant=with_metadata(OIL, finalizers=["example.com/keep"])).is_done


def selecting(key, operator):
    return {"namespaceSelector": {"matchExpressions": [{"key": key, "operator": operator}]}}


@pytest.mark.parametrize(
    ("configuration", "conflicts"),
    [
        (configuration(), True),
        (configuration(**selecting(CAPSULE_TENANT, "Exists")), True),
        (configuration(**selecting(TENANT, "DoesNotExist")), False),
        (configuration(groups=["capsule.clastix.io"]), False),
        (
            {
                "metadata": {"name": "old"},
                "webhooks": [configuration()["webhooks"][0] | {"name": "a.capsule.clastix.io"}],
            },
            True,
        ),
        (
            {
                "metadata": {"name": "other"},
                "webhooks": [configuration()["webhooks"][0] | {"name": "a.example.com"}],
            },
            False,
        ),
    ],
)
def test_only_capsules_webhooks_that_would_see_the_namespaces_conflict(configuration, conflicts):
    assert (
        bool(make_plan(snapshot(webhooks=[(kinds.MUTATING_WEBHOOKS, configuration)])).webhooks) is conflicts
    )


def test_someone_outside_all_tenants_cannot_create_a_namespace_with_a_migrated_tenants_label(configure):
    configure(tenant_user_groups="devs")
    tenants = {"oil": tenant({"keepCapsuleLabel": True}), "gas": tenant(name="gas")}
    cache = SimpleNamespace(get=tenants.get, under_any=lambda _: [], with_accounts_in=lambda _: [])
    view = SimpleNamespace(find=tenants.get, tenants=cache, bindings=[], namespace_exists=lambda _: False)

    def create(label, name="mine"):
        namespace = {"metadata": {"name": name, "labels": {CAPSULE_TENANT: label}}}
        return NamespaceAdmission(view, None).validate(Request(Caller("eve"), "namespaces", obj=namespace))

    assert create("gas") == create("still-under-capsule") == Allowed()
    with pytest.raises(RefusalError, match="only a namespace of tenant oil can have the label"):
        create("oil")
    with pytest.raises(RefusalError, match="the name gas-prod is reserved for someone else"):
        create("gas", "gas-prod")


def test_a_missing_tenant_or_a_missing_capsule_is_an_error():
    with pytest.raises(InvalidError, match="Capsule has no such Tenant"):
        make_plan(snapshot(), ["gas"])
    with pytest.raises(InvalidError, match="this cluster has no Capsule Tenants"):
        make_plan(Snapshot())


def test_the_crds_are_called_safe_to_delete_only_when_no_namespace_depends_on_them():
    assert "would delete these namespaces: oil-dev" in next(report.what_to_do_next(snapshot()))
    assert next(report.what_to_do_next(snapshot(namespaces=[]))).startswith("No namespace depends on Capsule")
