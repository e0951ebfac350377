"""Reads the objects that a namespace's default network policies depend on."""

from collections.abc import Iterable
from contextlib import suppress

from tenants.cluster.client import Cluster
from tenants.cluster.errors import NotFoundError
from tenants.cluster.resources import NETWORK_POLICIES, SERVICES
from tenants.labels import Object, is_managed, name_of
from worker.desired.isolation import ISOLATION
from worker.desired.traffic import ROUTING, Traffic, traffic_of


def owners_policies(policies: Iterable[Object]) -> list[Traffic]:
    theirs = (each for each in policies if not is_managed(each) and name_of(each) != ISOLATION)
    return [traffic_of(NETWORK_POLICIES, each) for each in theirs]


def read_traffic(cluster: Cluster, namespace: str, policies: Iterable[Object]) -> list[Traffic]:
    found = [traffic_of(SERVICES, each) for each in cluster.items(SERVICES, namespace)]
    for resource in ROUTING if found else ():
        with suppress(NotFoundError):  # a cluster without the Gateway API
            found += [traffic_of(resource, each) for each in cluster.items(resource, namespace)]
    return found + owners_policies(policies)
