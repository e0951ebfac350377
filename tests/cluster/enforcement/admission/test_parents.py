"""A parent's limits and rules, in its descendants' namespaces."""

from functools import partial

from tenants.cluster.resources import CONFIG_MAPS, LIMIT_RANGES, PODS, TENANTS
from tenants.labels import POD_SECURITY_ENFORCE, labels_of
from tenants.manifests.tenant import manifest
from tests.support.objects import named, pod, quota, unique, user
from tests.support.platform import eventually_refused, race, refused
from tests.support.waiting import eventually, settles_at


def guaranteed(**amounts):
    return {"resourceQuotas": {"guaranteed": amounts}}


def test_sixty_clients_in_three_children_get_exactly_their_parents_ten_pods(platform):
    parent = platform.team(quota({"pods": 10}) | {"namespaceOptions": {"quota": 3}})
    children = [platform.team({"parent": parent.name} | quota({"pods": 8}), 1) for _ in range(3)]
    errors = race([partial(each.owner.create, PODS, pod(each.namespaces[0])) for each in children * 20])
    assert (sum(len(each.pods()) for each in children), parent.used()) == (10, {"pods": "10"})
    assert all("exceeded quota" in str(each) for each in errors if each)
    smallest = min(children, key=lambda each: len(each.pods()))
    full = f"exceeded quota of tenant {parent.name}: requested pods=1, limited pods=10. Ask the owners of"
    with refused(f"tenant {smallest.name}: {full}"):
        smallest.owner.create(PODS, pod(smallest.namespaces[0]))
    with refused(f"exceeded quota of tenant {parent.name}: requested namespaces=1, limited namespaces=3"):
        smallest.owner.create_namespace(unique("fourth-"))
    largest = max(children, key=lambda each: len(each.pods()))
    largest.owner.remove(PODS, largest.pods()[0])
    assert eventually(lambda: smallest.owner.create(PODS, pod(smallest.namespaces[0])))


def test_a_tenant_that_moves_takes_its_usage_along_and_a_late_guarantee_evicts_nothing(platform):
    old, new = platform.team(), platform.team(quota({"pods": 3}))
    moving, waiting = platform.team({"parent": old.name}, 1), platform.team({"parent": new.name}, 1)
    for _ in range(2):
        moving.owner.create(PODS, pod(moving.namespaces[0]))
    moving.save(parent=new.name)
    assert new.used() == {"pods": "2"}

    def guarantee():
        return platform.admin.get(TENANTS, waiting.name)["status"].get("guarantees")

    waiting.save(**guaranteed(pods=2))
    settles_at(guarantee, [{"key": "pods", "guaranteed": "2", "used": "0", "met": False}])
    with refused("and what is left is guaranteed to other tenants"):
        moving.owner.create(PODS, pod(moving.namespaces[0]))
    waiting.owner.create(PODS, pod(waiting.namespaces[0]))

    moving.save(parent=old.name)
    new.wait_for_usage({"pods": "1"})
    settles_at(guarantee, [{"key": "pods", "guaranteed": "2", "used": "1", "met": True}])


def test_a_child_can_add_rules_and_loosen_none(platform):
    short = {"name": "short", "resources": ["configmaps"], "expression": "size(object.metadata.name) < 20"}
    parent = platform.team(
        {
            "containerRegistries": {"allowed": ["registry.example.com"]},
            "nodeSelector": {"pool": "energy"},
            "limitRanges": {"items": [{"limits": [{"type": "Container", "max": {"cpu": "1"}}]}]},
            "customRules": [short],
        }
    )
    loosened = {
        "containerRegistries": None,
        "podSecurity": {"level": "privileged"},
        "ruleModes": {"containerRegistries": "Audit"},
    }
    name, namespace = unique("t"), unique("ns-")
    owner = platform.person(f"{name}@example.com")
    spec = {
        "parent": parent.name,
        "owners": [user(owner.username)],
        "nodeSelector": {"disk": "ssd"},
        "priorityClasses": {"allowed": ["system-node-critical"]},
        "exceptions": [{"rule": "containerRegistries", "namespace": namespace, "reason": "trying"}],
        "environments": {"dev": {"default": True, "rules": loosened}},
    }
    platform.admin.create(TENANTS, manifest(name, spec))
    assert (
        labels_of(eventually(lambda: owner.create_namespace(namespace)))[POD_SECURITY_ENFORCE] == "baseline"
    )
    admitted = eventually(lambda: owner.dry_run(PODS, pod(namespace)))
    assert admitted["spec"]["nodeSelector"] == {"pool": "energy", "disk": "ssd"}
    assert len(platform.admin.items(LIMIT_RANGES, namespace)) == 1
    foreign = pod(namespace)
    foreign["spec"]["containers"][0]["image"] = "ghcr.io/app:1"
    with refused(f"(allowed: registry.example.com), by a rule of tenant {parent.name}"):
        owner.dry_run(PODS, foreign)
    with refused("is reserved for the cluster's own pods"):
        owner.dry_run(PODS, pod(namespace, priorityClassName="system-node-critical"))
    eventually_refused(
        "breaks the rule short", partial(owner.dry_run, CONFIG_MAPS, named(namespace, "x" * 20))
    )
    assert owner.dry_run(CONFIG_MAPS, named(namespace, "x"))

    parent.save(exceptions=spec["exceptions"])
    assert eventually(lambda: owner.dry_run(PODS, foreign))
    parent.save(cordoned=True)
    eventually_refused("it is cordoned", partial(owner.dry_run, CONFIG_MAPS, named(namespace, "x")))


def test_a_missing_parent_fails_closed_until_it_arrives(platform):
    name, parent, namespace = unique("t"), unique("p"), unique("ns-")
    platform.admin.create(TENANTS, manifest(name, {}))
    eventually(lambda: platform.admin.create_namespace(namespace, {"allotment.dev/tenant": name}))
    assert eventually(lambda: platform.admin.dry_run(PODS, pod(namespace)))
    platform.admin.patch(TENANTS, named("", name), {"spec": {"parent": parent}})
    cause = f"its parent {parent} does not exist"
    eventually_refused(cause, partial(platform.admin.dry_run, PODS, pod(namespace)))
    eventually(lambda: cause in platform.admin.get(TENANTS, name)["status"]["conditions"][0]["message"])
    platform.admin.create(TENANTS, manifest(parent, quota({"pods": 1})))
    assert eventually(lambda: platform.admin.create(PODS, pod(namespace)))
    with refused(f"exceeded quota of tenant {parent}"):
        platform.admin.create(PODS, pod(namespace))


def test_kubectl_can_break_no_tree_and_a_parents_owner_reads_its_children(platform):
    top, child, head = unique("p"), unique("c"), platform.person(unique("head"))
    platform.admin.create(TENANTS, manifest(top, {"owners": [user(head.username)]} | quota({"pods": 5})))
    platform.admin.create(TENANTS, manifest(child, {"parent": top} | guaranteed(pods=3)))
    assert eventually(lambda: head.get(TENANTS, child))
    sibling = partial(manifest, unique("s"))
    eventually_refused(
        f"would be guaranteed pods=6 in all, and tenant {top} is limited to 5",
        partial(platform.admin.dry_run, TENANTS, sibling({"parent": top} | guaranteed(pods=3))),
    )
    assert platform.admin.dry_run(TENANTS, sibling({"parent": top} | guaranteed(pods=2)))
    with refused(f"its parents form a cycle: {top} → {child} → {top}"):
        platform.admin.patch(TENANTS, named("", top), {"spec": {"parent": child}})
    with refused(f"it still has children; first delete or move {child}"):
        platform.admin.remove(TENANTS, named("", top))
    for name in (child, top):
        platform.admin.remove(TENANTS, named("", name))


def test_a_preview_of_a_parent_covers_its_descendants_and_its_deletion_waits_for_them(platform):
    parent = platform.team(quota({"pods": 5}))
    child = platform.team({"parent": parent.name}, 1)
    for _ in range(2):
        child.owner.create(PODS, pod(child.namespaces[0]))
    proposed = manifest(parent.name, {"containerRegistries": {"allowed": ["other.io"]}} | quota({"pods": 1}))
    path = f"tenants/{parent.name}/"
    preview = partial(platform.api, "POST", f"{path}preview/", json=proposed)
    scan = eventually(lambda: (answer := preview()).status_code == 200 and answer.json())
    assert {(each["namespace"], each["rule"]) for each in scan["findings"]} == {
        (child.namespaces[0], "containerRegistries")
    }
    assert scan["shortfalls"] == [{"key": "pods", "where": "", "hard": "1", "used": "2"}]
    assert f"first delete or move {child.name}" in platform.outcome(platform.api("DELETE", path))
    child.save(parent=None, wait=False)
    assert platform.outcome(platform.api("DELETE", path)) == ""
