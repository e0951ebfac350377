"""A changed limit's way to the native quotas of a tenant's namespaces."""

import subprocess
import sys

from tenants.cluster.resources import PODS, POLICIES, POLICY_BINDINGS, RESOURCE_QUOTAS
from tenants.labels import MANAGER
from tests.support.objects import named, pod, quota, unique
from tests.support.platform import eventually_refused
from tests.support.rules import marked
from tests.support.waiting import eventually, settles_at
from worker.desired.objects import quota_name
from worker.desired.policies import match_rule

UPDATE = """
import sys
from tenants.cluster.client import Cluster
from tenants.cluster.resources import RESOURCE_QUOTAS
from worker.provision import quotas
send, listed = Cluster._send, Cluster.cached_items
Cluster._send = lambda self, method, *rest, **more: print(method) or send(self, method, *rest, **more)
quotas.TURN_SECONDS = 60
{}
quotas.update_quotas(sys.argv[1])
"""
STALE_CACHE = """
def stale(self, resource, selector):
    found = listed(self, resource, selector)
    for each in found if resource is RESOURCE_QUOTAS else ():
        each["metadata"]["resourceVersion"] = "1"
    return found
Cluster.cached_items = stale
"""


def limits(team):
    quotas = (team.platform.admin.get(RESOURCE_QUOTAS, quota_name(0), each) for each in team.namespaces)
    return [each["spec"]["hard"]["pods"] for each in quotas]


def update_alone(team, pods, setup=""):
    """Runs the task while the watcher queues none. Returns the method of each of its requests."""
    sandbox = team.platform.sandbox
    with sandbox.frozen("watcher"):
        team.save(**quota({"pods": pods}), wait=False)
        eventually(lambda: f'"pods": "{pods}"' in sandbox.kubectl("get", "tnt", team.name, "-ojson").stdout)
        command = [sys.executable, "-c", UPDATE.format(setup), team.name]
        methods = subprocess.check_output(command, env=sandbox.environment("worker"), text=True).split()
        assert limits(team) == [str(pods)] * len(team.namespaces)
    team.wait_until_ready()
    return methods


def test_a_new_limit_costs_one_request_for_each_namespace_and_survives_a_stale_cache(platform):
    team = platform.team(quota({"pods": 1}), namespaces=3)
    assert update_alone(team, 2) == ["GET"] * 3 + ["PUT"] * 3
    assert update_alone(team, 3, STALE_CACHE).count("PUT") == 6


def test_a_quota_that_cannot_be_updated_holds_up_no_other_and_shows_the_reason(platform):
    team, admin, name = platform.team(quota({"pods": 1}), namespaces=2), platform.admin, unique("veto")
    broken = team.namespaces[0]
    spec = {
        "matchConstraints": {
            "resourceRules": [match_rule(["CREATE", "UPDATE"], "", ["resourcequotas"], "*")]
        },
        "validations": [{"expression": f"request.namespace != '{broken}'", "message": "no changes here"}],
    }
    admin.create(POLICIES, named("", name, spec=spec))
    veto = admin.create(
        POLICY_BINDINGS, named("", name, spec={"policyName": name, "validationActions": ["Deny"]})
    )
    eventually_refused("no changes here", lambda: admin.dry_run(RESOURCE_QUOTAS, named(broken)))

    team.save(**quota({"pods": 2}), wait=False)
    eventually(lambda: "no changes here" in team.status()["message"])
    assert f"namespace {broken}" in team.status()["message"]
    settles_at(lambda: limits(team), ["1", "2"])
    admin.remove(POLICY_BINDINGS, veto)
    team.wait_until_ready()
    assert limits(team) == ["2", "2"]


def test_a_quota_has_no_managed_fields_for_each_pod_to_update_unless_someone_applies_to_it(platform):
    team, admin = platform.team(quota({"pods": 5}), namespaces=1), platform.admin
    (namespace,) = team.namespaces

    def managers():
        metadata = admin.get(RESOURCE_QUOTAS, quota_name(0), namespace)["metadata"]
        return {each["manager"] for each in metadata.get("managedFields", ())}

    team.owner.create(PODS, pod(namespace))
    team.save(**quota({"pods": 6}))
    assert managers() == set()

    with platform.sandbox.frozen("watcher"):  # as an earlier release made it
        stored = admin.get(RESOURCE_QUOTAS, quota_name(0), namespace)
        admin.remove(RESOURCE_QUOTAS, stored)
        metadata = {key: stored["metadata"][key] for key in ("name", "namespace", "labels")}
        admin.create(RESOURCE_QUOTAS, {"metadata": metadata, "spec": stored["spec"]})
        assert MANAGER in managers()
    settles_at(managers, set())

    admin.apply(RESOURCE_QUOTAS, marked(named(namespace, quota_name(0)), annotations={"cost": "7"}))
    team.save(**quota({"pods": 7}))
    assert "allotment-install" in managers()
