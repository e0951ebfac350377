"""The version of a release, which several files must agree on."""

import re
import tomllib
from pathlib import Path

import yaml

from deploy.release import ReleaseError


def _headings(root: Path) -> list[str]:
    return re.findall(r"^## (\S+)", (root / "CHANGELOG.md").read_text(), re.MULTILINE)


def agreed_version(root: Path) -> str:
    chart = yaml.safe_load((root / "deploy/chart/Chart.yaml").read_text())
    version: str = tomllib.loads((root / "pyproject.toml").read_text())["project"]["version"]
    others = {
        "version in deploy/chart/Chart.yaml": chart.get("version"),
        "appVersion in deploy/chart/Chart.yaml": chart.get("appVersion"),
        "newest version in CHANGELOG.md": next(
            (each for each in _headings(root) if each != "Unreleased"), "missing"
        ),
    }
    if wrong := [f"the {place} is {found}" for place, found in others.items() if found != version]:
        raise ReleaseError(f"the version in pyproject.toml is {version}, but {', and '.join(wrong)}")
    return version


def has_unreleased_changes(root: Path) -> bool:
    return "Unreleased" in _headings(root)
