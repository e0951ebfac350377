import pytest

from deploy.release import ReleaseError
from deploy.release.image import BUILDERS, find_builder
from deploy.release.versions import agreed_version, has_unreleased_changes


def checkout(root, chart="1.2.0", app="1.2.0", headings=("1.2.0", "1.1.0")):
    (root / "deploy/chart").mkdir(parents=True)
    (root / "deploy/chart/Chart.yaml").write_text(f"version: {chart}\nappVersion: {app}\n")
    (root / "pyproject.toml").write_text('[project]\nversion = "1.2.0"\n')
    (root / "CHANGELOG.md").write_text("".join(f"## {each}\n### Tenants\n" for each in headings))
    return root


@pytest.mark.parametrize(
    ("headings", "unreleased"), [(["1.2.0", "1.1.0"], False), (["Unreleased", "1.2.0"], True)]
)
def test_versions_that_agree_are_the_releases(tmp_path, headings, unreleased):
    root = checkout(tmp_path, headings=headings)
    assert (agreed_version(root), has_unreleased_changes(root)) == ("1.2.0", unreleased)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"chart": "1.1.0"}, "the version in deploy/chart/Chart.yaml is 1.1.0"),
        ({"app": "1.1.0"}, "the appVersion in deploy/chart/Chart.yaml is 1.1.0"),
        ({"headings": ["Unreleased", "1.1.0"]}, "the newest version in CHANGELOG.md is 1.1.0"),
        ({"headings": []}, "the newest version in CHANGELOG.md is missing"),
    ],
)
def test_a_version_that_differs_is_named(tmp_path, change, reason):
    with pytest.raises(ReleaseError, match=f"pyproject.toml is 1.2.0, but {reason}$"):
        agreed_version(checkout(tmp_path, **change))


def test_a_builder_without_an_engine_is_passed_over(tmp_path, monkeypatch):
    def install(name, script):
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    monkeypatch.setenv("PATH", str(tmp_path))
    install("docker", "echo no daemon >&2; exit 1")
    with pytest.raises(ReleaseError, match="docker does not work: no daemon\n  podman is not installed"):
        find_builder(BUILDERS)
    install("buildah", "exit 0")
    assert find_builder(BUILDERS) == "buildah"
