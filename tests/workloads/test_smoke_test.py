"""`allotment smoke-test`. Runs that can share the cluster's state start together, to save time."""

import json
import re
import shlex
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from portal.cli.sandbox.home import free_port
from portal.cli.sandbox.services import ALLOTMENT
from tenants.cluster import resources as kinds
from tenants.labels import TENANT, is_terminating, name_of
from tests.support.objects import named, quota, unique
from tests.support.sandbox import ROOT, clean_environment
from tests.support.waiting import eventually, settles_at
from worker.desired.objects import binding, rbac_rule
from worker.install.break_glass import switch_binding
from worker.install.probe import NOT_ASKED, admission_trouble
from worker.tools.smoke.objects import LABEL, namespace_names, new_name, tenant
from worker.tools.smoke.requirements import RIGHTS
from worker.tools.smoke.story import Story
from worker.tools.smoke.waiting import StepError, Waiter

REMOVED = "pass  The tenant and its namespaces are removed"


class Run:
    def __init__(self, *arguments):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        self.process = subprocess.Popen([*ALLOTMENT, *arguments], env=clean_environment(), **pipes)
        self.output = ""

    def reaches(self, text):
        while text not in self.output:
            line = self.process.stdout.readline()
            assert line, self.output
            self.output += line

    def ends_with(self, status, *texts):
        self.output += self.process.stdout.read()
        assert self.process.wait() == status, self.output
        assert "Traceback" not in self.output
        for text in texts:
            assert text in self.output

    @property
    def tenant(self):
        return re.search(r"with the tenant ([\w-]+)", self.output)[1]


@pytest.fixture
def start(sandbox):
    runs = []

    def smoke_test(*flags, kubeconfig=None):
        runs.append(Run("smoke-test", f"--kubeconfig={kubeconfig or sandbox['kubeconfig']}", *flags))
        return runs[-1]

    yield smoke_test
    for run in runs:
        with run.process:
            run.process.kill()


def kubeconfig_with(sandbox, file, token=None, server=None):
    content = json.loads(Path(sandbox["kubeconfig"]).read_text())
    content["users"][0]["user"] |= {"token": token} if token else {}
    content["clusters"][0]["cluster"] |= {"server": server} if server else {}
    file.write_text(json.dumps(content))
    return file


def with_only_the_listed_rights(platform, file):
    admin, account = platform.admin, name_of(platform.admin.create(kinds.SERVICE_ACCOUNTS, named("default")))
    role = admin.create(
        kinds.CLUSTER_ROLES, named("", rules=[rbac_rule(it.resource, it.verb) for it in RIGHTS])
    )
    username = f"system:serviceaccount:default:{account}"
    admin.create(kinds.CLUSTER_ROLE_BINDINGS, named("", **binding(name_of(role), [("User", username)])))
    eventually(lambda: platform.may(username, "create", kinds.TENANTS))
    answer = admin.request("POST", f"{kinds.SERVICE_ACCOUNTS.path('default', account)}/token", {})
    return kubeconfig_with(platform.sandbox, file, token=answer["status"]["token"])


def assert_nothing_is_left(platform, *runs):
    def left(resources):
        names = (name_of(obj) for resource in resources for obj in platform.admin.items(resource))
        return [name for name in names if any(run.tenant in name for run in runs)]

    assert left([kinds.TENANTS, kinds.NAMESPACES]) == []
    settles_at(lambda: left(kinds.TENANT_ACCESS), [])
    for run in runs:
        settles_at(lambda run=run: platform.api("GET", f"tenants/{run.tenant}/").status_code, 404)


@contextmanager
def cordoned_nodes(admin):
    def cordon(value):
        for node in admin.items(kinds.NODES):
            admin.patch(kinds.NODES, node, {"spec": {"unschedulable": value}})

    cordon(True)
    try:
        yield
    finally:
        cordon(False)


def test_two_runs_at_once_pass_as_the_manual_shows_and_leave_nothing(platform, start, tmp_path):
    by_admin = start()
    limited = with_only_the_listed_rights(platform, tmp_path / "limited")
    mirrored = start("--image=mirror.example.test:5000/pause:3", kubeconfig=limited)
    by_admin.reaches("pass  A new tenant")
    eventually(lambda: platform.api("GET", f"tenants/{by_admin.tenant}/").ok)
    shown = re.search(r"pass  The API server.*?passed\.", (ROOT / "docs/install.md").read_text(), re.S)[0]
    by_admin.ends_with(0, shown)
    mirrored.ends_with(0, shown)
    assert_nothing_is_left(platform, by_admin, mirrored)


def test_a_run_that_fails_or_is_stopped_cleans_up_and_a_killed_one_says_how(platform, start):
    with cordoned_nodes(platform.admin):  # which holds each run at the step that waits for its pods
        failed, killed, stopped = start(), start(), {signal.SIGINT: start(), signal.SIGTERM: start()}
        for run in (failed, killed, *stopped.values()):
            run.reaches("pass  One more pod is refused")
        for number, run in {**stopped, signal.SIGKILL: killed}.items():
            run.process.send_signal(number)
        (line,) = (line for line in killed.output.splitlines() if f"--clean-up {killed.tenant}" in line)
        cleaning = start(*shlex.split(line)[2:])
        platform.admin.remove(kinds.PODS, named(f"{failed.tenant}-1", "pod-1"))
        for run in (failed, *stopped.values()):
            run.reaches("FAIL  The pods are scheduled and become Ready")
    failed.ends_with(1, "pod pod-1 was deleted or evicted\n      Run the smoke test again.", REMOVED)
    for number, run in stopped.items():
        run.ends_with(128 + number, "interrupted", REMOVED)
    cleaning.ends_with(0, REMOVED)
    assert_nothing_is_left(platform, failed, killed, *stopped.values())


def test_without_a_worker_a_run_times_out_and_it_points_at_what_another_left(platform, sandbox, start):
    left = platform.admin.create(kinds.TENANTS, tenant(new_name(), "pause"))
    with sandbox.frozen("worker"):
        run = start("--timeout=0")
        run.ends_with(1, "after 0 s, the tenant has no status", "Run `allotment doctor`", REMOVED)
    assert f"--clean-up {name_of(left)}" in run.output
    platform.admin.remove(kinds.TENANTS, left)
    assert_nothing_is_left(platform, run)


def test_cleaning_up_spares_what_no_run_created(platform, start):
    admin, (alike, labelled, left) = platform.admin, (new_name(), unique("t"), new_name())
    for name, labels in ((alike, {}), (labelled, {LABEL: "true"}), (left, {LABEL: "true"})):
        admin.create(kinds.TENANTS, tenant(name, "pause") | {"metadata": {"name": name, "labels": labels}})
    theirs = [eventually(lambda: admin.create_namespace(f"{alike}-1", {TENANT: alike}))]
    theirs.append(admin.create_namespace(f"{left}-1"))
    runs = {name: start(f"--clean-up={name}") for name in (alike, labelled, left, "")}
    runs[""].ends_with(2, "there is no tenant")
    for name in (alike, labelled):
        runs[name].ends_with(2, f"the smoke test did not create tenant {name}")
        assert admin.get(kinds.TENANTS, name)
    runs[left].ends_with(0, REMOVED)
    assert admin.get(kinds.TENANTS, left) is None
    assert not any(is_terminating(admin.get(kinds.NAMESPACES, name_of(each))) for each in theirs)


def test_a_run_that_cannot_start_says_why_and_creates_nothing(platform, sandbox, start, tmp_path):
    nowhere = f"https://127.0.0.1:{free_port()}"
    reasons = {
        tmp_path / "missing": "cannot use the kubeconfig",
        kubeconfig_with(sandbox, tmp_path / "expired", token="expired"): "Unauthorized. Check that kubectl",
        kubeconfig_with(sandbox, tmp_path / "nowhere", server=nowhere): "the API server did not answer",
        sandbox["kubeconfigs"]["alice"]: "you may not impersonate users, create tenants.allotment.dev",
    }
    before = platform.admin.items(kinds.TENANTS, label_selector=LABEL)
    runs = {start(kubeconfig=file): reason for file, reason in reasons.items()}
    switch = platform.admin.create(kinds.CLUSTER_ROLE_BINDINGS, switch_binding())
    try:
        start().ends_with(1, "enforcement is off (break glass)", "Run `allotment enforcement on`")
    finally:
        platform.admin.remove(kinds.CLUSTER_ROLE_BINDINGS, switch)
    eventually(lambda: admission_trouble(platform.admin) != NOT_ASKED)
    for run, reason in runs.items():
        run.ends_with(2, reason)
    after = platform.admin.items(kinds.TENANTS, label_selector=LABEL)
    assert list(map(name_of, after)) == list(map(name_of, before))


def test_a_step_fails_when_its_rule_is_lifted_or_no_node_takes_the_pods(platform):
    waiter = Waiter(45, lambda: False)
    story = Story(platform.admin, "registry.example.test/pause:3", waiter)
    steps = list(story.steps.values())
    for step in steps[:3]:
        step()
    lax = {"namespaceOptions": None, "containerRegistries": None, "podSecurity": {"level": "privileged"}}
    changed = platform.admin.merge(kinds.TENANTS, story.name, {"spec": lax | quota({"pods": 100})})
    access = binding("edit", [("User", f"allotment:{story.name}")])
    granted = platform.admin.create(kinds.ROLE_BINDINGS, named("kube-system", **access))

    def is_in_force():
        (ready,) = platform.admin.get(kinds.TENANTS, story.name)["status"]["conditions"]
        return (ready["status"], ready["observedGeneration"]) == ("True", changed["metadata"]["generation"])

    def failure_of(step):
        try:
            step()
        except StepError as error:
            return str(error)
        return ""

    eventually(is_in_force)
    with cordoned_nodes(platform.admin):
        failures = list(filter(None, map(failure_of, steps[3:9])))
        waiter.seconds = 0
        eventually(lambda: "pod pod-1 is not scheduled: 0/3 nodes are available" in failure_of(steps[9]))
    platform.admin.remove(kinds.ROLE_BINDINGS, granted)
    for name in namespace_names(story.name):
        platform.admin.remove(kinds.NAMESPACES, named("", name))
    assert failures == [
        "the namespace was admitted",
        "the owner may create pods in kube-system",
        "the image registry.invalid/pause:3 was admitted",
        "the pod was admitted",
        f"the pod in {story.name}-1 was admitted",
    ]
