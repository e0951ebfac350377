"""A changed limit's way to the native quotas of a tenant's namespaces."""

import subprocess
import sys

from tenants.cluster.resources import POLICIES, POLICY_BINDINGS, RESOURCE_QUOTAS
from tests.support.objects import named, quota, unique
from tests.support.platform import eventually_refused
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
