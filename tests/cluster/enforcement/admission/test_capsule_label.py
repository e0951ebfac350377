"""NetworkPolicies trust Capsule's label, so a namespace has it only by being in that tenant."""

import pytest

from tenants.cluster.resources import NAMESPACES, ROLE_BINDINGS
from tenants.labels import CAPSULE_TENANT, labels_of
from tenants.spec.people import OWNER_ROLE
from tests.support.objects import named, unique
from tests.support.platform import refused
from tests.support.waiting import eventually
from worker.desired.objects import binding


@pytest.fixture(scope="module")
def migrated(platform):
    return platform.team({"keepCapsuleLabel": True}, namespaces=1)


@pytest.fixture(scope="module")
def other(platform):
    return platform.team(namespaces=1)


def labelled(value):
    return {"metadata": {"labels": {CAPSULE_TENANT: value}}}


def test_its_owner_may_repeat_the_label_but_neither_change_nor_remove_it(migrated, other):
    migrated.owner.dry_run(
        NAMESPACES, {"metadata": {"name": unique("n"), "labels": {CAPSULE_TENANT: migrated.name}}}
    )
    for value in (other.name, None):
        with refused(f"the label {CAPSULE_TENANT} is set by the tenant"):
            migrated.owner.patch(NAMESPACES, migrated.namespace(), labelled(value))


def test_another_tenants_owner_cannot_take_it(migrated, other):
    with refused(f"the label {CAPSULE_TENANT} is forbidden"):
        other.owner.create_namespace(unique("n"), {CAPSULE_TENANT: migrated.name})
    with refused(f"the label {CAPSULE_TENANT} is forbidden"):
        other.owner.patch(NAMESPACES, other.namespace(), labelled(migrated.name))


def test_nor_can_someone_who_may_edit_a_namespace_outside_all_tenants(platform, migrated):
    outside, eve = platform.admin.create_namespace(unique("n")), platform.person(unique("eve"))
    grant = binding(OWNER_ROLE, [("User", eve.username)])
    platform.admin.create(ROLE_BINDINGS, named(outside["metadata"]["name"], **grant))
    eventually(lambda: eve.patch(NAMESPACES, outside, labelled("still-under-capsule")))
    with refused(f"only a namespace of tenant {migrated.name} can have the label {CAPSULE_TENANT}"):
        eve.patch(NAMESPACES, outside, labelled(migrated.name))


def test_it_does_not_follow_a_namespace_to_another_tenant(platform, migrated, other):
    (name,) = migrated.add_namespaces(1)
    assert labels_of(platform.admin.get(NAMESPACES, name))[CAPSULE_TENANT] == migrated.name
    path = f"tenants/{migrated.name}/namespaces/{name}/move/"
    assert platform.api("POST", path, json={"destination": other.name}).ok
    eventually(lambda: CAPSULE_TENANT not in labels_of(platform.admin.get(NAMESPACES, name)))
