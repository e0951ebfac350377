"""Debian's packages, for the programs that tests run from a configuration of their own."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

# A package's scripts enable and start its service through these.
SERVICE_COMMANDS = ("deb-systemd-helper", "deb-systemd-invoke", "invoke-rc.d", "update-rc.d", "systemctl")


def _is_installed(name):
    status = subprocess.run(["dpkg-query", "-Wf", "${db:Status-Status}", name], capture_output=True)
    return status.stdout == b"installed"


def _apt(*arguments):
    return subprocess.run(
        ["apt-get", "-qq", "-o", "DPkg::Lock::Timeout=600", *arguments],
        env=os.environ | {"DEBIAN_FRONTEND": "noninteractive"},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def _install(names):
    with tempfile.TemporaryDirectory() as folder:
        for command in SERVICE_COMMANDS:
            Path(folder, command).symlink_to(shutil.which("true"))
        path = f"DPkg::Path={folder}:/usr/sbin:/usr/bin:/sbin:/bin"
        # --no-remove, because one mail server's package would replace another.
        return _apt("-o", path, "install", "--yes", "--no-install-recommends", "--no-remove", *names)


def ensure_packages(*names):
    """Installs those that are missing, without enabling or starting their services. That takes root."""
    assert shutil.which("apt-get"), f"this test needs Debian, for its packages {', '.join(names)}"
    missing = [name for name in names if not _is_installed(name)]
    if not missing:
        return
    command = f"sudo apt-get install --no-install-recommends {' '.join(missing)}"
    assert os.geteuid() == 0, f"this test needs Debian packages that are missing; run: {command}"
    if _install(missing).returncode:  # a new machine has no lists of packages, or old ones
        updated, installed = _apt("update"), _install(missing)
        assert installed.returncode == 0, f"`{command}` failed:\n{updated.stdout}{installed.stdout}"
