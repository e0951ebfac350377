"""The database or the cluster is restored from a backup, or the CRD is deleted, while Allotment runs."""

import json
import random
from contextlib import contextmanager

import pytest

from tenants.cluster import resources as kinds
from tenants.cluster.errors import ClusterError, ConflictError
from tenants.labels import DATABASE_MARKER, TENANT, is_terminating
from tenants.manifests.tenant import manifest
from tenants.runtime.connections import connect
from tests.support.chart import PORTAL
from tests.support.in_git import OnSite
from tests.support.objects import pod, quota, unique, user
from tests.support.platform import eventually_refused
from tests.support.site import NAMESPACE
from tests.support.traffic import start_pod
from tests.support.waiting import eventually


@pytest.fixture
def call(platform):
    def succeed(method, path, body=None):
        answer = platform.api(method, path, json=body)
        assert answer.ok, answer.text
        return answer.json() if answer.content else None

    return succeed


def wait_for_marker(site):
    ((newest,),) = site.sql("SELECT max(id) FROM tenants_auditentry")
    eventually(
        lambda: int(site.admin.get(kinds.CONFIG_MAPS, DATABASE_MARKER, NAMESPACE)["data"]["entry"]) >= newest
    )


@contextmanager
def restoring(site, platform):
    """Afterwards, waits for Allotment to detect the restore and revoke its tokens, and gets a new token."""
    wait_for_marker(site)
    marker = site.admin.get(kinds.CONFIG_MAPS, DATABASE_MARKER, NAMESPACE)["data"]
    yield
    eventually(lambda: site.admin.get(kinds.CONFIG_MAPS, DATABASE_MARKER, NAMESPACE)["data"] != marker)
    site.wait_until_working()
    assert platform.api("GET", "tenants/").status_code == 401
    site.renew_token()


def is_logged_in(browser):
    return "Log out" in browser.get(f"https://{PORTAL}/tenants/").text


def test_an_empty_database_gets_its_tenants_back(site, platform, call):
    team, leaver = platform.team(quota({"pods": 3}), namespaces=1), f"{unique('leaver')}@example.com"
    assert is_logged_in(site.browser(leaver, "allotment-admins"))
    call("DELETE", f"people/{leaver}/")
    before = site.admin.get(kinds.TENANTS, team.name)

    with restoring(site, platform):
        site.postgres.restore(site.migrated)

    team.wait_until_ready()
    assert call("GET", f"tenants/{team.name}/")["spec"] == before["spec"]
    assert (
        site.admin.get(kinds.TENANTS, team.name)["metadata"]["generation"] == before["metadata"]["generation"]
    )
    assert not is_logged_in(site.browser(leaver, "allotment-admins"))
    assert is_logged_in(site.browser(team.owner.username))
    team.save(**quota({"pods": 4}))


def test_an_older_database_brings_back_no_access_and_runs_no_deletion(site, platform, call):
    crew, leaver = unique("crew"), f"{unique('leaver')}@example.com"
    call("PUT", f"teams/{crew}/", {"name": crew, "members": [leaver]})
    changed = platform.team({"members": [{"kind": "Team", "name": crew, "role": "edit"}]}, namespaces=1)
    deleted, spared = platform.team(), platform.team(namespaces=1)
    call("POST", f"tenants/{spared.name}/offboarding/", {"disposition": "delete"})
    browser = site.browser(deleted.owner.username)
    assert platform.may(leaver, "create", kinds.PODS, changed.namespaces[0])
    backup = site.postgres.dump() + b"UPDATE public.tenants_offboarding SET due_at = now();"

    call("PUT", f"teams/{crew}/", {"name": crew, "members": []})
    call("DELETE", f"tenants/{deleted.name}/")
    call("DELETE", f"tenants/{spared.name}/offboarding/")
    newer = platform.team(namespaces=1)
    for each in (changed, spared):
        each.wait_until_ready()

    with restoring(site, platform):
        site.postgres.restore(backup)

    for each in (changed, spared, newer):
        each.wait_until_ready()
    assert not is_logged_in(browser)
    assert not platform.may(leaver, "create", kinds.PODS, changed.namespaces[0])
    assert not is_terminating(site.admin.get(kinds.NAMESPACES, spared.namespaces[0]))
    assert platform.api("GET", f"tenants/{spared.name}/offboarding/").status_code == 404
    assert "came from a backup" in deleted.status()["message"]
    assert site.admin.get(kinds.TENANTS, deleted.name) is None
    assert (
        site.browser(deleted.owner.username).get(f"https://{PORTAL}/tenants/{deleted.name}/").status_code
        == 404
    )
    answer = platform.api("POST", "apply/", json=manifest(changed.name, changed.spec))
    assert "this team came from a backup" in answer.text
    assert "DatabaseRestored" in site.kubectl("get", "events", "-n", NAMESPACE)

    call("PUT", f"teams/{crew}/", {"name": crew, "members": [leaver]})
    changed.save()
    deleted.save()
    eventually(lambda: platform.may(leaver, "create", kinds.PODS, changed.namespaces[0]))


@pytest.mark.slow
def test_an_older_database_brings_back_no_old_plan_or_team_to_a_manifest(site, platform):
    git = OnSite(platform)
    git.start(quota({"pods": "5"}))
    backup = site.postgres.dump()
    git.put("teams", members=[])
    git.put("plans", spec=quota({"pods": "1"}))
    git.wait_until_ready()
    resolved = git.obj["status"]["resolved"]

    with restoring(site, platform):
        site.postgres.restore(backup)

    git.wait_until_ready()
    assert (git.obj["status"]["resolved"], git.may_read()) == (resolved, False)
    assert platform.api("GET", f"plans/{git.name}/").json()["spec"] == quota({"pods": "1"})


def test_a_half_loaded_database_is_left_alone_until_it_is_complete(site, platform, call):
    def sweeps():
        return sum(site.metric("allotment_task_seconds_count", task="sweep"))

    spared = platform.team(namespaces=1)
    call("POST", f"tenants/{spared.name}/offboarding/", {"disposition": "delete"})
    tables, rows, keys = (
        site.postgres.dump(f"--section={each}") for each in ("pre-data", "data", "post-data")
    )
    call("DELETE", f"tenants/{spared.name}/offboarding/")

    with restoring(site, platform):
        site.postgres.restore(tables)
        swept = sweeps()
        eventually(lambda: sweeps() >= swept + 2, interval=0.5)
        assert site.sql("SELECT count(*) FROM tenants_tenant") == [(0,)]
        site.postgres.load(rows + b"UPDATE public.tenants_offboarding SET due_at = now();" + keys)

    spared.wait_until_ready()
    assert not is_terminating(site.admin.get(kinds.NAMESPACES, spared.namespaces[0]))
    assert any("still being restored" in each.log for each in site.node.pods("worker"))


def test_without_the_crd_namespaces_stay_and_fail_closed_until_it_is_back(site, platform):
    team = platform.team(quota({"pods": 2}), namespaces=2)
    running = team.owner.create(kinds.PODS, pod(team.namespaces[0]))

    site.kubectl("delete", "crd", kinds.TENANTS.qualified)
    eventually_refused(
        "its Tenant object is missing", lambda: team.owner.dry_run(kinds.PODS, pod(team.namespaces[1]))
    )
    eventually(lambda: "refused the Tenant object" in team.status()["message"])

    site.upgrade("--no-hooks")
    team.wait_until_ready()
    assert [each["metadata"]["uid"] for each in team.pods()] == [running["metadata"]["uid"]]
    start_pod(team.owner, team.namespaces[1])
    eventually_refused("used pods=2", lambda: team.owner.dry_run(kinds.PODS, pod(team.namespaces[1])))


def as_backed_up(obj):
    kept = {
        key: value
        for key, value in obj["metadata"].items()
        if key in ("name", "namespace", "labels", "annotations")
    }
    return {key: value for key, value in obj.items() if key != "status"} | {"metadata": kept}


def test_objects_that_are_restored_in_any_order_converge(site, platform):
    """Like Velero, this leaves alone what exists. Each shuffle restores a renamed copy of one tenant."""
    admin, name = site.admin, unique("r")
    spec = quota({"pods": 2}) | {"owners": [user(f"{name}-owner@example.com")]}
    admin.create(kinds.TENANTS, manifest(name, spec))
    homes = [f"{name}-{index}" for index in range(2)]
    for home in homes:
        platform.admin.create_namespace(home, {TENANT: name})
        start_pod(platform.admin, home)
    site.kubectl("wait", "--for=condition=Ready", f"tenant/{name}")
    labelled = (kinds.NAMESPACES, *kinds.MANAGED_KINDS, *kinds.TENANT_ACCESS)
    backup = [
        (kinds.TENANTS, admin.get(kinds.TENANTS, name)),
        *((kind, obj) for kind in labelled for obj in admin.items(kind, label_selector=f"{TENANT}={name}")),
        *((kinds.PODS, obj) for home in homes for obj in admin.items(kinds.PODS, home)),
    ]

    def restore(waiting):
        """One pass. An object that is refused because it needs a later one stays for the next pass."""
        for kind, obj in list(waiting):
            try:
                admin.create(kind, obj)
            except ConflictError:
                pass
            except ClusterError:
                continue
            waiting.remove((kind, obj))
        return not waiting

    copies = [unique("c") for _ in range(3)]
    for seed, copy in enumerate(copies):
        waiting = [
            (kind, json.loads(json.dumps(as_backed_up(obj)).replace(name, copy))) for kind, obj in backup
        ]
        waiting = random.Random(seed).sample(waiting, len(waiting)) if seed else waiting[::-1]
        eventually(lambda waiting=waiting: restore(waiting), interval=0.2)
    for copy in copies:
        site.kubectl("wait", "--for=condition=Ready", f"tenant/{copy}")
        owner = platform.person(f"{copy}-owner@example.com")
        eventually_refused(
            "used pods=2", lambda owner=owner, copy=copy: owner.dry_run(kinds.PODS, pod(f"{copy}-0"))
        )
        owner.create_namespace(f"{copy}-new")


def test_a_cluster_on_an_older_etcd_catches_up_with_the_database(site, platform):
    team = platform.team(quota({"pods": 9}) | {"members": [user("leaver") | {"role": "edit"}]}, namespaces=2)
    team.owner.create(kinds.PODS, pod(team.namespaces[0]))
    snapshot = site.snapshot()
    for limit in (8, 7):
        team.save(**quota({"pods": limit}))
    team.save(**quota({"pods": 2}), members=None)
    team.owner.create(kinds.PODS, pod(team.namespaces[0]))
    team.wait_for_usage({"pods": "2"})
    newer = platform.team()

    site.restore(snapshot)
    site.wait_until_working()

    eventually(lambda: site.admin.get(kinds.TENANTS, newer.name))
    eventually(lambda: not platform.may("leaver", "create", kinds.PODS, team.namespaces[0]))
    start_pod(team.owner, team.namespaces[1])
    eventually_refused("used pods=2", lambda: team.owner.dry_run(kinds.PODS, pod(team.namespaces[1])))
    team.wait_until_ready()


def test_the_worker_verifies_a_restarted_database_that_redis_knows_nothing_of(site, platform):
    browser = site.browser(f"{unique('visitor')}@example.com")
    site.postgres.stop()
    with connect(f"{site.redis_url}?ssl_ca_certs={site.authority}") as redis:
        redis.delete(*redis.keys("allotment:newest-entry:*"))
    site.postgres.start()
    eventually(lambda: platform.api("GET", "tenants/").status_code == 200)
    assert is_logged_in(browser)


def test_an_up_to_date_dump_ends_logins_and_leaves_the_tenants_alone(site, platform, call):
    crew = unique("crew")
    call("PUT", f"teams/{crew}/", {"name": crew, "members": ["alice@example.com"]})
    old_token = site.token
    with restoring(site, platform):
        site.postgres.restore(site.postgres.dump())
    assert platform.api("GET", "tenants/", token=old_token).status_code == 401
    # A team that came from an older backup could not be used until an admin had saved it.
    assert platform.team({"members": [{"kind": "Team", "name": crew, "role": "view"}]}).status()["ready"]
