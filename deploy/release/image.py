"""Builds deploy/Dockerfile into an archive that `docker load` and `podman load` read."""

import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from deploy.release import ReleaseError

BUILDERS = ("docker", "podman", "buildah")


def _trouble_with(builder: str) -> str:
    """A client can be installed without an engine, so each is asked for something that needs one."""
    if not shutil.which(builder):
        return "is not installed"
    try:
        done = subprocess.run([builder, "images", "--quiet"], capture_output=True, text=True, timeout=60)
    except subprocess.TimeoutExpired:
        return "does not answer"
    return f"does not work: {done.stderr.strip()}" if done.returncode else ""


def find_builder(candidates: Sequence[str]) -> str:
    troubles = []
    for builder in candidates:
        if not (trouble := _trouble_with(builder)):
            return builder
        troubles.append(f"\n  {builder} {trouble}")
    raise ReleaseError(f"nothing here can build the image:{''.join(troubles)}")


def image_commands(builder: str, tag: str, version: str, base: str, archive: Path) -> list[list[str]]:
    """To be run at the top of the checkout."""
    options = [
        "--file=deploy/Dockerfile",
        f"--tag={tag}",
        f"--label=org.opencontainers.image.version={version}",
    ]
    options += [f"--build-arg=BASE={base}"] if base else []
    if builder == "buildah":
        # A chroot needs no container runtime, so this also works inside a container.
        return [
            [builder, "build", "--isolation=chroot", *options, "."],
            [builder, "push", "--quiet", tag, f"docker-archive:{archive}:{tag}"],
        ]
    return [[builder, "build", *options, "."], [builder, "save", f"--output={archive}", tag]]
