"""`allotment sandbox` outside the checkout, from a wheel and from a git URL."""

import os
import re
import shutil
import signal
import subprocess
import sys

import pytest
import requests

from tests.support.sandbox import ROOT, Sandbox, clean_environment
from tests.support.waiting import eventually

pytestmark = pytest.mark.slow


def run(*command, cwd=ROOT):
    return subprocess.run(
        command, cwd=cwd, env=clean_environment(), check=True, stdout=subprocess.PIPE, text=True
    ).stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as one commit, so that changes which are not committed yet are tested too."""
    folder = tmp_path_factory.mktemp("repository")
    ignored = [line.strip("/") for line in (ROOT / ".gitignore").read_text().split()]
    shutil.copytree(ROOT, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".git", *ignored))
    for step in (
        ["init", "-q"],
        ["add", "."],
        ["-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-qm."],
    ):
        run("git", *step, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def install(tmp_path_factory):
    """Installs into one environment that has nothing of the checkout's, and returns the command."""
    uv, venv = (sys.executable, "-m", "uv", "--quiet"), tmp_path_factory.mktemp("venv")
    run(*uv, "venv", "--python", sys.executable, venv)

    def from_source(url):
        options = (
            "--python",
            venv,
            "--compile-bytecode",
            "--reinstall-package=allotment",
            "-c",
            "constraints.txt",
        )
        run(*uv, "pip", "install", *options, f"allotment[sandbox] @ {url}")
        return [venv / "bin/allotment"]

    return from_source


def tenants_of(sandbox):
    answer = requests.get(
        f"{sandbox['portal']}/api/v1/tenants/",
        headers={"Authorization": f"Bearer {sandbox['token']}"},
        timeout=30,
    )
    return {each["metadata"]["name"]: each["status"] for each in answer.json()["results"]}


def serves_its_pages(sandbox):
    page = requests.get(f"{sandbox['portal']}/login/", timeout=30).text
    files = re.findall(r'"(/static/[^"]+)"', page)
    return len(files) > 4 and all(requests.get(sandbox["portal"] + path, timeout=30).ok for path in files)


def is_running(group):
    try:
        os.killpg(group, 0)
    except ProcessLookupError:
        return False
    return True


def test_the_sandbox_runs_from_a_wheel_and_again_from_git_with_its_state(repository, install, tmp_path):
    run(
        sys.executable,
        "-m",
        "uv",
        "--quiet",
        "build",
        "--wheel",
        "--out-dir",
        tmp_path / "dist",
        cwd=repository,
    )
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    home = tmp_path / "home"

    with Sandbox(home, install(wheel.as_uri()), flags=()) as first:
        assert serves_its_pages(first)
        assert (home / "sandbox.json").stat().st_mode & 0o777 == 0o600
        (line,) = (line for line in first.output.splitlines() if "kubeconfigs/bob" in line)
        assert "bob@example.com" in run("sh", "-c", line)
        eventually(lambda: tenants_of(first)["gas"]["quotas"][0]["used"]["pods"] == "13")
        token, pids = first["token"], first["pids"]
        assert all(os.getpgid(pid) == pid for pid in pids.values())
        first.process.send_signal(signal.SIGINT)
        assert first.process.wait(60) == 0
    eventually(lambda: not any(map(is_running, pids.values())))

    command = install(f"git+{repository.as_uri()}")
    with Sandbox(home, command, flags=()) as second:
        assert serves_its_pages(second)
        assert second["token"] == token
        # Redis came back empty, and so did the API server: no 38 s wait for writes in flight.
        eventually(
            lambda: (
                second.kubectl("run", "more", "--image=x", "-n", "gas-staging", who="bob").returncode == 0
            ),
            25,
        )
        assert tenants_of(second)["gas"]["quotas"][0]["used"]["pods"] == "14"
        twin = subprocess.run([*command, "sandbox", "--dir", home], capture_output=True, text=True)
        assert (twin.returncode, "already running" in twin.stderr) == (1, True)
