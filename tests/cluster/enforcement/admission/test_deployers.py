"""Argo CD's controller is a cluster admin to RBAC. To us it is one more owner."""

import pytest

from tenants.cluster.resources import CLUSTER_ROLE_BINDINGS, CONFIG_MAPS, NAMESPACES, RESOURCE_QUOTAS, TENANTS
from tenants.labels import TENANT, labels_of
from tenants.manifests.tenant import manifest
from tests.support.objects import named, quota, unique
from tests.support.platform import eventually_refused, refused
from tests.support.sandbox import DEPLOYER
from tests.support.waiting import eventually
from worker.desired.objects import binding


@pytest.fixture(scope="module")
def accounts(platform):
    """The deployer, and a twin with the same rights that is not in ALLOTMENT_DEPLOYERS."""
    names = (DEPLOYER, f"{DEPLOYER}-twin")
    grant = named("", **binding("cluster-admin", [("User", name) for name in names]))
    platform.admin.create(CLUSTER_ROLE_BINDINGS, grant)
    eventually(lambda: platform.may(DEPLOYER, "update", NAMESPACES))
    return [platform.person(name) for name in names]


@pytest.fixture(scope="module")
def listing(platform):
    owners = [{"kind": "ServiceAccount", "name": DEPLOYER}]
    return platform.team({"owners": owners, "forceTenantPrefix": True, **quota({"pods": 1})}, namespaces=1)


@pytest.fixture(scope="module")
def stranger(platform):
    return platform.team(namespaces=1)


def test_a_deployer_makes_namespaces_as_an_owner_of_the_tenant_that_lists_it(accounts, listing):
    deployer, twin = accounts
    assert labels_of(deployer.create_namespace(f"{listing.name}-app"))[TENANT] == listing.name
    with refused(f"must start with {listing.name}-"):
        deployer.create_namespace(unique("n"))
    assert TENANT not in labels_of(twin.dry_run(NAMESPACES, named("")))


def test_a_deployer_is_refused_what_owners_are(platform, accounts, listing, stranger):
    privileged = {"metadata": {"labels": {"pod-security.kubernetes.io/enforce": "privileged"}}}
    outside = platform.admin.create_namespace(unique("n"))
    not_theirs = f"does not own a tenant named {stranger.name}"
    attempts = [
        ("is set by the tenant", lambda who: who.patch(NAMESPACES, listing.namespace(), privileged)),
        (
            "is managed by Allotment",
            lambda who: who.remove(RESOURCE_QUOTAS, named(listing.namespaces[0], "allotment.quota-0")),
        ),
        (
            "only the cluster's operators",
            lambda who: who.patch(NAMESPACES, outside, {"metadata": {"labels": listing.label}}),
        ),
        (not_theirs, lambda who: who.create_namespace(unique("n"), stranger.label)),
        (not_theirs, lambda who: who.remove(NAMESPACES, named("", doomed))),
    ]
    (doomed,) = stranger.add_namespaces(1)
    for reason, attempt in attempts:
        with refused(reason):
            attempt(accounts[0])
        attempt(accounts[1])
    stranger.namespaces.remove(doomed)


def test_a_cordon_freezes_a_deployer_even_where_it_is_not_listed(accounts, stranger):
    deployer, twin = accounts
    stranger.save(cordoned=True)
    eventually_refused("it is cordoned", lambda: deployer.dry_run(CONFIG_MAPS, named(stranger.namespaces[0])))
    twin.dry_run(CONFIG_MAPS, named(stranger.namespaces[0]))


def test_a_deployer_still_applies_tenants(accounts):
    assert accounts[0].dry_run(TENANTS, manifest(unique("t"), {}))
