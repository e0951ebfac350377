"""Fetches the sandbox's programs from conda-forge, once for each user."""

import asyncio
import fcntl
import os
import subprocess
import sys
from pathlib import Path

from portal.cli.sandbox.errors import SandboxError

KUBERNETES = "1.34.3"


def _packages(kubernetes: str) -> list[str]:
    cluster = [f"kubernetes-server={kubernetes}", f"kubernetes-client={kubernetes}", "etcd=3.4"]
    return [*cluster, "valkey-server=9", "kubernetes-helm=4"]


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "allotment"


def ensure_packages(prefix: Path, packages: list[str], title: str) -> Path:
    """Installs the packages unless they are there already, and returns the folder with their programs."""
    receipt = prefix / "installed"
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with (prefix.parent / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not receipt.exists() or receipt.read_text().split() != packages:
            print(f"Fetching {title} into {prefix}", flush=True)
            # Run in a subprocess, so that the installer's threads do not stay in the sandbox's process.
            if subprocess.run([sys.executable, "-P", "-m", __name__, str(prefix), *packages]).returncode:
                raise SandboxError(f"could not install {', '.join(packages)} from conda-forge")
            receipt.write_text("\n".join(packages))
    return prefix / "bin"


def kubernetes_version() -> str:
    return os.environ.get("ALLOTMENT_SANDBOX_KUBERNETES") or KUBERNETES


def ensure_tools() -> Path:
    version = kubernetes_version()
    title = f"Kubernetes {version}, etcd, Valkey and Helm"
    return ensure_packages(cache_folder() / f"kubernetes-{version}", _packages(version), title)


async def _install(prefix: str, packages: list[str]) -> None:
    from rattler import VirtualPackage, install, solve

    records = await solve(["conda-forge"], packages, virtual_packages=VirtualPackage.detect())
    print(f"  {len(records)} packages, {sum(each.size or 0 for each in records) // 10**6} MB", flush=True)
    await install(records, prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(_install(sys.argv[1], sys.argv[2:]))
    os._exit(0)  # the installer's threads can outlive the interpreter and crash it on the way out
