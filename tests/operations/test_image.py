"""What only pods that run from the image can show. test_installation.py runs on them too."""

import json
import re
import signal
import socket
from pathlib import Path

import pytest

from tenants.cluster.resources import PODS
from tests.support.chart import PORTAL
from tests.support.container import ContainerPod
from tests.support.node import COMPONENT
from tests.support.sandbox import ROOT
from tests.support.site import NAMESPACE
from tests.support.waiting import eventually, settles_at

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("site", ["image"], indirect=True)]


def status_of(pid):
    return dict(re.findall(r"(\w+):\t(.*)", Path(f"/proc/{pid}/status").read_text()))


def family_of(pid):
    children = (
        each for file in Path(f"/proc/{pid}/task").glob("*/children") for each in file.read_text().split()
    )
    return [pid, *(each for child in children for each in family_of(child))]


def test_every_process_runs_as_the_images_user_which_is_the_charts_and_has_no_privileges(site):
    for pod in site.node.pods():
        wanted = pod.spec["securityContext"]
        assert status_of(pod.pid)["NSpid"].split()[-1] == "1", pod.name
        for status in map(status_of, family_of(pod.pid)):
            assert set(status["Uid"].split()) == {str(wanted["runAsUser"])} == {"65532"}, pod.name
            assert set(status["Gid"].split()) == {str(wanted["runAsGroup"])} == {"65532"}, pod.name
            assert (int(status["CapEff"], 16), int(status["CapBnd"], 16), status["NoNewPrivs"]) == (0, 0, "1")


def test_the_code_comes_from_the_image_and_the_checkout_is_out_of_reach(site):
    for pod in site.node.pods():
        assert Path(f"/proc/{pod.pid}/cmdline").read_text().startswith("/opt/allotment/bin/python"), pod.name
        seen = Path(f"/proc/{pod.pid}/root")
        assert (seen / "opt/allotment/bin/allotment").exists()
        assert not (seen / ROOT.relative_to("/") / "portal").exists()
        assert not (seen / "source").exists()
    found = site.node.pods("web")[0].exec("python", "-c", "import portal; print(portal.__file__)")
    assert found.stdout.startswith("/opt/allotment/lib/"), found.stderr


def test_a_pod_can_write_to_its_tmp_and_not_to_the_image(site):
    pod = site.node.pods("worker")[0]
    assert pod.exec("touch", "/tmp/file").returncode == 0
    # Everyone may write to /var/tmp, so only the mount stands in the way.
    assert "Read-only file system" in pod.exec("touch", "/var/tmp/file").stderr


def test_the_portal_serves_every_static_file(site):
    files = [path for path in (ROOT / "static").rglob("*") if path.is_file()]
    assert files
    with site.session() as session:
        for path in files:
            answer = session.get(f"https://{PORTAL}/{path.relative_to(ROOT)}", timeout=60)
            assert (answer.status_code, answer.content) == (200, path.read_bytes()), path


def test_the_entry_point_runs_the_doctor_with_the_mounted_service_account(site, image):
    worker = site.node.pods("worker")[0]
    assert "ALLOTMENT_KUBECONFIG" not in worker.environment
    done = worker.exec(*image.config["Entrypoint"], "doctor")
    assert (done.returncode, done.stderr) == (0, ""), done.stdout


def test_sigterm_stops_a_command_that_has_no_handler_of_its_own(site, image):
    """The kernel drops such a signal for PID 1. Here a migration waits for a database that never answers."""
    metadata = {"name": "stuck", "labels": {COMPONENT: "migrate"}}
    pod = ContainerPod(image, site.node, {"metadata": metadata, "spec": site.node.ever[0].spec})
    with socket.create_server(("127.0.0.1", 0)) as database:
        database.settimeout(60)
        pod.environment["ALLOTMENT_DATABASE_URL"] = "postgres://a@{}:{}/a".format(*database.getsockname())
        pod.start()
        try:
            with database.accept()[0]:
                pod.terminate()
                assert pod.process.wait(20) == 128 + signal.SIGTERM
        finally:
            pod.kill()


def test_each_process_ends_cleanly_within_its_grace_period(site):
    old = list({pod.component: pod for pod in site.node.pods()}.values())
    for pod in old:
        site.admin.request("DELETE", PODS.path(NAMESPACE, pod.name))
    grace = min(pod.spec["terminationGracePeriodSeconds"] for pod in old)
    expected = dict.fromkeys(("web", "worker", "watcher", "webhook", "gateway"), 0)
    settles_at(lambda: {pod.component: pod.process.poll() for pod in old}, expected, grace)
    for line in "".join(pod.log for pod in old).splitlines():
        assert "traceback" not in json.loads(line), line
    eventually(lambda: len(site.node.pods()) == 9)
    site.wait_until_working()
