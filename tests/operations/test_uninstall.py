"""This ends the installation, so it comes last."""

import json
import shlex

from enforcement.policy.sleep.pods import GATE, is_gated
from tenants.cluster import resources as kinds
from tenants.cluster.reflector import version_of
from tenants.labels import ASLEEP, MANAGED_BY, MANAGER, STAY, TENANT, labels_of, name_of
from tests.support.objects import claim, named, pod, quota, service
from tests.support.site import NAMESPACE
from tests.support.waiting import eventually, settles_at
from worker.install.break_glass import OFF_COMMAND
from worker.install.probe import NOT_ASKED, admission_trouble, is_switched_off

OURS = {"additionalMetadata": {"labels": {"cost-centre": "7"}, "annotations": {"contact": "oil"}}}
CLUSTER_WIDE = (
    *kinds.WEBHOOK_CONFIGURATIONS,
    *kinds.TENANT_ACCESS,
    *kinds.TENANT_POLICIES,
    kinds.DEFINITIONS,
)


def named_after_us(site, resources, namespace=""):
    found = (name_of(obj) for resource in resources for obj in site.admin.items(resource, namespace))
    return sorted(name for name in found if "allotment" in name)


def test_break_glass_outlives_an_upgrade_and_not_an_uninstall(site):
    def passes():
        return sum(site.metric("allotment_task_seconds_count", task="certificate", outcome="done"))

    site.kubectl(*shlex.split(OFF_COMMAND)[1:])
    site.upgrade("--no-hooks")
    before = passes()
    eventually(lambda: passes() > before, interval=0.5)
    assert admission_trouble(site.admin) == NOT_ASKED

    site.helm("uninstall", "allotment", "--no-hooks")
    eventually(lambda: not site.node.pods())
    assert is_switched_off(site.admin), "Helm does not own the binding"
    site.upgrade("--no-hooks")
    eventually(lambda: any(each.is_ready for each in site.node.pods("webhook")), 150)
    assert not is_switched_off(site.admin)
    site.connect()


def test_uninstalling_keeps_every_workload_and_purging_leaves_no_trace(site, platform):
    admin = platform.admin
    managed = {"namespaceOptions": OURS, "podOptions": OURS, "serviceOptions": OURS, "backup": False}
    managed["objects"] = [kinds.SERVICE_ACCOUNTS.typed(named("", "deployer"))]
    team = platform.team(quota({"pods": 5}) | managed, namespaces=2)
    here, to_delete = team.namespaces
    admin.patch(kinds.NAMESPACES, team.namespace(), {"metadata": {"labels": {"theirs": "stays"}}})
    adopted = name_of(admin.create_namespace(f"{team.name}-old", team.label | {"cost-centre": "own"}))
    settles_at(lambda: labels_of(admin.get(kinds.NAMESPACES, adopted))["cost-centre"], "7")
    disk = {"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/data"}}
    volume = name_of(admin.create(kinds.VOLUMES, named("", spec=disk)))
    theirs = {
        kinds.PODS: pod(here),
        kinds.SERVICES: service(here),
        kinds.CLAIMS: claim(here, volumeName=volume),
        kinds.RESOURCE_QUOTAS: named(here),
    }
    for resource, obj in theirs.items():
        (admin if resource is kinds.RESOURCE_QUOTAS else team.owner).create(resource, obj)
    eventually(lambda: admin.get(kinds.VOLUMES, volume)["metadata"]["labels"][TENANT])

    team.owner.merge(kinds.NAMESPACES, here, {"metadata": {"annotations": {STAY: "asleep"}}})
    eventually(lambda: is_gated(team.owner.dry_run(kinds.PODS, pod(here))))
    gated = name_of(team.owner.create(kinds.PODS, pod(here)))

    refusal = site.allotment("install")
    assert (refusal.returncode, "Run `helm upgrade` instead" in refusal.stderr) == (1, True)
    refusal = site.allotment("uninstall")
    assert (refusal.returncode, "Add --yes" in refusal.stderr) == (1, True)
    watched = (*kinds.WEBHOOK_CONFIGURATIONS, kinds.SERVICES, kinds.DEPLOYMENTS, kinds.CLUSTER_ROLE_BINDINGS)
    before = {each: next(admin.pages(each))["metadata"]["resourceVersion"] for each in watched}
    site.helm("uninstall", "allotment")
    watches = [admin.watch(each, version) for each, version in before.items()]
    first_deletions = [next(version_of(obj) for kind, obj in watch if kind == "DELETED") for watch in watches]
    assert max(first_deletions[:2]) < min(first_deletions[2:]), "the webhooks go first"

    assert not is_gated(admin.get(kinds.PODS, gated, here))
    gated = name_of(admin.create(kinds.PODS, pod(here, schedulingGates=[GATE])))
    admin.merge(kinds.NAMESPACES, here, {"metadata": {"labels": {ASLEEP: "true"}}})  # for the command, below
    eventually(lambda: team.owner.create(kinds.PODS, pod(here)))
    assert admin.get(kinds.TENANTS, team.name)["spec"]["backup"] is False
    refusal = site.allotment("smoke-test")
    assert (refusal.returncode, "it is not installed at" in refusal.stderr) == (2, True)
    assert not platform.may(team.owner.username, "create", kinds.NAMESPACES)
    admin.remove(kinds.NAMESPACES, named("", to_delete))

    # Installed without the chart this time, so that the command has all of it to remove.
    assert site.allotment("install", "-n", NAMESPACE).returncode == 0
    done = site.allotment("uninstall", "--purge", "--yes")
    assert done.returncode == 0, done.stderr
    assert [line.split()[1] for line in done.stdout.splitlines()[:2]] == [
        each.kind for each in kinds.WEBHOOK_CONFIGURATIONS
    ]

    assert not is_gated(admin.get(kinds.PODS, gated, here))
    settles_at(lambda: named_after_us(site, CLUSTER_WIDE), [])
    own = (
        kinds.SECRETS,
        kinds.CONFIG_MAPS,
        kinds.LEASES,
        kinds.ROLES,
        kinds.ROLE_BINDINGS,
        kinds.SERVICE_ACCOUNTS,
    )
    assert named_after_us(site, own, NAMESPACE) == ["allotment"], "only the Secret that the admin made"
    for resource in kinds.MANAGED_KINDS:
        assert admin.items(resource, label_selector=f"{MANAGED_BY}={MANAGER}") == []
    namespace = admin.get(kinds.NAMESPACES, here)
    assert namespace["metadata"]["labels"] == {"kubernetes.io/metadata.name": here, "theirs": "stays"}
    assert labels_of(admin.get(kinds.NAMESPACES, adopted))["cost-centre"] == "own"
    kept = [admin.get(resource, name_of(obj), here) for resource, obj in theirs.items()]
    kept.append(admin.get(kinds.SERVICE_ACCOUNTS, "deployer", here))
    for obj in (namespace, admin.get(kinds.VOLUMES, volume), *kept):
        marks = json.dumps([obj["metadata"].get(part) for part in ("labels", "annotations", "finalizers")])
        assert not any(word in marks for word in ("allotment", "cost-centre", "contact", "velero")), marks
    settles_at(lambda: admin.get(kinds.NAMESPACES, to_delete), None)
    again = site.allotment("uninstall", "--purge", "--yes", "-n", NAMESPACE)
    assert (again.returncode, "deleted" in again.stdout) == (0, False)
