"""This version must read each release's database dump and manifests. `./dev fixtures` writes them."""

import subprocess
import sys

import pytest
import yaml

from tenants.spec.tenant import TenantSpec
from tests.support.sandbox import ROOT

RELEASES = ROOT / "tests/releases"


def run(verb, folder):
    command = [sys.executable, "-m", "tests.support.release", verb, folder]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("folder", sorted(RELEASES.iterdir()), ids=lambda folder: folder.name)
def test_a_releases_database_and_manifests_open(folder):
    run("read", folder)


def test_the_next_releases_fixtures_use_every_field_of_the_spec_and_open(tmp_path):
    run("write", folder := tmp_path / "next")
    objects = yaml.safe_load_all((folder / "tenant-objects.yaml").read_text())
    used = {field for obj in objects for field in obj["spec"]}
    assert used == {field.alias for field in TenantSpec.model_fields.values()}
    run("read", folder)
