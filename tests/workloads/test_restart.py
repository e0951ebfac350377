"""A sandbox's folder, started with and without nodes in turn."""

import pytest

from tenants.cluster.resources import DEPLOYMENTS, NODES, PODS
from tests.support.platform import Platform
from tests.support.sandbox import Sandbox
from tests.support.waiting import settles_at
from tests.support.workloads import deployment


def phases(admin):
    return [each["status"]["phase"] for each in admin.items(PODS, "default")]


@pytest.mark.slow
def test_a_folder_gains_its_nodes_and_loses_them_again(tmp_path):
    with Sandbox(tmp_path) as without:
        admin = Platform(without).admin
        for name in ("node-1", "node-4"):  # as the demo of version 0.1.0 made them
            admin.create(NODES, {"metadata": {"name": name}, "status": {"capacity": {"cpu": "16"}}})
        admin.create(DEPLOYMENTS, deployment("default", "web", 1))
        settles_at(lambda: phases(admin), ["Pending"])

    with Sandbox(tmp_path, flags=("--empty",)) as with_nodes:
        admin = Platform(with_nodes).admin
        offers = {
            each["metadata"]["name"]: each["status"]["allocatable"]["cpu"] for each in admin.items(NODES)
        }
        assert offers == {"node-1": "24", "node-2": "24", "node-3": "24"}
        settles_at(lambda: phases(admin), ["Running"])

    with Sandbox(tmp_path) as without:
        admin = Platform(without).admin
        assert admin.items(NODES) == []
        settles_at(lambda: phases(admin), ["Pending"], 120)  # the pods' garbage collector waits a minute
