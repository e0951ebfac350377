"""What keeps working while parts are down, what the doctor says of it, and break glass."""

import re
import shlex

import pytest

from portal.cli.sandbox.home import free_port
from tenants.cluster import resources as kinds
from tenants.runtime.connections import connect
from tests.support.chart import PORTAL
from tests.support.in_git import OnSite
from tests.support.objects import named, pod, quota, unique
from tests.support.platform import eventually_refused, refused
from tests.support.site import REDIS_PASSWORD
from tests.support.traffic import start_pod
from tests.support.waiting import eventually, settles_at
from worker.desired.objects import binding
from worker.install.break_glass import OFF_COMMAND, ON_COMMAND, SWITCH
from worker.install.probe import NOT_ASKED, admission_trouble

pytestmark = pytest.mark.slow

BANNER = "Enforcement is switched off."
ALERTED_ON = (
    r"apiserver_admission_webhook_rejection_count\{"
    r'error_type="calling_webhook_error",name="[^"]+\.allotment\.dev"'
)


def doctor(site, **settings):
    """Each failed check, with its remedy."""
    done = site.node.pods("worker")[0].exec("allotment", "doctor", **settings)
    assert done.stderr == ""
    assert REDIS_PASSWORD not in done.stdout
    failures = [each.partition("\nok ")[0] for each in done.stdout.split("FAIL  ")[1:]]
    assert done.returncode == bool(failures)
    return dict(each.split(": ", 1) for each in failures)


def test_the_doctor_finds_nothing_wrong(site):
    assert doctor(site) == doctor(site, email_url="memorymail://") == {}


def test_the_doctor_names_each_fault_and_its_remedy(site):
    with connect(f"{site.redis_url}?ssl_ca_certs={site.authority}") as redis:
        assert redis.ping(), "the CA is all that the URL below lacks"
    faults = {"redis_url": site.redis_url, "oidc_issuer": f"https://{PORTAL}", "log_levle": "DEBUG"}
    faults["email_url"] = f"smtp://127.0.0.1:{free_port()}"
    found = doctor(site, **faults, database_url="sqlite://:memory:", webhook_url="https://127.0.0.1")
    assert found.keys() == {
        "settings",
        "database",
        "queue",
        "ledger",
        "login",
        "mail",
        "processes",
        "certificate",
    }
    assert "ALLOTMENT_LOG_LEVLE is not a setting" in found["settings"]
    assert "Run `allotment migrate`" in found["database"]
    assert "certificate verify failed" in found["queue"]
    assert "Correct ALLOTMENT_OIDC_ISSUER" in found["login"]
    assert "Connection refused" in found["mail"]
    assert "is not for 127.0.0.1" in found["certificate"]


def test_with_the_database_down_a_manifests_plan_stays_and_a_commit_takes_effect(site, platform):
    git = OnSite(platform)
    namespace = git.start(quota({"pods": "0"}))
    site.postgres.stop()
    try:
        git.commit(git.declared | {"cordoned": True})
        eventually_refused("cordoned", lambda: git.owner.dry_run(kinds.PODS, pod(namespace)))
        git.commit({"plan": git.name})
        settles_at(git.may_read, False)
        with refused("exceeded quota"):
            platform.admin.dry_run(kinds.PODS, pod(namespace))
        settles_at(lambda: (git.ready()["status"], git.ready()["observedGeneration"]), ("True", 3))
    finally:
        site.postgres.start()
    site.wait_until_working()


def test_with_the_database_down_kubectl_users_notice_nothing(site, platform):
    team, name = platform.team(quota({"pods": 1})), unique("n")
    site.postgres.stop()
    try:
        team.owner.create_namespace(name)
        running = start_pod(team.owner, name)
        with refused("exceeded quota"):
            team.owner.create(kinds.PODS, pod(name))
        team.owner.remove(kinds.PODS, running)
        start_pod(team.owner, name)
        settles_at(lambda: team.owner.get(kinds.TENANTS, team.name)["status"]["namespaces"], [name])
        for each in site.node.pods():
            assert each.passes("livenessProbe")
            assert each.passes("readinessProbe") == (each.component != "web"), each.name
    finally:
        site.postgres.start()
    site.wait_until_working()
    team.namespaces.append(name)
    team.wait_until_ready()


def test_the_webhook_stays_ready_without_redis_and_admits_what_is_not_limited(site, platform, team):
    unlimited = platform.team(namespaces=1)
    with site.frozen("redis"):
        with refused("retry"):
            team.owner.dry_run(kinds.PODS, pod(team.namespaces[0]))
        unlimited.owner.dry_run(kinds.PODS, pod(unlimited.namespaces[0]))
        assert all(each.passes("readinessProbe") for each in site.node.pods("webhook"))
        assert all(each.passes("livenessProbe") for each in site.node.pods())
    site.wait_until_working()


def test_a_wildcard_for_all_service_accounts_does_not_trigger_break_glass(site, platform):
    everything = named("", **binding("cluster-admin", [("Group", "system:serviceaccounts")]))
    site.admin.create(kinds.CLUSTER_ROLE_BINDINGS, everything)
    eventually(lambda: platform.may("x", "delete", kinds.NODES, groups=["system:serviceaccounts"]))
    assert admission_trouble(site.admin) == ""
    platform.admin.remove(kinds.CLUSTER_ROLE_BINDINGS, everything)


def test_break_glass_works_with_allotment_down_and_stays_until_it_is_undone(site, platform):
    team = platform.team(quota({"pods": 1}), namespaces=2)
    browser, (here, there) = site.browser(team.owner.username), team.namespaces
    team.owner.create(kinds.PODS, pod(here))

    with site.node.without("worker", "watcher", "webhook"):
        with refused("failed calling webhook"):
            team.owner.create(kinds.PODS, pod(there))
        assert re.search(ALERTED_ON, site.kubectl("get", "--raw=/metrics"))
        plain = site.admin.create(kinds.NAMESPACES, named(""))["metadata"]["name"]
        eventually(lambda: site.admin.create(kinds.PODS, pod(plain)))
        assert "`allotment enforcement off` lets tenants work" in doctor(site)["admission"]
        assert site.allotment("enforcement", "off").stdout.startswith("Enforcement is off")
        team.owner.create(kinds.PODS, pod(there))
    site.upgrade("--no-hooks")
    site.node.wait_until_ready()

    eventually(lambda: BANNER in browser.get(f"https://{PORTAL}/").text, interval=0.5)
    assert site.metric("allotment_enforcing") == [0]
    assert admission_trouble(site.admin) == NOT_ASKED

    assert site.allotment("enforcement", "on").stdout == "Enforcement is on.\n"
    eventually_refused("used pods=2, limited pods=1", lambda: team.owner.dry_run(kinds.PODS, pod(here)))
    eventually(lambda: BANNER not in browser.get(f"https://{PORTAL}/").text, interval=0.5)


def test_break_glass_also_works_with_plain_kubectl(site):
    site.kubectl(*shlex.split(OFF_COMMAND)[1:])
    settles_at(lambda: admission_trouble(site.admin), NOT_ASKED)
    settles_at(lambda: site.metric("allotment_enforcing"), [0])
    site.kubectl(*shlex.split(ON_COMMAND)[1:])
    settles_at(lambda: admission_trouble(site.admin), "")
    assert site.admin.get(kinds.CLUSTER_ROLE_BINDINGS, SWITCH) is None


def test_an_operation_waits_until_a_missing_permission_is_back(site, platform):
    """While an API server starts, RBAC refuses everything for a moment. That must not fail an operation."""
    team, name = platform.team(), unique("n")
    role = site.admin.get(kinds.CLUSTER_ROLES, "allotment:worker")
    fewer = [
        rule for rule in role["rules"] if (rule["resources"], rule["verbs"][0]) != (["namespaces"], "create")
    ]
    worker = f"system:serviceaccount:{site.node.namespace}:allotment-worker"
    platform.admin.patch(kinds.CLUSTER_ROLES, role, {"rules": fewer})
    eventually(lambda: not platform.may(worker, "create", kinds.NAMESPACES))
    answer = platform.api("POST", f"tenants/{team.name}/namespaces/", json={"name": name})
    site.upgrade("--no-hooks", "--force-conflicts")
    assert (answer.status_code, "cannot create resource" in answer.json()["message"]) == (202, True)
    eventually(lambda: site.admin.get(kinds.NAMESPACES, name))
