import argparse
import hashlib
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

from deploy.release import ReleaseError
from deploy.release.image import BUILDERS, find_builder, image_commands
from deploy.release.versions import agreed_version, has_unreleased_changes
from portal.cli.sandbox.errors import SandboxError
from portal.cli.sandbox.tools import ensure_tools

ROOT = Path(__file__).parents[2]


def _run(command: list[str]) -> None:
    print(f"$ {shlex.join(command)}", flush=True)
    if status := subprocess.run(command, cwd=ROOT).returncode:
        raise ReleaseError(f"`{shlex.join(command)}` exited with {status}")


def _write_checksums(folder: Path) -> None:
    lines = []
    for path in sorted(folder.iterdir()):
        with path.open("rb") as file:
            lines.append(f"{hashlib.file_digest(file, 'sha256').hexdigest()}  {path.name}\n")
    (folder / "SHA256SUMS").write_text("".join(lines))


def _release(arguments: argparse.Namespace) -> None:
    version = agreed_version(ROOT)
    builder = find_builder([arguments.builder] if arguments.builder else BUILDERS)
    tag, output = f"{arguments.repository}:{version}", arguments.output.resolve()
    output.mkdir(parents=True, exist_ok=True)
    # Built aside, so that a failure never leaves one build's files among another's.
    with tempfile.TemporaryDirectory(dir=output, prefix=".building-") as name:
        folder = Path(name)
        _run([sys.executable, "-m", "uv", "build", "--wheel", "--no-create-gitignore", f"--out-dir={folder}"])
        _run([str(ensure_tools() / "helm"), "package", "deploy/chart", f"--destination={folder}"])
        archive = folder / f"allotment-{version}-image.tar"
        for command in image_commands(builder, tag, version, arguments.base, archive):
            _run(command)
        _write_checksums(folder)
        files = [path.replace(output / path.name) for path in sorted(folder.iterdir())]
    print(f"\nBuilt version {version}. The image is also in {builder}, as {tag}.", *files, sep="\n  ")
    if has_unreleased_changes(ROOT):
        print(f"Do not publish this as {version}: CHANGELOG.md still has a section named Unreleased.")


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="./dev release", description="Builds the image, the wheel and the chart package."
    )
    parser.add_argument(
        "--repository",
        default="localhost/allotment",
        metavar="NAME",
        help="the image's name, without a tag (default: %(default)s)",
    )
    parser.add_argument(
        "--base",
        default="",
        metavar="IMAGE",
        help="a base image with python 3.11 or later, venv and useradd (default: as in deploy/Dockerfile)",
    )
    parser.add_argument("--builder", choices=BUILDERS, help="default: the first of these that works")
    parser.add_argument("--output", type=Path, default=ROOT / "dist", metavar="DIR", help="default: dist")
    try:
        _release(parser.parse_args())
    except (ReleaseError, SandboxError, OSError) as error:
        sys.exit(f"./dev release: {error}")


if __name__ == "__main__":
    main()
