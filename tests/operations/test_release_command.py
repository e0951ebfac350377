"""What `./dev release` builds. test_image.py runs the image."""

import json
import subprocess
import sys
import tarfile
from importlib.metadata import version

import pytest

from tests.support.base_image import run, storage_in
from tests.support.chart import CHART, REQUIRED, helm
from tests.support.sandbox import ROOT, clean_environment

pytestmark = pytest.mark.slow

VERSION = version("allotment")
WHEEL, PACKAGE, ARCHIVE = (f"allotment-{VERSION}{end}" for end in ("-py3-none-any.whl", ".tgz", "-image.tar"))


def test_it_writes_three_files_and_their_checksums(dist):
    assert {path.name for path in dist.iterdir()} == {WHEEL, PACKAGE, ARCHIVE, "SHA256SUMS"}
    checked = run("sha256sum", "--check", "SHA256SUMS", cwd=dist)
    assert set(checked.splitlines()) == {f"{name}: OK" for name in (WHEEL, PACKAGE, ARCHIVE)}


def test_the_wheel_installs_into_a_clean_environment(dist, scratch):
    uv, venv = (sys.executable, "-m", "uv"), scratch / "venv"
    run(*uv, "venv", "--python", sys.executable, venv)
    run(*uv, "pip", "install", "--python", venv, "-c", ROOT / "constraints.txt", dist / WHEEL)
    options = {"cwd": venv, "env": clean_environment() | {"ALLOTMENT_DATABASE_URL": f"sqlite:///{venv}/db"}}
    assert run(venv / "bin/allotment", "--version", **options) == f"allotment {VERSION}"
    assert "Applying tenants.0001_initial" in run(venv / "bin/allotment", "migrate", **options)


def test_the_package_renders_like_the_chart_and_names_the_images_tag(dist):
    with tarfile.open(dist / ARCHIVE) as archive:
        ((tag,),) = (each["RepoTags"] for each in json.load(archive.extractfile("manifest.json")))
    values = REQUIRED | {"image": {"repository": "localhost/allotment"}}
    packaged, source = (
        helm("template", "allotment", each, values=values) for each in (dist / PACKAGE, CHART)
    )
    assert (packaged.returncode, packaged.stdout) == (0, source.stdout), packaged.stderr
    assert f'image: "{tag}"' in packaged.stdout


def test_a_failed_build_leaves_the_earlier_files_as_they_were(dist, scratch):
    def files():
        return {path.name: path.stat().st_mtime_ns for path in dist.iterdir()}

    before, flags = files(), ("--builder=buildah", f"--base=oci:{scratch}/missing", f"--output={dist}")
    environment = clean_environment() | storage_in(scratch / "builder")
    done = subprocess.run([ROOT / "dev", "release", *flags], env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.splitlines()[-1].startswith("./dev release: `buildah build ")
    assert files() == before
