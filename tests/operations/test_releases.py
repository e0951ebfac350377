"""This version must read each release's database dump and manifests. `./dev fixtures` writes them."""

import subprocess
import sys
from importlib.metadata import version

import pytest
import yaml

from tenants.spec.tenant import TenantSpec
from tests.support.sandbox import ROOT

RELEASES = ROOT / "tests/releases"
CURRENT = RELEASES / version("allotment")


@pytest.mark.parametrize("folder", sorted(RELEASES.iterdir()), ids=lambda folder: folder.name)
def test_a_releases_database_and_manifests_open(folder):
    command = [sys.executable, "-m", "tests.support.release", "read", folder]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, f"{done.stderr}\nIf {folder.name} is not released yet, run `./dev fixtures`."


def test_this_versions_fixtures_use_every_field_of_the_spec():
    objects = yaml.safe_load_all((CURRENT / "tenant-objects.yaml").read_text())
    used = {field for obj in objects for field in obj["spec"]}
    assert used == {field.alias for field in TenantSpec.model_fields.values()}
