import pytest
import yaml

from tenants.cluster.resources import (
    CLUSTER_ROLE_BINDINGS,
    NAMESPACES,
    SERVICES,
)
from tests.support.commands import command_in
from tests.support.objects import named, quota, service, user
from tests.support.sandbox import ROOT
from tests.support.waiting import eventually
from worker.desired.objects import binding
from worker.tools.isolation.checks import CHECKS

HARDENED = yaml.safe_load((ROOT / "deploy/examples/hardened.yaml").read_text())["spec"]
ABOUT_RIGHTS = list(CHECKS)[:5]
SELF_SERVICE = list(CHECKS)[-2:]


@pytest.fixture
def check(sandbox, tmp_path):
    run = command_in(tmp_path, KUBECONFIG=sandbox["kubeconfig"])
    return lambda team, *flags: run("check-isolation", team.name, *flags)


def failures(done):
    assert done.returncode == 1, done.stdout + done.stderr
    rows = (line.split("  ", 2) for line in done.stdout.splitlines() if line.startswith("FAIL"))
    return {title: detail.strip() for _, title, detail in rows}


def test_the_hardened_example_passes_as_its_owner_or_by_impersonation(platform, sandbox, check):
    platform.team({}, 1)
    team = platform.team(HARDENED | {"owners": [{"kind": "Group", "name": "oil-leads"}]}, 2)
    by_admin = check(team)
    assert by_admin.returncode == 0, by_admin.stdout + by_admin.stderr
    assert by_admin.stdout.startswith("As oil-leads, a compliant pod is admitted")
    assert ", kube-system." in by_admin.stdout, "another tenant's namespace was tried"
    by_owner = check(team, "--kubeconfig", sandbox["kubeconfigs"]["carol"])
    assert by_owner.stdout.startswith("As carol@example.com")
    assert (by_owner.returncode, by_owner.stdout.splitlines()[-1]) == (0, "19 of 19 checks passed.")
    assert team.pods() == []
    team.save(owners=[user(team.owner.username)])


def test_a_lax_tenant_fails_each_check_of_its_rules_and_quotas(platform, check):
    team = platform.team({}, 1)
    assert {"No privileged containers", "No host PID"}.isdisjoint(failures(check(team)))
    team.save(podSecurity={"level": "privileged"})
    found = failures(check(team))
    assert list(found) == [each for each in CHECKS if each not in ABOUT_RIGHTS + SELF_SERVICE]
    assert found["No host PID"] == f"a pod with hostPID is admitted in {team.namespaces[0]}"
    assert [
        found[each].count("is admitted") for each in ("No running as root", "No host network or ports")
    ] == [2, 2]


def test_too_many_rights_fail_and_so_do_too_few(platform, check):
    team, admin = (
        platform.team(HARDENED | {"owners": [user("mighty"), user("meek") | {"clusterRoles": ["edit"]}]}, 1),
        platform.admin,
    )
    mighty = admin.create(CLUSTER_ROLE_BINDINGS, named("", **binding("cluster-admin", [("User", "mighty")])))
    eventually(lambda: platform.may("mighty", "update", NAMESPACES))
    assert list(failures(check(team))) == ABOUT_RIGHTS
    admin.remove(CLUSTER_ROLE_BINDINGS, mighty)
    assert list(failures(check(team, "--owner", "meek"))) == SELF_SERVICE[:1]


def test_an_exception_in_one_namespace_and_a_merely_full_quota_are_found(platform, check):
    hard = HARDENED["resourceQuotas"]["items"][0]["hard"] | {"services.nodeports": 1}
    spec = {key: value for key, value in HARDENED.items() if key not in ("owners", "serviceOptions")}
    team = platform.team(spec | quota(hard), 2)
    team.save(exceptions=[{"rule": "imagePullPolicies", "namespace": team.namespaces[1], "reason": "slow"}])
    team.owner.create(SERVICES, service(team.namespaces[0], kind="NodePort"))
    found = failures(check(team))
    assert list(found) == ["No NodePort services", "Images are always pulled"]
    assert "only because a quota is full" in found["No NodePort services"]
    assert team.namespaces[0] not in found["Images are always pulled"]


def test_node_ports_do_not_pass_just_because_every_service_is_refused(platform, check):
    hard = HARDENED["resourceQuotas"]["items"][0]["hard"] | {"services": 0}
    team = platform.team({key: value for key, value in HARDENED.items() if key != "owners"} | quota(hard), 1)
    assert "even a ClusterIP service is refused" in failures(check(team))["No NodePort services"]


def test_nothing_is_concluded_where_a_compliant_pod_is_refused(platform, check):
    team = platform.team({"containerRegistries": {"allowedRegex": r"^r\.example\.com$"}}, 1)
    done = check(team)
    assert (done.returncode, done.stdout) == (2, "")
    assert "even a compliant pod is refused" in done.stderr
    assert "registry.k8s.io is not allowed" in done.stderr
    assert failures(check(team, "--image", "r.example.com/app:1"))
