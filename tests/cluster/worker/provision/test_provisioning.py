import subprocess
import sys

import pytest

from tenants.cluster import resources as kinds
from tenants.cluster.errors import ConflictError
from tenants.cluster.resources import (
    NAMESPACES,
    NETWORK_POLICIES,
    PODS,
    RESOURCE_QUOTAS,
    ROLE_BINDINGS,
    Resource,
)
from tenants.labels import POD_SECURITY_ENFORCE, TENANT, annotations_of, labels_of, name_of
from tests.support.objects import named, quota, unique, user
from tests.support.platform import eventually_refused
from tests.support.waiting import eventually, settles_at
from worker.desired.objects import binding

POLICIES = Resource(
    "admissionregistration.k8s.io/v1", "validatingadmissionpolicies", "ValidatingAdmissionPolicy"
)
POLICY_BINDINGS = Resource(
    POLICIES.api_version, "validatingadmissionpolicybindings", "ValidatingAdmissionPolicyBinding"
)

# Spelt in the ways that the API server defaults or rewrites.
FULL = {
    **quota(
        {
            "pods": "1000",
            "cpu": "0.5",
            "memory": "1024Mi",
            "requests.storage": "1e9",
            "limits.memory": "1.5Gi",
        }
    ),
    "limitRanges": {
        "items": [
            {
                "limits": [
                    {"type": "Container", "max": {"cpu": 2}, "min": {"memory": "0.001Gi"}},
                    {"type": "Pod", "max": {"cpu": "4.0"}},
                ]
            },
            {"limits": []},
        ]
    },
    "networkPolicies": {
        "items": [
            {},
            {
                "ingress": [{}, {"from": [{"namespaceSelector": {}}], "ports": [{"port": "http"}, {}]}],
                "egress": [
                    {"to": [{"ipBlock": {"cidr": "10.0.0.0/8", "except": ["10.1.0.0/16"]}}], "ports": []}
                ],
            },
        ]
    },
    "members": [{"kind": "Group", "name": "devs", "role": "edit"}],
    "additionalRoleBindings": [
        {"clusterRoleName": "view", "subjects": [{"kind": "ServiceAccount", "name": "a", "namespace": "b"}]}
    ],
    "namespaceOptions": {"additionalMetadata": {"labels": {"cost": "7"}, "annotations": {"contact": "#oil"}}},
}


def managed(platform, namespace):
    return {
        name_of(obj): obj
        for resource in kinds.MANAGED_KINDS
        for obj in platform.admin.items(resource, namespace, TENANT)
    }


def test_kubectl_get_tnt_shows_quota_count_owners_and_readiness(platform, sandbox):
    team = platform.team({"namespaceOptions": {"quota": 3}})
    heading, row = sandbox.kubectl("get", "tnt", team.name).stdout.splitlines()
    assert " ".join(heading.split()) == "NAME NAMESPACE QUOTA NAMESPACE COUNT OWNERS READY AGE"
    assert row.split()[:5] == [team.name, "3", "0", team.owner.username, "True"]


def test_limits_are_set_before_access_is_given(platform):
    team = platform.team(FULL, namespaces=1)
    versions = {
        name: int(obj["metadata"]["resourceVersion"])
        for name, obj in managed(platform, team.namespaces[0]).items()
    }
    access = {"allotment.owners", "allotment:admin", "allotment:edit", "allotment:view"}
    limits = {"allotment.limits-0", "allotment.limits-1", "allotment.network-0", "allotment.network-1"}
    assert versions.keys() == access | limits | {"allotment.quota-0"}
    assert max(versions[name] for name in limits) < min(versions[name] for name in access)


COUNT_WRITES = """
import sys, django
django.setup()
from tenants.cluster.client import Cluster
from worker.provision.access import provision_access
from worker.provision.namespace import provision_namespace
from worker.provision.quotas import update_quotas
from worker.sync.publish import publish
send = Cluster._send
Cluster._send = lambda self, method, *rest, **more: print(method) or send(self, method, *rest, **more)
publish(sys.argv[1]); provision_access(sys.argv[1]); provision_namespace(sys.argv[2])
update_quotas(sys.argv[1])
"""


def test_a_reconcile_with_nothing_to_change_only_reads(platform, sandbox):
    team = platform.team(FULL, namespaces=1)
    environment = sandbox.environment("worker") | {"DJANGO_SETTINGS_MODULE": "portal.settings"}
    command = [sys.executable, "-c", COUNT_WRITES, team.name, team.namespaces[0]]
    assert set(subprocess.check_output(command, env=environment, text=True).split()) == {"GET"}


def test_drift_is_repaired_and_other_tools_metadata_stays(platform):
    team, admin = platform.team(FULL, namespaces=1), platform.admin
    name = team.namespaces[0]
    before = managed(platform, name)
    admin.remove(NETWORK_POLICIES, before["allotment.network-1"])
    admin.patch(
        RESOURCE_QUOTAS,
        before["allotment.quota-0"],
        {"spec": {"hard": {"pods": "5"}}, "metadata": {"annotations": {"theirs": "x"}}},
    )
    admin.patch(ROLE_BINDINGS, before["allotment:edit"], binding("edit", [("User", "intruder")]))
    admin.patch(kinds.LIMIT_RANGES, before["allotment.limits-0"], {"metadata": {"labels": None}})
    admin.patch(NAMESPACES, team.namespace(), {"metadata": {"labels": {"cost": None, "theirs": "x"}}})
    admin.remove(kinds.CLUSTER_ROLE_BINDINGS, named("", f"allotment:owners:{team.name}"))

    def contents(objects):
        return {key: (obj.get("spec"), obj.get("subjects")) for key, obj in objects.items()}

    settles_at(lambda: contents(managed(platform, name)), contents(before))
    assert annotations_of(managed(platform, name)["allotment.quota-0"]) == {"theirs": "x"}
    eventually(lambda: {"cost": "7", "theirs": "x"}.items() <= labels_of(admin.get(NAMESPACES, name)).items())
    eventually(lambda: platform.may(team.owner.username, "create", NAMESPACES))


def test_what_leaves_the_spec_is_pruned_and_owners_own_objects_stay(platform):
    team = platform.team(FULL, namespaces=1)
    name = team.namespaces[0]
    policy = team.owner.create(NETWORK_POLICIES, named(name, spec={"podSelector": {}}))
    grant = team.owner.create(ROLE_BINDINGS, named(name, **binding("view", [("User", "friend")])))
    team.owner.patch(NAMESPACES, team.namespace(), {"metadata": {"labels": {"mine": "x"}}})

    team.save(**dict.fromkeys(FULL))

    left = managed(platform, name)
    assert {key for key, obj in left.items() if obj.get("subjects") or "spec" in obj} == {
        "allotment.isolation",
        "allotment.owners",
        "allotment:admin",
    }
    namespace = platform.admin.get(NAMESPACES, name)
    always = {TENANT: team.name, POD_SECURITY_ENFORCE: "baseline", "kubernetes.io/metadata.name": name}
    assert labels_of(namespace) == always | {"mine": "x"}
    assert "contact" not in annotations_of(namespace)
    assert team.owner.get(NETWORK_POLICIES, name_of(policy), name) == policy
    assert team.owner.get(ROLE_BINDINGS, name_of(grant), name) == grant


def test_members_hold_their_role_only_where_they_are_named(platform):
    team = platform.team(namespaces=2)
    here, there = team.namespaces
    team.save(
        members=[{**user("viewer"), "role": "view"}, {**user("editor"), "role": "edit", "namespaces": [here]}]
    )
    eventually(
        lambda: platform.may("editor", "create", PODS, here) and platform.may("viewer", "list", PODS, there)
    )
    assert not platform.may("editor", "list", PODS, there)
    assert not platform.may("viewer", "create", PODS, here)
    assert not platform.may("editor", "create", NAMESPACES)


def test_an_owner_with_no_namespace_can_read_none(platform):
    team = platform.team()
    assert platform.may(team.owner.username, "get", kinds.TENANTS, name=team.name)
    assert not platform.may(team.owner.username, "get", NAMESPACES, name="kube-system")
    assert not platform.may(team.owner.username, "list", NAMESPACES)


def has_any_access(platform, team, username):
    name = team.namespaces[0]
    asked = [
        ("get", PODS, name),
        ("delete", NAMESPACES, name, name),
        ("get", NAMESPACES, "", name),
        ("create", NAMESPACES),
    ]
    return any(platform.may(username, *each) for each in asked)


def test_a_removed_owner_loses_access_and_a_late_write_cannot_give_it_back(platform):
    team = platform.team(namespaces=1)
    read_earlier = platform.admin.get(ROLE_BINDINGS, "allotment:admin", team.namespaces[0])
    assert has_any_access(platform, team, team.owner.username)
    team.save(owners=None)
    eventually(lambda: not has_any_access(platform, team, team.owner.username))
    worker = platform.person("system:serviceaccount:allotment-system:allotment-worker")
    with pytest.raises(ConflictError):
        worker.replace(ROLE_BINDINGS, read_earlier)


def test_revocation_needs_neither_the_watcher_nor_the_webhook(platform, sandbox):
    team = platform.team(namespaces=1)
    with sandbox.frozen("watcher", "webhook"):
        team.save(owners=None, wait=False)
        eventually(lambda: not has_any_access(platform, team, team.owner.username))
    team.wait_until_ready()


def test_one_broken_namespace_holds_up_no_other_and_shows_the_api_servers_reason(platform):
    team = platform.team(namespaces=2)
    (broken, healthy), name = team.namespaces, unique("veto")
    rule = {
        "apiGroups": ["networking.k8s.io"],
        "apiVersions": ["*"],
        "operations": ["CREATE"],
        "resources": ["networkpolicies"],
    }
    check = {"expression": f"request.namespace != '{broken}'", "message": "no policies here"}
    platform.admin.create(
        POLICIES,
        named("", name, spec={"matchConstraints": {"resourceRules": [rule]}, "validations": [check]}),
    )
    veto = platform.admin.create(
        POLICY_BINDINGS, named("", name, spec={"policyName": name, "validationActions": ["Deny"]})
    )

    eventually_refused(
        "no policies here",
        lambda: platform.admin.dry_run(NETWORK_POLICIES, named(broken, spec={"podSelector": {}})),
    )
    team.save(networkPolicies={"items": [{}]}, owners=[user("successor")], wait=False)

    eventually(lambda: "no policies here" in team.status()["message"])
    assert f"namespace {broken}" in team.status()["message"]
    eventually(lambda: platform.may("successor", "get", PODS, healthy))
    assert not platform.may(team.owner.username, "get", PODS, broken), (
        "a failure must not hold up a revocation"
    )
    assert not platform.may("successor", "get", PODS, broken), "no access without the limits"
    assert platform.team(namespaces=1).status()["ready"]

    platform.admin.remove(POLICY_BINDINGS, veto)
    team.wait_until_ready()


def test_a_role_that_we_may_not_bind_is_reported_and_the_others_are_bound(platform):
    team = platform.team(namespaces=1)
    team.save(owners=[{**user("boss"), "clusterRoles": ["cluster-admin", "view"]}], wait=False)
    eventually(lambda: "RoleBinding allotment:cluster-admin" in team.status()["message"])
    eventually(lambda: platform.may("boss", "list", PODS, team.namespaces[0]))
    assert not platform.may("boss", "create", PODS, team.namespaces[0])
    team.save(owners=[user("boss")])
