"""A base for deploy/Dockerfile that needs no image registry: Debian with Python, made by debootstrap."""

import ast
import fcntl
import os
import shutil
import ssl
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from portal.cli.sandbox.tools import cache_folder
from tests.support.debian import ensure_packages

# The same Debian and Python as in the Dockerfile's default base.
SUITE, PACKAGES = "bookworm", ("python3-venv", "python-is-python3", "ca-certificates")


def run(*command, **options):
    done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command} failed:\n{done.stdout[-3000:]}{done.stderr[-3000:]}"
    return done.stdout.strip()


def storage_in(folder):
    """The variables that give buildah a store of its own. The vfs driver mounts nothing in the folder."""
    folder.mkdir(exist_ok=True)
    (settings := folder / "storage.conf").write_text(
        f'[storage]\ndriver = "vfs"\ngraphroot = "{folder}/root"\nrunroot = "{folder}/run"\n'
    )
    return {"CONTAINERS_STORAGE_CONF": str(settings)}


def _debian_tree():
    tree = cache_folder() / "-".join(("debian", SUITE, *PACKAGES))
    tree.parent.mkdir(parents=True, exist_ok=True)
    with (tree.parent / "debian.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not tree.exists():
            mirrors = run("apt-get", "indextargets", "--no-release-info", "--format=$(RELEASE) $(REPO_URI)")
            mirror = [line.split()[1] for line in mirrors.splitlines() if line.startswith(f"{SUITE} ")][:1]
            with tempfile.TemporaryDirectory(dir=tree.parent) as folder:
                new, options = Path(folder, "tree"), ("--variant=minbase", f"--include={','.join(PACKAGES)}")
                # In a mount namespace, so that the /proc that it mounts is never in a folder that we remove.
                run("unshare", "--mount", "debootstrap", *options, SUITE, new, *mirror)
                for downloads in ("var/cache/apt", "var/lib/apt/lists"):
                    shutil.rmtree(new / downloads)
                new.rename(tree)
    return tree


def _add_pip_settings(root):
    """Has pip in the image use the index and the CAs that it uses on this machine."""
    lines = (line.partition("=") for line in run(sys.executable, "-m", "pip", "config", "list").splitlines())
    own = {key: ast.literal_eval(value) for key, _, value in lines}
    found = {
        name: value
        for name in ("index-url", "trusted-host", "proxy", "cert")
        for scope in ("global", "install", ":env:")
        if (value := own.get(f"{scope}.{name}"))
    }
    if authorities := found.pop("cert", None) or ssl.get_default_verify_paths().cafile:
        shutil.copyfile(authorities, root / "etc/pip-ca.crt")
        found["cert"] = "/etc/pip-ca.crt"
    settings = (f"{name} = {' '.join(value.split())}\n" for name, value in found.items())
    (root / "etc/pip.conf").write_text(f"[global]\n{''.join(settings)}")


def make_base(storage):
    """Puts the base in that store, and returns its name."""
    if os.geteuid():
        pytest.skip("building the image takes root, for debootstrap and buildah")
    ensure_packages("buildah", "debootstrap")

    def buildah(*arguments):
        return run("buildah", *arguments, env=os.environ | storage)

    container, name = buildah("from", "scratch"), "localhost/debian-python"
    root = Path(buildah("mount", container))
    run("cp", "--archive", f"{_debian_tree()}/.", root)
    _add_pip_settings(root)
    buildah("config", "--env=PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", container)
    buildah("commit", "--quiet", "--rm", container, name)
    return name
