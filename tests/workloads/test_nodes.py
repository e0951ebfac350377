"""The simulated nodes themselves."""

from portal.cli.sandbox.nodes.inventory import ZONE
from portal.cli.sandbox.nodes.node_status import is_ready
from tenants.cluster.resources import DEPLOYMENTS, LEASES, NODES
from tests.support.objects import replicated
from tests.support.waiting import eventually, settles_at


def test_three_nodes_in_two_zones_are_ready_and_renew_their_leases(platform):
    nodes = platform.admin.items(NODES)
    assert [node["metadata"]["labels"][ZONE] for node in nodes] == ["zone-a", "zone-a", "zone-b"]
    assert all(map(is_ready, nodes))

    def renewals():
        return {lease["spec"]["renewTime"] for lease in platform.admin.items(LEASES, "kube-node-lease")}

    first = eventually(lambda: len(found := renewals()) == 3 and found)
    eventually(lambda: not renewals() & first)


def test_pods_become_ready_and_go_when_they_are_deleted(platform, sandbox):
    team = platform.team(namespaces=1)
    deployment = team.owner.create(DEPLOYMENTS, replicated(team.namespaces[0], "web", 6))
    done = sandbox.kubectl("rollout", "status", "deployment/web", "-n", team.namespaces[0])
    assert "successfully rolled out" in done.stdout, done.stderr
    assert len({each["status"]["podIP"] for each in team.pods()}) == 6
    team.owner.remove(DEPLOYMENTS, deployment)
    settles_at(team.pods, [])
