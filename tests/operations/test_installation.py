"""The chart, installed by Helm and run as it renders: from the checkout, and from the image."""

import html
import json
import re
from functools import partial

import pytest
import yaml

from tenants.cluster import resources as kinds
from tenants.labels import CERTIFICATE_SECRET, WATCHER_LEASE, WEBHOOK_CONFIGURATION, name_of
from tenants.manifests.tenant import manifest
from tests.support.chart import CHART, PORTAL, render
from tests.support.objects import named, pod, quota, unique, user
from tests.support.platform import race, refused
from tests.support.site import NAMESPACE, REDIS_PASSWORD
from tests.support.traffic import unbroken_traffic
from tests.support.waiting import eventually, settles_at
from tests.support.webhook_configurations import are_at_rest, path_secret
from worker.desired.objects import binding

# None is the installation that the other files share.
pytestmark = pytest.mark.parametrize(
    "site", [pytest.param(None, id="checkout"), pytest.param("image", marks=pytest.mark.slow)], indirect=True
)


def test_every_pod_passes_its_probes_under_restricted_pod_security(site):
    running = sorted(each.component for each in site.node.pods())
    assert running == sorted(["gateway", *["watcher", "web", "webhook", "worker"] * 2])
    for each in site.node.pods():
        assert all(map(each.passes, ("startupProbe", "livenessProbe", "readinessProbe"))), each.name
    assert "Applying tenants.0001_initial" in site.node.ever[0].log


def test_two_replicas_of_each_hold_a_race_to_the_limit(site, platform):
    team = platform.team(quota({"pods": 10}), namespaces=2)
    errors = race([partial(team.owner.create, kinds.PODS, pod(team.namespaces[n % 2])) for n in range(40)])
    assert errors.count(None) == len(team.pods()) == 10
    assert all("exceeded quota" in str(error) for error in errors if error)
    team.wait_for_usage({"pods": "10"})

    refusals = site.metric("allotment_admission_seconds_count", path="/validate/objects", verdict="refused")
    assert len(refusals) == 2, "both replicas were in the race"
    settles_at(lambda: site.metric("allotment_tenant_usage", tenant=team.name, resource="pods"), [10])
    assert site.metric("allotment_tenant_limit", tenant=team.name, resource="pods") == [10]
    assert sorted(site.metric("allotment_watcher_leading")) == [0, 1]


def test_an_owner_logs_in_and_makes_a_namespace_behind_an_ingress_that_ends_tls(site, platform):
    team = platform.team()
    browser, name = site.browser(team.owner.username), unique("n")
    assert all(cookie.secure for cookie in browser.cookies)
    path = f"/tenants/{team.name}/new-namespace/"
    assert site.submit(browser, path, {"name": name}, origin="https://other.example.test").status_code == 403
    assert "max-age" in site.submit(browser, path, {"name": name}).headers["Strict-Transport-Security"]
    eventually(lambda: platform.may(team.owner.username, "create", kinds.PODS, name))


def test_the_deployment_check_is_clean(site):
    done = site.node.pods("web")[0].exec("allotment", "check", "--deploy", "--fail-level=DEBUG")
    assert done.stdout == "System check identified no issues (0 silenced).\n", done.stderr


@pytest.mark.parametrize("process", ["web", "worker", "watcher", "webhook"])
def test_no_process_starts_with_a_redis_that_any_pod_could_write_to(site, process):
    running = site.node.pods(process)[0]
    done = running.exec("allotment", process, redis_url="redis://redis.example.test/0")
    assert (done.returncode, "ALLOTMENT_REDIS_URL needs a password" in done.stderr) == (1, True)
    assert running.is_ready


def test_metrics_stay_off_the_public_ports_and_cover_the_alerts(site, team):
    team.owner.dry_run(kinds.PODS, pod(team.namespaces[0]))
    assert site.session().get(f"https://{PORTAL}/metrics").status_code == 404
    assert site.node.pods("webhook")[0].get("https", "/metrics").status == 404
    rules = yaml.safe_load((CHART / "files/alerts.yaml").read_text())["groups"][0]["rules"]
    alerted_on = {name for rule in rules for name in re.findall(r"allotment_\w+", rule["expr"])}
    assert alerted_on <= {sample.name for sample in site.samples()}
    assert site.metric("allotment_webhook_ready") == [1, 1]


def test_a_failure_shows_in_the_status_an_event_and_the_metrics(site, platform):
    team = platform.team(namespaces=1)
    rule = {"name": "never", "resources": ["pods"], "expression": "false"}
    team.save(owners=[{**user("boss"), "clusterRoles": ["cluster-admin"]}], customRules=[rule], wait=False)
    causes = ("may not bind cluster-admin until it is in ALLOTMENT_CLUSTER_ROLES", "ALLOTMENT_CUSTOM_RULES")
    eventually(lambda: all(cause in team.status()["message"] for cause in causes))
    eventually(
        lambda: re.search(f"NotInForce .*{causes[0]}", site.kubectl("describe", "tenant", team.name)), 45, 1
    )
    assert site.metric("allotment_tenant_ready", tenant=team.name) == [0]
    assert sum(site.metric("allotment_provision_failures_total")) > 0
    assert site.metric("allotment_reconcile_lag_seconds")[0] > 0

    team.save(owners=[user("boss")], customRules=None)
    settles_at(lambda: site.metric("allotment_tenant_ready", tenant=team.name), [1])


def test_a_limit_on_a_kind_that_the_chart_does_not_name_says_what_to_add(site, platform):
    remedy = "until an admin adds secrets to the chart's countedKinds"
    team = platform.team(quota({"count/jobs.batch": 1, "count/deployments.apps": 1}), namespaces=1)
    saved = platform.api("POST", "apply/", json=manifest(team.name, team.spec | quota({"secrets": 1})))
    assert remedy in saved.text
    eventually(lambda: remedy in team.status()["message"])
    page = site.browser(team.owner.username).get(f"https://{PORTAL}/tenants/{team.name}/")
    assert remedy in html.unescape(page.text)

    # Only the role, which is all that the watcher needs of `helm upgrade`.
    rendered = render(NAMESPACE, countedKinds=["secrets"])
    (wider,) = (
        obj for obj in rendered if (obj["kind"], name_of(obj)) == ("ClusterRole", "allotment:watcher")
    )
    extra = site.admin.create(kinds.CLUSTER_ROLES, named("", rules=wider["rules"]))
    watcher = ("User", f"system:serviceaccount:{NAMESPACE}:allotment-watcher")
    site.admin.create(kinds.CLUSTER_ROLE_BINDINGS, named("", **binding(name_of(extra), [watcher])))
    team.wait_until_ready()
    eventually(lambda: team.owner.create(kinds.SECRETS, named(team.namespaces[0])))
    with refused("exceeded quota"):
        team.owner.create(kinds.SECRETS, named(team.namespaces[0]))
    team.save()
    platform.admin.remove(kinds.CLUSTER_ROLES, extra)


def test_a_role_taken_off_the_list_can_still_be_revoked(platform):
    team = platform.team(namespaces=1)
    left_over = platform.admin.get(kinds.ROLE_BINDINGS, "allotment:admin", team.namespaces[0])
    metadata = {key: left_over["metadata"][key] for key in ("namespace", "labels")}
    granted = {"roleRef": left_over["roleRef"] | {"name": "cluster-admin"}, "subjects": left_over["subjects"]}
    platform.admin.create(
        kinds.ROLE_BINDINGS, {"metadata": metadata | {"name": "allotment:cluster-admin"}, **granted}
    )
    settles_at(
        lambda: platform.admin.get(kinds.ROLE_BINDINGS, "allotment:cluster-admin", team.namespaces[0]), None
    )


def test_applying_the_chart_again_changes_nothing(site, team):
    def versions():
        places = [(each, WEBHOOK_CONFIGURATION) for each in kinds.WEBHOOK_CONFIGURATIONS]
        found = [
            site.admin.get(*place) for place in (*places, (kinds.SECRETS, CERTIFICATE_SECRET, NAMESPACE))
        ]
        return [obj["metadata"]["resourceVersion"] for obj in found], {each.name for each in site.node.pods()}

    eventually(lambda: are_at_rest(site.admin), 120, 0.5)
    before = versions()
    with unbroken_traffic(team):
        site.upgrade()
    eventually(lambda: not site.node.pods("migrate"))
    assert versions() == before


@pytest.mark.slow
def test_an_upgrade_replaces_the_webhook_and_the_leader_without_a_failed_request(site, platform, team):
    def leader():
        return site.admin.get(kinds.LEASES, WATCHER_LEASE, NAMESPACE)["spec"]["holderIdentity"]

    old, old_leader = site.node.pods("webhook", "watcher"), leader()
    site.values |= {name: {"pod": {"annotations": {"release": "next"}}} for name in ("webhook", "watcher")}
    with unbroken_traffic(team):
        site.upgrade()
        site.wait_until_working()
        settles_at(lambda: [each.process.poll() for each in old], [0] * 4)
    assert eventually(leader) != old_leader
    platform.team(quota({"pods": 1}), namespaces=1)


def test_logs_are_json_and_hold_no_secret_and_idle_processes_add_none(site, team):
    def logs():
        return [each.log for each in site.node.ever if each.component != "migrate"]

    def sweeps():
        return sum(site.metric("allotment_task_seconds_count", task="sweep"))

    before, swept = logs(), sweeps()
    eventually(lambda: sweeps() >= swept + 2, interval=0.5)
    assert logs() == before
    for line in "".join(before).splitlines():
        assert "traceback" not in json.loads(line), line
    key = site.node.secret(CERTIFICATE_SECRET)["tls.key"].splitlines()[1]
    for secret in (site.token, REDIS_PASSWORD, key, path_secret(site.admin), *site.secrets.values()):
        assert secret not in "".join(before)
