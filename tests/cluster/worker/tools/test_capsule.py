"""A cluster as Capsule would leave it, moved to Allotment step by step. No Capsule runs here."""

from itertools import count

import pytest

from portal.cli.sandbox.services import SOURCE_NAMESPACE
from tenants.cluster import resources as kinds
from tenants.cluster.resources import NAMESPACES, PODS, TENANTS
from tenants.labels import CAPSULE_TENANT, COPIED, TENANT, is_managed, is_terminating, labels_of, name_of
from tenants.manifests.reader import read_documents
from tests.support import capsule
from tests.support.capsule import CAPSULE_TENANTS, capsule_object, capsule_tenant, owned_by
from tests.support.commands import command_in
from tests.support.gateway import output
from tests.support.objects import named, pod, quota, unique, user
from tests.support.platform import Person, Team, refused
from tests.support.waiting import eventually
from worker.desired.objects import binding
from worker.tools.capsule.plan import make_plan
from worker.tools.capsule.snapshot import take_snapshot
from worker.tools.capsule.takeover import Takeover

KINDS = (
    CAPSULE_TENANTS,
    capsule.CONFIGURATIONS,
    capsule.TENANT_OWNERS,
    capsule.POOLS,
    capsule.GLOBAL_RESOURCES,
)


class Legacy(Team):
    """A tenant under Capsule, with a pod in each namespace."""

    def __init__(self, platform, namespaces, **more):
        super().__init__(platform, unique("cap"))
        admin, self.namespaces = platform.admin, [f"{self.name}-{number}" for number in range(namespaces)]
        peers = [{"namespaceSelector": {"matchLabels": {CAPSULE_TENANT: self.name}}}]
        policy = {"podSelector": {}, "ingress": [{"from": peers}]}
        spec = quota({"pods": "3"}) | {
            "owners": [user(self.owner.username) | {"clusterRoles": ["admin", "capsule-namespace-deleter"]}],
            "networkPolicies": {"items": [policy]},
            "namespaceOptions": {"additionalMetadata": {"labels": {"tier": "gold"}}},
            "storageClasses": {"allowed": ["ceph"]},
        }
        body = capsule_tenant(
            self.name, spec | more, finalizers=[capsule.FINALIZER] if namespaces > 1 else []
        )
        self.theirs = eventually(lambda: admin.create(CAPSULE_TENANTS, body))
        status = {"size": namespaces, "namespaces": self.namespaces, "spaces": [{"name": self.namespaces[0]}]}
        admin.patch(CAPSULE_TENANTS, self.theirs, {"status": status}, "status")
        annotations = {"capsule.clastix.io/storage-classes": "ceph", "example.com/note": "mine"}
        for name in self.namespaces:
            metadata = owned_by(self.theirs, name=name, labels={"tier": "gold"}, annotations=annotations)
            admin.create(NAMESPACES, {"metadata": metadata})
            eventually(lambda name=name: admin.create(PODS, pod(name)))
            for resource, content in {
                kinds.RESOURCE_QUOTAS: {"spec": {"hard": {"pods": "3"}}},
                kinds.NETWORK_POLICIES: {"spec": policy},
                kinds.ROLE_BINDINGS: binding("admin", [("User", self.owner.username)]),
            }.items():
                admin.create(resource, capsule_object(self.theirs, resource, name, **content))
            own = {"name": "own", "namespace": name, "labels": {CAPSULE_TENANT: self.name}}
            admin.create(kinds.NETWORK_POLICIES, {"metadata": own, "spec": policy})
        self.uids = self.identities()

    def identities(self):
        spaces = [self.platform.admin.get(NAMESPACES, name) for name in self.namespaces]
        return [each["metadata"]["uid"] for each in spaces + self.pods() if not is_terminating(each)]

    def contents(self, resource):
        return [self.platform.admin.items(resource, name) for name in self.namespaces]

    def assert_migrated(self):
        admin = self.platform.admin
        for name in self.namespaces:
            metadata = admin.get(NAMESPACES, name)["metadata"]
            assert "ownerReferences" not in metadata
            assert (metadata["labels"][TENANT], metadata["labels"][CAPSULE_TENANT]) == (self.name, self.name)
            assert metadata["annotations"]["example.com/note"] == "mine"
            assert "capsule.clastix.io/storage-classes" not in metadata["annotations"]
            left = [each for resource in kinds.MANAGED_KINDS for each in admin.items(resource, name)]
            assert [name_of(each) for each in left if not is_managed(each)] == ["own"]
        assert self.identities() == self.uids


@pytest.fixture(scope="module")
def capsule_kinds(platform):
    for resource in KINDS:
        platform.admin.create(kinds.DEFINITIONS, capsule.definition(resource))
    spec = {"forceTenantPrefix": True, "userGroups": ["capsule-users"], "rbac": {"provisioner": "renamed"}}
    configuration = named("", "default", spec=spec)
    eventually(lambda: platform.admin.create(capsule.CONFIGURATIONS, configuration))
    yield
    for resource in KINDS:
        if platform.admin.get(kinds.DEFINITIONS, resource.qualified):
            platform.admin.remove(kinds.DEFINITIONS, named("", resource.qualified))


@pytest.fixture(scope="module")
def oil(platform, capsule_kinds):
    return Legacy(platform, 2, permissions={"matchOwners": [{"matchLabels": {"team": "sre"}}]})


@pytest.fixture(scope="module")
def gas(platform, capsule_kinds):
    return Legacy(platform, 2)


@pytest.fixture
def migrate(sandbox, tmp_path):
    allotment = command_in(tmp_path, KUBECONFIG=sandbox["kubeconfig"])
    return lambda *arguments: allotment("migrate-capsule", *arguments)


def test_it_plans_writes_manifests_and_refuses_while_it_would_lose_or_conflict(
    platform, oil, migrate, tmp_path
):
    admin = platform.admin
    sre = {"metadata": {"name": "sre", "labels": {"team": "sre"}}, "spec": {"kind": "Group", "name": "sre"}}
    admin.create(capsule.TENANT_OWNERS, sre)
    webhooks = admin.create(kinds.MUTATING_WEBHOOKS, capsule.configuration())
    pool = admin.create(
        capsule.POOLS, named("", "big", spec={"selectors": [{"matchLabels": {"tier": "gold"}}]})
    )
    makers = admin.create(kinds.CLUSTER_ROLE_BINDINGS, named("", "makers", **binding("renamed", [])))

    stopped = migrate("--yes")
    assert (stopped.returncode, "pass --allow-lossy" in stopped.stderr) == (1, True)
    assert "cannot be carried over: ResourcePool big" in stopped.stdout
    fought = migrate("--yes", "--allow-lossy", "--output", "git")
    assert fought.returncode == 1
    assert f"kubectl delete mutatingwebhookconfiguration/{name_of(webhooks)}" in fought.stderr
    assert "kubectl delete clusterrolebinding makers\n" in fought.stderr
    admin.remove(kinds.CLUSTER_ROLE_BINDINGS, makers)
    admin.remove(kinds.MUTATING_WEBHOOKS, webhooks)
    admin.remove(capsule.POOLS, pool)

    exposed = {"ports": [{"port": 80}], "externalIPs": ["192.0.2.7"]}
    service = admin.create(kinds.SERVICES, named(oil.namespaces[0], "exposed", spec=exposed))
    plan = output(migrate())
    admin.remove(kinds.SERVICES, service)
    assert 'Service exposed would be refused: the external IP "192.0.2.7"' in plan
    assert f"take over namespace {oil.namespaces[0]}" in plan
    assert "delete Capsule's objects: 2 ResourceQuota, 2 NetworkPolicy, 2 RoleBinding" in plan
    assert "ALLOTMENT_TENANT_USER_GROUPS=capsule-users" in plan
    assert admin.get(TENANTS, oil.name) is None
    assert TENANT not in labels_of(admin.get(NAMESPACES, oil.namespaces[0]))
    (written,) = read_documents((tmp_path / "git" / f"{oil.name}.yaml").read_bytes())
    assert [each["name"] for each in written["spec"]["owners"]] == [oil.owner.username, "sre"]
    assert written["spec"]["forceTenantPrefix"] is True


def test_what_capsule_replicated_becomes_copies_and_objects_without_being_recreated(platform, capsule_kinds):
    admin, old, key = platform.admin, Legacy(platform, 1), unique("replicated-")
    (namespace,), replica = old.namespaces, {"capsule.clastix.io/resources": "0"}
    admin.patch(CAPSULE_TENANTS, old.theirs, {"metadata": {"labels": {key: "yes"}}})

    def labelled(place, name, labels, **body):
        return {"metadata": {"name": name, "namespace": place, "labels": labels}, **body}

    admin.create(kinds.SECRETS, labelled(SOURCE_NAMESPACE, key, {key: "yes"}, data={"a": "bmV3"}))
    copy = admin.create(kinds.SECRETS, labelled(namespace, key, replica, data={"a": "b2xk"}))
    account = admin.create(kinds.SERVICE_ACCOUNTS, labelled(namespace, f"{old.name}-ci", replica))
    selector = {"matchLabels": {key: "yes"}}
    part = {
        "namespacedItems": [kinds.SECRETS.typed({"namespace": SOURCE_NAMESPACE, "selector": selector})],
        "rawItems": [kinds.SERVICE_ACCOUNTS.typed(named("", "{{ tenant.name }}-ci"))],
    }
    body = named("", key, spec={"tenantSelector": selector, "resources": [part]})
    body["metadata"]["finalizers"] = ["capsule.clastix.io/resources"]
    eventually(lambda: admin.create(capsule.GLOBAL_RESOURCES, body))

    plan = make_plan(take_snapshot(admin), [old.name])
    assert not plan.has_losses
    Takeover(admin, 45, print).run(plan.tenants)

    assert "copies" not in admin.get(TENANTS, old.name)["status"]
    assert admin.get(kinds.SECRETS, key, namespace)["data"] == {"a": "bmV3"}
    for resource, before in ((kinds.SECRETS, copy), (kinds.SERVICE_ACCOUNTS, account)):
        after = admin.get(resource, name_of(before), namespace)["metadata"]
        assert (after["uid"], after["labels"]) == (before["metadata"]["uid"], {COPIED: old.name})
    assert make_plan(take_snapshot(admin), [old.name]).tenants[0].is_done
    assert admin.get(capsule.GLOBAL_RESOURCES, key)["spec"]["pruningOnDelete"] is False
    admin.remove(capsule.GLOBAL_RESOURCES, body)
    assert admin.get(capsule.GLOBAL_RESOURCES, key) is None


def test_one_tenant_moves_and_its_rules_hold(platform, oil, gas, migrate):
    admin = platform.admin
    volume = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/x"}}
    metadata = {"name": unique("pv"), "labels": {CAPSULE_TENANT: oil.name}}
    retained = admin.create(
        kinds.VOLUMES, {"metadata": metadata, "spec": volume | {"storageClassName": "kept"}}
    )
    said = output(migrate("--tenant", oil.name, "--yes"))
    assert f"That would delete these namespaces: {', '.join(gas.namespaces)}" in said
    oil.assert_migrated()
    assert labels_of(admin.get(kinds.VOLUMES, name_of(retained)))[TENANT] == oil.name
    assert admin.get(CAPSULE_TENANTS, oil.name)["status"] == {"size": 0}
    assert admin.get(TENANTS, gas.name) is None

    oil.owner.dry_run(PODS, pod(oil.namespaces[0]))
    third = oil.owner.create(PODS, pod(oil.namespaces[0]))
    with refused("exceeded quota"):
        oil.owner.create(PODS, pod(oil.namespaces[1]))
    admin.remove(PODS, third)
    assert labels_of(oil.owner.create_namespace(f"{oil.name}-new"))[CAPSULE_TENANT] == oil.name
    assert "has been migrated" in output(migrate("--tenant", oil.name, "--yes"))


class Interrupted(Person):
    """Is interrupted right after its first write."""

    def request(self, method, *arguments, **options):
        answer = super().request(method, *arguments, **options)
        if method != "GET":
            raise KeyboardInterrupt
        return answer


def test_it_can_be_interrupted_after_every_write_and_never_leaves_a_gap(platform, sandbox, gas):
    cluster = Interrupted(sandbox["kubeconfig"])
    for runs in count():
        (plan,) = make_plan(take_snapshot(cluster), [gas.name]).tenants
        if plan.is_done:
            break
        assert (runs < 20, plan.obstacles) == (True, [])
        with pytest.raises(KeyboardInterrupt):
            Takeover(cluster, 45, print).run([plan])
        assert all(gas.contents(kinds.RESOURCE_QUOTAS))
        assert all(len(policies) > 1 for policies in gas.contents(kinds.NETWORK_POLICIES))
        assert all(platform.may(gas.owner.username, "create", PODS, name) for name in gas.namespaces)
    assert runs > 10
    gas.assert_migrated()


def test_capsules_crd_goes_and_takes_no_migrated_namespace_or_pod(platform, oil, gas, migrate):
    assert "No namespace depends on Capsule any more" in output(migrate("--yes"))
    admin = platform.admin

    def is_collected(legacy):
        namespace = admin.get(NAMESPACES, legacy.namespaces[0])
        return namespace is None or is_terminating(namespace)

    # Two that were not migrated show that the garbage collector knows the kind, and has acted on the CRD.
    first, last = Legacy(platform, 1), Legacy(platform, 1)
    admin.remove(CAPSULE_TENANTS, first.theirs)
    eventually(lambda: is_collected(first), 90)
    admin.remove(kinds.DEFINITIONS, named("", CAPSULE_TENANTS.qualified))
    eventually(lambda: admin.get(kinds.DEFINITIONS, CAPSULE_TENANTS.qualified) is None)
    eventually(lambda: is_collected(last))
    for tenant in (oil, gas):
        tenant.assert_migrated()
        assert platform.may(tenant.owner.username, "create", PODS, tenant.namespaces[0])
